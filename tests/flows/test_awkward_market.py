"""Labels, survivors, alerts and annualising on the awkward market, whose truth is planted."""

from datetime import date

import polars as pl
import pytest
from awkward import DAYS, LATE_FROM, MEMBERS, MISSING, SUSPENDED, built, prepare
from homes import Home, assert_same_tables, copy_of

import eigenmart
from eigenmart.cli.status import read_status
from eigenmart.report.summary import summarize
from eigenmart.warehouse.sql_files import read_sql

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def market():
    return built()


@pytest.mark.parametrize("horizon", [1, 5])
def test_a_label_needs_an_observed_close_on_its_day_and_at_both_ends(market, horizon):
    with eigenmart.open(market.path) as warehouse:
        training = warehouse.training_set("u", horizon)
    closes = pl.read_parquet(market.path / "prices.parquet")
    for symbol, untraded in (("A", SUSPENDED), ("B", MISSING)):
        close = dict(closes.filter(~pl.col("date").is_in(untraded), symbol=symbol).select("date", "close").rows())
        spans = (days for days in zip(DAYS, DAYS[1:], DAYS[1 + horizon :], strict=False) if close.keys() >= set(days))
        expected = {day: close[end] / close[start] - 1 for day, start, end in spans}
        assert dict(training.filter(symbol=symbol).select("date", "forward_return").rows()) == pytest.approx(expected)


def test_the_example_training_set_has_the_same_labels_a_day_earlier(market):
    with eigenmart.open(market.path) as warehouse:
        training = warehouse.training_set("u", 5).select("symbol", "forward_return", date="label_start")
    both = market.sql(read_sql("examples/11_training_set")).join(training, on=["symbol", "date"])
    assert len(both) > 0.9 * len(training)
    assert both["forward_return"].equals(both["forward_return_right"])


def test_survivors_are_marked_while_members_lack_prices(market):
    assert market.sql("select min(date), n_members, n_priced from coverage group by all order by 1").rows() == [
        (DAYS[0], 7, 5),
        (LATE_FROM, 7, 6),
        (date(2020, 7, 1), 6, 6),
    ]
    assert market.sql("select uses_survivors from universes").item()
    assert market.sql("select max(date) from portfolio_returns where uses_survivors").item() == date(2020, 6, 30)
    periods = market.sql("""
        select period, uses_survivors, lowest_coverage from performance where strategy = 'equal' order by period
    """)
    assert periods.rows() == [
        ("2019", True, 5 / 7),
        ("2020", True, 6 / 7),
        ("2021", False, 1),
        ("2022", False, 1),
        ("all", True, 5 / 7),
    ]
    summary = summarize(market.path)
    assert "only 5 of 7 members have prices on 2019-07-02" in summary
    assert "on 313 days, the last of which is 2020-06-30" in summary
    assert "no record of past members" not in summary


def test_a_fall_in_coherence_is_called_a_fall(market):
    today = market.sql("select active_alerts, alert_directions from coherence_today where window_days = 60")
    assert today.rows() == [("shift", "fall")]
    started = market.sql("select started_on from coherence_alerts where is_active").item()
    assert f"ALERT: shift in all since {started} (a fall)" in summarize(market.path)


@pytest.mark.parametrize(("year", "days_per_year"), [(2020, 313), (2022, 252)])
def test_each_year_is_annualised_by_its_own_days(market, year, days_per_year):
    daily = market.sql("select net_return from portfolio_returns where strategy = 'equal' and year(date) = ?", year)
    found = market.sql("select volatility from performance where strategy = 'equal' and period = ?", str(year))
    assert found.item() == pytest.approx(daily.std().item() * days_per_year**0.5)
    # Every symbol's daily volatility is 1.5%.
    forecast = market.sql("from risk_forecasts where portfolio = 'holdings' and year(date) = ?", year)
    assert forecast["volatility"].mean() == pytest.approx(0.015 * days_per_year**0.5, rel=0.05)
    with eigenmart.open(market.path) as warehouse:
        model = warehouse.risk_model("u", forecast["date"][100])
    assert model.volatility({"C": 1}) == pytest.approx(forecast["volatility"][100])


def test_nights_end_like_one_run_and_change_no_earlier_day(market, tmp_path):
    home = prepare(Home(tmp_path))
    home.run("2019-09-27")  # a Friday, before LATE has prices
    assert "(1 close behind)" in read_status(home.path, date(2019, 9, 29))[0]
    assert home.sql("select stale_on, days_per_year from freshness join universes using (universe)").row(0) == (
        date(2019, 10, 1),
        313,
    )
    home.run("2021-01-20")
    home.run("2022-12-30")
    final = market.tables()
    assert_same_tables(home.tables(), final)
    assert home.sql("select min(recomputed_from) from run_causes where run_id = 3").item() == date(2021, 1, 19)
    names = ["coverage", "trading_weeks", "portfolio_returns", "risk_forecasts"]
    for run in (1, 2):
        then = home.tables(run)
        is_earlier = pl.col("date") <= then["trading_days"]["date"][-1]
        assert_same_tables(
            {name: then[name] for name in names}, {name: final[name].filter(is_earlier) for name in names}
        )


def test_an_edit_to_a_member_without_prices_reaches_the_backtests(market, tmp_path):
    home = copy_of(market, tmp_path).write("members.csv", MEMBERS.replace("2020-07-01", "2021-07-01"))
    home.run("2022-12-30")
    assert home.sql("select max(date) from portfolio_returns where uses_survivors").item() == date(2021, 6, 30)
    assert home.sql("select step from run_steps where run_id = 2")["step"].to_list() == [
        "ingest",
        "portfolios",
        "positions",
        "books",
    ]
