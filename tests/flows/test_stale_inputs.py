"""Caps, scores, closes, options and stored orders that have grown old reach no order and no green limit."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from homes import assert_same_tables, built_once, random_walks

import eigenmart
from eigenmart.cli.orders import print_orders
from eigenmart.cli.risk import remarks
from eigenmart.report.summary import summarize

pytestmark = pytest.mark.slow

SYMBOL, DAY = pl.col("symbol"), pl.col("date")
# The monthly rebalance is on Monday, 1 March.
HELD_ON, REBALANCE, LAST = date(2021, 2, 1), date(2021, 3, 1), date(2021, 3, 3)
HALTED_AFTER, EXPIRY = date(2021, 2, 3), date(2021, 2, 19)
SYMBOLS = list("ABCDEFGHIJKL")
WALKS = random_walks(SYMBOLS, 306)
DAYS = WALKS["date"].unique().sort().to_list()
PUT = "A210219P00050000"
SETTINGS = """
    features = {windows = [5], horizons = []}
    coherence.windows = [20]

    [portfolios]
    strategies = ["equal", "cap_weighted"]
    rebalance = "monthly"
    custom.tracker = {objective = "track", target = "cap_weighted"}
    custom.faded = {objective = "signal", signal = "liked"}
    custom.short_list = {objective = "signal", signal = "picked"}

    # All of its caps have expired, and most of its scores.
    [universes.old]
    prices = "prices.parquet"
    attributes = ["old_caps.parquet", "scores.parquet", "picks.parquet"]
    signals = "signals.py"

    [universes.old.holdings]
    index = {file = "cash.csv", follows = "cap_weighted"}
    tracking = {file = "cash.csv", follows = "tracker"}
    scoring = {file = "cash.csv", follows = "faded"}
    picking = {file = "cash.csv", follows = "short_list"}
    spent = {file = "spent.csv", follows = "equal"}
    topped_up = {file = "topped_up.csv", follows = "equal"}

    # The cap of A has expired, J splits after the rebalance, and K and L stop trading.
    [universes.u]
    prices = "eventful.parquet"
    attributes = ["caps.parquet", "scores.parquet", "picks.parquet"]
    signals = "signals.py"
    overrides = "overrides.csv"
    benchmark = "B"

    [universes.u.holdings]
    cash = {file = "cash.csv", limits = {tracking_error = 0.02}}
    halted = {file = "halted.csv", limits = {volatility = 0.9, position = 0.9}}
    bought_out = {file = "bought_out.csv", limits = {volatility = 0.9}}
    puts = {file = "puts.csv", limits = {volatility = 0.9}, follows = "equal"}
    no_benchmark = {file = "cash.csv", benchmark = "K", limits = {tracking_error = 0.9}}
    sliver = {file = "sliver.csv", limits = {volatility = 0.9, position = 0.99}}
    part = {file = "part.csv", follows = "equal"}
"""
SIGNALS = """
import polars as pl
from eigenmart import signal

@signal(lookback=0)
def liked():
    return pl.col("score")

@signal(lookback=0)
def picked():
    return pl.col("pick")
"""


def prepare(home):
    def known(rows, **values):
        return rows.select("symbol", known="date", **values)

    def snapshot(*lines, day=HELD_ON):
        return "".join(f"{day},{line}\n" for line in lines)

    eventful = WALKS.remove(SYMBOL.is_in(["K", "L"]), DAY > HALTED_AFTER)
    eventful = eventful.with_columns(close=pl.col("close") * pl.when(SYMBOL == "J", DAY == LAST).then(10).otherwise(1))
    home.settings(SETTINGS).write("signals.py", SIGNALS).write("prices.parquet", WALKS)
    home.write("eventful.parquet", eventful)
    home.write("overrides.csv", f"symbol,date,split,final_return\nJ,{LAST},0.1,\nL,2021-02-04,,1%\n")
    monthly, cap = WALKS.filter(DAY.is_in(DAYS[::21])), pl.col("close") * pl.when(SYMBOL == "A").then(10).otherwise(1)
    home.write("old_caps.parquet", known(monthly.filter(date(2020, 9, 1) > DAY), market_cap=cap))
    home.write("caps.parquet", known(monthly.remove(SYMBOL == "A", date(2020, 9, 1) < DAY), market_cap=cap))
    home.write("scores.parquet", known(WALKS.remove(SYMBOL <= "H", date(2020, 7, 1) < DAY), score="close"))
    home.write("picks.parquet", known(WALKS.filter(SYMBOL <= "B"), pick="close"))
    books = {
        "cash": snapshot("Cash,,1000000"),
        "spent": snapshot("A,100,", "Cash,,10000") + snapshot("A,100,", "Cash,,500", day=LAST),
        "topped_up": snapshot("A,100,", "Cash,,10000") + snapshot("A,100,", "Cash,,12000", day=LAST),
        "halted": snapshot("K,,70000", "A,,30000", "Cash,,1000"),
        "bought_out": snapshot("L,,70000", "A,,30000", "Cash,,1000"),
        "puts": snapshot("B,1000,", f"{PUT},-10,-500", "Cash,,50000"),
        "sliver": snapshot("K,,3000", "A,,97000", "Cash,,1000", day=LAST),
        "part": snapshot("NONE,,40000", "A,,50000", "Cash,,10000"),
    }
    for name, lines in books.items():
        home.write(f"{name}.csv", f"as of,symbol,shares,value\n{lines}")
    return home


@pytest.fixture(scope="module")
def aged():
    """Only read it."""
    return built_once("stale_inputs", lambda home: [prepare(home).run(day) for day in ("2021-02-09", REBALANCE, LAST)])


def close(symbol, day):
    return WALKS.filter(symbol=symbol, date=day)["close"].item()


def rebalance(home, book):
    return home.sql("from open_rebalances where portfolio = ?", book).row(0, named=True)


def readings(home, book):
    """The state and the unmeasured share of the book's limits on each day, which must be the same for all limits."""
    rows = home.sql("select distinct date, state, unmeasured_share from limit_usage where portfolio = ?", book)
    assert rows["date"].is_unique().all()
    return {day: (state, share) for day, state, share in rows.iter_rows()}


