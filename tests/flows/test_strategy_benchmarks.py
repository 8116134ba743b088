"""What each strategy is measured against, and the report card's grades, checked against pandas on a small market."""

import numpy as np
import polars as pl
import pytest
from homes import Home, assert_same_tables, copy_of, random_walks
from numpy.testing import assert_allclose

import eigenmart
from eigenmart.report.queries import ReportQueries
from eigenmart.report.screens.report_card import report_card
from eigenmart.report.summary import summarize
from eigenmart.report.writing import write_report
from eigenmart.warehouse.releases import open_release

pytestmark = pytest.mark.slow

WALKS = random_walks([*"ABCDEFGH", "INDEX", "OTHER"], 380)
DAYS = WALKS["date"].unique().sort().to_list()
GAP = DAYS[340]
BARS = WALKS.remove(symbol="OTHER", date=GAP)
RETURNS = BARS.to_pandas().pivot(index="date", columns="symbol", values="close").ffill().pct_change()
SETTINGS = """
    [universes.u]
    prices = "prices.parquet"
    symbols = ["A", "B", "C", "D", "E", "F", "G", "H"]
    benchmark = "INDEX"
    features = {windows = [21], horizons = []}
    coherence.windows = [20]
    holdings.mine = {file = "mine.csv", benchmark = "OTHER"}
    holdings.passive = {file = "passive.csv"}

    [portfolios]
    strategies = ["equal"]
    cash_rate = 0.0504
    custom.calm = {objective = "min_variance"}
    custom.index = {objective = "track", target = "benchmark"}
    custom.few = {objective = "track", target = "equal", max_names = 4}
    custom.proxy = {objective = "track", target = "other"}
    custom.neutral = {objective = "signal", signal = "momentum_21", net = 0, max_gross = 1}
"""
BENCHMARKS = {"calm": "INDEX", "index": "INDEX", "few": "equal", "proxy": "OTHER", "neutral": "cash"}


def lay_out(home, settings=SETTINGS):
    home.write("mine.csv", f"date,symbol,weight\n{DAYS[280]},A,0.6\n{DAYS[280]},B,0.4\n")
    home.write("passive.csv", f"date,symbol,weight\n{DAYS[280]},INDEX,1\n")
    return home.write("prices.parquet", BARS).settings(settings)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    home = lay_out(Home(tmp_path_factory.mktemp("benchmarks")))
    home.run()
    return home


def by_date(home, table, name):
    owner = "strategy" if table == "portfolio_returns" else "portfolio"
    return home.sql(f"from {table} where {owner} = ? order by date", name).to_pandas().set_index("date")


@pytest.mark.parametrize("name", ["calm", "index", "few", "neutral"])
def test_performance_is_measured_against_the_target_or_cash_or_else_the_universes_benchmark(built, name):
    net = by_date(built, "portfolio_returns", name)["net_return"]
    equal = by_date(built, "portfolio_returns", "equal")["net_return"]
    benchmark = RETURNS.assign(equal=equal, cash=0.0504 / 252)[BENCHMARKS[name]][net.index].copy()
    if name != "few" or equal.index[0] < net.index[0]:
        benchmark.iloc[0] = 0
    active = net - benchmark
    expected = {
        "benchmark": BENCHMARKS[name],
        "benchmark_return": (1 + benchmark).prod() - 1,
        "tracking_error": active.std() * 252**0.5,
        "information_ratio": active.mean() / active.std() * 252**0.5,
        "beta": None if name == "neutral" else net.cov(benchmark) / benchmark.var(),
    }
    found = built.sql("from performance where strategy = ? and period = 'all'", name)
    assert found.select(list(expected)).row(0, named=True) == pytest.approx(expected)


@pytest.mark.parametrize("name", BENCHMARKS)
def test_the_forecast_tracking_error_and_its_parts_are_against_the_same_benchmark(built, name):
    def weights(portfolio):
        rows = built.sql("from portfolio_positions where strategy = ? and date = ?", portfolio, DAYS[-1])
        return rows.select("symbol", "weight")

    benchmark = BENCHMARKS[name]
    whole = pl.DataFrame({"symbol": benchmark, "weight": 1.0})
    sold = weights(benchmark) if benchmark in ("equal", "cash") else whole
    active = pl.concat([weights(name), sold.with_columns(-pl.col("weight"))]).group_by("symbol").sum()
    forecast = by_date(built, "risk_forecasts", name).iloc[-1]
    with eigenmart.open(built.path) as warehouse:
        uncorrected = warehouse.risk_model("u").volatility(active)
        assert forecast["tracking_error"] == pytest.approx(uncorrected * forecast["active_calibration_multiple"])
        book = warehouse.book(name)
        figures, themes = book.figures(), book.themes()
    assert (figures["tracking_error"], figures["beta"]) == pytest.approx((forecast["tracking_error"], forecast["beta"]))
    assert themes["active_contribution"].sum() == pytest.approx(forecast["tracking_error"])
    parts = by_date(built, "risk_by_theme", name)["active_contribution"].groupby("date").sum()
    assert parts.iloc[-1] == pytest.approx(forecast["tracking_error"])


