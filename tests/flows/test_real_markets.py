"""The whole night on 18 years of the S&P 500 and on the CSI 300, through the command line."""

import os
import subprocess
import sys
from datetime import date, datetime
from itertools import pairwise

import numpy as np
import pandas as pd
import plain
import polars as pl
import pytest
from homes import Home
from sklearn.metrics import adjusted_rand_score

import eigenmart
from benchmarks.risk_books import graded, read_facts, stored_months
from eigenmart import cluster_variables
from eigenmart.risk.stress import replay
from eigenmart.structure.cluster_tracking import track_clusters
from eigenmart.tasks.market import Market
from eigenmart.warehouse.releases import open_release
from eigenmart.warehouse.store import Store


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
    path, funds = tmp_path_factory.mktemp("us"), pl.read_parquet(folder / "funds_and_adrs.parquet")
    funds = funds.filter(
        pl.col("symbol").is_in(["MTUM", "RSP", "SPLV", "SPY", "XLE"]), pl.col("date").dt.year() >= 2019
    )
    funds.select("symbol", "date", close="adj_close").write_parquet(path / "funds.parquet")
    settings = f"""
        [universes.us]
        prices = ['{folder}/prices.parquet', 'funds.parquet']
        members = '{folder}/sp500_membership.csv'
        sectors = '{folder}/sp500_constituents_2024-03.csv'
        indicator_studies = ["AAPL"]

        [indicators]
        start = 2021-03-08
        end = 2024-03-08
    """
    return build(path, settings)


@pytest.fixture(scope="module")
def us(us_build):
    return us_build[0]


@pytest.fixture(scope="module")
def plain_us(real_data):
    members = pd.read_csv(real_data / "us/sp500_membership.csv", names=["symbol", "start", "end"], header=0)
    bars = pd.read_parquet(real_data / "us/prices.parquet").astype({"adj_close": float})
    market = plain.PlainMarket(bars, members)
    # Yahoo's two false falls on spin-offs are undecided, so no estimate has them.
    market.returns.loc["2011-12-21", "EXPE"] = market.returns.loc["2007-07-02", "JCI"] = np.nan
    return market


def test_us_builds_in_under_four_gigabytes(us_build):
    assert us_build[1] < 4e9


