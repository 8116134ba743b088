"""Whole processes, as a user runs them: a first build, later nights, the quick commands, storage and scale."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from statistics import median
from tempfile import TemporaryFile

import polars as pl

from benchmarks import released
from benchmarks.desk import add_books_and_signals
from benchmarks.timing import best_of, compare, in_new_process
from eigenmart.readers import read_prices
from eigenmart.simulation import BENCHMARK, simulate_market
from eigenmart.warehouse.releases import open_release, require_release

EIGENMART = Path(sys.executable).with_name("eigenmart")
US = """
[universes.us]
prices = '{prices}'
members = '{data}/us/sp500_membership.csv'
sectors = '{data}/us/sp500_constituents_2024-03.csv'
"""
N_NIGHTS = 3
WHAT_IF = ["risk", "equal", "--weight", "AAPL=2%", "--replay", "2020-02-19..2020-03-23", "--shock", "Energy=-10%"]


# What the plain script does too.
ORIGINAL_STEPS = ["features", "factors", "clusters", "coherence", "portfolios"]


@dataclass(frozen=True)
class Night:
    seconds: float
    gigabytes: float  # the peak resident size


def builds(data: Path, scratch: Path) -> None:
    days, old_command = _last_days(data, N_NIGHTS), released.install(scratch)
    home, old = _us_home(data, scratch / "today"), _us_home(data, scratch / "released")
    first = run_night(home, days[0])
    _compare_nights("First build, US", [first], [run_night(old, days[0], old_command)])
    script, _ = best_of(1, lambda: _call(sys.executable, "-m", "benchmarks.plain_script", data, scratch))
    _require_agreement(home, scratch)
    with open_release(home) as connection:
        seconds = dict(connection.sql("select step, seconds from run_steps").fetchall())
    compare("Its five original stages", "the plain script", sum(seconds[step] for step in ORIGINAL_STEPS), script)

    busy = shutil.copytree(home, scratch / "busy", symlinks=True)
    add_books_and_signals(busy, data / "us/prices.parquet", days[0])
    run_night(busy, days[0])
    nights = [(run_night(home, day), run_night(old, day, old_command), run_night(busy, day)) for day in days[1:]]
    ours, theirs, with_more = zip(*nights, strict=True)
    _compare_nights("One more night, US", ours, theirs)
    _compare_nights("A night with 20 books and 20 signals", with_more, ours, "one with none")
    checking, _ = best_of(2, lambda: _call(EIGENMART, "check", cwd=busy))
    compare("`eigenmart check` on the same home", "that night", checking, median(night.seconds for night in with_more))
    idle = [(run_night(home, days[-1]), run_night(old, days[-1], old_command)) for _ in range(N_NIGHTS)]
    _compare_nights("A night with nothing new, US", *zip(*idle, strict=True))

    with (home / "eigenmart.toml").open("a") as settings:
        settings.write('coherence.baskets.banks = ["JPM", "BAC", "C"]')
    _compare_nights("A new coherence basket, US", [run_night(home, days[-1])], [first], "the first build")

    baseline, _ = best_of(10, lambda: _call(sys.executable, "-c", "import duckdb"))
    for arguments in (["sql", "select max(date) from coherence"], ["status"], ["--help"], WHAT_IF):
        seconds, _ = best_of(10, lambda arguments=arguments: _call(EIGENMART, *arguments, cwd=home, check=False))
        compare(f"`eigenmart {arguments[0]}`", '`python -c "import duckdb"`', seconds, baseline)


def daily_files(data: Path, scratch: Path, n_files: int = 1000) -> None:
    days, prices = _last_days(data, n_files), pl.read_parquet(data / "us/prices.parquet")
    (folder := scratch / "prices").mkdir()
    for day in days[:-1]:
        prices.filter(date=day).write_csv(folder / f"{day}.csv")
    read_prices(["prices"], scratch, cache=scratch / "cache")
    prices.filter(date=days[-1]).write_csv(folder / f"{days[-1]}.csv")
    ours, found = best_of(1, lambda: read_prices(["prices"], scratch, cache=scratch / "cache"))
    theirs, expected = best_of(1, lambda: read_prices(["prices"], scratch))
    assert found.bars.equals(expected.bars)
    compare(f"Reading {n_files:,} daily CSV files and a new one, US", "parsing them all", ours, theirs)


def _compare_nights(work: str, ours: Sequence[Night], theirs: Sequence[Night], against: str = released.COMMIT) -> None:
    our_peak, their_peak = (max(night.gigabytes for night in own) for own in (ours, theirs))
    times = (median(night.seconds for night in own) for own in (ours, theirs))
    compare(f"{work}, in {our_peak:.2f} GB", f"{against}, in {their_peak:.2f} GB", *times)


def storage(data: Path, scratch: Path, n_nights: int = 60) -> None:
    home = _us_home(data, scratch / "storage")
    print("\n| Nights after the first build | File | Rows, with old versions | Bytes a row |\n|---|---|---|---|")
    for number, day in enumerate(_last_days(data, n_nights)):
        run_night(home, day)
        if number % 20 == 0:
            _print_size(str(number), home)
    _call(EIGENMART, "prune", "--keep", "1", cwd=home)
    _print_size("after `eigenmart prune --keep 1`", home)


def scale(data: Path, scratch: Path) -> None:
    """One after the other, since each needs over 20 GB of disk."""
    nights = []
    for command in (EIGENMART, released.install(scratch)):
        (home := scratch / "home").mkdir()
        in_new_process(_write_simulation, home, 5000)
        days = pl.scan_parquet(home / "prices.parquet").select(pl.col("date").unique().sort()).collect()["date"]
        nights.append([run_night(home, day, command) for day in days.tail(3)])
        shutil.rmtree(home)
    ours, theirs = nights
    _compare_nights("First build, 5,000 symbols over 20 years", ours[:1], theirs[:1])
    _compare_nights("One more night, 5,000 symbols over 20 years", ours[1:], theirs[1:])


def _write_simulation(home: Path, n_symbols: int) -> None:
    market = simulate_market(10, n_symbols // 10, 20 * 252, start=date(2005, 1, 3))
    market.bars.write_parquet(home / "prices.parquet")
    market.sectors.write_csv(home / "sectors.csv")
    settings = f'[universes.sim]\nprices = "prices.parquet"\nsectors = "sectors.csv"\nbenchmark = "{BENCHMARK}"\n'
    (home / "eigenmart.toml").write_text(settings)


def _us_home(data: Path, home: Path) -> Path:
    home.mkdir()
    (home / "eigenmart.toml").write_text(US.format(prices=data / "us/prices.parquet", data=data))
    return home


def _last_days(data: Path, n_nights: int) -> list[date]:
    days = pl.scan_parquet(data / "us/prices.parquet").select(pl.col("date").unique().sort()).collect()
    return days["date"].tail(n_nights + 1).to_list()


def run_night(home: Path, as_of: date, command: Path = EIGENMART) -> Night:
    with TemporaryFile() as errors:
        started = time.perf_counter()
        arguments = [command, "run", "--as-of", str(as_of), "--home", home]
        process = subprocess.Popen(arguments, cwd=home, stdout=subprocess.DEVNULL, stderr=errors)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        errors.seek(0)
        assert process.returncode == 0, errors.read().decode()
    return Night(seconds, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024))


def _call(*command: object, cwd: Path | None = None, check: bool = True) -> None:
    subprocess.run(list(map(str, command)), cwd=cwd, check=check, stdout=subprocess.DEVNULL)


def _print_size(title: str, home: Path) -> None:
    with open_release(home) as connection:
        [(n_rows,)] = connection.sql("select sum(estimated_size) from duckdb_tables()").fetchall()
    size = require_release(home).stat().st_size
    print(f"| {title} | {size / 1e6:.0f} MB | {n_rows / 1e6:.1f} million | {size / n_rows:.1f} |", flush=True)


def _require_agreement(home: Path, output: Path) -> None:
    """The script keeps the bars that cleaning drops, so the typical row must agree, not each."""
    pairs = {
        "features_63": ("(from features where window_days = 63)", "symbol, date", "zscore"),
        "coherence": ("coherence", "basket, window_days, date", "coherence"),
        "studies": ("(from eigenvalues where component = 1)", "date", "variance_share"),
        "weights": ("(from portfolio_weights where strategy = 'eigen')", "symbol, date", "weight"),
        "returns": ("(from portfolio_returns where strategy = 'eigen')", "date", "net_return"),
    }
    with open_release(home) as connection:
        for file, (table, key, column) in pairs.items():
            typical_gap = f"median(abs(a.{column} - b.{column})) / median(abs(a.{column}))"
            query = f"select {typical_gap} from {table} a join read_parquet(?) b using ({key})"
            [(gap,)] = connection.sql(query, params=[str(output / f"{file}.parquet")]).fetchall()
            assert gap < 0.05, (file, gap)
