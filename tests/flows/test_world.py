"""Whole nights on three planted markets."""

from datetime import date

import numpy as np
import polars as pl
import pytest
import world
from homes import built_once

import eigenmart
from eigenmart.report.summary import summarize
from eigenmart.report.writing import write_report

pytestmark = pytest.mark.slow
WORLD = world.three_markets()


@pytest.fixture(scope="module")
def calm():
    def build(home):
        home.write("book.csv", "symbol,weight\nTA.T,0.1\nNB,0.4\nJPY,0.5\n")
        home.write("hedged.csv", "as of,symbol,weight\n2022-01-20,TA.T,0.5\n2022-01-20,NA,-0.5\n")
        more = 'holdings = {holdings = "book.csv", hedged = "hedged.csv"}\nscenarios.yen.shocks.JPY = -0.1\n'
        home.settings(world.SETTINGS + more).write("prices.parquet", WORLD.bars).write("rates.csv", WORLD.rates).run()

    return built_once("calm world", build)


@pytest.fixture(scope="module")
def eventful():
    return built_once("eventful world", lambda home: world.prepare_eventful(home.path).run())


def test_no_market_drops_out_for_its_holidays(calm):
    assert calm.sql("select distinct n_variables, return_days from factor_studies").rows() == [(18, 5)]
    assert calm.sql("select distinct n_symbols, return_days from coherence").rows() == [(18, 5)]
    assert calm.sql("select distinct n_symbols from risk_models").item() == 18
    assert calm.sql("from features where window_days = 5 and date > '2021-02-01' and momentum is null").is_empty()
    assert 258 <= calm.sql("select days_per_year from universes").item() <= 261


def test_two_listings_of_one_company_are_one_bet(calm):
    nearest = calm.sql("select distinct neighbour from neighbours where symbol = 'NA' and rank = 1")
    assert nearest.item() == "TA.T"
    with eigenmart.open(calm.path) as warehouse:
        model, returns = warehouse.risk_model("world"), warehouse.returns("world").drop_nulls()
    assert returns.select(pl.corr("NA", "TA.T")).item() < 0.45
    covariance = model.covariance(["NA", "TA.T"]).drop("symbol").to_numpy()
    assert covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1]) > 0.85
    assert "shared by NA, TA.T" in model.factors


def test_equal_weights_have_the_risk_that_was_planted(calm):
    truth = world.VOLATILITY * np.sqrt(260 * (1 + 20 / 18**2))
    forecast = calm.sql("select avg(volatility) from risk_forecasts where portfolio = 'equal'").item()
    assert forecast == pytest.approx(truth, rel=0.12)


def test_the_summary_and_the_report_say_what_was_done(calm):
    summary = summarize(calm.path)
    assert "are in USD, converted from GBP, JPY" in summary
    assert "from 5-day returns" in summary
    assert "the study of" not in summary
    assert "18 members, in USD" in write_report(calm.path).read_text()


def test_a_rebalance_waits_until_every_market_is_open(calm):
    traded = calm.sql("select date from portfolio_returns where strategy = 'equal' and turnover > 0")["date"]
    # Tokyo is closed on 4 January 2022, and New York on 4 July.
    assert traded.to_list() == [date(2021, 7, 2), date(2022, 1, 5), date(2022, 7, 5)]
    held = calm.sql("select weight from portfolio_fills where strategy = 'equal'")["weight"]
    np.testing.assert_allclose(held, [1 / 18] * 54)


def test_the_backtest_earns_the_dollar_returns(calm):
    closes = WORLD.dollars.pivot("symbol", index="date", values="close")
    first, last = (closes.filter(date=day).drop("date").to_numpy() for day in (date(2022, 1, 5), date(2022, 6, 30)))
    navs = calm.sql(
        "from portfolio_returns where strategy = 'equal' and date in ('2022-01-05', '2022-06-30') order by date"
    )
    assert navs["nav"][1] / navs["nav"][0] == pytest.approx((last / first).mean())


def weight(home, symbol, day, portfolio="equal"):
    query = "select coalesce(sum(weight), 0) from risk_by_symbol where portfolio = ? and symbol = ? and date = ?::date"
    return home.sql(query, portfolio, symbol, day).item()


