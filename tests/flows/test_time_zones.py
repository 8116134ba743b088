"""Whole nights on twelve planted members in New York and one in Tokyo, TA.T, which is the same company as NA."""

import numpy as np
import polars as pl
import pytest
import world
from homes import Home, assert_same_tables, built_once, copy_of

import eigenmart
from eigenmart.report.summary import summarize

pytestmark = pytest.mark.slow
WORLD = world.three_markets(n_days=440, per_market=12)
BARS = WORLD.bars.filter(pl.col("symbol").str.contains(r"^N|^TA"))
# NC takes half of its moves from NB. They correlate at about 0.85, which is too little to make them twins unstated.
_BLEND = BARS.filter(symbol="NB")["close"] ** 0.5 * BARS.filter(symbol="NC")["close"] ** 0.5
BARS = pl.concat([BARS.remove(symbol="NC"), BARS.filter(symbol="NC").with_columns(close=_BLEND)])
SETTINGS = """
    sectors = "sectors.csv"
    holdings.hedged = {file = "hedged.csv", benchmark = "NB", limits = {volatility = 0.1}}
    holdings.tokyo = {file = "tokyo.csv", benchmark = "NA", limits = {tracking_error = 0.15}}
    holdings.follower = {file = "cash.csv", follows = "equal", benchmark = "TA.T", limits = {tracking_error = 0.17}}
    portfolios.custom.ranked.objective = "signal"
    portfolios.custom.ranked.signal = "momentum_21"
    portfolios.custom.ranked.max_position = 0.15
    portfolios.custom.ranked.rebalance = "weekly"
"""
LATEST = "date = (select max(date) from trading_days)"


def lay_out(home, sectors="symbol,company\nNA,A\nNB,B\n"):
    home.write("hedged.csv", "as of,symbol,weight\n2022-01-20,TA.T,0.5\n2022-01-20,NA,-0.5\n")
    home.write("tokyo.csv", "as of,symbol,weight\n2022-01-20,TA.T,1\n")
    home.write("cash.csv", "as of,symbol,shares,value\n2022-06-20,NB,100,\n2022-06-20,Cash,,1000000\n").write(
        "sectors.csv", sectors
    )
    return home.settings(world.SETTINGS + SETTINGS).write("prices.parquet", BARS).write("rates.csv", WORLD.rates)


@pytest.fixture(scope="module")
def built():
    return built_once("one member abroad", lambda home: lay_out(home).run())


def forecast(home, portfolio):
    return home.sql(f"from risk_forecasts where portfolio = ? and {LATEST}", portfolio).row(0, named=True)


def test_the_forecasts_are_what_the_account_shows_and_break_its_limits(built):
    closes = WORLD.dollars.pivot("symbol", index="date", values="close").sort("date").fill_null(strategy="forward")
    shown = closes.select(pl.col("TA.T").pct_change() - pl.col("NA").pct_change()).std().item() * 260**0.5
    means = built.sql(
        "select portfolio, avg(volatility) as total, avg(tracking_error) as active from risk_forecasts group by 1"
    )
    assert means.filter(portfolio="hedged")["total"].item() == pytest.approx(shown / 2, rel=0.15)
    assert means.filter(portfolio="tokyo")["active"].item() == pytest.approx(shown, rel=0.15)
    assert forecast(built, "tokyo")["timing_multiple"] == 1
    cards = built.sql("from risk_report_card")
    assert cards.filter(portfolio="hedged")["bias"].item() == pytest.approx(1, abs=0.2)
    assert cards.filter(portfolio="tokyo")["active_bias"].item() == pytest.approx(1, abs=0.2)
    broken = built.sql(f"select portfolio, limit_name from limit_usage where value > bound and {LATEST}").rows()
    assert {("hedged", "volatility"), ("tokyo", "tracking_error")} <= set(broken)


@pytest.mark.parametrize(
    ("table", "part", "whole"),
    [
        ("risk_by_symbol", "contribution", "volatility"),
        ("risk_by_factor", "contribution", "volatility"),
        ("risk_by_theme", "contribution", "volatility"),
        ("risk_by_theme", "active_contribution", "tracking_error"),
    ],
)
def test_the_parts_add_up(built, table, part, whole):
    sums = built.sql(f"""
        select sum({part}) as parts, any_value({whole}) as whole
        from {table} join risk_forecasts using (portfolio, date)
        where portfolio in ('hedged', 'tokyo') group by portfolio, date
    """)
    assert sums.height > 10
    np.testing.assert_allclose(sums["parts"], sums["whole"])