def test_us_features_at_full_size(us, plain_us):
    plain.check_features(us, plain_us, [*plain_us.levels.columns[::8], "AMCR", "EXPE", "JCI"])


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
        where study = 'returns' and month(date) = 1 and year(date) between 2015 and 2024 and sector is not null
    """)
    scores = [adjusted_rand_score(day["sector"], day["cluster_id"]) for day in rows.partition_by("date")]
    assert len(scores) == 10
    assert np.mean(scores) >= 0.50


def test_us_clusters_rarely_change(us):
    churn = us.sql("""
        select date, count(variable) / any_value(n_variables) as share
        from factor_studies left join cluster_changes using (universe, study, date)
        where study = 'returns' group by date order by date
    """)["share"]
    assert churn[1:-2].mean() < 0.06


def test_us_clusters_change_little_from_day_to_day(us, plain_us):
    """Each day of early 2023 as its night would have stored it, tracked from the stored month start."""
    rows = us.sql("select date, variable, cluster_id from clusters where study = 'returns'")
    stored = rows.partition_by("date", as_dict=True)
    month_start, days = dict(stored[date(2022, 12, 1),].drop("date").rows()), []
    for day in plain_us.returns.loc["2023-01":"2023-04"].index:
        today = cluster_variables(plain_us.window(day, 252))
        days.append(pd.Series(track_clusters(today, month_start, "average"), today.variables))
        if (day.date(),) in stored:
            month_start = dict(stored[day.date(),].drop("date").rows())
            assert days[-1].to_dict() == month_start
    churn = np.mean([(later - earlier).dropna().ne(0).mean() for earlier, later in pairwise(days)])
    assert churn < 0.02


def ids_of(home, symbols):
    """At each month start that has a factor like equal loadings on `symbols`, the id of the most congruent."""
    query = """
        with fits as (
            select date, factor_id,
                abs(sum(loading * is_in)) / sqrt(sum(is_in) * sum(loading * loading)) as fit
            from (select *, list_contains(?, variable)::int as is_in from factor_loadings where study = 'returns')
            where date in (select min(date) from trading_days group by date_trunc('month', date))
            group by date, factor_id having sum(is_in) > 0
        )
        select arg_max(factor_id, fit) as id from fits where fit > 0.6 group by date
    """
    return home.sql(query, symbols)["id"]


def test_us_factors_keep_their_identity(us):
    sectors = dict(us.sql("select sector, list(symbol) from symbols group by sector").rows())
    for sector in ("Energy", "Utilities"):
        ids = ids_of(us, sectors[sector])
        assert len(ids) > 150
        assert ids.n_unique() == 1
        assert us.sql("select distinct factor_id from factors where label = ?", sector).item() == ids[0]
    assert us.sql("select count(distinct factor_id) from factors where study = 'returns'").item() < 200

    ids = ids_of(us, sectors["Real Estate"])
    assert (ids == ids.mode()[0]).mean() > 0.8
    lately = us.sql("select factor_id, is_new from factors where label = 'Real Estate' and date >= '2024-01-01'")
    assert set(lately.rows()) == {(ids.mode()[0], False)}
    assert ids.mode()[0] not in us.sql("from new_factors where study = 'returns'")["factor_id"]


def test_us_labels_agree_with_their_leading_names_and_differ(us):
    leaders = us.sql("""
        select label, symbol, sector, industry, loading
        from factor_loadings join factors using (universe, study, date, factor_id) join symbols on symbol = variable
        where study = 'returns' and label <> 'Broad market'
        qualify row_number() over (partition by date, factor_id order by abs(loading) desc) <= 3
            and abs(loading) >= 0.5 * max(abs(loading)) over (partition by date, factor_id)
    """).drop_nulls()
    assert len(leaders) > 6000
    for label, symbol, sector, industry, loading in leaders.iter_rows():
        long, _, short = label.replace("Against ", " against ").partition(" against ")
        side = long if loading > 0 else short
        assert sector in side or industry in side or symbol in side.replace(",", "").split(), (label, symbol)
    assert us.sql("select 1 from factors group by study, date, label having count(*) > 1").is_empty()
    latest = us.sql("select label from factors where date = '2024-03-01'")["label"]
    assert {"Managed Health Care", "Life Sciences Tools & Services", "Financials (Regional Banks)"} <= set(latest)


def test_us_indicators_to_keep_are_not_duplicates(us, real_data):
    bars = pd.read_parquet(real_data / "us/prices.parquet").query("symbol == 'AAPL'").set_index("date").sort_index()
    high, low, close = (bars[name] * bars["adj_close"] / bars["close"] for name in ("high", "low", "close"))
    true_range = np.maximum(high, close.shift()) - np.minimum(low, close.shift())
    series = {"ma": close, "atr": true_range}
    table = pd.DataFrame({f"{name}_{n}": series[name].rolling(n).mean() for name in series for n in range(2, 51, 2)})
    likeness = table.set_axis(pd.to_datetime(table.index)).loc["2021-03-08":].corr().abs()

    kept = us.sql("select indicator from indicators_to_keep where study = 'AAPL:ma+atr'")["indicator"].to_list()
    assert np.triu(likeness.loc[kept, kept], 1).max() <= 0.95
    dropped = us.sql("select indicator, kept_indicator from indicator_duplicates where study = 'AAPL:ma+atr'").rows()
    assert len(kept) + len(dropped) == 50
    assert min(likeness.loc[pair] for pair in dropped) > 0.95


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
    plain.check_features(home, market, list(market.levels)[::4])
    for day in (datetime(2016, 7, 1), datetime(2018, 1, 2)):
        plain.check_study(home, market, day)
        plain.check_coherence(home, market, day)
        plain.check_portfolios(home, market, day)
    banks, brokers = (members["symbol"][members["name"].str.contains(word)].tolist() for word in ("银行", "证券"))
    for symbols in (banks, brokers):
        ids = ids_of(home, symbols)
        assert (len(ids), ids.n_unique()) == (35, 1)
    assert home.sql("select count(distinct factor_id) from factors").item() < 40


def test_us_forecasts_are_right_for_the_books_that_people_hold(us, real_data):
    with open_release(us.path) as connection:
        store = Store(connection, run_id=0)
        panel = Market(store, "us").panel(0)
        rows = graded(panel, stored_months(store, "us", panel, 2010), read_facts(real_data))
    strategies = us.sql(
        "select date, z_score, is_breach, portfolio as name from risk_outcomes where date >= '2010-01-01'"
    )
    grades = pl.concat([rows, strategies]).group_by("name").agg(pl.std("z_score"), pl.mean("is_breach"))
    assert len(grades) == 16
    for name, bias, breach_rate in grades.rows():
        is_tracker = name.split()[-1] in ("RSP", "SPY", "XLE")
        assert bias == pytest.approx(1, abs=0.15 if is_tracker else 0.08), name
        if name in ("equal", "market", "random long, 20 names"):
            assert 0.0075 < breach_rate < 0.0125, name


def test_us_themes_are_what_their_names_say(us, real_data):
    famas = pl.read_parquet(real_data / "us/fama_french.parquet").filter(factor="Mom")
    ours = us.sql("from theme_returns where theme = 'momentum'").join(famas, on="date")
    assert ours.select(pl.corr("total_return", "return")).item() > 0.7
    rows = us.sql("select symbol, theme, avg(exposure) from theme_exposures where date >= '2021-01-01' group by all")
    exposure = {(symbol, theme): value for symbol, theme, value in rows.rows()}
    assert exposure["XLE", "Energy"] > 0.8
    assert exposure["MTUM", "momentum"] > 0.5 > abs(exposure["SPY", "momentum"])
    assert max(exposure["SPLV", "volatility"], exposure["SPLV", "beta"]) < -0.5


def test_us_march_2020_is_replayed_also_without_three_histories_in_ten(us, plain_us):
    with eigenmart.open(us.path) as warehouse:
        book = warehouse.book("equal")
        weights, found = (
            book.positions().to_pandas().set_index("symbol")["weight"],
            book.replay("2020-02-28", "2020-03-31"),
        )
        moves = plain_us.levels.loc["2020-03-31"] / plain_us.levels.loc["2020-02-28"] - 1
        older = book.trade(weights=(-weights[moves[weights.index].isna()]).to_dict())
        assert older.replay("2020-02-28", "2020-03-31")["total_return"] == pytest.approx(
            (weights * moves).sum(), abs=1e-7
        )
    assert 0 < found["estimated_weight"] < 0.03
    known = moves.reindex(book.stored.symbols).to_numpy()
    for seed in range(5):
        hidden = np.where(np.random.default_rng(seed).uniform(size=len(known)) < 0.3, np.nan, known)
        estimate = replay(book.stored.model, hidden).of(book.weights)
        assert estimate["estimated_weight"] > 0.25
        assert estimate["total_return"] == pytest.approx(found["total_return"], abs=0.02)
    crises = us.sql("select scenario from stress_results where portfolio = 'equal' and date = '2024-03-08'")["scenario"]
    assert {"lehman_2008", "covid_2020"} < set(crises)


def test_us_minimum_variance_takes_no_competitor_for_a_sure_hedge(us):
    """In April 2020 Prudential moved like a levered Globe Life."""
    assert us.sql("select max(abs(weight)) from portfolio_weights where strategy = 'min_variance'").item() < 0.2
