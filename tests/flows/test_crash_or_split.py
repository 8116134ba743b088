"""A fall that may be a split reaches the book, and the run says what it does not know."""

from datetime import date

import polars as pl
import pytest
from homes import random_walks

pytestmark = pytest.mark.slow

WALKS = random_walks(list("ABCDEF"), 300).drop("volume")
EVE, CRASH = date(2021, 2, 22), date(2021, 2, 23)
BARS = WALKS.with_columns(pl.col("close") / pl.when(symbol="A", date=CRASH).then(2).otherwise(1))
SETTINGS = """
    features = {windows = [5], horizons = []}
    portfolios.strategies = ["equal"]
    [universes.u]
    prices = "prices.csv"
    overrides = "overrides.csv"
    holdings = {held = "held.csv", other = "other.csv"}
"""


@pytest.mark.parametrize("header", ["Adj Close", "Close"])
def test_a_holding_that_halves_costs_the_book_a_tenth(home, header):
    home.settings(SETTINGS).write("prices.csv", BARS.rename({"close": header}))
    home.write("held.csv", f"as of,symbol,weight\n{EVE},A,0.2\n{EVE},B,0.8\n").write(
        "other.csv", "symbol,weight\nC,1\n"
    )
    night = home.write("overrides.csv", "symbol,date,split\n").night()
    a, b = (BARS.filter(symbol=symbol)["close"].pct_change()[-1] for symbol in "AB")
    earned = home.sql("select total_return from book_returns where portfolio = 'held' and date = ?", CRASH).item()
    assert earned == pytest.approx(0.2 * a + 0.8 * b)
    assert home.sql("from book_alerts where portfolio = 'held' and date = ?", CRASH).height == 1
    if header == "Close":
        assert f"risk of held rest on a move that may be a split: A on {CRASH}" in night.error
        assert "other" not in night.error
        night = home.write("overrides.csv", f"symbol,date,split\nA,{CRASH},1\n").night()
    assert night.status == "completed"