def test_a_delisted_holding_turns_to_cash_and_draws_no_more_orders(eventful):
    assert eventful.sql("select gone_on from delistings where symbol = 'LB.L'").item() == date(2022, 2, 25)
    for portfolio in ("equal", "holdings"):
        assert weight(eventful, "LB.L", "2022-02-01", portfolio) > 0.05
        assert weight(eventful, "LB.L", "2022-03-01", portfolio) == 0
    assert eventful.sql("from portfolio_trades where symbol = 'LB.L' and date >= '2022-02-25'").is_empty()


def test_a_final_return_reaches_the_backtest_and_the_book(eventful):
    for portfolio in ("equal", "holdings"):
        query = "select total_return from risk_outcomes where portfolio = ? and date = '2022-03-07'"
        lost = -0.6 * weight(eventful, "LC.L", "2022-03-01", portfolio)
        assert eventful.sql(query, portfolio).item() == pytest.approx(lost, abs=0.02)
        assert lost < -0.03
        assert weight(eventful, "LC.L", "2022-04-01", portfolio) == 0
    assert eventful.sql("from symbol_problems where symbol = 'LC.L'").is_empty()


def test_a_ticker_that_is_used_again_brings_no_return_into_anything(eventful):
    assert eventful.sql("select max(abs(gross_return)) from portfolio_returns where strategy = 'equal'").item() < 0.06
    assert eventful.sql("select max(abs(forward_return)) from targets").item() < 0.4
    assert weight(eventful, "NC", "2022-09-01", "holdings") == 0
    assert weight(eventful, "NB", "2022-09-01", "holdings") > 0.05


def test_shares_are_valued_in_the_universes_currency(eventful):
    shares = {"TC.T": 200, "LB.L": 100, "LC.L": 100, "NB": 50, "NC": 50, "NA": 80}
    closes = dict(WORLD.dollars.filter(date=date(2022, 1, 20))["symbol", "close"].rows())
    value = eventful.sql("select gross_value from risk_forecasts where portfolio = 'holdings' and date = '2022-01-20'")
    assert value.item() == pytest.approx(sum(n * closes[symbol] for symbol, n in shares.items()))


def test_baskets_hold_the_sectors_of_their_own_day_and_take_old_tickers(eventful):
    query = (
        "from coherence where basket = ? and window_days = 20 and date in ('2022-05-02', '2022-05-03') order by date"
    )
    assert eventful.sql(query, "Second")["n_symbols"].to_list() == [8, 7]
    assert eventful.sql("select distinct n_symbols, return_days from coherence where basket = 'tokyo'").rows() == [
        (3, 1)
    ]
    assert eventful.sql("select sector from symbols where symbol = 'ND'").item() == "First"


def test_the_summary_says_why_a_study_leaves_members_out(eventful):
    assert "leaves out 4 of 17 members: 2 delisted, 2 with under 90% of the returns" in summarize(eventful.path)


def test_foreign_cash_is_exposed_to_its_currency(calm):
    where = "where portfolio = 'holdings' and date = (select max(date) from trading_days)"
    assert calm.sql(f"select total_return from stress_results {where} and scenario = 'yen'").item() == pytest.approx(
        -0.06
    )
    assert calm.sql(f"select exposure from risk_by_theme {where} and theme = 'JPY'").item() == pytest.approx(0.6)
    with eigenmart.open(calm.path) as warehouse:
        book = warehouse.book("holdings")
        assert book.themes().filter(theme="JPY")["exposure"].item() == pytest.approx(0.6)
        assert book.scenarios().filter(scenario="yen")["total_return"].item() == pytest.approx(-0.06)
        assert book.shock({"JPY": -0.1})["total_return"] == pytest.approx(-0.06)


def test_a_hedge_across_time_zones_has_the_value_at_risk_of_its_daily_gaps(calm):
    cards = calm.sql("select bias from risk_horizon_report_card where portfolio = 'hedged' and horizon_days = 1")
    assert cards.item() == pytest.approx(1, abs=0.2)
    forecast = calm.sql("from risk_forecasts where portfolio = 'hedged' order by date desc").row(0, named=True)
    assert forecast["timing_multiple"] > 2
    with eigenmart.open(calm.path) as warehouse:
        assert warehouse.book("hedged").figures()["value_at_risk"] == pytest.approx(forecast["value_at_risk"])
