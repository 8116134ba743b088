"""The demo's report in a real browser, against SQL."""

import re
import shutil

import numpy as np
import pytest
from homes import Home
from next_night import DAY_BEFORE, NEW_DAY, next_night

from eigenmart.errors import UserError
from eigenmart.report import correlations
from eigenmart.report.queries import ReportQueries
from eigenmart.report.writing import write_report
from eigenmart.warehouse.releases import open_release

TODAY = f"date = '{DAY_BEFORE}'"
STUDY = f"study = 'returns' and {TODAY}"


def copy_of(home, folder):
    """The shared homes are only read, and a report is written beside the warehouse."""
    return Home(shutil.copytree(home.path, folder / "home", symlinks=True))


@pytest.fixture(scope="module")
def demo(demo_home, tmp_path_factory):
    return copy_of(demo_home, tmp_path_factory.mktemp("report"))


@pytest.fixture(scope="module", autouse=True)  # so that the flows have run before the browser starts
def later(demo_home, tmp_path_factory):
    return copy_of(next_night(demo_home), tmp_path_factory.mktemp("report"))


@pytest.fixture(scope="module")
def report(demo, open_report):
    return open_report(demo)


def leaves(home):
    return home.sql(f"select variable from clusters where {STUDY} order by leaf_order")["variable"].to_list()


def test_every_chart_is_drawn_with_no_error_and_no_request(report, demo):
    study = ["Eigenvalues", "Loadings", "Dendrogram", "Correlations"]
    assert report.path == demo.path / "report.html"
    assert report.page.locator("figure:has(.chart) h3").all_text_contents() == [
        *["Through history", "Sectors and baskets"],
        *study * 3,
        *["Composition", "Targets and drift", "Equity and drawdown", "Risk by factor", "Risk by position"],
        "Risk by theme",
    ]
    report.assert_sound()


def test_every_numeric_axis_says_what_it_measures(report):
    untitled = """charts => charts.filter(chart => !chart.ariaLabel.includes("Dendrogram")).flatMap(chart =>
        ["xaxis", "yaxis", "yaxis2"].map(name => chart.layout[name])
            .filter(axis => axis && ["linear", "log"].includes(axis.type) && !axis.title?.text))"""
    assert report.page.locator(".chart").evaluate_all(untitled) == []


def test_headline_numbers_equal_sql(report, demo):
    coherence, below = demo.sql(
        "select excess_coherence, share_below from coherence_today where basket = 'all' and window_days = 60"
    ).row(0)
    n_factors, share = demo.sql(f"select count(*), sum(variance_share) from factors where {STUDY}").row(0)
    n_clusters, n_symbols = demo.sql("select count(distinct cluster_id), count(*) from clusters_today").row(0)
    risk = demo.sql(f"from risk_forecasts where portfolio = 'holdings' and {TODAY}").row(0, named=True)
    stats = report.stats()
    assert stats["Data through"] == (str(DAY_BEFORE), f"{demo.sql('select n_members from freshness').item()} members")
    assert stats["Excess coherence"] == (f"{coherence:.2f}", f"higher than on {below:.0%} of past days")
    assert stats["Factors"] == (str(n_factors), f"explain {share:.0%} of the variance")
    assert stats["Clusters"] == (str(n_clusters), f"in {n_symbols} symbols")
    assert stats["Trades due"][0] == str(demo.sql("select count(*) from latest_trades where is_pending").item())
    assert stats["Holdings' volatility"][0] == f"{risk['volatility']:.1%}"
    assert stats["Value at risk"] == (
        f"{risk['value_at_risk']:.2%}",
        f"{risk['value_at_risk'] * 5e6:,.0f} in one day, at 99%",
    )
    assert stats["Expected shortfall"][0] == f"{risk['expected_shortfall']:.2%}"


def test_equity_curves_and_drawdowns_agree_with_the_performance_view(report, demo):
    performance = demo.sql("from performance where period = 'all' and not is_book")
    shown = {row[0]: row for row in report.rows("Performance")}
    traces = report.traces("Equity and drawdown")
    assert len(performance) == 6
    for row in performance.to_dicts():
        value, drawdown = (trace["y"] for trace in traces if trace["name"] == row["strategy"])
        assert value[-1] == pytest.approx((1 + row["annual_return"]) ** (row["n_days"] / 252), abs=1e-4)
        assert min(drawdown) == pytest.approx(row["max_drawdown"], abs=1e-4)
        assert shown[row["strategy"]][4] == f"{row['sharpe']:.2f}".replace("-", "\N{MINUS SIGN}")


def test_hovering_gives_the_stored_correlation(report, demo):
    first, other = leaves(demo)[3], leaves(demo)[20]
    query = f"select correlation from correlations where {STUDY} and variable = ? and other_variable = ?"
    correlation = demo.sql(query, first, other).item()
    assert report.hover("Correlations", 3, 20) == [first, other, f"Correlation: {correlation:.2f}"]


