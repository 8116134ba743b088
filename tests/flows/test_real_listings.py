"""Real stocks from three regions, real renamings and real failures, through the whole night."""

from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from homes import Home

import eigenmart
from eigenmart.report.summary import summarize

PAIRS = {"TM": "7203.T", "HMC": "7267.T", "BP": "BP.L", "TTE": "FP.PA", "ASML": "ASML.AS"}


@pytest.fixture(scope="module")
def world(real_data, tmp_path_factory):
    """From Tokyo's first price to Paris's last."""
    home = Home(tmp_path_factory.mktemp("world"))
    home.write("adrs.parquet", pl.read_parquet(real_data / "us/funds_and_adrs.parquet").filter(kind="adr"))
    hedges = {"7203.T": 0.5, "TM": -0.5, "7267.T": 0.5, "HMC": -0.5}
    home.write("adrs.csv", "as of,symbol,weight\n" + "".join(f"2015-01-05,{s},{w}\n" for s, w in hedges.items()))
    home.write("tokyo.csv", "as of,symbol,weight\n2015-01-05,7203.T,1\n")
    home.settings(f"""
        [universes.world]
        prices = ['{real_data}/world/prices.parquet', "adrs.parquet"]
        currency = "USD"
        fx = '{real_data}/world/fx_ecb.parquet'
        start = 2013-01-04
        end = 2021-02-22
        holdings.adrs = {{file = "adrs.csv"}}
        holdings.tokyo = {{file = "tokyo.csv", benchmark = "TM"}}
    """).run()
    return home


def test_converted_returns_agree_with_pandas(world, real_data):
    bars = pd.read_parquet(real_data / "world/prices.parquet").set_index("date")
    per_euro = pd.read_parquet(real_data / "world/fx_ecb.parquet").pivot(
        index="date", columns="currency", values="per_eur"
    )
    per_euro = per_euro.assign(EUR=1, GBp=per_euro["GBP"] * 100)
    ours = world.sql("select symbol, date, total_return from prices where is_observed order by all")
    assert ours.height > 0.995 * world.sql("select count(*) from prices").item()
    for symbol, own in bars.groupby("symbol"):
        mine = ours.filter(symbol=symbol)
        rates = (per_euro["USD"] / per_euro[own["currency"].iloc[0]]).reindex(own.index, method="ffill")
        dollars = (own["adj_close"].astype(float) * rates).loc[mine["date"].to_list()]
        np.testing.assert_allclose(mine["total_return"], dollars.pct_change(), atol=1e-9, err_msg=symbol)


def test_every_study_has_all_of_tokyo(world):
    assert world.sql("from study_exclusions where variable like '%.T'").is_empty()
    assert world.sql("select min(n_variables) from factor_studies").item() >= 110


def test_each_adr_is_nearest_to_its_home_line(world):
    nearest = world.sql("select symbol, neighbour from neighbours where rank = 1 and date = '2021-02-22'")
    assert PAIRS.items() <= dict(nearest.rows()).items()


def test_the_risk_model_takes_toyota_for_one_company_in_every_month(world):
    days = world.sql("select distinct fitted_on from risk_models")["fitted_on"]
    assert len(days) > 80
    with eigenmart.open(world.path) as warehouse:
        for day in days:
            matrix = warehouse.risk_model("world", day).covariance(["TM", "7203.T"]).drop("symbol").to_numpy()
            assert matrix[0, 1] / np.sqrt(matrix[0, 0] * matrix[1, 1]) > 0.85, day


@pytest.mark.parametrize(
    ("portfolio", "figure", "score"), [("adrs", "volatility", "z_score"), ("tokyo", "tracking_error", "active_z_score")]
)
def test_the_risk_of_tokyo_against_its_adrs_is_what_the_account_shows(world, portfolio, figure, score):
    days = world.sql(
        f"""
        select {figure} as forecast, lead({score}) over (order by date) as score
        from risk_forecasts left join risk_outcomes using (portfolio, date) where portfolio = ?
        """,
        portfolio,
    ).drop_nulls()
    assert days.height > 1400
    assert days["score"].std() == pytest.approx(1, abs=0.15)
    assert days["forecast"].median() > 0.1  # the lasting moves alone stay under that


