"""Nothing unknown reaches a return, a green limit or an order, and a rebalance stays open until it is traded."""

from datetime import date

import polars as pl
import pytest
from homes import built_once, copy_of, random_walks
from planted_rows import plant
from webhook import webhook_fixture  # noqa: F401

import eigenmart
from eigenmart.cli.orders import print_orders
from eigenmart.cli.risk import Question, answer
from eigenmart.cli.status import read_status
from eigenmart.errors import UserError
from eigenmart.report.summary import summarize
from eigenmart.report.writing import write_report

pytestmark = pytest.mark.slow

# The monthly rebalance is on Monday, 1 March.
BEFORE, REBALANCE, CAUGHT_UP, NEXT = date(2021, 2, 24), date(2021, 3, 1), date(2021, 3, 3), date(2021, 3, 4)
SPLIT_ON = date(2021, 2, 25)
SYMBOL, DAY = pl.col("symbol"), pl.col("date")
WALKS = random_walks(["A", "B", "C", "D", "FOUND", "HALT", "MAYBE", "TOLD"], 307)
# FOUND splits on ordinary volume, which cleaning can tell. MAYBE and TOLD have no volumes, so it cannot.
BARS = WALKS.remove(SYMBOL == "HALT", DAY == CAUGHT_UP).with_columns(
    close=pl.col("close") / pl.when(SYMBOL.is_in(["FOUND", "MAYBE", "TOLD"]), DAY >= SPLIT_ON).then(4).otherwise(1),
    volume=pl.when(~SYMBOL.is_in(["MAYBE", "TOLD"])).then("volume"),
)
LIMITS = "limits = {volatility = 0.9, position = 0.9}"
SETTINGS = f"""
    features = {{windows = [5], horizons = []}}
    coherence.windows = [20]

    [portfolios]
    strategies = ["equal"]
    rebalance = "monthly"
    custom.tracker = {{objective = "track", target = "equal", max_gross = 2}}
    custom.scored = {{objective = "signal", signal = "momentum_5"}}

    [universes.u]
    prices = "prices.parquet"
    overrides = "overrides.csv"
    benchmark = "D"

    [universes.u.holdings]
    counted = {{file = "counted.csv", follows = "equal"}}
    valued = {{file = "valued.csv", follows = "equal"}}
    weighted = {{file = "weighted.csv", nav = 100_000, follows = "equal"}}
    split = {{file = "split.csv", follows = "equal"}}
    doubtful = {{file = "doubtful.csv", follows = "equal"}}
    covered = {{file = "covered.csv", {LIMITS}}}
    halted = "halted.csv"
    half = "half.csv"
    unmatched = {{file = "unmatched.csv", {LIMITS}}}
    cash = {{file = "cash.csv", {LIMITS}}}
"""
OVERRIDES = f"symbol,date,split\nTOLD,{SPLIT_ON},4\n"


def close(symbol, day):
    return BARS.filter(symbol=symbol, date=day)["close"].item()


def export(home, day, n_shares=1000):
    """The files that a broker writes every evening, whose values move with prices."""
    values = {"A": n_shares * close("A", day), "B": 500 * close("B", day)}
    home.write("counted.csv", f"symbol,shares,value\nA,{n_shares},{values['A']}\nB,500,{values['B']}\nCash,,9000\n")
    weights = "".join(f"{symbol},{value / (sum(values.values()) + 9000):.4f}\n" for symbol, value in values.items())
    home.write("weighted.csv", f"symbol,weight\n{weights}")
    return home.write("valued.csv", f"symbol,value\nA,{values['A']}\nB,{values['B']}\nCash,9000\n")


def build(home):
    home.settings(SETTINGS).write("prices.parquet", BARS).write("overrides.csv", OVERRIDES)
    dated = f"as of,symbol,shares\n{BEFORE},Cash,9000\n"
    home.write("split.csv", f"{dated}{BEFORE},FOUND,1000\n{BEFORE},TOLD,300\n")
    home.write("doubtful.csv", f"{dated}{BEFORE},MAYBE,1000\n")
    # An option that has expired gets no estimate of its delta.
    home.write("covered.csv", "symbol,shares,value\nA,1000,\nA210115C00060000,-10,-450\nCash,,90000\n")
    home.write("halted.csv", "symbol,weight\nHALT,1\n").write("half.csv", "symbol,weight\nHALT,0.3\nA,0.5\nNONE,0.1\n")
    home.write("unmatched.csv", "symbol,weight\nNONE,0.6\nNIL,0.4\n").write("cash.csv", "symbol,value\nCash,5000\n")
    export(home, BEFORE).run(BEFORE)
    export(home, CAUGHT_UP).run(CAUGHT_UP)