def test_a_tab_switches_to_the_raw_loadings(report, demo):
    report.card("Loadings").get_by_role("button", name="Raw").click()
    report.card("Loadings").locator("[data-drawn='1']").wait_for()
    stored = dict(demo.sql(f"select variable, loading from component_loadings where {STUDY} and component = 2").rows())
    [heat_map] = report.traces("Loadings")
    assert heat_map["x"] == leaves(demo)
    assert heat_map["z"][1] == pytest.approx([stored[symbol] for symbol in heat_map["x"]], abs=0.005)


def test_finding_a_symbol_describes_it_and_points_at_it(report, demo):
    cluster, centre = demo.sql("select cluster_id, representative from clusters_today where symbol = 'FIN3'").row(0)
    assert {"Simulated Financials 3", f"{cluster}, around {centre}"} <= set(report.find("fin3", "FIN3"))
    for title in ("Loadings", "Dendrogram", "Correlations"):
        [pointer] = report.card(title).locator(".chart").evaluate("chart => chart.layout.annotations")
        assert (pointer["text"], round(pointer["x"])) == ("FIN3", leaves(demo).index("FIN3"))
    assert "FIN3" in report.card("Members").locator("tr.match").text_content()
    assert report.find("nothing", "No such symbol") == []
    assert report.page.locator(".annotation, tr.match").count() == 0


def test_indicators_to_keep_are_those_in_sql(report, demo):
    kept = demo.sql("select indicator from indicators_to_keep where study = 'TEC1:cmma+slope' order by rank")
    assert [row[0] for row in report.rows("Indicators to keep")] == kept["indicator"].to_list()


def test_simulated_data_is_labelled_and_a_membership_file_needs_no_warning(report):
    assert report.page.locator(".badge").all_text_contents() == ["Simulated data"]
    assert "survivors" not in report.page.locator("main").inner_text()


def test_a_quiet_day_says_so(report, demo):
    assert demo.sql("from daily_changes where is_beyond_noise").is_empty()
    assert report.card("What changed").locator("li").all_text_contents() == [
        "A quiet day: nothing moved by more than noise."
    ]


def test_a_phone_needs_no_sideways_scrolling_of_the_page(report):
    report.page.set_viewport_size({"width": 390, "height": 800})
    report.page.wait_for_function("() => document.documentElement.scrollWidth <= 390")
    assert report.card("Dendrogram").locator(".chart").bounding_box()["width"] > 390
    report.page.set_viewport_size({"width": 1360, "height": 900})


def test_the_next_night_tells_what_changed(later):
    page = write_report(later.path, 2).read_text(encoding="utf-8")
    sentences = re.findall("<li>(.*?)</li>", page[page.index("What changed") :].split("</figure>")[0])
    notable = later.sql("select description from daily_changes where is_beyond_noise order by rank")["description"]
    assert str(NEW_DAY) in page
    assert sentences[0].startswith("FIN3 returned -15.00%")
    assert all(map(str.startswith, sentences, notable))
    assert len(sentences) == min(5, len(notable))


def test_an_earlier_run_reads_as_it_did_on_its_day(demo, later):
    def article(path):
        return re.search("<article.*</article>", path.read_text(encoding="utf-8"), re.DOTALL)[0].splitlines()

    latest = write_report(later.path).read_bytes()
    earlier = write_report(later.path, 1)
    assert earlier == later.path / "report-1.html"
    assert article(earlier) == article(write_report(demo.path))
    assert "There are later runs." in earlier.read_text(encoding="utf-8")
    assert (later.path / "report.html").read_bytes() == latest


@pytest.mark.parametrize("run_id", [0, 3, -1])
def test_an_unknown_run_is_refused(later, run_id):
    with pytest.raises(UserError, match=f"Run {run_id} is unknown, failed or pruned. The latest is 2"):
        write_report(later.path, run_id)
    assert not (later.path / f"report-{run_id}.html").exists()


def test_a_home_with_no_warehouse_is_refused(home):
    with pytest.raises(UserError, match="There is no warehouse"):
        write_report(home.path)


def test_a_page_that_cannot_be_written_leaves_no_draft(demo, tmp_path):
    home = copy_of(demo, tmp_path)
    (home.path / "report.html").unlink(missing_ok=True)
    (home.path / "report.html").mkdir()
    with pytest.raises(UserError, match="Cannot write"):
        write_report(home.path)
    assert list(home.path.glob(".report*")) == []


@pytest.mark.parametrize("size", [1, 5])
def test_correlations_worked_out_for_a_large_study_equal_stored_ones(demo, size):
    with open_release(demo.path) as connection:
        queries = ReportQueries(connection).given(universe="demo", study="returns", day=DAY_BEFORE)
        stored = correlations._stored_matrix(queries.frame("correlations"), leaves(demo))
        returns = correlations._standard_returns(queries, queries.rows("studies")[0])
    groups = [slice(start, start + size) for start in range(0, len(stored), size)]
    means = [[stored[rows, columns].mean() for columns in groups] for rows in groups]
    np.testing.assert_allclose(correlations._block_products(returns, size), means, atol=1e-6)
