"""Interest and Sharpe ratios from a file of rates or a fund of bills, against plain calculations."""

from datetime import date

import numpy as np
import polars as pl
import pytest
import small
from fake_yahoo import fake_yahoo
from homes import Home, assert_same_tables, random_walks
from numpy.testing import assert_allclose

from eigenmart.report.queries import ReportQueries
from eigenmart.report.screens.strategies import _performance_table
from eigenmart.settings.loading import load_settings
from eigenmart.tasks.ingest.understanding import describe_files
from eigenmart.warehouse.releases import open_release

pytestmark = pytest.mark.slow

DAYS = small.BARS["date"].unique().sort()
YEARLY = np.linspace(0.06, 0.02, len(DAYS)).round(4)
BOOK = "date,symbol,weight\n2020-01-01,A,1\n"
MORE = """
holdings = "book.csv"
[portfolios]
strategies = ["equal"]
rebalance = "monthly"
custom.half = {objective = "min_variance", net = 0.5}
"""


def lay_out(home, cash_rate, bars=small.BARS):
    return small.prepare(home, bars, MORE + (f"cash_rate = {cash_rate}" if cash_rate else "")).write("book.csv", BOOK)


def as_fred(yearly, rows=slice(None)):
    return pl.DataFrame({"observation_date": DAYS, "DTB3": (100 * yearly).round(2)})[rows]


def fund(returns, days=DAYS):
    return pl.DataFrame({"symbol": "BIL", "date": days, "close": 90 * np.cumprod(1 + returns), "volume": 1000.0})


def stored_rates(home, universe="u"):
    return home.sql("select rate from cash_rates where universe = ? order by date", universe)["rate"].to_numpy()


def record_of(home, name):
    return home.sql("from performance where strategy = ? and period = 'all'", name).row(0, named=True)


def shown(home):
    with open_release(home.path) as connection:
        table = _performance_table(ReportQueries(connection).frame("performance", universe="u"))
    return next(column.title for column in table.columns if column.key == "sharpe"), table.caption


def notes(home):
    return " ".join(home.sql("select note from run_steps where step = 'cash_rates'")["note"].drop_nulls())


def test_a_file_gives_interest_and_sharpe_ratios_on_the_days_that_it_covers(home):
    lay_out(home, '"rates.csv"').write("rates.csv", as_fred(YEARLY, slice(100, 270))).run()
    # Each day earns the rate of the day before, and the last rate holds for two weeks.
    expected = np.r_[[np.nan] * 101, YEARLY[100:270], [YEARLY[269]] * 9, [np.nan] * 20] / 252
    assert_allclose(stored_rates(home), expected)
    assert "no cash rate for 120 trading days" in notes(home)

    earned = small.BARS.filter(symbol="A")["close"].pct_change().to_numpy()[101:280]
    book = record_of(home, "holdings")
    assert book["sharpe"] == pytest.approx((earned - expected[101:280]).mean() / earned.std(ddof=1) * 252**0.5)
    assert (book["has_cash_rate"], book["cash_rate_days"], book["n_days"]) == (True, 179, 299)

    half = home.sql("from portfolio_returns where strategy = 'half' order by date")
    interest = np.nan_to_num(expected[-len(half) :]) * (1 - half["leverage"].shift().to_numpy())
    is_quiet = (half["turnover"] == 0).to_numpy()
    assert interest[is_quiet].max() > 0
    assert_allclose((half["net_return"] - half["gross_return"]).to_numpy()[is_quiet], interest[is_quiet], atol=1e-15)
    title, caption = shown(home)
    assert (title, "with no rate" in caption) == ("Sharpe", True)


def test_edits_of_the_file_and_of_the_setting_end_as_a_fresh_build_does(home, tmp_path):
    lay_out(home, None).run(small.NIGHTS[0])
    equal = record_of(home, "equal")
    assert (equal["has_cash_rate"], equal["sharpe"]) == (False, pytest.approx(equal["return_over_volatility"]))
    assert shown(home)[0] == "Return / volatility"

    lay_out(home, '"rates.csv"').write("rates.csv", as_fred(YEARLY)).run(small.NIGHTS[0])
    before = stored_rates(home)
    assert home.write("rates.csv", "<html>Try again later</html>").night(small.NIGHTS[1]).status == "partial"
    assert_allclose(stored_rates(home), np.r_[before, np.nan])

    corrected = as_fred(np.where(np.arange(len(DAYS)) >= 265, 0.09, YEARLY))
    home.write("rates.csv", corrected).run(small.NIGHTS[1])
    causes = home.sql("select causes from run_universes where run_id in (2, 4) order by run_id")["causes"]
    assert causes.to_list() == ["settings", "cash rates"]
    fresh = lay_out(Home(tmp_path / "fresh"), '"rates.csv"').write("rates.csv", corrected)
    fresh.run(small.NIGHTS[1])
    assert_same_tables(home.tables(), fresh.tables())

    lay_out(home, None).run(small.NIGHTS[1])
    assert home.sql("from cash_rates").is_empty()


