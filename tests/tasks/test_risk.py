"""The risk tables, from the real flow. Each way of giving holdings is a universe of one shared run."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from homes import Home, random_walks
from numpy.testing import assert_allclose
from scipy import stats

from eigenmart.tasks import risk

pytestmark = pytest.mark.slow

MEMBERS = [f"S{number}" for number in range(9)]
OTHERS = [f"X{number}" for number in range(30)]
WALKS = random_walks([*MEMBERS, *OTHERS, "NEW"], 540)
DAYS = WALKS["date"].unique().sort().to_list()
TODAY, YESTERDAY, BOUGHT, SPLIT, SOLD = DAYS[-1], DAYS[-2], DAYS[300], DAYS[320], DAYS[400]
CLOSES = WALKS.pivot("symbol", index="date", values="close").with_columns(
    FUND=100 * (1 + pl.mean_horizontal(pl.col(MEMBERS + OTHERS).pct_change()).fill_null(0)).cum_prod(),
    TWIN=pl.col("S0") * np.exp(np.random.default_rng(1).normal(0, 0.002, len(DAYS))),
    NEW=pl.when(pl.col("date") >= DAYS[-20]).then("NEW"),
)
BARS = CLOSES.drop(OTHERS).unpivot(index="date", variable_name="symbol", value_name="close").drop_nulls()

WEIGHTS = {"S0": 0.4, "TWIN": 0.2, "S1": -0.3, "FUND": 0.5, "NEW": 0.05, "NOWHERE": -0.02}
HOLDINGS = {
    "weights": "symbol,weight\n" + "".join(f"{symbol},{weight}\n" for symbol, weight in WEIGHTS.items()),
    "values": f"as of,symbol,value\n{BOUGHT},S0,6000\n{BOUGHT},S1,-4000\n{SOLD},FUND,1\n{YESTERDAY},NOWHERE,5\n",
    "shares": f"date,symbol,shares\n{BOUGHT},S2,100\n{BOUGHT},S3,-50\n{BOUGHT},NOWHERE,10\n",
}


def close(symbol, day):
    return CLOSES.filter(date=day)[symbol].item()


def with_splits(bars):
    """S2 and S3 split four for one. The source has restated S2's earlier closes, and left S3's as they traded."""
    splits, quarter = pl.col("symbol").is_in(["S2", "S3"]), pl.col("close") / 4
    is_new_shares = (pl.col("symbol") == "S2") | (splits & (pl.col("date") >= SPLIT))
    return bars.with_columns(
        close=pl.when(is_new_shares).then(quarter).otherwise("close"),
        adj_close=pl.when(splits).then(quarter).otherwise("close"),
        split=pl.when(splits & (pl.col("date") == SPLIT)).then(4.0),
    )


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("risk")).write("prices.parquet", with_splits(BARS))
    settings = "features = {windows = [5], horizons = []}\ncoherence.windows = [20]\n"
    settings += "scenarios = {fall.shocks.S1 = -0.1, oil.shocks.Energy = -0.1}\n"
    settings += f"[universes.young]\nprices = 'prices.parquet'\nsymbols = {MEMBERS}\nend = {DAYS[200]}\n"
    for name, text in HOLDINGS.items():
        home.write(f"{name}.csv", text)
        settings += f"[universes.{name}]\nprices = 'prices.parquet'\nsymbols = {MEMBERS}\nholdings = '{name}.csv'\n"
        settings += "" if name == "shares" else "benchmark = 'FUND'\n"
        settings += "" if name == "weights" else "portfolios.strategies = []\n"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(risk, "_MOST_DAYS", 110)  # so that books and strategies are taken up in the middle of a month
        home.settings(settings).run()
    return home


def holdings(built, table, universe, day=TODAY):
    query = f"from {table} where universe = ? and portfolio = 'holdings' and date = ? order by all"
    return built.sql(query, universe, day)


def weights_of(built, universe, day=TODAY):
    return dict(holdings(built, "risk_by_symbol", universe, day).select("symbol", "weight").iter_rows())


def notes(built, universe, step):
    return built.sql("select note from run_steps where universe = ? and step = ?", universe, step).item()


def test_the_stored_model_gives_every_forecast_in_sql(built):
    rows = built.sql("""
        with exposed as (
            select universe, portfolio, date, factor_id, sum(weight * exposure) as exposure
            from risk_by_symbol join risk_exposures using (universe, date, symbol) group by all
        ), common as (
            select universe, portfolio, date, sum(a.exposure * covariance * b.exposure) as variance
            from exposed a join exposed b using (universe, portfolio, date)
            join risk_factor_covariance c using (universe, date)
            where c.factor_id = a.factor_id and c.other_factor_id = b.factor_id group by all
        ), own as (
            select universe, portfolio, date, sum(variance) as variance from (
                select universe, portfolio, date, weight ^ 2 * specific_variance as variance
                from risk_by_symbol join risk_symbols using (universe, date, symbol)
                union all
                select universe, portfolio, date, 2 * fund.weight * replica.weight * held.weight * specific_variance
                from risk_by_symbol fund join risk_replicas replica using (universe, date, symbol)
                join (select * rename (symbol as member) from risk_by_symbol) held
                    using (universe, portfolio, date, member)
                join (select * rename (symbol as member) from risk_symbols) using (universe, date, member)
            ) group by all
        )
        select portfolio, volatility, sqrt(common.variance + own.variance) as worked_out
        from common join own using (universe, portfolio, date) join risk_forecasts using (universe, portfolio, date)
    """)
    assert set(rows["portfolio"]) == {"eigen", "market", "equal", "min_variance", "holdings"}
    assert_allclose(rows["volatility"], rows["worked_out"], rtol=1e-10)


def test_forecasts_are_near_the_planted_volatility(built):
    forecast = built.sql("select avg(volatility) from risk_forecasts where portfolio = 'equal'").item()
    assert forecast == pytest.approx(0.015 * np.sqrt(252 * (0.3 + 0.7 / 9)), rel=0.1)


@pytest.mark.parametrize("table", ["risk_by_factor", "risk_by_cluster", "risk_by_symbol"])
def test_splits_add_up(built, table):
    rows = built.sql(f"""
        select sum(contribution) as total, any_value(volatility) as volatility
        from {table} join risk_forecasts using (universe, portfolio, date) group by universe, portfolio, date
    """)
    assert len(rows) > 50
    assert_allclose(rows["total"], rows["volatility"], rtol=1e-12)


def test_min_variance_has_the_same_covariance_with_every_member(built):
    rows = built.sql("""
        with held as (from portfolio_weights where strategy = 'min_variance'), exposed as (
            select universe, date, factor_id, sum(weight * exposure) as held_exposure
            from held join risk_exposures using (universe, date, symbol) group by all
        )
        select date, any_value(weight) as weight,
            sum(exposure * variance * held_exposure) + any_value(weight * specific_variance) as covariance
        from held join risk_symbols using (universe, date, symbol) join risk_exposures using (universe, date, symbol)
        join exposed using (universe, date, factor_id) join risk_factors using (universe, date, factor_id)
        group by date, symbol
    """)
    by_day = rows.group_by("date").agg(pl.col("weight").sum(), pl.col("covariance").std(), n_held=pl.len())
    assert set(by_day["n_held"]) == {len(MEMBERS)}
    assert_allclose(by_day["weight"], 1)
    assert_allclose(by_day["covariance"], 0, atol=1e-12)


def test_outcomes_are_the_backtests_returns_over_the_forecast_of_the_day_before(built):
    rows = built.sql("""
        with before as (
            select universe, portfolio, lead(date) over (partition by universe, portfolio order by date) as date,
                volatility, value_at_risk
            from risk_forecasts
        )
        from risk_outcomes join before using (universe, portfolio, date)
        join (select *, strategy as portfolio from portfolio_returns) using (universe, portfolio, date)
    """)
    assert len(rows) > 1000
    assert_allclose(rows["total_return"], rows["gross_return"], atol=1e-14)
    assert_allclose(rows["factor_return"] + rows["specific_return"], rows["gross_return"], atol=1e-14)
    assert_allclose(rows["z_score"], rows["gross_return"] / rows["volatility"] * 252**0.5)
    assert rows["is_breach"].any()
    assert (rows["is_breach"] == (rows["gross_return"] < -rows["value_at_risk"])).all()
    equal = rows.filter(portfolio="equal")
    assert equal["specific_return"].std() < 0.5 * equal["market_return"].std()


def test_report_card(built):
    outcomes = built.sql("from risk_outcomes where portfolio = 'min_variance' order by date")
    card = built.sql("from risk_report_card where portfolio = 'min_variance'").row(0, named=True)
    rolling = built.sql("from risk_rolling_bias where portfolio = 'min_variance' order by date")
    assert card["bias"] == pytest.approx(outcomes["z_score"].std())
    assert card["bias"] == pytest.approx(1, abs=0.15)
    assert card["n_breaches"] == outcomes["is_breach"].sum()
    assert card["expected_breaches"] == pytest.approx(len(outcomes) / 100)
    assert_allclose(rolling["bias"], outcomes["z_score"].rolling_std(252).drop_nulls())


def test_undated_holdings_apply_to_the_latest_two_days(built):
    days = built.sql("select date from risk_forecasts where universe = 'weights' and portfolio = 'holdings'")
    assert sorted(days["date"]) == [YESTERDAY, TODAY]
    assert weights_of(built, "weights") == weights_of(built, "weights", YESTERDAY) == WEIGHTS

    outcome = holdings(built, "risk_outcomes", "weights").row(0, named=True)
    earned = {s: w * (close(s, TODAY) / close(s, YESTERDAY) - 1) for s, w in WEIGHTS.items() if s != "NOWHERE"}
    assert outcome["total_return"] == pytest.approx(sum(earned.values()))
    assert outcome["uncovered_return"] == pytest.approx(earned["NEW"])


def test_what_cannot_be_covered_is_reported_with_its_weight(built):
    forecast = holdings(built, "risk_forecasts", "weights").row(0, named=True)
    assert (forecast["n_uncovered"], forecast["uncovered_weight"]) == (2, pytest.approx(0.07))
    uncovered = holdings(built, "risk_by_symbol", "weights").drop_nulls("uncovered_reason")
    reasons = dict(uncovered.select("symbol", "uncovered_reason").iter_rows())
    assert reasons.keys() == {"NEW", "NOWHERE"}
    assert "under 60 returns" in reasons["NEW"]
    assert "no prices" in reasons["NOWHERE"]
    assert "NEW (5.0%), NOWHERE (-2.0%)" in notes(built, "weights", "risk")


def test_a_book_with_nothing_covered_has_unknown_risk(built):
    forecast = holdings(built, "risk_forecasts", "values")
    assert forecast.select("volatility", "value_at_risk", "uncovered_weight").row(0) == (None, None, 1)
    assert holdings(built, "risk_outcomes", "values").select("z_score", "is_breach").row(0) == (None, None)


def test_tail_losses_follow_from_the_stored_model(built):
    forecast = holdings(built, "risk_forecasts", "weights").row(0, named=True)
    market = holdings(built, "risk_by_factor", "weights").filter(name="market")["contribution"].item()
    stretch, daily = 1 + 0.025 * np.sqrt(market / forecast["volatility"]), forecast["volatility"] / 252**0.5
    losses = stats.t(5, loc=daily * (1 - stretch), scale=daily * stretch / stats.t(5).std())
    assert forecast["value_at_risk"] == pytest.approx(losses.ppf(0.99))
    assert forecast["expected_shortfall"] == pytest.approx(losses.expect(lb=losses.ppf(0.99), conditional=True))
    assert holdings(built, "risk_forecasts", "values", SOLD)["effective_bets"].item() == 1


def test_each_horizon_is_graded_by_the_return_over_it(built):
    days = built.sql("""
        from risk_forecasts left join risk_outcomes using (universe, portfolio, date)
        where portfolio = 'equal' order by date
    """).to_pandas()
    cards = built.sql("from risk_horizon_report_card where portfolio = 'equal' order by horizon_days").to_dicts()
    assert [card["horizon_days"] for card in cards] == [1, 10, 21]
    for card in cards:
        horizon = card["horizon_days"]
        earned = (1 + days["total_return"]).rolling(horizon).apply(np.prod).shift(-horizon) - 1
        z_scores = earned / days["volatility"] / np.sqrt(horizon / 252)
        assert (card["n_periods"], card["n_breaches"]) == (
            earned.count(),
            (earned < -days["value_at_risk"] * horizon**0.5).sum(),
        )
        assert card["bias"] == (pytest.approx(z_scores.std()) if earned.count() >= 20 * horizon else None)


def test_crises_are_replayed_once_they_are_over_and_a_shock_that_cannot_apply_is_told(built):
    assert set(built.sql("select scenario from stress_results")["scenario"]) == {"covid_2020", "fall"}
    results = holdings(built, "stress_results", "weights").filter(scenario="covid_2020").row(0, named=True)
    known = {symbol: weight for symbol, weight in WEIGHTS.items() if symbol not in ("NEW", "NOWHERE")}
    earned = sum(w * (close(s, date(2020, 3, 23)) / close(s, date(2020, 2, 19)) - 1) for s, w in known.items())
    assert (results["total_return"], results["uncovered_weight"]) == pytest.approx((earned, 0.07))
    assert "The scenario oil is left out. Energy is no symbol" in notes(built, "weights", "stress")


def test_a_fund_outside_the_universe_is_covered_by_regression(built):
    fund = built.sql(
        "from risk_symbols join risk_exposures using (universe, date, symbol) "
        "where universe = 'weights' and date = ? and symbol = 'FUND' and factor_id = 1",
        TODAY,
    ).row(0, named=True)
    assert (fund["is_fitted"], fund["min_variance_weight"]) == (False, None)
    assert fund["exposure"] == pytest.approx(1, abs=0.15)


def test_twins_are_one_trade(built):
    trade = holdings(built, "risk_trades", "weights").select("trade", "symbols", "net_weight")
    assert trade.rows() == [("S0", "S0, TWIN", pytest.approx(0.6))]


def test_beta_to_the_benchmark(built):
    assert holdings(built, "risk_forecasts", "values", SOLD)["beta"].item() == pytest.approx(1)
    assert holdings(built, "risk_forecasts", "shares")["beta"].item() is None
    equal = built.sql("select avg(beta) from risk_forecasts where portfolio = 'equal'").item()
    assert equal == pytest.approx(1, abs=0.05)


def test_dated_values_drift_until_the_next_date_replaces_them(built):
    day = date(2021, 6, 1)
    long, short = (value * close(name, day) / close(name, BOUGHT) for name, value in (("S0", 6000), ("S1", 4000)))
    expected = {"S0": long / (long + short), "S1": -short / (long + short)}
    assert weights_of(built, "values", day) == pytest.approx(expected)
    assert weights_of(built, "values", date(2021, 9, 1)) == pytest.approx({"FUND": 1})
    card = built.sql("select first_date, last_date from risk_report_card where universe = 'values'")
    assert card.row(0) == (DAYS[301], YESTERDAY)


def test_dated_shares_are_the_shares_of_their_date_whether_or_not_closes_were_restated(built):
    long, short = 100 * close("S2", TODAY), 50 * close("S3", TODAY)
    weights = weights_of(built, "shares")
    assert weights.pop("NOWHERE") is None
    assert weights == pytest.approx({"S2": long / (long + short), "S3": -short / (long + short)})
    forecast = holdings(built, "risk_forecasts", "shares")
    assert forecast.select("gross_value", "n_uncovered").row(0) == (pytest.approx(long + short), 1)


def test_a_short_history_caps_the_window_and_a_shorter_one_says_why(built):
    windows = built.sql("select window_days from risk_models where universe = 'weights' order by date")
    assert 252 <= windows["window_days"][0] < 275
    assert windows["window_days"][-1] == 504
    assert built.sql("from risk_models where universe = 'young'").is_empty()
    assert "needs 252 days" in notes(built, "young", "risk_model")


def test_a_fund_that_is_a_member_is_looked_through_and_may_be_held(home):
    noise = np.random.default_rng(2).normal(0, 0.0005, len(DAYS))
    fund = (1 + pl.mean_horizontal(pl.col(MEMBERS[:4]).pct_change()).fill_null(0) + noise).cum_prod()
    bars = CLOSES.select("date", *MEMBERS, FUND=fund).unpivot(index="date", variable_name="symbol", value_name="close")
    home.write("prices.parquet", bars).write(
        "book.csv", "symbol,weight\nFUND,-1\n" + ",0.25\n".join([*MEMBERS[:4], ""])
    )
    home.settings("[universes.u]\nprices = 'prices.parquet'\nholdings = 'book.csv'").run()
    assert holdings(home, "risk_forecasts", "u")["volatility"].item() == pytest.approx(0.0005 * 252**0.5, rel=0.15)
    assert home.sql("select symbol from risk_symbols where date = ? and not is_fitted", TODAY).item() == "FUND"
    targets = home.sql("from portfolio_weights where strategy = 'min_variance' and date = ?", TODAY)
    assert (targets["weight"].sum(), "FUND" in targets["symbol"]) == (pytest.approx(1), True)
