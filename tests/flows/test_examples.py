"""The settings in examples/, unchanged, on real prices."""

from datetime import date
from pathlib import Path

import pandas as pd
import pytest
from numpy.linalg import eigvalsh

EXAMPLES = Path(__file__).parents[2] / "examples"


def run_example(home, name, data):
    for file in data.iterdir():
        (home.path / file.name).symlink_to(file)
    home.settings((EXAMPLES / name).read_text()).run()


def test_btc_indicators(home, real_data):
    run_example(home, "btc_indicators.toml", real_data / "crypto")
    found = home.sql("""
        select kmo, list(variance_share order by component) as shares, date, n_observations
        from factor_studies join eigenvalues using (universe, study, date)
        where component <= 2 group by study, kmo, date, n_observations order by study desc
    """)
    assert found.select("date", "n_observations").rows() == [(date(2022, 12, 31), 1097)] * 2
    assert found["kmo"].to_list() == pytest.approx([0.975, 0.893], abs=5e-4)
    assert found["shares"].explode().to_list() == pytest.approx([0.9173, 0.0538, 0.7024, 0.1746], abs=1e-4)
    kept = home.sql("""
        select sum(n_duplicates + 1)::int as n_indicators, min(min_correlation) as weakest
        from indicators_to_keep group by study
    """)
    assert kept["n_indicators"].to_list() == [50, 50]
    assert kept["weakest"].min() > 0.95
    closest = home.sql("""
        select max(abs(correlation)) from correlations as pair
        join indicators_to_keep as one on one.study = pair.study and one.indicator = variable
        join indicators_to_keep as other on other.study = pair.study and other.indicator = other_variable
        where variable <> other_variable
    """)
    assert closest.item() <= 0.95


def test_crypto_coherence(home, real_data):
    run_example(home, "crypto_coherence.toml", real_data / "crypto")
    closes = pd.read_parquet(real_data / "crypto/prices.parquet").pivot(index="date", columns="symbol", values="close")
    closes = closes[["BTC-USD", "DOGE-USD", "XRP-USD"]]
    for universe, table in (("on_prices", closes), ("on_returns", closes.pct_change())):
        query = "select window_days, coherence from coherence where universe = ? and date = '2024-12-07' order by 1"
        found = dict(home.sql(query, universe).rows())
        assert list(found) == [20, 60, 120, 365]
        for window, coherence in found.items():
            smallest, _, largest = eigvalsh(table.tail(window).corr("spearman"))
            assert coherence == pytest.approx((largest - smallest) / 3, abs=1e-9)
    assert home.sql("select distinct days_per_year from universes").item() == 365


def test_csi300_eigenportfolios(home, real_data):
    run_example(home, "csi300_eigenportfolios.toml", real_data / "csi300")
    rebalances = home.sql("select distinct date from portfolio_trades order by date")["date"].to_list()
    assert rebalances == [date(2016, 1, 4), date(2016, 7, 1), date(2017, 1, 3), date(2017, 7, 3)]
    rows = home.sql("select * from performance where period = 'all'").to_pandas().set_index("strategy")
    index = pd.read_parquet(real_data / "csi300/index.parquet").set_index("date")["close"]
    expected = index[date(2017, 12, 29)] / index[date(2016, 1, 5)] - 1
    assert rows.loc["equal", "benchmark_return"] == pytest.approx(expected, abs=1e-6)
    assert rows.loc["market", "beta"] == pytest.approx(1, abs=0.2)
    assert rows.loc["fully_invested", "mean_leverage"] > 1.5
