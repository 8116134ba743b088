"""Gives the US home twenty books and twenty signals."""

from datetime import date
from pathlib import Path

import polars as pl

N_BOOKS, N_POSITIONS = 20, 100
BOOK = """
[universes.us.holdings.book{number}]
file = "book{number}.csv"
limits = {{ volatility = 0.2, position = 0.05 }}
"""
FORMULAS = {
    "trend": 'pl.col("level") / pl.col("level").rolling_mean({n}) - 1',
    "from_high": 'pl.col("level") / pl.col("level").rolling_max({n}) - 1',
    "risk": 'pl.col("returns").rolling_std({n})',
    "illiquidity": '(pl.col("returns").abs() / pl.col("dollar_volume")).rolling_mean({n})',
}
WINDOWS = (10, 21, 63, 126, 252)
SIGNAL = """
@signal(lookback={n})
def {name}_{n}():
    return {formula}
"""


def add_books_and_signals(home: Path, prices: Path, day: date) -> None:
    symbols = pl.scan_parquet(prices).filter(date=day).select("symbol").sort("symbol").collect()
    for number in range(N_BOOKS):
        book = symbols.sample(N_POSITIONS, seed=number).with_columns(weight=1 / N_POSITIONS)
        book.write_csv(home / f"book{number}.csv")
    signals = [
        SIGNAL.format(name=name, n=n, formula=own.format(n=n)) for name, own in FORMULAS.items() for n in WINDOWS
    ]
    (home / "signals.py").write_text("import polars as pl\nfrom eigenmart import signal\n" + "".join(signals))
    with (home / "eigenmart.toml").open("a") as settings:
        settings.write('signals = "signals.py"\n' + "".join(BOOK.format(number=n) for n in range(N_BOOKS)))
