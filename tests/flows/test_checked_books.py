"""What follows from a book's checks and its options, through whole nights."""

from datetime import date

import numpy as np
import pytest
from homes import Home, built_once, copy_of, random_walks
from scipy.optimize import brentq

import eigenmart
from eigenmart.books.options import black_scholes_delta
from eigenmart.report.summary import summarize

BARS = random_walks(list("ABCD"), 307)
BEFORE, REBALANCE, NEXT = date(2021, 2, 26), date(2021, 3, 1), date(2021, 3, 2)
CLOSE = BARS.filter(symbol="A", date=REBALANCE)["close"].item()
STRIKE, EXPIRY = round(CLOSE), date(2021, 6, 18)
SETTINGS = """
    features = {windows = [5], horizons = []}
    coherence.windows = [20]
    portfolios = {strategies = ["equal"], rebalance = "monthly"}

    [universes.u]
    prices = "prices.parquet"

    [universes.u.holdings]
    puts = {file = "puts.csv", limits.volatility = 0.9}
    covered = {file = "covered.csv", follows = "equal"}
    typed = {file = "typed.csv", follows = "equal"}
"""


def build(home: Home):
    home.settings(SETTINGS).write("prices.parquet", BARS).write("typed.csv", "symbol,shares\nA,1000\nCash,5000\n")
    home.write("puts.csv", f"symbol,shares,value\nA{EXPIRY:%y%m%d}P{1000 * STRIKE:08},-50,-9000\nCash,,209000\n")
    home.write("covered.csv", f"symbol,shares,value\nA,1000,\nA{EXPIRY:%y%m%d}C00090000,-10,-45\nCash,,9000\n")
    home.run(BEFORE)
    home.write("typed.csv", "symbol,type,shares\nA,S,1000\nCash,C,5000\n").run(REBALANCE)


@pytest.fixture(scope="module")
def built():
    return built_once("checked", build)


def test_delta_is_the_slope_of_an_options_expected_payoff():
    """The expectation is a sum over a fine grid of lognormal prices, which needs no formula."""
    normal = np.linspace(-8, 8, 200_001)
    density = np.exp(-(normal**2) / 2) / np.exp(-(normal**2) / 2).sum()
    spread = 0.3 * 0.5**0.5

    def put(price):
        return density @ np.maximum(100 - price * np.exp(spread * normal - spread**2 / 2), 0)

    slopes = [(put(price + 0.01) - put(price - 0.01)) / 0.02 for price in (80, 100, 125)]
    moneyness, years, volatility = np.array([0.8, 1, 1.25]), np.full(3, 0.5), np.full(3, 0.3)
    assert black_scholes_delta(moneyness, years, volatility, np.zeros(3, bool)) == pytest.approx(slopes, abs=1e-4)
    assert black_scholes_delta(moneyness, years, volatility, np.ones(3, bool)) - 1 == pytest.approx(slopes, abs=1e-4)


@pytest.mark.slow
def test_short_puts_with_no_delta_carry_their_risk(built):
    with eigenmart.open(built.path) as warehouse:
        volatility = warehouse.risk_model("u").volatility({"A": 1})
        book = warehouse.book("puts")
    years = (EXPIRY - REBALANCE).days / 365
    prices = np.exp(np.linspace(-8, 8, 200_001))
    density = np.exp(-(np.log(prices) ** 2) / 2)

    def put(spread):
        return np.average(np.maximum(STRIKE - CLOSE * prices**spread * np.exp(-(spread**2) / 2), 0), weights=density)

    implied = brentq(lambda spread: put(spread) - 9000 / 50 / 100, 0.01, 1) / years**0.5
    delta = black_scholes_delta(*map(np.array, (CLOSE / STRIKE, years, implied, False)))
    assert book.figures()["volatility"] == pytest.approx(-50 * 100 * delta * CLOSE / 200_000 * volatility, rel=1e-4)
    assert built.sql("select distinct state from limit_usage").item() == "within"
    assert "is estimated" in summarize(built.path)


@pytest.mark.slow
def test_the_shares_that_cover_a_call_are_not_sold(built):
    assert built.sql("select symbol from orders where portfolio = 'covered' order by 1")["symbol"].to_list() == list(
        "BCD"
    )


@pytest.mark.slow
def test_a_refused_file_gets_no_orders_until_its_question_is_answered(built, tmp_path):
    home, orders = copy_of(built, tmp_path), "select count(*) from orders where portfolio = 'typed'"
    assert (home.sql(orders).item(), "NO ORDERS" in summarize(home.path)) == (0, True)
    home.settings(SETTINGS.replace('"typed.csv",', '"typed.csv", classes = {S = "stock"},'))
    assert home.night(NEXT).status == "completed"
    assert home.sql(orders).item() == 4
    assert "typed" in home.sql("select portfolio from open_rebalances")["portfolio"]
