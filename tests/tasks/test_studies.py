"""Factors' ids and labels, and the indicators to keep, through real nights on planted prices."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from homes import Home, assert_same_tables, copy_of, random_walks

from eigenmart.report.summary import summarize

pytestmark = pytest.mark.slow

GROUPS = {"Banks": "Financials", "Insurance": "Financials", "Drilling": "Energy", "Chips": "Technology"}
SECTORS = pl.DataFrame(
    [(f"{industry[:3].upper()}{i}", sector, industry) for industry, sector in GROUPS.items() for i in range(8)],
    schema=["symbol", "sector", "industry"],
    orient="row",
)
SETTINGS = """
    [universes.u]
    prices = "prices.parquet"
    sectors = "sectors.csv"
    indicator_studies = ["BAN0"]

    [factors]
    window = 80

    [portfolios]
    strategies = []

    [indicators]
    families = [["ma", "atr"]]
"""
# While Drilling is away; as it comes back; the last day.
NIGHTS = ["2021-06-15", "2022-01-20", None]


def prepare(path):
    """Drilling moves together until day 150 and again from day 510, when Chips does so for the first time."""
    random, day = np.random.default_rng(1), np.arange(640)
    is_active = np.column_stack([day >= 0, day >= 0, (day < 150) | (day >= 510), day >= 510])
    common = np.repeat(random.normal(size=is_active.shape) * is_active, 8, axis=1)
    closes = 50 * np.cumprod(1 + 0.01 * (common + 0.6 * random.normal(size=common.shape)), axis=0)
    bars = random_walks(SECTORS["symbol"].to_list(), len(day)).with_columns(close=closes.T.ravel())
    return Home(path).settings(SETTINGS).write("prices.parquet", bars).write("sectors.csv", SECTORS)


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    home = prepare(tmp_path_factory.mktemp("planted"))
    for night in NIGHTS:
        home.run(night)
    return home


def test_a_factor_that_comes_back_keeps_its_id_and_only_the_other_is_new(planted):
    rows = planted.sql("from factors where study = 'returns' and label = 'Energy' order by date")
    assert rows["date"].diff().max().days > 365
    assert rows["factor_id"].n_unique() == 1
    assert rows.filter("is_new")["date"].to_list() == [date(2020, 5, 1)]
    assert planted.sql("select label from new_factors where study = 'returns'").rows() == [("Technology",)]


def test_nights_that_load_the_memory_end_as_one_run_does(planted, tmp_path):
    at_once = prepare(tmp_path)
    at_once.run()
    assert_same_tables(planted.tables(), at_once.tables())


def test_a_changed_industry_renames_the_factors_of_all_history(planted, tmp_path):
    home = copy_of(planted, tmp_path).write("sectors.csv", SECTORS.with_columns(pl.col("industry").str.to_uppercase()))
    run = home.run()
    steps = home.sql("select step from run_causes where run_id = ? and step <> 'ingest'", run)["step"]
    assert set(steps) == {"factors", "risk_model", "risk", "stress"}
    first = home.sql("select label from factors where study = 'returns' and date = '2020-05-01' order by label")
    assert first["label"].to_list() == ["BANKS", "Energy", "INSURANCE"]


def check_kept(home, bound):
    pairs = home.sql("from correlations where study <> 'returns' qualify date = max(date) over ()")
    correlation = {(one, other): value for *_, one, other, value in pairs.iter_rows()}
    kept = home.sql("from indicators_to_keep order by rank")
    assert max(abs(correlation[a, b]) for a in kept["indicator"] for b in kept["indicator"] if a != b) <= bound
    dropped = home.sql(
        "select indicator, kept_indicator, correlation from indicator_duplicates where date = ?", kept["date"][0]
    )
    assert len(kept) + len(dropped) == 50
    for indicator, stand_in, value in dropped.iter_rows():
        assert value == pytest.approx(correlation[indicator, stand_in])
        assert indicator in kept.filter(indicator=stand_in)["duplicates"].item().split(", ")
    assert kept["min_correlation"].min() == dropped["correlation"].abs().min() > bound
    assert kept["n_duplicates"].is_sorted(descending=True)
    assert f"keep {', '.join(kept['indicator'][:3])}" in summarize(home.path)


def test_indicators_to_keep_follow_the_bound_or_the_number_asked_for(planted, tmp_path):
    check_kept(planted, 0.95)
    home = copy_of(planted, tmp_path)
    home.settings(SETTINGS + "max_correlation = 0.8").run()
    check_kept(home, 0.8)
    home.settings(SETTINGS + "n_clusters = 11").run()
    assert home.sql("select count(*), sum(n_duplicates)::int from indicators_to_keep").row(0) == (11, 39)