def test_expired_caps_stop_the_orders_of_followers_and_of_trackers(aged):
    for book in ("index", "tracking"):
        assert rebalance(aged, book)["date"] == REBALANCE
        assert "needs current market caps for half of the members" in rebalance(aged, book)["problem"]
    assert aged.sql("from orders where portfolio in ('index', 'tracking')").is_empty()
    assert f"NO ORDERS to cap_weighted, whose rebalance of {REBALANCE} is still open" in summarize(aged.path)


def test_one_expired_cap_goes_on_moving_with_the_price(aged):
    targets = aged.sql("from portfolio_weights where (universe, strategy) = ('u', 'cap_weighted')")
    caps = [10 * close("A", REBALANCE), *(close(symbol, REBALANCE) for symbol in "CDEFGHIJ")]
    assert targets.filter(date=REBALANCE, symbol="A")["weight"].item() == pytest.approx(caps[0] / sum(caps))
    assert "The market cap of 1 member of 9 has expired" in summarize(aged.path)


def test_a_signal_is_judged_by_the_coverage_that_it_used_to_have(aged):
    assert "half of the 12 members that had them in the past year, and has 4" in rebalance(aged, "scoring")["problem"]
    assert rebalance(aged, "picking")["has_orders"]


def test_a_later_split_or_lost_cash_voids_the_stored_orders(aged):
    assert [rebalance(aged, book)["has_orders"] for book in ("part", "spent", "topped_up")] == [False, False, True]
    summary = summarize(aged.path)
    assert "no longer apply, since a later split, or a possible one, changes the counts of shares of J" in summary
    assert "no longer apply, since the cash has fallen from 10,000 to 500" in summary


def test_the_tracking_error_of_cash_is_the_volatility_of_its_benchmark(aged):
    with eigenmart.open(aged.path) as warehouse:
        volatility = np.sqrt(warehouse.risk_model("u").covariance().filter(symbol="B")["B"].item())
        asked = warehouse.book("cash").limits()
    for rows in (asked, aged.sql("from limit_usage where portfolio = 'cash' and date = ?", LAST)):
        assert rows.select("state", "value").rows() == [("broken", pytest.approx(volatility))]


def test_a_holding_with_no_close_is_unmeasured_until_its_delisting_is_confirmed(aged):
    def share_of_k(day):
        k, a = 0.7 * close("K", HALTED_AFTER) / close("K", HELD_ON), 0.3 * close("A", day) / close("A", HELD_ON)
        return pytest.approx(k / (k + a))

    halted, fifth_day = readings(aged, "halted"), date(2021, 2, 10)
    assert aged.sql("select gone_on from delistings where symbol = 'K'").item() < LAST
    assert halted[date(2021, 2, 9)] == ("within", 0)
    assert [halted[day] for day in (fifth_day, LAST)] == [("not checked", share_of_k(day)) for day in (fifth_day, LAST)]
    assert set(readings(aged, "bought_out").values()) == {("within", 0)}
    with eigenmart.open(aged.path) as warehouse:
        for day in (fifth_day, LAST):
            assert warehouse.book("halted", date=day).limits()["unmeasured_share"][0] == share_of_k(day)


def test_a_stale_holding_counts_once_and_a_stale_benchmark_measures_nothing(aged):
    assert readings(aged, "sliver")[LAST] == ("within", pytest.approx(0.03))
    assert readings(aged, "no_benchmark")[LAST][0] == "not checked"


def test_an_option_is_unmeasured_after_its_expiry_and_its_delta_is_called_estimated(aged):
    assert f"{PUT} expired after its positions were written down" in rebalance(aged, "puts")["problem"]
    puts = readings(aged, "puts")
    assert (puts[EXPIRY], puts[date(2021, 2, 22)][0]) == (("within", 0), "not checked")
    with eigenmart.open(aged.path) as warehouse:
        assert "in options that have expired" in warehouse.book("puts").limits()["reason"].item()
        assert f"The delta of {PUT} is estimated" in remarks(warehouse.book("puts"))[0]
        assert not remarks(warehouse.book("halted"))


def test_orders_say_how_much_their_risk_figures_leave_out(aged, capsys):
    summaries = aged.sql("from order_summaries where date = ? and risk_leaves_out is not null", REBALANCE)
    [part] = summaries.to_dicts()
    invested = 50_000 * close("A", REBALANCE) / close("A", HELD_ON) + part["bought"] - part["sold"]
    assert part["risk_leaves_out"] == f"{40_000 / (40_000 + invested):.1%} of the gross exposure"
    print_orders(aged.path, "part", None, None, [], "table")
    assert "The risk figures leave out" in capsys.readouterr().out


def test_one_build_gives_the_same_tables_as_three_nights(aged, home):
    prepare(home).run(LAST)
    assert_same_tables(home.tables(), aged.tables())
