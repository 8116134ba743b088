"""The prefix rule and the replay rule, over every table in the catalog, so that new tables are held to them too."""

from datetime import date

import polars as pl
import pytest
import world
from homes import Home, assert_same_tables

from eigenmart.simulation import simulate_attributes, simulate_market
from eigenmart.warehouse import catalog

SETTINGS = """
    [universes.sim]
    prices = "prices.parquet"
    members = "members.csv"
    sectors = "sectors.csv"
    holdings = {file = "holdings.csv", nav = 1e6, follows = "few"}
    attributes = "attributes.csv"
    signals = "signals.py"
    benchmark = "INDEX"
    indicator_studies = ["FIN1"]

    [indicators]
    lookbacks = [2, 5, 10, 20]
    moving_average = "exponential"

    [coherence]
    windows = [20, 60]
    baskets = {mixed = ["ENE1", "FIN2", "HEA3", "INDEX"]}

    [portfolios]
    strategies = ["eigen", "market", "equal", "fully_invested", "min_variance", "cap_weighted", "stat_arb"]
    rebalance = "quarterly"
    cash_rate = 0.03
    borrow_rate = 0.01
    impact = 1
    account_value = 1e7
    custom.few = {objective = "track", target = "eigen", max_names = 8, max_sector = 0.4, max_turnover = 2}
    custom.tight = {objective = "min_variance", max_position = 0.08, max_turnover = 0.01}

    [scenarios]
    spring = {from = 2022-03-01, to = 2022-04-04}
    oil = {shocks = {Energy = -0.1}}
"""
# Before any study exists; around a month start that is also a rebalance; the day of its trade; after a long pause.
NIGHTS = ["2021-03-15", "2022-01-12", "2022-03-31", "2022-04-01", "2022-04-04", "2022-04-06", "2022-11-17", None]
HOLDINGS = "date,symbol,weight\n2022-02-01,ENE1,0.7\n2022-02-01,FIN3,-0.2\n2022-04-05,HEA2,0.5\n2022-04-05,INDEX,0.5\n"


def prepare(path):
    market = simulate_market(n_sectors=4, per_sector=5, n_days=560)
    symbol, day = pl.col("symbol"), pl.col("date")
    # A gap across a rebalance, and a suspension that one of the nights falls in.
    bars = market.bars.filter(~((symbol == "FIN2") & day.is_between(date(2022, 3, 29), date(2022, 4, 5))))
    # A member whose prices begin a year after its membership, and a split that the file does not list.
    bars = bars.filter((symbol != "ENE4") | (day >= date(2022, 4, 5)))
    is_split = (symbol == "HEA1") & (day >= date(2022, 4, 4))
    bars = bars.with_columns(pl.col("^open|high|low|close|adj_close$") / pl.when(is_split).then(3).otherwise(1))
    is_suspended = (symbol == "HEA4") & day.is_between(date(2022, 11, 1), date(2022, 12, 9))
    bars = bars.with_columns(
        close=pl.when(~is_suspended).then("close").forward_fill(),
        volume=pl.when(is_suspended).then(0).otherwise("volume"),
    )
    home = Home(path).settings(SETTINGS).write("holdings.csv", HOLDINGS)
    home.write("attributes.csv", simulate_attributes(market)).write("signals.py", world.SIGNALS)
    return home.write("prices.parquet", bars).write("members.csv", market.members).write("sectors.csv", market.sectors)


@pytest.fixture(scope="module", params=["one market", "three markets"])
def case(request):
    """How to lay out a home, its nights, and the tables that stay empty."""
    if request.param == "one market":
        empty = {"fx_rates", "holidays", "overrides", "renames", "symbol_problems", "book_limits", "stale_positions"}
        return prepare, NIGHTS, empty | {"upcoming_holidays"}
    return (
        world.prepare_eventful,
        world.NIGHTS,
        {"indicator_duplicates", "book_limits", "risk_replicas", "stress_results", "scenario_returns"}
        | {"cash_rates", "portfolio_conflicts"},
    )


@pytest.fixture(scope="module")
def night_by_night(case, tmp_path_factory):
    lay_out, nights, _ = case
    home = lay_out(tmp_path_factory.mktemp("nightly"))
    for night in nights:
        home.run(night)
    return home


@pytest.mark.slow
def test_many_nights_end_with_the_same_tables_as_one_run(case, night_by_night, tmp_path):
    lay_out, _, empty = case
    at_once = lay_out(tmp_path)
    at_once.run()
    tables = at_once.tables()
    assert_same_tables(night_by_night.tables(), tables)
    assert {name for name, rows in tables.items() if rows.is_empty()} <= empty


@pytest.mark.slow
def test_later_days_change_no_earlier_row(case, night_by_night):
    final = night_by_night.tables()
    dated = [name for name, table in catalog.tables().items() if "date" in table.key]
    for run, night in enumerate(case[1][:-1], start=1):
        then = night_by_night.tables(run)
        last_day = then["trading_days"]["date"].max()
        assert last_day <= date.fromisoformat(night)
        latest_two = then["trading_days"]["date"].tail(2).to_list()
        before, after = {}, {}
        for name in dated:
            assert (then[name]["date"] <= last_day).all(), name
            now = final[name].filter(pl.col("date") <= last_day)
            if name == "targets":  # later days complete more forward returns
                now = now.join(then[name], on=catalog.tables()[name].key, how="semi", maintain_order="left")
            # Rows that exist only for the latest two days are retired later, but never changed.
            retired = [day for day in latest_two if day not in now["date"]]
            if "strategy" in now.columns or "portfolio" in now.columns:
                owner = "strategy" if "strategy" in now.columns else "portfolio"
                gone = then[name].filter(pl.col("date").is_in(latest_two)).join(now, on=[owner, "date"], how="anti")
                before[name] = then[name].join(gone, on=[owner, "date"], how="anti", maintain_order="left")
            else:
                before[name] = then[name].filter(~pl.col("date").is_in(pl.Series(retired, dtype=pl.Date).implode()))
            # adj_close is in today's money by definition.
            before[name] = before[name].drop("adj_close", strict=False)
            after[name] = now.drop("adj_close", strict=False)
        assert_same_tables(before, after, tolerance=1e-9)
