"""The morning's views, on rows that each test plants."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from next_night import next_night
from planted_rows import DAYS, TODAY, YESTERDAY, connection_fixture, planted_fixture  # noqa: F401
from polars.testing import assert_frame_equal
from scipy import stats

from eigenmart.report.backtests import result_lines
from eigenmart.report.queries import ReportQueries
from eigenmart.report.summary import new_alerts
from eigenmart.warehouse import catalog


def root_mean_square(values):
    return np.sqrt(np.mean(np.square(values)))


def test_data_goes_stale_on_the_third_trading_day(planted):
    week = [date(2024, 3, 4) + timedelta(n) for n in range(5)]
    universes = [*map(str, week), "crypto"]
    planted.add("runs", run_id=1)
    planted.add("trading_days", universe=universes, date=[*week, week[-1]])
    planted.add("universes", universe=universes, days_per_year=[252] * 5 + [365])
    planted.add("run_universes", universe=universes, run_id=1, status="completed")
    stale_on = planted.sql("select stale_on from freshness order by universe").to_series().to_list()
    assert stale_on == [*np.busday_offset(week, 3).tolist(), date(2024, 3, 11)]


@pytest.mark.parametrize("weekdays", ["Mon Tue Wed Thu Sun", "Mon Tue Wed Thu Fri Sat", "Mon Tue Wed Sat Sun"])
def test_data_goes_stale_by_the_markets_own_week(planted, weekdays):
    week = np.busday_offset("2024-03-04", np.arange(6), weekmask=weekdays)
    universes = list(map(str, week))
    planted.add("runs", run_id=1)
    planted.add("trading_days", universe=universes, date=week)
    planted.add("trading_weeks", universe=universes, date=week, weekdays=weekdays)
    planted.add("universes", universe=universes, days_per_year=313)
    planted.add("run_universes", universe=universes, run_id=1, status="completed")
    stale_on = planted.sql("select stale_on from freshness order by universe").to_series().to_list()
    assert stale_on == np.busday_offset(week, 3, weekmask=weekdays).tolist()


def test_freshness_shows_a_source_that_is_down_and_members_without_a_close(planted):
    planted.add("runs", run_id=[1, 2])
    planted.add("run_universes", universe=["u", "gone"], run_id=1, status="completed")
    planted.add("run_universes", universe=["u", "gone", "never"], run_id=2, status=["failed", "removed", "failed"])
    planted.add_returns("A", [0.0])
    planted.add_returns("LEFT", [0.0], end_date=TODAY)
    planted.add("symbols", symbol="LATE")
    planted.add("memberships", symbol=["LATE", "UNPRICED"], start_date=DAYS[0])
    planted.add("symbol_problems", symbol="LATE", kind=["failed", "stale"])
    assert planted.sql(
        "select * exclude (stale_on, finished_at, error, n_closes_behind, n_on_holiday) from freshness order by 1"
    ).rows() == [
        ("never", None, 2, "failed", 0, 0, 0, 0),
        ("u", TODAY, 2, "failed", 2, 1, 1, 1),
    ]


def test_a_crash_is_one_row_and_a_symbols_own_shock_is_another(planted):
    random = np.random.default_rng(0)
    common = np.append(random.normal(0, 0.01, 299), -0.08)
    returns = np.outer(common, np.linspace(0.5, 1.5, 20)) + random.normal(0, 0.01, (300, 20))
    returns[-1, 3] += 0.06
    for n in range(20):
        planted.add_returns(f"S{n}", returns[:, n])
    planted.add_returns("OUTSIDER", returns[:, 0] + 0.5, end_date=DAYS[1])

    market = returns.mean(axis=1)
    (beta,), *_ = np.linalg.lstsq(market[-253:-1, None], returns[-253:-1, 3])
    own = returns[:, 3] - beta * market
    assert planted.sql("select rank, subject, score from daily_changes where is_beyond_noise order by rank").rows() == [
        (1, "all", pytest.approx(market[-1] / root_mean_square(market[-253:-1]))),
        (2, "S3", pytest.approx(own[-1] / root_mean_square(own[-253:-1]))),
    ]


def test_noise_is_scored_as_noise_however_many_series_there_are(planted):
    readings = np.random.default_rng(1).normal(0, 0.01, (1000, 300))
    strategies = np.repeat(np.arange(1000), 300).astype(str)
    planted.add(
        "portfolio_returns", strategy=strategies, date=DAYS * 1000, net_return=readings.ravel(), is_ruined=False
    )
    changes = planted.sql("from daily_changes")
    assert changes["score"].std() == pytest.approx(1, abs=0.06)
    assert (changes["score"].abs() > 3).any()
    assert not changes["is_beyond_noise"].any()


def test_levels_are_scored_by_their_daily_change_and_never_across_a_gap(planted):
    level = 0.3 + np.cumsum(np.random.default_rng(2).normal(0, 0.005, 300))
    planted.add("coherence", basket="all", window_days=60, date=DAYS, excess_coherence=level)
    planted.add("coherence", basket="all", window_days=252, date=DAYS, excess_coherence=0.9)
    planted.add("coherence", basket="gap", window_days=60, date=[*DAYS[:-2], TODAY], excess_coherence=level[1:])
    planted.add("risk_forecasts", portfolio="young", date=DAYS[-5:], volatility=[0.1, 0.1, 0.11, 0.1, 0.2])
    steps = np.diff(level)
    coherence, risk = planted.sql(
        "select subject, score, is_beyond_noise, description from daily_changes order by rank"
    ).rows()
    assert coherence[:2] == ("all", pytest.approx(steps[-1] / root_mean_square(steps[-253:-1])))
    assert risk == ("young", None, None, "Forecast volatility of portfolio young went from 10.0% to 20.0%")


def test_events_are_those_of_the_latest_day(planted):
    recent = DAYS[-3:]
    planted.add("coherence_signals", basket="all", kind="jump", date=recent, score=[-1, 0, 3], is_on=[0, 0, 1])
    for basket, scores in {"b": [3, 2, -0.5], "c": [0, 3, 3], "d": [0, 0, -3], "e": [-3, -2, 0.5]}.items():
        is_on = [abs(score) > 1 for score in scores]
        planted.add("coherence_signals", basket=basket, kind="shift", date=recent, score=np.array(scores), is_on=is_on)
    planted.add("memberships", symbol=["IN", "OUT"], start_date=[TODAY, DAYS[0]], end_date=[None, TODAY])
    planted.add("memberships", symbol="STAYS", start_date=[DAYS[0], TODAY], end_date=[TODAY, None])
    planted.add("portfolio_weights", strategy="s", date=TODAY, symbol=["A", "B"], weight=[0.6, -0.4], is_rebalance=True)
    planted.add("factor_studies", study="returns", date=[YESTERDAY, TODAY])
    planted.add("clusters", study="returns", date=[YESTERDAY, TODAY], variable="A", cluster_id=[1, 2])
    planted.add("clusters", study="returns", date=TODAY, variable="B", cluster_id=2, is_representative=True)
    planted.add(
        "factors", study="returns", date=[YESTERDAY, TODAY, TODAY], factor_id=[7, 7, 8], label="Oil", is_new=True
    )
    assert planted.sql("select description, is_beyond_noise from daily_changes order by rank").rows() == [
        ("A coherence jump alert started for all members (a rise)", True),
        ("A coherence shift alert started for d (a fall)", True),
        ("A coherence shift alert ended for b (it was a rise)", True),
        ("A coherence shift alert ended for e (it was a fall)", True),
        ("IN joined the universe", True),
        ("OUT left the universe", True),
        ("Portfolio s trades 2 symbols, 100.0% of the account, at the next close", True),
        ("A moved from cluster 1 to cluster 2, around B", False),
        ("Factor 8, Oil, is new", False),
    ]


def test_a_change_of_cluster_ranks_below_a_large_move_and_above_a_usual_one(planted):
    for strategy, last in {"large": 0.025, "usual": 0.01}.items():
        planted.add(
            "portfolio_returns", strategy=strategy, date=DAYS, net_return=[0.01] * 299 + [last], is_ruined=False
        )
    planted.add("factor_studies", study="returns", date=[YESTERDAY, TODAY])
    planted.add("clusters", study="returns", date=[YESTERDAY, TODAY], variable="A", cluster_id=[1, 2])
    planted.add("clusters", study="returns", date=TODAY, variable="B", cluster_id=2, is_representative=True)
    ranked = planted.sql("select subject from daily_changes order by rank")
    assert ranked["subject"].to_list() == ["large", "A", "usual"]


def test_on_a_crash_day_the_market_and_new_alerts_come_before_books_and_backtests_come_last(planted):
    random = np.random.default_rng(0)
    returns = np.append(random.normal(0, 0.01, 299), -0.09)[:, None] + random.normal(0, 0.01, (300, 40))
    returns[-1, :2] += [-0.15, 0.3]
    for n in range(40):
        planted.add_returns(f"S{n}", returns[:, n])
    planted.add("book_weights", portfolio="fund", date=TODAY, symbol="S0", weight=1.0)
    planted.add("portfolio_returns", strategy="equal", date=DAYS, net_return=0.001, is_ruined=False)
    for portfolio, today in {"equal": 0.9, "fund": 0.4}.items():
        planted.add("risk_forecasts", portfolio=portfolio, date=DAYS, volatility=[*np.linspace(0.1, 0.2, 299), today])
    planted.add("coherence_signals", basket="Energy", kind="jump", date=TODAY, score=2.6, is_on=True)
    changes = planted.sql(
        "select kind, subject, abs(score) as size from daily_changes where is_beyond_noise order by rank"
    )
    assert changes["kind", "subject"].rows() == [
        *[("market", "all"), ("alert", "Energy"), ("risk", "fund")],
        *[("symbol", "S0"), ("symbol", "S1"), ("risk", "equal")],
    ]
    assert changes["size"].drop_nulls().arg_min() == 0


def test_coherence_against_its_history(planted):
    level = np.arange(300) / 1000
    level[10] = 0.9
    planted.add("coherence", basket="all", window_days=60, date=DAYS, excess_coherence=level)
    planted.add("coherence", basket="ended", window_days=60, date=DAYS[:-1], excess_coherence=0.5)
    planted.add("coherence_signals", basket="all", kind=["shift", "jump"], date=TODAY, score=[-3, 0], is_on=[1, 0])
    (row,) = planted.sql("select * exclude (universe, basket, window_days, n_symbols) from coherence_today").rows()
    numbers = [0.299, 0.001, 0.005, 0.021, 298 / 299, 1, 0, np.median(level), 0.9]
    assert row == (TODAY, *map(pytest.approx, numbers), DAYS[10], 300, "shift", "fall")


def test_factors_in_words(planted):
    planted.add(
        "factors",
        study="returns",
        date=[DAYS[0], TODAY, TODAY],
        factor_id=[1, 1, 2],
        label=["Old", "Energy", "Banks (A, B)"],
        leading_variables=["X", "X, Y", "A, B"],
        variance_share=[0.5, 0.1, 0.2],
        is_provisional=[False, False, True],
    )
    assert planted.sql("select description from factors_today order by rank").to_series().to_list() == [
        "Banks (A, B): 20.0% of the variance; new this month",
        "Energy: 10.0% of the variance, led by X, Y; seen since 2023-01-01",
    ]


def test_a_symbols_cluster_and_neighbours(planted):
    symbols = ["A", "B", "C", "D"]
    planted.add("symbols", symbol=symbols, sector=["Banks", "Oil", "Oil", None])
    planted.add("clusters", study="returns", date=YESTERDAY, variable=symbols, cluster_id=9)
    is_central = [False, True, False, True]
    planted.add(
        "clusters", study="returns", date=TODAY, variable=symbols, cluster_id=[1, 1, 1, 2], is_representative=is_central
    )
    for day, correlations in ((YESTERDAY, [0.2, 0.1]), (TODAY, [0.8, 0.5])):
        planted.add("neighbours", date=day, symbol="A", rank=[1, 2], neighbour=["D", "B"], correlation=correlations)
    assert planted.sql("from clusters_today where symbol = 'A'").row(0)[-5:] == (1, 3, "Oil", "B", "D 0.80, B 0.50")
    assert planted.sql("select neighbour, is_same_cluster from neighbours_today order by rank").rows() == [
        ("D", False),
        ("B", True),
    ]


def test_only_a_rebalance_is_a_trade(planted):
    days = [DAYS[0], YESTERDAY, TODAY]
    for strategy, is_rebalance in {"due": [True, False, True], "quiet": [True, True, False]}.items():
        keys = {"strategy": strategy, "date": days, "symbol": "A"}
        planted.add("portfolio_weights", **keys, weight=[0.25, 0.5, 1.0], is_rebalance=is_rebalance)
        planted.add("portfolio_positions", **keys, weight=0.75)
    assert planted.sql("select strategy, target_weight, trade_weight from portfolios_today order by 1").rows() == [
        ("due", 1, 0.25),
        ("quiet", 1, 0),
    ]
    assert planted.sql("select strategy, date, trade_weight, is_pending from latest_trades order by 1").rows() == [
        ("due", TODAY, 0.25, True),
        ("quiet", YESTERDAY, -0.25, False),
    ]


@pytest.mark.slow
def test_yesterdays_morning_can_be_read_again(demo_home):
    names = [name for name, view in catalog.views().items() if view.topic in ("freshness", "changes", "today")]
    assert len(names) == 10
    for name in names:
        then = demo_home.sql(f"from {name} order by all")
        assert_frame_equal(next_night(demo_home).sql(f"from {name}_at(1) order by all"), then)


def test_a_gap_in_the_benchmark_is_no_tracking_error(planted):
    returns = np.random.default_rng(0).normal(0, 0.01, 40)
    benchmark = [*returns[:20], *[None] * 5, np.prod(1 + returns[20:26]) - 1, *returns[26:]]
    planted.add("universes", days_per_year=252)
    columns = {"net_return": returns, "benchmark_return": pl.Series(benchmark)}
    planted.add("portfolio_returns", strategy="equal", date=DAYS[:40], is_ruined=False, **columns)
    row = planted.sql("from performance where period = 'all'").row(0, named=True)
    assert (row["n_days"], row["benchmark_days"]) == (40, 35)
    assert row["benchmark_return"] == pytest.approx(row["total_return"])
    assert (row["active_return"], row["tracking_error"], row["beta"]) == pytest.approx((0, 0, 1))


def test_a_short_lived_factor_that_comes_back_years_later_is_not_new(planted):
    months = [date(2019, 1, 1), date(2019, 2, 1), date(2023, 2, 1), date(2023, 3, 1)]
    planted.add("factor_studies", study="returns", date=months)
    planted.add("factors", study="returns", date=months, factor_id=[1, 2, 2, 2], is_provisional=False)
    assert planted.sql("from new_factors").is_empty()


def add_record(planted, strategy, days, returns, **columns):
    columns = {"leverage": 1.0, "is_ruined": False} | columns
    planted.add("portfolio_returns", strategy=strategy, date=days, net_return=returns, **columns)


def results_in_words(planted, benchmark):
    planted.add("universes", days_per_year=252, benchmark=benchmark)
    performance = ReportQueries(planted.connection).frame("performance", universe="u", days_per_year=252)
    return [line.removeprefix("backtest after costs ") for line in result_lines(performance)]


def test_a_return_stands_beside_the_benchmarks_over_the_same_days_and_its_leverage(planted):
    add_record(planted, "early", DAYS[:4], [0.0, 0.1, 0.1, 0], benchmark_return=[0.0, 0.5, 0.1, 0.1], leverage=1.02)
    add_record(planted, "late", DAYS[2:4], [0.0, -0.2], benchmark_return=[0.0, 0.1], leverage=[2, 3])
    add_record(planted, "wild", DAYS[:4], [0, -1, 0, 0], benchmark_return=[0.0, 0.5, 0.1, 0.1], is_ruined=[0, 1, 1, 1])
    assert results_in_words(planted, "SPY") == [
        "since 2023-01-01: early +21%; benchmark SPY +82%",
        "since 2023-01-01, to ruin on 2023-01-02: wild -100%; benchmark SPY +50%",
        "since 2023-01-03: late -20% at 2.5x leverage; benchmark SPY +10%",
    ]


def test_a_benchmark_that_starts_late_and_stops_is_compared_over_its_own_days(planted):
    add_record(planted, "s", DAYS[:6], [0.0, 1, 0.1, 0.1, 0.1, 1], benchmark_return=[None, None, 0.2, None, 0.5, None])
    assert results_in_words(planted, "SPY") == [
        "since 2023-01-01: s +432%",
        "while the benchmark has prices, 2023-01-03 to 2023-01-05: s +33%; benchmark SPY +80%",
    ]
    rate = planted.sql("select benchmark_annual_return from performance where period = 'all'").item()
    assert rate == pytest.approx(1.8 ** (252 / 3) - 1)


def test_with_no_benchmark_the_yardstick_is_equal_weights_over_the_same_days(planted):
    add_record(planted, "before", DAYS[:4], 0.0)
    add_record(planted, "equal", DAYS[1:4], [-0.01, 0.5, 0.1])
    add_record(planted, "later", DAYS[2:4], [0.0, 0.3])
    assert results_in_words(planted, None) == [
        "since 2023-01-01: before +0%; no benchmark",
        "since 2023-01-02: equal +63%",
        "since 2023-01-03: later +30%; equal +10% over the same days",
    ]


def test_a_message_says_whether_coherence_rose_or_fell(planted):
    planted.add("runs", run_id=1)
    planted.add("run_universes", run_id=1, status="completed")
    planted.add("coherence_signals", basket=["all", "Oil"], kind="shift", date=TODAY, score=[-2.4, 2.1], is_on=True)
    assert new_alerts(planted.connection, {"u": YESTERDAY}) == [
        f"u: shift in all on {TODAY}, a fall of 2.4 standard deviations",
        f"u: shift in Oil on {TODAY}, a rise of 2.1 standard deviations",
    ]


def test_a_factor_that_the_latest_study_lacks_is_not_current(planted):
    months = [date(2023, month, 1) for month in (1, 2, 3)]
    planted.add("factor_studies", study="returns", date=months)
    planted.add("factors", study="returns", date=months, factor_id=[1, 2, 2], is_provisional=False)
    assert planted.sql("select factor_id, n_months from new_factors").rows() == [(2, 2)]
    planted.add("factor_studies", study="returns", date=date(2023, 3, 15))
    planted.add("factors", study="returns", date=date(2023, 3, 15), factor_id=3, is_provisional=True)
    assert planted.sql("from new_factors").is_empty()


@pytest.mark.parametrize(
    ("breaches", "verdict"),
    [([9, 120, 250], "as expected"), ([], "too few"), ([9, 10, 11], "bunched"), (range(0, 300, 25), "too many")],
)
def test_the_report_card_tests_the_count_and_the_bunching_of_breaches(planted, breaches, verdict):
    hits = np.isin(range(300), breaches)
    planted.add("risk_outcomes", portfolio="p", date=DAYS, z_score=1.0, is_breach=hits, confidence=0.99)
    card = planted.sql("select count_statistic, bunching_statistic, breach_verdict from risk_report_card").row(0)
    count = 2 * (stats.binom.logpmf(hits.sum(), 300, hits.mean()) - stats.binom.logpmf(hits.sum(), 300, 0.01))
    pairs = stats.contingency.crosstab(hits[:-1], hits[1:]).count
    bunching = stats.chi2_contingency(pairs, correction=False, lambda_="log-likelihood").statistic
    assert card == (pytest.approx(count, abs=1e-9), pytest.approx(bunching), verdict)
