"""Jumps and rescalings of closes reach the book and its orders, and the run says what it does not know."""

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


def test_closes_that_are_corrected_from_cents_to_dollars_correct_the_orders(home):
    def shares_of_a(bars):
        home.write("prices.csv", bars).run()
        return home.sql("select shares, price from orders where symbol = 'A' order by date").row(0)

    book = 'holdings = {file = "cash.csv", follows = "equal"}'
    home.settings(f'portfolios.rebalance = "monthly"{SETTINGS.partition("overrides =")[0]}{book}')
    home.write("cash.csv", "as of,symbol,value\n2021-01-29,Cash,600000\n")
    shares_of_a(WALKS.with_columns(pl.col("close") * pl.when(symbol="A").then(100).otherwise(1)))
    shares, price = shares_of_a(WALKS)
    assert (price, shares * price) == (
        WALKS.filter(symbol="A", date=date(2021, 2, 1))["close"].item(),
        pytest.approx(1e5, rel=0.01),
    )
    assert home.sql("select causes from run_universes where run_id = 2").item() == "corrected prices"