@pytest.fixture(scope="module")
def caught_up():
    """Two runs, with a rebalance between them. Only read it."""
    return built_once("unknowns", build)


@pytest.fixture
def own(caught_up, tmp_path):
    return copy_of(caught_up, tmp_path / "own")


def lines_of(summary, book):
    return summary.partition(f"Book {book} in u")[2].partition("\n\n")[0]


def orders(home, capsys, book, follow=None):
    """The shares to trade by symbol, and the remarks."""
    capsys.readouterr()
    print_orders(home.path, book, None, follow, [], "csv")
    printed = capsys.readouterr()
    return dict(pl.read_csv(printed.out.encode()).select("symbol", "shares").rows()), printed.err


def test_what_is_unknown_shows_everywhere(caught_up):
    summary, page = summarize(caught_up.path), write_report(caught_up.path).read_text()
    status, is_well = read_status(caught_up.path, CAUGHT_UP)
    with eigenmart.open(caught_up.path) as warehouse:
        for name, states in {"covered": {"not checked"}, "cash": {"within"}}.items():
            assert set(warehouse.book(name).limits()["state"]) == states
        [limits] = [
            own for own in answer(warehouse.book("covered"), Question([], [], [], [], [], None)) if own.name == "limits"
        ]
    # The calls are written on as many shares as the book holds.
    for text in (lines_of(summary, "covered"), status, page, *limits.rows["verdict"]):
        assert "since 50.0% of the gross exposure is unmeasured" in text
    assert (is_well, "All hold" in page, "NOT CHECKED" in lines_of(summary, "cash")) == (False, False, False)

    assert "returned" not in lines_of(summary, "unmatched") + lines_of(summary, "halted")
    half = caught_up.sql("from book_returns where portfolio = 'half' and date = ?", CAUGHT_UP).row(0, named=True)
    assert (half["n_left_out"], half["left_out_weight"]) == (2, pytest.approx(0.4, abs=0.02))
    assert f"returned {half['total_return']:+.2%}" in lines_of(summary, "half")
    assert "leave out 2 positions with no close, 100.0% of the account (the largest is NONE)" in summary
    for text in (lines_of(summary, "half"), page):
        assert "% of the account (the largest is HALT)" in text
    outcomes = caught_up.sql("from risk_outcomes where portfolio in ('half', 'halted') and date = ?", CAUGHT_UP)
    assert (outcomes["total_return"].count(), outcomes["z_score"].count()) == (1, 0)


def test_a_rebalance_that_was_caught_up_is_open_and_honours_splits(caught_up, capsys):
    summary = summarize(caught_up.path)
    for book in ("counted", "valued", "weighted", "split"):
        assert f"the rebalance of {REBALANCE} is still open, and these orders are at that day's" in lines_of(
            summary, book
        )
    assert "no trades due" not in summary
    assert f"open since {REBALANCE}" in write_report(caught_up.path).read_text()
    assert f"The rebalance of {REBALANCE} is still open" in orders(caught_up, capsys, "counted")[1]
    held = caught_up.sql("select symbol, held_shares from orders where portfolio = 'split' and held_shares <> 0")
    assert dict(held.rows()) == {"FOUND": 4000, "TOLD": 1200}
    assert f"may have split, so its count of shares is in doubt: MAYBE on {SPLIT_ON}" in lines_of(summary, "doubtful")
    assert caught_up.sql("from orders where portfolio = 'doubtful'").is_empty()


def test_it_stays_open_until_the_positions_change_and_is_told_once(own, webhook):
    assert "The book doubtful has no orders" in own.night(CAUGHT_UP).error
    own.write("overrides.csv", f"{OVERRIDES}MAYBE,{SPLIT_ON},4\n")
    assert "no orders" not in (export(own, NEXT).night(NEXT).error or "")
    still_open = own.sql("from open_rebalances where has_orders")["portfolio"]
    assert set(still_open) == {"counted", "valued", "weighted", "split", "doubtful"}
    # The day after a gap brings the whole move, which is no test of a forecast for one day.
    after_gap = own.sql(
        "from book_returns join risk_outcomes using (portfolio, date) where portfolio = 'halted'"
    ).filter(date=NEXT)
    assert (after_gap["n_left_out"].item(), after_gap["z_score"].item()) == (0, None)
    assert after_gap["total_return"].item() == pytest.approx(close("HALT", NEXT) / close("HALT", date(2021, 3, 2)) - 1)

    own.write("split.csv", f"{(own.path / 'split.csv').read_text()}{NEXT},FOUND,3000\n{NEXT},Cash,9000\n")
    export(own, NEXT, n_shares=800).run(NEXT)
    assert set(own.sql("from open_rebalances")["portfolio"]) == {"doubtful"}
    assert [title for title in webhook.titles if "orders" in title] == ["Eigenmart: orders due for doubtful"]


