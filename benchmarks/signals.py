"""Signals computed against Qlib, and judged against alphalens. Both sides start from the same stored prices."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl

import eigenmart
from benchmarks.timing import best_of, compare
from eigenmart.numerics.long_form import places
from eigenmart.signals.evaluation import Histories
from eigenmart.tasks.signal_ic import MOST_DAYS
from eigenmart.tasks.signal_ic.rows import Members, ic_rows
from eigenmart.user_code.signal_batch import signal_values
from eigenmart.user_code.signal_file import read_signals, unseal

HERE = Path(__file__).parent
PEERS = {"qlib": "pyqlib==0.9.7", "alphalens": "alphalens-reloaded==0.5.1"}
HORIZONS = [1, 5, 21]
N_SYMBOLS, WARM_UP = 64, 61
SETTINGS = """
[universes.us]
prices = '{prices}'
signals = '{signals}'
{more}
[portfolios]
strategies = []
[report]
enabled = false
"""
MOMENTUM = """
import polars as pl
from eigenmart import signal

@signal(lookback=252)
def momentum_12_1():
    return pl.col("level").shift(21) / pl.col("level").shift(252) - 1
"""


def computing(data: Path, scratch: Path) -> None:
    bars = pl.read_parquet(data / "us/prices.parquet")
    is_whole = (pl.len() == bars["date"].n_unique()) & (pl.col("volume") > 0).all()
    is_sound = pl.col("open").is_between("low", "high").all() & pl.col("close").is_between("low", "high").all()
    symbols = bars.group_by("symbol").agg(is_fit=is_whole & is_sound).filter("is_fit")["symbol"].sort()[:N_SYMBOLS]
    bars.filter(pl.col("symbol").is_in(symbols.implode())).write_parquet(scratch / "prices.parquet")
    _build(scratch, prices="prices.parquet", signals=HERE / "alpha158.py", more="")
    with eigenmart.open(scratch) as warehouse:
        rows = warehouse.sql("""
            select symbol, date, return_index as level, total_return as returns, traded_value as dollar_volume,
                columns('^(open|high|low)$') / close * return_index
            from prices order by symbol, date
        """)
        step = warehouse.sql("select seconds from run_steps where step = 'signals'").item()
    rows = rows.cast({pl.Float64: pl.Float32}).cast({pl.Float32: pl.Float64})  # as Qlib stores them
    rows.write_parquet(scratch / "bars.parquet")
    theirs = _peer("qlib", scratch)

    def compute(is_tested: bool) -> dict[str, np.ndarray]:
        signals = [entry.signal for entry in read_signals(HERE / "alpha158.py", "alpha158.py", {}, _ignore)]
        rows = pl.read_parquet(scratch / "bars.parquet")
        histories = Histories(rows, rows["symbol"].rle_id().cast(pl.Int64).to_numpy())
        if is_tested:
            values = signal_values(histories, signals, are_whole=True, announce=_ignore)
        else:
            values = histories.values(list(map(unseal, signals)))
        return {signal.name: own for signal, own in zip(signals, values, strict=True)}

    (ours, values), (tested, _) = best_of(3, lambda: compute(False)), best_of(3, lambda: compute(True))
    expected = pl.read_parquet(scratch / "features.parquet")
    is_warm = rows.select(pl.int_range(pl.len()).over("symbol") >= WARM_UP).to_series().to_numpy()
    assert set(values) == set(expected.columns)
    for name, own in values.items():
        # Qlib works in single precision, which turns near ties into ties.
        share = np.isclose(own, expected[name].to_numpy(), rtol=1e-3, atol=1e-3, equal_nan=True)[is_warm].mean()
        assert share > 0.99, f"{name} agrees on only {share:.1%} of the rows"
    compare(f"Alpha158, {len(symbols)} US symbols", "Qlib", ours, theirs)
    compare("The same, tested for look-ahead and lookback", "The same", tested, theirs)
    compare("The same, tested, versioned and stored", "The same", step, theirs)


def _ignore(name: str | None) -> None:
    """The formulas are timed in this process, where nobody listens for their names."""


def judging(data: Path, scratch: Path) -> None:
    (scratch / "signals.py").write_text(MOMENTUM)
    _build(
        scratch,
        prices=data / "us/prices.parquet",
        signals="signals.py",
        more=f"members = '{data}/us/sp500_membership.csv'",
    )
    with eigenmart.open(scratch) as warehouse:
        closes = warehouse.sql("select symbol, date, return_index from prices where is_observed order by date")
        values = warehouse.sql("""
            select date, symbol, value from signals join memberships using (universe, symbol)
            where signal = 'momentum_12_1' and start_date <= date and date < coalesce(end_date, 'infinity')
            order by date, symbol
        """)
        own = "where signal = 'momentum_12_1'"
        stored = warehouse.sql(f"from signal_quantiles join signal_ic using (signal, horizon_days, date) {own}")
    closes = closes.pivot("symbol", index="date", sort_columns=True)
    closes.write_parquet(scratch / "closes.parquet")
    values.write_parquet(scratch / "values.parquet")
    theirs = _peer("alphalens", scratch)
    _require_agreement(stored, values, scratch)

    def judge() -> None:
        """In the step's own batches, but on one thread."""
        levels, days = closes.drop("date").to_numpy(order="c"), closes["date"].to_list()
        matrix, columns = (
            np.full(levels.shape, np.nan),
            values["symbol"].cast(pl.Enum(closes.columns[1:])).to_physical(),
        )
        matrix[places(closes["date"], values["date"]), columns] = values["value"]
        for first in range(0, len(days), MOST_DAYS):
            rows = slice(max(0, first - 2 * max(HORIZONS) - 1), first + MOST_DAYS)
            is_ever = np.isfinite(matrix[rows]).any(axis=0)
            own, prices = (cells[rows].compress(is_ever, axis=1) for cells in (matrix, levels))
            members = Members(days[rows], prices, np.zeros(own.shape, int), np.isfinite(own))
            ic_rows(members, {"momentum_12_1": own}, HORIZONS, 5, delays=())

    compare("One signal's ICs and quantile returns at three horizons, US", "alphalens", best_of(3, judge)[0], theirs)