def test_the_gap_counts_once_in_the_value_at_risk_and_over_a_longer_horizon(built):
    own = forecast(built, "hedged")
    years = built.sql(f"select days_per_year from trading_weeks where {LATEST}").item()
    assert own["value_at_risk"] / own["volatility"] * years**0.5 == pytest.approx(2.606, abs=0.01)  # Student's t at 99%
    graded = built.sql(f"select forecast_variance from risk_outcomes where portfolio = 'hedged' and {LATEST}").item()
    before = built.sql("select volatility from risk_forecasts where portfolio = 'hedged' order by date").item(-2, 0)
    assert graded * years == pytest.approx(before**2, rel=0.005)

    horizons = dict(
        built.sql(f"select horizon_days, volatility from risk_horizons where portfolio = 'hedged' and {LATEST}").rows()
    )
    lasting = (own["volatility"] / own["timing_multiple"]) ** 2
    assert horizons[1] == pytest.approx(own["volatility"])
    assert 21 * horizons[21] ** 2 == pytest.approx(20 * lasting + own["volatility"] ** 2)
    with eigenmart.open(built.path) as warehouse:
        model, weights = warehouse.risk_model("world"), dict(warehouse.book("hedged").positions()[:, :2].rows())
    assert {days: model.volatility(weights, days) for days in horizons} == pytest.approx(horizons)


@pytest.mark.parametrize("name", ["hedged", "tokyo"])
def test_what_if_agrees_with_the_night(built, name):
    night = forecast(built, name)
    then = built.sql("select volatility from risk_forecasts where portfolio = ? and date = '2022-06-01'", name).item()
    with eigenmart.open(built.path) as warehouse:
        book = warehouse.book(name)
        for figure in ("volatility", "tracking_error", "value_at_risk"):
            assert book.figures()[figure] == pytest.approx(night[figure])
        assert book.positions()["contribution"].sum() == pytest.approx(night["volatility"])
        parts = book.themes().select(pl.sum("contribution", "active_contribution")).row(0)
        assert parts == pytest.approx((night["volatility"], night["tracking_error"]))
        assert book.risk_change("2022-06-01")["change"].sum() == pytest.approx(night["volatility"] - then)
        for hedge in book.hedges().rows(named=True):
            after = book.trade(weights={hedge["symbol"]: hedge["weight"]})
            assert after.figures()["volatility"] == pytest.approx(hedge["volatility"], abs=1e-7)


def test_orders_keep_a_limit_on_the_tracking_error_that_the_account_will_show(built):
    summary = built.sql("from order_summaries order by date desc").row(0, named=True)
    assert summary["problem"] is None
    assert 0.13 < summary["tracking_error_after"] <= 0.17


def test_the_foreign_member_stays_a_member(built):
    assert built.sql("select distinct n_variables, n_regressed from factor_studies").rows() == [(13, 1)]
    assert built.sql(f"select loading from factor_loadings where variable = 'TA.T' and {LATEST}")["loading"].max() > 0.5
    assert "1 symbol from another time zone got loadings by regression" in summarize(built.path)
    own = built.sql("from risk_symbols where symbol = 'TA.T'")
    assert own["is_fitted"].all()
    assert own["min_variance_weight"].null_count() == 0


@pytest.mark.parametrize("column", ["company", "isin"])
def test_stating_a_company_ties_it_from_its_date_and_equals_a_fresh_build(built, tmp_path, column):
    sectors = f"symbol,date,{column}\nNB,2021-01-04,B\nNC,2021-01-04,C\nNC,2022-05-10,B\n"
    edited, fresh = lay_out(copy_of(built, tmp_path / "edited"), sectors), lay_out(Home(tmp_path / "fresh"), sectors)
    for home in (edited, fresh):
        home.run()
    assert_same_tables(edited.tables(), fresh.tables())
    tied = """
        select min(date)::varchar from (
            select date from risk_exposures where symbol in ('NB', 'NC') and factor_id = 1
            group by date having max(exposure) - min(exposure) < 1e-9
        )
    """
    assert (built.sql(tied).item(), edited.sql(tied).item()) == (None, "2022-06-01")


def test_a_statement_that_returns_contradict_is_pointed_out(home):
    unrelated = BARS.filter(symbol="NB").with_columns(pl.col("close").reverse(), symbol=pl.lit("NZ"))
    lay_out(home, "symbol,company\nNA,A\nTA.T,A\nNB,B\nNZ,B\n").write("prices.parquet", pl.concat([BARS, unrelated]))
    home.run()
    assert "whose returns do not bear that out: NB and NZ. " in " ".join(summarize(home.path).split())


def test_members_on_holiday_keep_their_signal(built):
    """On those rebalance days only the member in Tokyo has traded."""
    days = built.sql("""
        select date, count(*) filter (where weight > 0) as n_held from portfolio_weights
        where strategy = 'ranked' and is_rebalance
            and date not in (select date from prices where symbol = 'NB' and is_observed)
        group by date
    """)
    assert days.height > 0
    assert days["n_held"].min() >= 7
