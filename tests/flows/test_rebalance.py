"""From a broker's export to an order list, through strategies of the user's own."""

import io
import json
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from homes import built_once, copy_of
from numpy.testing import assert_allclose

import eigenmart
from eigenmart.cli.orders import print_orders
from eigenmart.errors import UserError
from eigenmart.simulation import simulate_market

pytestmark = pytest.mark.slow

MARKET = simulate_market(n_sectors=4, per_sector=6, n_days=420)
TODAY = date(2022, 8, 1)
CLOSE = dict(MARKET.bars.filter(date=TODAY).select("symbol", "close").rows())
HELD = {"ENE1": 1234, "FIN2": 800, "HEA3": 55.5, "INDEX": 700}
# The broker's prices are a little off the closes.
EXPORT = "Symbol,Quantity,Market Value\n" + "".join(f"{s},{n},{n * CLOSE[s] * 1.004:.2f}\n" for s, n in HELD.items())
EXPORT += "NOWHERE,10,7000\nENE4 220916C00050000,2,900\nCash,,250000\n"
SETTINGS = """
    [universes.u]
    prices = "prices.parquet"
    members = "members.csv"
    sectors = "sectors.csv"
    benchmark = "INDEX"
    features = {windows = [21], horizons = []}
    coherence.windows = [20]
    holdings.mine = {file = "export.csv", follows = "calm", lot = {"*" = 10, "HEA*" = 25}}
    holdings.copy = {file = "export.csv", follows = "min_variance"}

    [portfolios]
    strategies = ["equal", "min_variance"]
    custom.calm = {objective = "min_variance", max_position = 0.1, max_sector = 0.3, do_not_trade = ["fin2"]}
    custom.index = {objective = "track", target = "benchmark", max_names = 10, min_position = 0.05}
    custom.losers = {objective = "signal", signal = "momentum_21", alpha = -0.05, net = 0, max_gross = 1}
"""


def lay_out(home, settings=SETTINGS):
    home.write("prices.parquet", MARKET.bars).write("members.csv", MARKET.members).write("sectors.csv", MARKET.sectors)
    return home.write("export.csv", EXPORT).settings(settings)


@pytest.fixture(scope="module")
def first():
    return built_once("rebalance", lambda home: lay_out(home).run(TODAY))


def listed(home, capsys, book=None, follow=None, ignore=(), output="csv"):
    capsys.readouterr()
    print_orders(home.path, book, None, follow, list(ignore), output)
    return capsys.readouterr()


def test_each_target_keeps_its_limits_and_is_graded_like_a_built_in_one(first):
    targets = first.sql("from portfolio_weights join symbols using (universe, symbol) where weight <> 0")
    calm, index, losers = (targets.filter(strategy=name) for name in ("calm", "index", "losers"))
    assert (calm["weight"].min() > 0, calm["weight"].max()) == (True, pytest.approx(0.1))
    assert calm.group_by("date", "sector").agg(pl.sum("weight"))["weight"].max() == pytest.approx(0.3)
    assert (index.group_by("date").len()["len"].max(), index["weight"].min() > 0.05 - 1e-9) == (10, True)
    assert_allclose(
        losers.group_by("date").agg(net=pl.sum("weight"), gross=pl.col("weight").abs().sum()).drop("date").unique(),
        [[0, 1]] * losers["date"].n_unique(),
        atol=1e-8,
    )
    against = first.sql("from portfolio_weights join features using (symbol, date) where strategy = 'losers'")
    assert (against.group_by("date").agg(pl.col("weight").dot("momentum"))["weight"] < 0).all()
    record = {row["strategy"]: row for row in first.sql("from performance where period = 'all'").to_dicts()}
    assert record["index"]["tracking_error"] < record["calm"]["tracking_error"]
    assert {"calm", "index", "losers"} <= set(first.sql("from risk_report_card")["portfolio"])
    binding = first.sql("select distinct limit_name from portfolio_limits where strategy = 'calm' and cost > 0")
    assert set(binding["limit_name"]) >= {"long_only", "max_position", "max_sector"}


def test_the_backtest_trades_only_what_was_ordered(first):
    both = first.sql("""
        with ordered as (select date, sum(abs(trade_weight)) as size from portfolio_trades where strategy = 'calm'
            group by date)
        select size, turnover from ordered asof join (from portfolio_returns where strategy = 'calm') as record
        on record.date > ordered.date
    """)
    assert_allclose(both["turnover"], both["size"], rtol=0.03)
    assert first.sql("select max(leverage) from portfolio_returns where strategy = 'calm'").item() <= 1 + 1e-9


