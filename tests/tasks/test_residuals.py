import numpy as np
import polars as pl
import pytest
from homes import Home, random_walks
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

from eigenmart.signals.residuals import residual_signals

pytestmark = pytest.mark.slow

SYMBOLS = [f"S{number:02}" for number in range(18)]
WALKS = random_walks([*SYMBOLS, "YOUNG"], 420)
DAYS = WALKS["date"].unique().sort().to_list()


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("residuals"))
    home.write("prices.parquet", WALKS.filter((pl.col("symbol") != "YOUNG") | (pl.col("date") >= DAYS[-100])))
    home.settings("""
        [universes.off]
        prices = "prices.parquet"
        portfolios.strategies = []

        [universes.on]
        prices = "prices.parquet"
        portfolios.strategies = ["stat_arb"]
    """).run()
    return home


def test_every_member_has_a_row_on_the_latest_two_days(built):
    rows = built.sql("from s_scores where universe = 'off' order by date, symbol")
    assert rows["date"].unique().sort().to_list() == DAYS[-2:]
    assert rows["position"].is_null().all()
    assert (rows["s_score"].is_null() == rows["note"].is_not_null()).all()

    latest = rows.filter(date=DAYS[-1])
    closes = WALKS.pivot("symbol", index="date", values="close").select(SYMBOLS).to_numpy()
    expected = residual_signals((closes[1:] / closes[:-1] - 1)[-252:])
    assert_allclose(latest["s_score"].to_numpy(), np.r_[expected.s_scores, np.nan], atol=1e-8)
    assert_allclose(latest["kappa"].to_numpy(), np.r_[252 * expected.speeds, np.nan], rtol=1e-8)
    assert latest["note"][-1] == "observed on 99 of 252 days"


def test_the_strategy_brings_the_whole_history_and_the_same_scores(built):
    days = built.sql("select distinct date from s_scores where universe = 'on' and position is not null")
    assert sorted(days["date"]) == DAYS[252:]
    query = "select date, symbol, s_score, kappa from s_scores where universe = ? and date >= ? order by all"
    assert_frame_equal(built.sql(query, "on", DAYS[-2]), built.sql(query, "off", DAYS[-2]))


def test_positions_follow_the_thresholds_from_day_to_day(built):
    rows = built.sql("from s_scores where universe = 'on' order by symbol, date")
    for scores in rows.partition_by("symbol"):
        held = 0
        for score, position in scores.select("s_score", "position").iter_rows():
            if score is None or (held == 1 and score > -0.5) or (held == -1 and score < 0.75):
                held = 0
            if score is not None and abs(score) > 1.25:
                held = -np.sign(score)
            assert position == held
    assert set(rows["position"]) == {-1, 0, 1}


def test_stat_arb_trades_daily_and_pays_for_its_hedges(built):
    hedges = built.sql("""
        select count(*) from s_scores join portfolio_weights using (universe, symbol, date)
        where position = 0 and weight != 0 and is_rebalance
    """).item()
    assert hedges > 1000
    record = built.sql("from portfolio_returns where strategy = 'stat_arb' order by date")
    assert record["date"].to_list() == DAYS[253:]
    assert (record["turnover"] > 0).mean() > 0.95
    costs = 0.0005 * record["turnover"] * (1 + record["gross_return"])
    assert_allclose(record["gross_return"] - record["net_return"], costs, atol=1e-15)