def test_one_member_from_tokyo_costs_41_american_members_no_factor(home, real_data):
    bars = pl.read_parquet(real_data / "us/prices.parquet").filter(pl.col("date").dt.year().is_between(2015, 2017))
    members = pl.read_csv(real_data / "us/sp500_constituents_2024-03.csv")[:, 0].implode()
    whole = bars.filter(pl.len().over("symbol") == bars["date"].n_unique(), pl.col("symbol").is_in(members))
    american = whole["symbol"].unique().sort().gather_every(10).head(41).to_list()
    home.write("us.parquet", whole.filter(pl.col("symbol").is_in(american)))
    home.settings(f"""
        [universes.alone]
        prices = "us.parquet"

        [universes.mixed]
        prices = ["us.parquet", '{real_data}/world/prices.parquet']
        symbols = {[*american, "7203.T"]}
        currency = "USD"
        fx = '{real_data}/world/fx_ecb.parquet'
        start = 2015-01-02
        end = 2017-12-29
    """).run()
    for counts in (
        "select universe, date, n_factors as n from factor_studies",
        "select universe, date, count(*) as n from risk_factors where kind in ('market', 'component') group by all",
    ):
        means = dict(home.sql(f"select universe, avg(n) from ({counts}) group by universe").rows())
        assert means["mixed"] == pytest.approx(means["alone"], abs=0.3)


def test_the_21_day_risk_of_equal_weights_is_right(world):
    """From each month's start, so that no day counts twice."""
    scores = world.sql("""
        select (lead(nav, 21) over (order by date) / nav - 1) / (volatility * sqrt(21 / days_per_year)) as z
        from portfolio_returns join trading_weeks using (date) join risk_forecasts using (date)
        where strategy = 'equal' and portfolio = 'equal'
        qualify date in (select fitted_on from risk_models)
    """)["z"].drop_nulls()
    assert len(scores) > 80
    assert 0.85 < scores.std() < 1.15


def test_lehmans_loss_is_in_the_backtest(home, real_data):
    path = real_data / "us/with_delisted_2005_2012.parquet"
    home.settings(f"""
        [universes.us]
        prices = '{path}'
        members = '{real_data}/us/sp500_membership.csv'
        start = 2007-06-01
        end = 2009-03-31
        portfolios = {{ strategies = ["equal"] }}
    """).run()
    held = home.sql("select symbol, weight from portfolio_positions where date = '2008-09-02'")
    closes = pl.read_parquet(path).filter(pl.col("date").is_in([date(2008, 9, 2), date(2008, 9, 15)])).sort("date")
    moves = closes.group_by("symbol").agg(move=pl.col("adj_close").last() / pl.col("adj_close").first() - 1)
    parts = held.join(moves, on="symbol").select("symbol", part=pl.col("weight") * pl.col("move"))
    navs = home.sql("select nav from portfolio_returns where date in ('2008-09-02', '2008-09-15') order by date")["nav"]
    assert navs[1] / navs[0] - 1 == pytest.approx(parts["part"].sum(), abs=1e-6)
    assert parts.filter(symbol="LEHMQ")["part"].item() < -0.001
    # Wachovia and National City were bought on the last day of 2008.
    sold = home.sql("select date from portfolio_fills where symbol in ('WB', 'NCC') and weight = 0")["date"]
    assert sold.to_list() == [date(2009, 1, 23)] * 2


def test_real_renamings_reused_tickers_and_dated_sectors(home, real_data):
    folder = real_data / "us"
    home.settings(f"""
        [universes.told]
        prices = '{folder}/as_traded_2021_2024.parquet'
        symbols = ["FB", "COG", "RE", "WLTW", "V", "MA", "PYPL", "JPM", "BAC", "C"]
        renames = '{folder}/ticker_events.csv'
        sectors = '{folder}/sector_snapshots.parquet'

        [universes.untold]
        prices = '{folder}/as_traded_2021_2024.parquet'
        symbols = ["FB", "META", "FI", "GEN", "COR", "V", "MA"]
        portfolios = {{ rebalance = "monthly" }}
    """).run()
    lives = home.sql("""
        select symbol, min(date) = '2021-01-29' and max(date) = '2024-06-07' and max(abs(total_return)) < 0.3
        from prices where universe = 'told' and symbol in ('META', 'CTRA', 'EG', 'WTW') group by symbol
    """)
    assert dict(lives.rows()) == dict.fromkeys(["META", "CTRA", "EG", "WTW"], True)
    sizes = home.sql("""
        select n_symbols from coherence
        where basket = 'Financials' and window_days = 60 and date between '2023-04-12' and '2023-04-13' order by date
    """)["n_symbols"]
    assert sizes.to_list() == [5, 8]  # V, MA and PYPL join

    assert "FB and META from 2022-06-09" in summarize(home.path)
    assert home.sql("select max(abs(total_return)) from prices where universe = 'untold'").item() < 0.7
    assert set(home.sql("select symbol from data_issues where kind = 'new_listing'")["symbol"]) == {"COR", "FI", "GEN"}