def test_orders_start_from_the_shares_that_are_held_and_stay_within_the_cash(first):
    orders = {row["symbol"]: row for row in first.sql("from orders where portfolio = 'mine'").to_dicts()}
    summary = first.sql("from order_summaries where portfolio = 'mine'").row(0, named=True)
    assert (orders["INDEX"]["shares"], "FIN2" in orders) == (-700, False)
    for symbol, order in orders.items():
        assert (order["held_shares"], order["price"]) == (HELD.get(symbol, 0), CLOSE[symbol])
        assert order["shares"] % (25 if symbol.startswith("HEA") else 10) == 0 or order["weight_after"] == 0
    spent = sum(order["shares"] * order["price"] + 0.0005 * abs(order["value"]) for order in orders.values())
    assert (summary["cash_before"], summary["cash_after"]) == pytest.approx((250_000, 250_000 - spent))
    assert 0 <= summary["cash_after"] < 5000
    assert summary["left_alone"] == "ENE4 220916C00050000 (an option); NOWHERE (no prices)"
    with eigenmart.open(first.path) as warehouse:
        book = warehouse.book("mine")
        after = book.trade(shares={symbol: order["shares"] for symbol, order in orders.items()})
    for when, own in (("before", book), ("after", after)):
        for name in ("volatility", "value_at_risk", "tracking_error"):
            assert summary[f"{name}_{when}"] == pytest.approx(own.figures()[name], rel=0.02)


def test_a_book_can_follow_a_built_in_strategy_short_sales_and_all(first):
    both = first.sql("""
        select weight, weight_after from (from orders where portfolio = 'copy')
        join (from portfolio_weights where strategy = 'min_variance') using (symbol, date)
    """)
    assert both["weight"].min() < 0
    assert_allclose(both["weight_after"], both["weight"], rtol=0.03, atol=0.001)


def test_the_command_gives_the_nights_orders_without_prefect(first, capsys):
    printed = first.command("orders", "mine", "--format", "csv", PYTHONPROFILEIMPORTTIME="1")
    assert "prefect" not in printed.stderr
    assert "Left alone: ENE4 220916C00050000 (an option)" in printed.stderr
    stored = first.sql("select symbol, shares from orders where portfolio = 'mine' order by value")
    assert pl.read_csv(io.StringIO(printed.stdout)).select(stored.columns).rows() == stored.rows()
    assert [row["symbol"] for row in json.loads(listed(first, capsys, "mine", output="json").out)] == stored[
        "symbol"
    ].to_list()
    assert "is no rebalance day of equal" in listed(first, capsys, "mine", "equal", output="table").out
    for arguments, cause in (
        ((), "mine in u, copy in u"),
        (("mine", "best"), "no strategy best"),
        (("mine", None, ["x"]), "no limit"),
    ):
        with pytest.raises(UserError, match=cause):
            listed(first, capsys, *arguments)


def test_a_conflict_keeps_the_holdings_names_a_cure_and_lets_the_night_go_on(first, tmp_path, capsys):
    settings = SETTINGS.replace('do_not_trade = ["fin2"]', "max_turnover = 0.5").replace(
        "max_names = 10", "max_sector = 0.2"
    )
    home = copy_of(first, tmp_path / "tight")
    night = lay_out(home, settings.replace('signal = "momentum_21"', 'signal = "gone"')).night(TODAY)
    book, unknown, strategy = sorted(night.error.splitlines())
    assert book.startswith("u: The book mine has no orders: net and max_turnover cannot hold together.")
    assert "index keeps its holdings, since net and max_sector cannot" in strategy
    assert "losers is left out: its signal gone is not stored" in unknown
    assert set(home.sql("from portfolio_conflicts where limit_name = 'max_sector'")["needed"]) == {0.25}
    assert set(home.sql("from portfolio_returns")["strategy"]) == {"calm", "equal", "min_variance"}
    assert "portfolios" not in home.sql("from run_steps where run_id = 2")["step"]
    with pytest.raises(UserError, match="set max_turnover = "):
        listed(home, capsys, "mine")
    assert "INDEX,-700," in listed(home, capsys, "mine", None, ["max_turnover"]).out