@pytest.mark.parametrize(("name", "benchmark"), [*BENCHMARKS.items(), ("mine", "OTHER")])
def test_active_bias_and_qlike_agree_with_pandas(built, name, benchmark):
    before = by_date(built, "risk_forecasts", name).shift().iloc[1:]
    table, column = ("book_returns", "total_return") if name == "mine" else ("portfolio_returns", "gross_return")
    earned = by_date(built, table, name)[column][before.index]
    # Gross returns have no interest in them, so cash takes none off.
    yardsticks = RETURNS.assign(equal=by_date(built, "portfolio_returns", "equal")["gross_return"], cash=0)
    active = earned - yardsticks[benchmark][before.index]
    assert_allclose(
        by_date(built, "attribution", name)["active_contribution"].groupby("date").sum(), active, atol=1e-12
    )
    z_scores = active / before["tracking_error"] * 252**0.5
    if benchmark == "OTHER":
        z_scores = z_scores[~np.isin(z_scores.index.date, [GAP, DAYS[341]])]
    variance = before["volatility"] ** 2 / 252
    card = built.sql("select n_active_days, active_bias, qlike from risk_report_card where portfolio = ?", name)
    assert card.row(0) == pytest.approx(
        (len(z_scores), z_scores.std(), (np.log(variance) + earned**2 / variance).mean())
    )


def test_a_book_that_is_its_benchmark_has_no_active_risk_to_grade(built):
    card = built.sql("select n_days, n_active_days, active_bias from risk_report_card where portfolio = 'passive'")
    assert card.row(0) == (99, 0, None)


def test_the_summary_and_the_page_name_each_benchmark(built):
    lines = [line for line in summarize(built.path).splitlines() if "backtest after costs" in line]
    page = write_report(built.path).read_text()
    for name, benchmark in BENCHMARKS.items():
        [line] = [line for line in lines if f" {name} " in line]
        assert f"; benchmark {benchmark} " in line
    for words in ("against equal", "against cash", "against OTHER", "INDEX (benchmark)", "Active bias", "QLIKE"):
        assert words in page


def test_the_verdict_says_when_only_the_tracking_error_is_wrong(built):
    with open_release(built.path) as connection:
        card = ReportQueries(connection).rows("report_card")[0]
    card |= {"bias": 0.98, "active_bias": 1.18, "n_active_days": 1000, "breach_verdict": "as expected"}
    assert report_card([card]).rows[0]["verdict"] == "about right; understates the tracking error"


def test_edits_of_a_target_and_of_the_cash_rate_equal_a_fresh_build(built, tmp_path):
    settings = SETTINGS.replace('target = "equal"', 'target = "benchmark"').replace("cash_rate = 0.0504", "")
    settings = settings.replace('"min_variance"}', '"min_variance", target = "equal"}')
    edited, fresh = copy_of(built, tmp_path / "edited").settings(settings), lay_out(Home(tmp_path / "fresh"), settings)
    edited.run()
    fresh.run()
    assert_same_tables(edited.tables(), fresh.tables())
    assert (by_date(fresh, "portfolio_returns", "neutral")["benchmark_return"] == 0).all()
    query = "select benchmark from performance_at(?) where strategy = 'few' and period = 'all'"
    assert [edited.sql(query, run).item() for run in (1, 2)] == ["equal", "INDEX"]


def test_a_member_can_be_removed_from_under_a_strategy_that_tracks_another(built, tmp_path):
    settings = SETTINGS.replace(', "H"]', "]")
    edited, fresh = copy_of(built, tmp_path / "edited").settings(settings), lay_out(Home(tmp_path / "fresh"), settings)
    for home in (edited, fresh):
        home.run()
    assert_same_tables(edited.tables(), fresh.tables())
