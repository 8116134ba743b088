"""The whole night on 18 years of the S&P 500 and on the CSI 300, through the command line."""

import os
import subprocess
import sys
from datetime import date, datetime
from itertools import pairwise

import numpy as np
import pandas as pd
import plain
import pytest
from homes import Home
from sklearn.metrics import adjusted_rand_score

from eigenmart import cluster_variables
from eigenmart.cluster_tracking import track_clusters


def build(path, settings):
    """The home, and the run's peak memory in bytes."""
    home = Home(path).settings(settings)
    process = subprocess.Popen(home.argv("run"))
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0
    return home, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


@pytest.fixture(scope="module")
def us_build(real_data, tmp_path_factory):
    folder = real_data / "us"
    settings = f"""
        [universes.us]
        prices = '{folder}/prices.parquet'
        members = '{folder}/sp500_membership.csv'
        sectors = '{folder}/sp500_constituents_2024-03.csv'
    """
    return build(tmp_path_factory.mktemp("us"), settings)


@pytest.fixture(scope="module")
def us(us_build):
    return us_build[0]


@pytest.fixture(scope="module")
def plain_us(real_data):
    members = pd.read_csv(real_data / "us/sp500_membership.csv", names=["symbol", "start", "end"], header=0)
    return plain.PlainMarket(pd.read_parquet(real_data / "us/prices.parquet"), members)


def test_us_builds_in_under_four_gigabytes(us_build):
    assert us_build[1] < 4e9


def test_us_features_at_full_size(us, plain_us):
    plain.check_features(us, plain_us, list(plain_us.levels))


@pytest.mark.parametrize("day", [datetime(2008, 11, 3), datetime(2017, 12, 1), datetime(2024, 3, 1)])
def test_us_studies_and_coherence(us, plain_us, day):
    plain.check_study(us, plain_us, day)
    plain.check_coherence(us, plain_us, day)
    energy = us.sql("select symbol from symbols where sector = 'Energy'")["symbol"].to_list()
    plain.check_coherence(us, plain_us, day, "Energy", energy)


@pytest.mark.parametrize("day", [datetime(2008, 7, 1), datetime(2020, 1, 2)])
def test_us_portfolios(us, plain_us, day):
    plain.check_portfolios(us, plain_us, day)


def test_us_clusters_agree_with_gics_sectors(us):
    rows = us.sql("""
        select date, cluster_id, sector from clusters join symbols on symbol = variable
        where month(date) = 1 and year(date) between 2015 and 2024 and sector is not null
    """)
    scores = [adjusted_rand_score(day["sector"], day["cluster_id"]) for day in rows.partition_by("date")]
    assert len(scores) == 10
    assert np.mean(scores) >= 0.50


def test_us_clusters_rarely_change(us):
    churn = us.sql("""
        select date, count(variable) / any_value(n_variables) as share
        from factor_studies left join cluster_changes using (universe, study, date) group by date order by date
    """)["share"]
    assert churn[1:-2].mean() < 0.06


def test_us_clusters_change_little_from_day_to_day(us, plain_us):
    """Each day of 2023 as its night would have stored it, tracked from the stored month start."""
    stored = us.sql("select date, variable, cluster_id from clusters").partition_by("date", as_dict=True)
    month_start, days = dict(stored[date(2022, 12, 1),].drop("date").rows()), []
    for day in plain_us.returns.loc["2023"].index:
        today = cluster_variables(plain_us.window(day, 252))
        days.append(pd.Series(track_clusters(today, month_start, "average"), today.variables))
        if (day.date(),) in stored:
            month_start = dict(stored[day.date(),].drop("date").rows())
            assert days[-1].to_dict() == month_start
    churn = np.mean([(later - earlier).dropna().ne(0).mean() for earlier, later in pairwise(days)])
    assert churn < 0.02


def test_us_jump_alerts_find_the_known_shocks(us):
    signals = us.sql("select date, is_on from coherence_signals where basket = 'all' and kind = 'jump' order by date")
    days = signals["date"].to_list()
    starts = us.sql("select started_on from coherence_alerts where basket = 'all' and kind = 'jump'")["started_on"]
    for shock in (date(2011, 8, 8), date(2015, 8, 24), date(2018, 2, 2), date(2020, 2, 26)):
        assert min(abs(days.index(start) - days.index(shock)) for start in starts) <= 3
    assert signals["is_on"].mean() < 0.06


def test_csi300_with_its_suspensions(real_data, tmp_path):
    folder = real_data / "csi300"
    settings = f"[universes.csi]\nprices = '{folder}/prices.parquet'\nmembers = '{folder}/membership.csv'"
    home, _ = build(tmp_path, settings)
    members = pd.read_csv(folder / "membership.csv", names=["symbol", "name", "start", "end"], header=0)
    market = plain.PlainMarket(pd.read_parquet(folder / "prices.parquet"), members)
    plain.check_features(home, market, list(market.levels))
    for day in (datetime(2016, 7, 1), datetime(2018, 1, 2)):
        plain.check_study(home, market, day)
        plain.check_coherence(home, market, day)
        plain.check_portfolios(home, market, day)
