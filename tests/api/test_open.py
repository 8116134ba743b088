"""`eigenmart.open()` on the demo, against the planted truth and the stored forecasts."""

from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from next_night import DAY_BEFORE, NEW_DAY, next_night
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import eigenmart
from eigenmart.risk.fit import daily_models
from eigenmart.simulation import simulate_market

MARKET = simulate_market()


@pytest.fixture(scope="module")
def warehouse(demo_home):
    with eigenmart.open(str(demo_home.path)) as opened:
        yield opened


def test_returns_are_the_planted_ones_by_date_and_symbol(warehouse):
    expected = MARKET.total_returns.pivot("symbol", index="date", values="total_return", sort_columns=True)
    found = warehouse.returns("demo").drop_nulls()
    assert len(found) > 300
    assert_frame_equal(found, expected.join(found, "date", "semi").sort("date"), abs_tol=1e-9)


def test_the_move_across_a_gap_is_kept_unless_it_is_asked_away(home):
    closes = {"A": [10, 11, 12, 13], "B": [10, None, 15, 18], "C": [5, 6, 7, 8]}
    days = pl.date_range(date(2024, 1, 1), date(2024, 1, 4), eager=True)
    home.write("p.csv", pl.DataFrame({"date": days} | closes)).settings('[universes.u]\nprices = "p.csv"').run()
    with eigenmart.open(home.path) as opened:
        assert opened.returns("u")["B"].to_list() == [None, None, 0.5, 0.2]
        assert opened.returns("u", across_gaps=False)["B"].to_list() == [None, None, None, 0.2]
        with pytest.raises(eigenmart.UserError, match="u has no risk model on 2024-01-04"):
            opened.risk_model("u")


def test_the_training_set_has_each_members_features_beside_the_return_that_followed(warehouse):
    rows = warehouse.training_set("demo", horizon=5)
    growth = (
        1 + MARKET.total_returns.filter(symbol="TEC1").to_pandas().set_index("date")["total_return"].fillna(0)
    ).cumprod()
    own = rows.filter(symbol="TEC1").to_pandas().set_index("date")
    assert_allclose(own["forward_return"], (growth.shift(-6) / growth.shift(-1) - 1)[:-6], atol=1e-9)
    assert_allclose(own["momentum_21"], growth.pct_change(21)[:-6], atol=1e-9)
    assert rows.width == 2 + 3 * 4 + 13 + 2 + 3
    spells = rows.join(MARKET.members, "symbol", how="left")
    assert (
        spells.select((pl.col("start") <= pl.col("date")) & (pl.col("date") < pl.col("end")).fill_null(True))
        .to_series()
        .all(ignore_nulls=False)
    )


def test_the_model_gives_the_stored_forecast_of_the_holdings(warehouse):
    model = warehouse.risk_model("demo")
    held = warehouse.sql("select symbol, amount as weight from holdings order by amount")
    stored = warehouse.sql(
        "select volatility from risk_forecasts where portfolio = 'holdings' and date = ?", [model.date]
    )
    for weights in (held, dict(held.rows()), pd.Series(dict(held.rows()))):
        assert model.volatility(weights, horizon=1) == pytest.approx(stored.item(), rel=1e-12)
    covariance = model.covariance(held["symbol"])
    assert covariance["symbol"].to_list() == covariance.columns[1:] == held["symbol"].to_list()
    weights = held["weight"].to_numpy()
    assert weights @ covariance.drop("symbol").to_numpy() @ weights == pytest.approx(stored.item() ** 2, rel=1e-12)
    exposures = model.exposures.drop("symbol").to_numpy()
    variances = (
        exposures**2 @ model.factor_variances["variance"].to_numpy()
        + model.specific_variances["specific_variance"].to_numpy()
    )
    assert_allclose(variances, np.diag(model.covariance().drop("symbol")))


def test_a_day_within_a_month_has_the_model_that_a_fit_on_that_day_gives(warehouse):
    start, friday = date(2023, 5, 1), date(2023, 5, 19)
    model = warehouse.risk_model("demo", "2023-05-21")
    returns = warehouse.returns("demo", across_gaps=False).filter(pl.col("date") <= friday)
    n_later = (returns["date"] > start).sum()
    fitted = warehouse.sql("select symbol from risk_symbols where date = ? and is_fitted", [start])["symbol"]
    values = returns.select(model.symbols).tail(504 + n_later).to_numpy()
    models = daily_models(values, 504, np.isin(model.symbols, fitted.to_list()))
    assert model.date == friday
    assert 0 < models.shrinkages[0] != models.shrinkages[-1]
    assert_allclose(
        model.covariance().drop("symbol"), 252 * models[-1].covariances_with(np.eye(len(model.symbols))), rtol=1e-9
    )


def test_an_interval_is_a_duration(warehouse):
    started, finished, took = warehouse.sql("select started_at, finished_at, finished_at - started_at from runs").row(0)
    assert took == finished - started


@pytest.mark.slow
def test_an_earlier_run_reads_as_it_did(warehouse, demo_home, monkeypatch):
    monkeypatch.setenv("EIGENMART_HOME", str(next_night(demo_home).path))
    with eigenmart.open(run=1) as earlier, eigenmart.open() as latest:
        assert (earlier.risk_model("demo").date, latest.risk_model("demo").date) == (DAY_BEFORE, NEW_DAY)
        assert_frame_equal(earlier.returns("demo"), warehouse.returns("demo"))
        assert_frame_equal(earlier.risk_model("demo").covariance(), warehouse.risk_model("demo").covariance())


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda warehouse: warehouse.returns("us"), "no universe 'us'. It has: demo"),
        (lambda warehouse: warehouse.training_set("demo", horizon=7), r"horizons \[1, 5, 21\], and not 7"),
        (lambda warehouse: warehouse.risk_model("demo", date(2021, 3, 1)), "The first is of 2022-01-03"),
        (lambda warehouse: warehouse.risk_model("demo").volatility({"TEC1": 1, "AAPL": 1}), "not cover.*: AAPL"),
        (lambda warehouse: warehouse.risk_model("demo").volatility({"TEC1": 1}, horizon=22), "from 1 to 21"),
        (lambda warehouse: warehouse.risk_model("demo").covariance(["AAPL"]), "not cover.*: AAPL"),
        (lambda warehouse: warehouse.sql("copy runs to 'runs.csv'"), "read-only"),
        (lambda warehouse: eigenmart.open(warehouse.home, run=9), "Run 9 is unknown"),
        (lambda warehouse: eigenmart.open(warehouse.home / "absent"), "no warehouse in"),
    ],
)
def test_a_mistake_is_named(warehouse, mistake, message):
    with pytest.raises((eigenmart.UserError, ValueError), match=message):
        mistake(warehouse)