def test_impact_borrowing_and_interest_are_what_the_manual_says(first, tmp_path):
    costs = "[portfolios]\nimpact = 0.8\naccount_value = 5e7\nborrow_rate = 0.02\ncash_rate = 0.04"
    home = copy_of(first, tmp_path / "costly")
    lay_out(home, SETTINGS.replace("[portfolios]", costs)).run(TODAY)
    # Until a delisting leaves it with cash.
    query = "from portfolio_returns where strategy = 'min_variance' and date < '2022-05-01' order by date"
    before, after = first.sql(query), home.sql(query)
    quiet = (after["turnover"] == 0).to_numpy()
    short = (after["leverage"].shift().to_numpy() - 1) / 2
    assert_allclose(after["gross_return"], before["gross_return"])
    assert_allclose(
        (before["net_return"] - after["net_return"]).to_numpy()[quiet], (0.02 / 252 * short)[quiet], atol=2e-6
    )

    opened = home.sql("from portfolio_returns where strategy = 'equal' order by date limit 1").row(0, named=True)
    held = home.sql("select symbol, weight from portfolio_fills where strategy = 'equal' and date = ?", opened["date"])
    past = MARKET.bars.join(MARKET.total_returns, on=["symbol", "date"]).filter(pl.col("date") < opened["date"])
    facts = (
        past.sort("date")
        .group_by("symbol")
        .agg(
            volatility=(pl.col("total_return").tail(63) ** 2).mean().sqrt(),
            volume=(pl.col("close") * pl.col("volume")).tail(63).mean(),
        )
    )
    cost = pl.col("weight") * (0.0005 + 0.8 * pl.col("volatility") * (pl.col("weight") * 5e7 / pl.col("volume")).sqrt())
    assert opened["net_return"] == pytest.approx(-held.join(facts, on="symbol").select(cost.sum()).item(), rel=1e-5)

    neutral = home.sql("from portfolio_returns where strategy = 'losers' order by date")
    carry = (neutral["net_return"] - neutral["gross_return"]).filter(neutral["turnover"] == 0)
    assert carry.mean() == pytest.approx((0.04 - 0.02 / 2) / 252, rel=0.03)
    excess = neutral["net_return"].to_numpy() - np.r_[0, np.full(len(neutral) - 1, 0.04 / 252)]
    sharpe = home.sql("select sharpe from performance where strategy = 'losers' and period = 'all'").item()
    assert sharpe == pytest.approx(excess.mean() / neutral["net_return"].std() * 252**0.5)


def test_no_order_sells_what_is_not_held_or_spends_what_is_not_there(first, tmp_path):
    split = MARKET.bars.filter(pl.col("split") > 0, pl.col("date") < TODAY).sort("date").row(-1, named=True)
    books = {
        "stale": f"symbol,shares,value\nFIN3,1000,{1500 * CLOSE['FIN3']}\nCash,,90000\n",
        "split": f"as of,symbol,shares\n{split['date'] - timedelta(days=7)},{split['symbol']},1000\n",
        "sized": "symbol,shares\nFIN3,1000\n",
        "covered": "symbol,shares,value\nFIN3,1000,\nFIN3 220916C00050000,-10,-30000\nCash,,230000\n",
        "unread": "nothing\n",
    }
    settings = SETTINGS.partition("holdings.mine")[0]
    home = lay_out(copy_of(first, tmp_path / "odd"))
    for name, text in books.items():
        home.write(f"{name}.csv", text)
        book = "mine" if name == "unread" else name
        settings += f"holdings.{book} = {{file = '{name}.csv', follows = 'equal'{', nav = 1e6' * (name == 'sized')}}}\n"
    home.settings(settings + "portfolios = {strategies = ['equal'], rebalance = 'monthly'}").run(TODAY)
    summaries = {row["portfolio"]: row for row in home.sql("from order_summaries where date = ?", TODAY).to_dicts()}
    orders = home.sql("from orders where date = ?", TODAY)
    assert "stale" not in summaries
    assert orders.filter(portfolio="split", symbol=split["symbol"])["held_shares"].item() == 1000 * split["split"]
    assert (summaries["sized"]["cash_before"], "is not spent" in summaries["sized"]["remarks"]) == (0, True)
    assert "FIN3" not in orders.filter(portfolio="covered")["symbol"]
    assert summaries["covered"]["cash_after"] >= 30_000
    assert summaries["mine"]["problem"].startswith("its file could not be read")
