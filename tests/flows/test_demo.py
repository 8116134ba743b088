"""The demo's market has a known structure, and the night must find it."""

from datetime import datetime

import numpy as np
import plain
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score

from eigenmart.cli.demo import write_demo
from eigenmart.errors import UserError
from eigenmart.report.summary import summarize
from eigenmart.simulation import simulate_market

MARKET = simulate_market()


@pytest.fixture(scope="module")
def truth():
    bars = MARKET.bars.hstack([MARKET.total_returns["total_return"]])
    bars = bars.with_columns(adj_close=(1 + pl.col("total_return")).cum_prod().over("symbol"))
    return plain.PlainMarket(bars.to_pandas(), MARKET.members.to_pandas())


def test_the_planted_sectors_are_the_clusters(demo_home):
    rows = demo_home.sql("select * from clusters join symbols on symbol = variable where study = 'returns'")
    assert adjusted_rand_score(rows["sector"], rows["cluster_id"]) == 1  # over all dates at once, so ids hold too


def test_each_sector_keeps_one_factor_id_and_its_label(demo_home):
    rows = demo_home.sql(
        """
        select label, count(distinct factor_id) as n_ids from factors
        where study = 'returns' and date < ? group by label order by label
    """,
        MARKET.crisis[0],
    )
    assert rows.rows() == [(sector, 1) for sector in sorted(set(MARKET.sectors["sector"]))]


def test_the_crisis_is_the_peak_of_excess_coherence(demo_home):
    peak = demo_home.sql("select arg_max(date, excess_coherence) from coherence where basket = 'all'").item()
    first, last = MARKET.crisis
    assert first <= peak <= np.busday_offset(last, 20)  # while the 60-day window holds all of it
    jumps = demo_home.sql("select started_on from coherence_alerts where basket = 'all' and kind = 'jump'")
    assert any(first <= day <= np.busday_offset(first, 10) for day in jumps["started_on"])


def test_every_stage_agrees_with_plain_pandas(demo_home, truth):
    plain.check_features(demo_home, truth, list(truth.levels))
    for day in (datetime(2022, 7, 1), datetime(2024, 7, 1)):
        plain.check_study(demo_home, truth, day)
        plain.check_coherence(demo_home, truth, day)
        plain.check_portfolios(demo_home, truth, day)


def test_neighbours_are_the_most_correlated(demo_home, truth):
    day = truth.levels.index[-1]
    expected = truth.window(day, 252).corr()["TEC1"].drop("TEC1").nlargest(10)
    found = demo_home.sql("select * from neighbours where symbol = 'TEC1' and date = ? order by rank", day)
    assert found["neighbour"].to_list() == expected.index.tolist()
    assert_allclose(found["correlation"], expected)


@pytest.mark.parametrize("period", ["all", "2023"])
def test_performance_agrees_with_pandas(demo_home, period):
    days = demo_home.sql("select * from portfolio_returns where strategy = 'eigen' order by date").to_pandas()
    days = days if period == "all" else days[days["date"].dt.year == int(period)]
    net, benchmark = days["net_return"], days["benchmark_return"]
    growth = (1 + net).cumprod()
    expected = {
        "annual_return": growth.iloc[-1] ** (252 / len(days)) - 1,
        "volatility": net.std() * 252**0.5,
        "sharpe": net.mean() / net.std() * 252**0.5,
        "max_drawdown": (growth / growth.cummax().clip(lower=1) - 1).min(),
        "annual_turnover": days["turnover"].mean() * 252,
        "benchmark_return": (1 + benchmark).prod() - 1,
        "tracking_error": (net - benchmark).std() * 252**0.5,
        "beta": net.cov(benchmark) / benchmark.var(),
    }
    found = demo_home.sql("select * from performance where strategy = 'eigen' and period = ?", period)
    assert found.select(list(expected)).row(0, named=True) == pytest.approx(expected)


def test_the_summary_is_short_and_says_that_the_prices_are_simulated(demo_home):
    summary = summarize(demo_home.path)
    assert summary.startswith("Book holdings in demo, 2024-12-27: returned")
    assert "limits used: position 88%" in summary
    assert "\ndemo (simulated prices): data through 2024-12-27, 47 members" in summary
    assert "6 clusters and 6 factors in 47 symbols" in summary
    assert "survivors" not in summary
    assert len(summary.splitlines()) <= 20


def test_the_demo_never_replaces_a_users_settings(home):
    home.write("eigenmart.toml", "# mine")
    with pytest.raises(UserError, match="a folder of its own"):
        write_demo(home.path)
    assert (home.path / "eigenmart.toml").read_text() == "# mine"