def _require_agreement(stored: pl.DataFrame, values: pl.DataFrame, scratch: Path) -> None:
    """alphalens drops a symbol that lacks any horizon's return, before it forms quantiles. Such days are left out."""

    def read(name: str) -> pl.DataFrame:
        return pl.read_parquet(scratch / f"{name}.parquet").with_columns(signal_date=pl.col("date").cast(pl.Date))

    whole = read("sizes").join(values.group_by(signal_date="date").len(), on="signal_date").filter(n=pl.col("len"))
    for horizon in HORIZONS:
        ics = read("ics").select("signal_date", their_ic=f"{horizon}D")
        means = read("quantiles").select(
            "signal_date", quantile=pl.col("factor_quantile").cast(pl.Int32), their_mean=f"{horizon}D"
        )
        both = stored.filter(horizon_days=horizon).join(whole, on="signal_date").join(ics, on="signal_date")
        both = both.join(means, on=["signal_date", "quantile"]).filter(
            pl.col("n_symbols").sum().over("date") == pl.col("n")
        )
        gaps = both.select(
            ic=(pl.col("ic") - pl.col("their_ic")).abs().max(),
            mean=(pl.col("mean_return") - pl.col("their_mean")).abs().max(),
        )
        print(
            f"{horizon} days: on {both['date'].n_unique():,} dates, the largest gaps are {gaps.row(0, named=True)}",
            file=sys.stderr,
        )
        assert max(gaps.row(0)) < 1e-9


def _build(home: Path, **settings: object) -> None:
    (home / "eigenmart.toml").write_text(SETTINGS.format(**settings))
    subprocess.run(
        [Path(sys.executable).with_name("eigenmart"), "run", "--home", home], check=True, capture_output=True
    )


def _peer(name: str, folder: Path) -> float:
    uv = [
        Path(sys.executable).with_name("uv"),
        "run",
        "--quiet",
        "--isolated",
        "--no-project",
        "--python",
        sys.executable,
    ]
    command = [*uv, "--with", PEERS[name], "--with", "pyarrow", "python", "-P", HERE / "signal_peers.py", name, folder]
    return float(subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.split()[-1])
