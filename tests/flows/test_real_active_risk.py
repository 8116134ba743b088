"""Optimised strategies on the CSI 300 take the risk that they are allowed, and so does a book that follows one."""

import numpy as np
import polars as pl
import pytest
from homes import Home, copy_of
from polars.testing import assert_frame_equal

import eigenmart

LIMIT = 0.02
SETTINGS = """
    [universes.u]
    prices = '{data}/csi300/prices.parquet'
    members = '{data}/csi300/membership.csv'
    features = {{windows = [252], horizons = []}}
    holdings.copy = {{file = "copy.csv", follows = "tilted", benchmark = "equal"}}
    holdings.idle = {{file = "idle.csv", follows = "tilted", benchmark = "equal"}}

    [portfolios]
    strategies = ["equal"]
    custom.tilted = {{objective = "signal", signal = "momentum_252", target = "equal", max_tracking_error = 0.02}}
    custom.neutral = {{objective = "signal", signal = "momentum_252", net = 0, max_gross = 2, max_volatility = 0.03}}
"""
DECIDED, TRADED = "2018-11-01", "2018-11-02"


@pytest.fixture(scope="module")
def early(real_data, tmp_path_factory):
    """The home up to October's last close. Both books hold a little of one stock, and otherwise cash."""
    home = Home(tmp_path_factory.mktemp("active")).settings(SETTINGS.format(data=real_data))
    for name in ("copy", "idle"):
        home.write(f"{name}.csv", "as of,symbol,shares,value\n2018-10-08,SH600000,100,\n2018-10-08,Cash,,1000000000\n")
    home.run("2018-10-31")
    return home


@pytest.fixture(scope="module")
def built(early, tmp_path_factory):
    """One book has bought what the strategy holds."""
    home = copy_of(early, tmp_path_factory.mktemp("later") / "home")
    home.run(TRADED)
    held = home.sql(f"select symbol, weight from portfolio_positions where strategy = 'tilted' and date = '{TRADED}'")
    home.write("copy.csv", held.with_columns(pl.lit(TRADED).alias("as of"))).run("2018-12-28")
    return home


@pytest.mark.parametrize(("name", "limit"), [("tilted", LIMIT), ("neutral", 0.03)])
def test_the_forecast_is_unbiased_and_each_rebalance_brings_it_to_the_limit(built, name, limit):
    card = built.sql("from risk_report_card where portfolio = ?", name)
    traded = "(select date from portfolio_returns where strategy = $1 and turnover > 0)"
    forecasts = built.sql(f"from risk_forecasts where portfolio = $1 and date in {traded}", name)["tracking_error"]
    assert 0.9 < card["active_bias"].item() < 1.1
    assert forecasts.median() == pytest.approx(limit, rel=0.03)
    assert built.sql("select median(multiple) from strategy_calibrations where strategy = ?", name).item() > 1.15


def test_the_multiple_is_the_root_mean_square_of_the_uncorrected_scores(built):
    days = built.sql("""
        select date, active_z_score * lag(active_calibration_multiple) over (order by date) as score
        from risk_forecasts left join risk_outcomes using (portfolio, date) where portfolio = 'tilted' order by date
    """).to_pandas()
    expected = (days.set_index("date")["score"].dropna() ** 2).ewm(halflife=42).mean() ** 0.5
    found = built.sql("from strategy_calibrations where strategy = 'tilted' and date > '2017-06-01'").to_pandas()
    np.testing.assert_allclose(found["multiple"], expected.asof(found["date"].tolist()), rtol=0.03)


def test_a_book_gets_as_much_of_the_correction_as_it_shares_of_the_bet(built):
    rows = built.sql("from risk_forecasts where date = '2018-11-05'").rows_by_key("portfolio", named=True, unique=True)
    assert rows["copy"]["tracking_error"] == pytest.approx(rows["tilted"]["tracking_error"], rel=0.01)
    assert rows["tilted"]["active_calibration_multiple"] > 1.15
    assert rows["idle"]["active_calibration_multiple"] < 1.05
    assert rows["equal"]["calibration_multiple"] == 1


def test_orders_keep_the_corrected_limit(built):
    orders = built.sql(f"from order_summaries where portfolio = 'idle' and date = '{DECIDED}'").row(0, named=True)
    forecast = built.sql(f"from risk_forecasts where portfolio = 'idle' and date = '{DECIDED}'")[
        "tracking_error"
    ].item()
    assert orders["tracking_error_before"] == pytest.approx(forecast)
    assert orders["tracking_error_after"] == pytest.approx(LIMIT, rel=0.05)


@pytest.mark.parametrize("name", ["tilted", "neutral", "copy"])
def test_what_if_agrees_with_the_night_and_the_parts_add_up(built, name):
    stored = built.sql("from risk_forecasts where portfolio = ? order by date", name).row(-1, named=True)
    with eigenmart.open(built.path) as warehouse:
        book = warehouse.book(name)
        figures, themes = book.figures(), book.themes()
    for figure in ("volatility", "tracking_error", "value_at_risk"):
        assert figures[figure] == pytest.approx(stored[figure], rel=1e-6)
    assert themes["active_contribution"].sum() == pytest.approx(stored["tracking_error"], rel=1e-6)


def test_nights_give_the_calibrations_of_one_build(built, real_data, home):
    home.settings(SETTINGS.format(data=real_data).replace("holdings.", "# ")).run("2018-12-28")
    query = "from strategy_calibrations order by all"
    assert_frame_equal(home.sql(query), built.sql(query), rel_tol=1e-6)


def test_a_what_if_that_buys_the_strategy_gets_its_correction(built):
    with eigenmart.open(built.path) as warehouse:
        strategy, idle = warehouse.book("tilted"), warehouse.book("idle")
        bought = idle.trade(weights=dict(strategy.positions().select("symbol", "weight").rows()))
        assert bought.figures()["tracking_error"] == pytest.approx(strategy.figures()["tracking_error"], rel=1e-3)
