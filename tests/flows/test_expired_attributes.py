"""Signals, market caps and training sets all lose an attribute on the day on which it expires."""

import polars as pl
import pytest
from homes import Home, random_walks

import eigenmart

BARS = random_walks(list("ABCDEFGH"), 100)
DAYS = BARS["date"].unique().sort().to_list()
SETTINGS = """
    [universes.u]
    prices = "prices.parquet"
    attributes = ["scores.parquet", { file = "caps.parquet", max_age = 50 }]
    signals = "signals.py"
"""
SIGNALS = """
import polars as pl
from eigenmart import signal

@signal(lookback=0)
def liked():
    return pl.col("score")
"""


@pytest.mark.slow
def test_nothing_downstream_has_a_value_after_its_expiry(tmp_path):
    home = Home(tmp_path).settings(SETTINGS).write("prices.parquet", BARS).write("signals.py", SIGNALS)
    home.write("scores.parquet", BARS.filter(pl.col("date") <= DAYS[40]).select("symbol", known="date", score="close"))
    home.write("caps.parquet", BARS.filter(date=DAYS[0]).select("symbol", known="date", market_cap="close"))
    home.run(str(DAYS[43]))
    home.run()
    with eigenmart.open(home.path) as warehouse:
        last_days = dict(warehouse.sql("select name, max(date) from training_values group by name").rows())
    assert [last_days[name] for name in ("score", "liked", "market_cap")] == [DAYS[45], DAYS[45], DAYS[50]]
    assert DAYS[29] < home.tables()["market_caps"]["date"].max() <= DAYS[50]
