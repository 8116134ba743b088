"""A small universe with three published nights, built once, for the tests of how nights are run."""

from datetime import date

import polars as pl
from homes import random_walks

SETTINGS = '[universes.u]\nprices = "prices.csv"\n'
BARS = random_walks(["A", "B", "C", "D", "E"], 300)
NIGHTS = [date(2021, 2, 10), date(2021, 2, 11), date(2021, 2, 12)]
LAST_DAY = date(2021, 2, 23)


def prepare(home, bars=BARS, more=""):
    return home.write("prices.csv", bars).settings(SETTINGS + more)


def corrected(symbol, day, factor):
    is_wrong = (pl.col("symbol") == symbol) & (pl.col("date") == day)
    return BARS.with_columns(close=pl.when(is_wrong).then(pl.col("close") * factor).otherwise("close"))


def step(work, **declared):
    """A step of the test's own, to add to the night."""
    from eigenmart.tasks.step import Step

    return Step(**{"name": "planted", "work": work, "settings": (), "writes": ()} | declared)