def test_a_book_of_bills_earns_nothing_above_a_fund_of_bills_which_is_no_member(home, tmp_path):
    returns = 0.0002 + np.random.default_rng(1).normal(0, 0.0001, len(DAYS))
    returns[50:70] = 0  # as when rates were near zero
    bars = pl.concat([small.BARS, fund(returns).filter(~pl.col("date").is_between(DAYS[200], DAYS[209]))])
    lay_out(home, '"bil"', bars).write("book.csv", BOOK.replace(",A,", ",BIL,")).run()
    # The first days of a gap may be holidays. The rest are unknown, and so is the day whose return spans the gap.
    expected = np.r_[np.nan, returns[1:200], [0] * 4, [np.nan] * 7, returns[211:]]
    assert_allclose(stored_rates(home), expected, atol=1e-12)
    assert home.sql("from memberships where symbol = 'BIL'").is_empty()
    book = record_of(home, "holdings")
    assert (book["sharpe"], book["return_over_volatility"] > 20) == (pytest.approx(0, abs=1e-6), True)

    entry = lay_out(home, '"E"', bars).night()
    assert "E cannot stand for cash: it has a volatility of 2" in entry.error
    assert record_of(home, "equal")["sharpe"] is None


def test_yahoo_loads_the_fund_for_stocks_and_for_coins(home):
    returns = np.full(len(DAYS), 0.0002)
    every_day = pl.date_range(DAYS[0], DAYS[-1], eager=True)
    coins = random_walks(["X-USD", "Y-USD", "Z-USD"], len(every_day)).with_columns(date=pl.concat([every_day] * 3))
    home.settings("""
        portfolios = {cash_rate = "BIL", strategies = ["equal"]}
        universes.u = {prices = "yahoo", symbols = ["A", "B", "C"]}
        universes.coins = {prices = "yahoo", symbols = ["X-USD", "Y-USD", "Z-USD"]}
    """)
    with fake_yahoo() as yahoo:
        yahoo.list(pl.concat([small.BARS, fund(returns)]))
        yahoo.list(coins, zone="UTC", kind="CRYPTOCURRENCY")
        for evening in (date(2021, 2, 12), date(2021, 2, 14), date(2021, 2, 16)):
            yahoo.evening_of(evening)
            assert home.night().status == "completed"
    assert_allclose(stored_rates(home)[1:], 0.0002, atol=1e-6)
    of_coins = home.sql("from cash_rates where universe = 'coins' and date > '2020-01-01'")
    assert of_coins["date"].max() == date(2021, 2, 16)
    assert_allclose(of_coins["rate"], np.where(of_coins["date"].dt.weekday() > 5, 0, 0.0002), atol=1e-6)
    assert home.sql("from memberships where symbol = 'BIL'").is_empty()
    assert notes(home) == ""


@pytest.mark.parametrize(
    ("cash_rate", "words", "is_refused"),
    [
        ("rates.csv", "DTB3 as rate", False),
        ("rates.csv", "The latest is 2.000%, and holds until 2021-03-09", False),
        ("low.csv", "cash_rate_unit", True),
        ("BIL", "the total return of BIL", False),
        ("BILL", "The nearest symbol that has is BIL", True),
        ("A", "a yield or a risky asset", True),
    ],
)
def test_the_check_says_how_the_cash_rate_is_understood(home, tmp_path, cash_rate, words, is_refused):
    lay_out(home, f'"{cash_rate}"', pl.concat([small.BARS, fund(YEARLY / 252)]))
    home.write("rates.csv", as_fred(YEARLY)).write("low.csv", as_fred(YEARLY / 100))
    _, report = describe_files(home.path, "u", load_settings(home.path).universes["u"], tmp_path / "cache")
    assert (report.kind, bool(report.error)) == ("cash_rate", is_refused)
    assert words in (report.error or " ".join(report.understood))