def test_planted_failures_stop_orders_and_a_flat_target_closes_the_book(own, capsys):
    plant(
        own,
        f"""
        insert into history.book_checks
            (universe, portfolio, date, check_name, subject, expected, found, is_passed, added_run)
        values
            ('u', 'valued', '{NEXT}', 'total', 'all', 100000, 142531, false, 2),
            ('u', 'counted', '{BEFORE}', 'total', 'all', 1, 2, false, 2),
            ('u', 'counted', '{CAUGHT_UP}', 'price_level', 'A', 1, 2, null, 2);
        update history.book_positions set is_delta_estimated = true where kind = 'option';
        update history.portfolio_weights set weight = 0, is_rebalance = true
        where strategy = 'equal' and date = '{CAUGHT_UP}';
        update history.features set momentum = 1;
        """,
    )
    failure, summary = f"'total' on {NEXT} (expected 100,000, found 142,531)", summarize(own.path)
    assert f"FAILED CHECKS: {failure}" in lines_of(summary, "valued")
    with pytest.raises(UserError, match="it fails its checks: 'total'"):
        orders(own, capsys, "valued")
    for strategy in ("equal", "tracker"):
        assert orders(own, capsys, "counted", strategy)[0] == {"A": -1000, "B": -500}
    sales, remarks = orders(own, capsys, "covered", "equal")
    assert (sales, "A (it may cover an option or a future)" in remarks) == ({}, True)
    for text in (remarks, summary, write_report(own.path).read_text()):
        assert "he delta of A210115C00060000 is estimated" in text

    with pytest.raises(UserError, match="all members have the same"):
        orders(own, capsys, "counted", "scored")
    plant(own, "update history.features set momentum = null")
    with pytest.raises(UserError, match="no member has one"):
        orders(own, capsys, "counted", "scored")


def test_a_late_start_joins_the_rebalance_and_a_strategy_with_no_book_tells_of_a_catch_up(home):
    base = SETTINGS.partition("[universes.u.holdings]")[0]
    home.settings(base).write("prices.parquet", BARS).write("overrides.csv", OVERRIDES).run(BEFORE)
    home.run(CAUGHT_UP)
    assert f"REBALANCE equal, scored, tracker was due on {REBALANCE}" in summarize(home.path)
    export(home, CAUGHT_UP).settings(f"{base}holdings = {{file = 'counted.csv', follows = 'equal'}}").run(CAUGHT_UP)
    assert home.sql("select date, has_orders, problem from open_rebalances").rows() == [(REBALANCE, False, None)]
    assert "To work them out, run eigenmart orders holdings" in summarize(home.path)


@pytest.mark.parametrize(("is_dated", "caught_up_to"), [(False, CAUGHT_UP), (False, REBALANCE), (True, REBALANCE)])
def test_a_file_that_changed_before_the_orders_were_seen_does_not_close_the_rebalance(home, is_dated, caught_up_to):
    def night(day, n_shares, prices_until=date.max):
        home.write("prices.parquet", BARS.filter(DAY <= prices_until))
        book = pl.DataFrame({"symbol": ["A", "B", "Cash"], "shares": [float(n_shares), 500, 9000], "as of": day})
        home.write("counted.csv", book if is_dated else book.drop("as of")).run(day)
        return home.sql("select date, has_orders from open_rebalances").rows()

    base = SETTINGS.partition("[universes.u.holdings]")[0]
    home.settings(f"{base}holdings = {{file = 'counted.csv', follows = 'equal'}}").write("overrides.csv", OVERRIDES)
    night(BEFORE, 1000)
    assert night(REBALANCE, 1000, prices_until=BEFORE) == []
    # A dividend is reinvested while the prices are late.
    assert [day for day, _ in night(CAUGHT_UP, 1000.4, caught_up_to)] == [REBALANCE]
    assert night(NEXT, 1000.4) == [(REBALANCE, False)]
    assert night(NEXT, 200) == []
