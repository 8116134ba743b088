"""Whole processes, as a user runs them: a first build, later nights, the quick commands, storage and scale."""

import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from statistics import median

import polars as pl

from benchmarks.timing import best_of, compare, in_new_process
from eigenmart.simulation import BENCHMARK, simulate_market
from eigenmart.warehouse import journal
from eigenmart.warehouse.drafts import open_draft
from eigenmart.warehouse.early_copy import copied_ahead
from eigenmart.warehouse.releases import open_release, release_number, require_release

EIGENMART = Path(sys.executable).with_name("eigenmart")
US = """
[universes.us]
prices = '{prices}'
members = '{data}/us/sp500_membership.csv'
sectors = '{data}/us/sp500_constituents_2024-03.csv'
"""
N_NIGHTS = 3
WHAT_IF = ["risk", "equal", "--weight", "AAPL=2%", "--replay", "2020-02-19..2020-03-23", "--shock", "Energy=-10%"]


@dataclass(frozen=True)
class Night:
    seconds: float
    working_seconds: float  # from the start of the flow to the end of the process
    gigabytes: float  # the peak resident size


def builds(data: Path, scratch: Path) -> None:
    days = _last_days(data, N_NIGHTS)
    home = _us_home(data, scratch / "18 years")
    first = run_night(home, days[0])
    script, _ = best_of(1, lambda: _call(sys.executable, "-m", "benchmarks.plain_script", data, scratch))
    _require_agreement(home, scratch)
    compare(f"First build, US, whole process, {first.gigabytes:.2f} GB", "the plain script", first.seconds, script)

    shorter = _us_home(data, scratch / "9 years", since=days[-1].replace(year=days[-1].year - 9))
    run_night(shorter, days[0])
    nights = [(run_night(home, day), run_night(shorter, day)) for day in days[1:]]
    long, short = (median(night.working_seconds for night in own) for own in zip(*nights, strict=True))
    start = median(night.seconds - night.working_seconds for night, _ in nights)
    compare("One more night, US", f"the first build; both less the start ({start:.1f} s)", long, first.working_seconds)
    long, short = long - _copying_seconds(home), short - _copying_seconds(shorter)
    compare("One more night, 18 years stored", "9 years stored; both less copying the file", long, short)

    with (home / "eigenmart.toml").open("a") as settings:
        settings.write('coherence.baskets.banks = ["JPM", "BAC", "C"]')
    compare(
        "A new coherence basket, US, whole process", "the first build", run_night(home, days[-1]).seconds, first.seconds
    )

    baseline, _ = best_of(10, lambda: _call(sys.executable, "-c", "import duckdb"))
    for arguments in (["sql", "select max(date) from coherence"], ["status"], ["--help"], WHAT_IF):
        seconds, _ = best_of(10, lambda arguments=arguments: _call(EIGENMART, *arguments, cwd=home, check=False))
        compare(f"`eigenmart {arguments[0]}`", '`python -c "import duckdb"`', seconds, baseline)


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
    print("\n| Symbols x 20 years | First build | Peak memory | File | One more night |\n|---|---|---|---|---|")
    for n_symbols in (500, 5000):
        home = scratch / str(n_symbols)
        home.mkdir()
        in_new_process(_write_simulation, home, n_symbols)
        days = pl.scan_parquet(home / "prices.parquet").select(pl.col("date").unique().sort()).collect()["date"]
        first, night = run_night(home, days[-2]), run_night(home, days[-1])
        size = require_release(home).stat().st_size / 1e9
        print(
            f"| {n_symbols:,} | {first.seconds:.0f} s | {first.gigabytes:.1f} GB | {size:.1f} GB "
            f"| {night.seconds:.0f} s, {night.gigabytes:.1f} GB |",
            flush=True,
        )
        shutil.rmtree(home)


def _write_simulation(home: Path, n_symbols: int) -> None:
    market = simulate_market(10, n_symbols // 10, 20 * 252, start=date(2005, 1, 3))
    market.bars.write_parquet(home / "prices.parquet")
    market.sectors.write_csv(home / "sectors.csv")
    settings = f'[universes.sim]\nprices = "prices.parquet"\nsectors = "sectors.csv"\nbenchmark = "{BENCHMARK}"\n'
    (home / "eigenmart.toml").write_text(settings)


def _us_home(data: Path, home: Path, since: date | None = None) -> Path:
    home.mkdir()
    prices = data / "us/prices.parquet"
    if since:
        pl.scan_parquet(prices).filter(pl.col("date") >= since).sink_parquet(prices := home / "prices.parquet")
    (home / "eigenmart.toml").write_text(US.format(prices=prices, data=data))
    return home


def _last_days(data: Path, n_nights: int) -> list[date]:
    days = pl.scan_parquet(data / "us/prices.parquet").select(pl.col("date").unique().sort()).collect()
    return days["date"].tail(n_nights + 1).to_list()


def run_night(home: Path, as_of: date) -> Night:
    started = time.time()
    command = [EIGENMART, "run", "--as-of", str(as_of), "--home", home]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    ended, entry = time.time(), journal.read(home, journal.run_ids(home)[-1])
    assert process.returncode == 0, entry.error
    flow_started = datetime.fromisoformat(entry.started_at).replace(tzinfo=UTC).timestamp()
    return Night(
        ended - started, ended - flow_started, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    )


def _call(*command: object, cwd: Path | None = None, check: bool = True) -> None:
    subprocess.run(list(map(str, command)), cwd=cwd, check=check, stdout=subprocess.DEVNULL)


def _copying_seconds(home: Path) -> float:
    """What the flow spends on the file as a whole: a release with no work in it."""
    times = []
    for _ in range(3):
        run_id, revision = release_number(require_release(home).parent)
        with copied_ahead(home) as copying:
            copying.join()
            started = time.perf_counter()
            with open_draft(home, run_id, revision + 1) as draft:
                draft.publish()
            times.append(time.perf_counter() - started)
    return median(times)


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
