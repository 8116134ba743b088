"""The demo's report in a real browser, against SQL."""

import pytest
from next_night import DAY_BEFORE

TODAY = f"date = '{DAY_BEFORE}'"
STUDY = f"study = 'returns' and {TODAY}"
BOOK = f"portfolio = 'holdings' and {TODAY}"


@pytest.fixture(scope="module", autouse=True)  # so that the flow has run before the browser starts
def demo(demo_home, planted_copy):
    return planted_copy(demo_home)


@pytest.fixture(scope="module")
def report(demo, open_report):
    return open_report(demo)


def leaves(home):
    return home.sql(f"select variable from clusters where {STUDY} order by leaf_order")["variable"].to_list()


def test_a_chart_is_drawn_only_when_its_screen_is_opened(report):
    assert report.page.evaluate("typeof Plotly") == "undefined"
    report.page.locator("nav").get_by_text("Strategies").click()
    drawn = report.wait().page.locator("figure:has(.main-svg) h3").all_text_contents()
    assert drawn == ["Equity and drawdown", "Composition"]
    report.page.go_back()
    assert report.screen.locator("h1").text_content() == "Close of Friday, 27 December 2024"


def test_the_first_screen_fits_a_laptop_and_prints_on_one_page(report, tmp_path):
    report.open("today")
    assert report.page.evaluate("document.documentElement.scrollHeight <= innerHeight")
    [page] = report.printed(tmp_path)
    words = dict(page)
    assert {"Data", "Limits", "Orders", "Changes", "holdings", "Simulated"} <= words.keys()
    assert 0.8 < words["tech_falls"] < 0.96  # the last column of the widest table


def test_the_first_screen_equals_sql(report, demo):
    risk = demo.sql(f"from risk_forecasts where {BOOK}").row(0, named=True)
    day, benchmark = demo.sql(f"select total_return, benchmark_return from book_returns where {BOOK}").row(0)
    stress = demo.sql(f"select min(total_return) from stress_results where {BOOK}").item()
    coherence = demo.sql("from coherence_today where basket = 'all' and window_days = 60").row(0, named=True)
    assert demo.sql("from daily_changes where is_beyond_noise").is_empty()
    assert report.open("today").stats() == {
        "Data": ("Whole", f"a close for all {demo.sql('select n_members from freshness').item()} members", "good"),
        "Limits": ("All hold", f"up to {0.22 / 0.25:.0%} used, on position", "good"),
        "Orders": ("None due", "at the next close", "plain"),
        "Changes": ("A quiet day", "nothing moved by more than noise", "plain"),
    }
    assert report.rows("Your books") == [
        [
            *["holdings", "5,000,000", f"{day:+.2%}", f"{day * 5e6:+,.0f}", f"{benchmark:+.2%}", "INDEX"],
            *[f"{day:+.1%}", "from 27 Dec", f"{risk['volatility']:.1%}"],
            *[f"{risk['value_at_risk']:.2%}", f"{risk['value_at_risk'] * 5e6:,.0f}"],
            *["88%", "position", f"{stress:+.1%}", "tech_falls"],
        ]
    ]
    assert report.rows("Universes")[0][-2:] == [
        f"{coherence['excess_coherence']:.2f}",
        f"above {coherence['share_below']:.0%} of past days",
    ]
    assert report.screen.locator(".badge").all_text_contents() == ["Simulated data"]
    assert report.page.locator(".notice:visible").count() == 0


@pytest.mark.parametrize(
    ("title", "table", "key", "spec"),
    [
        ("Return by stock", "attribution_by_symbol", "symbol", "+z.2%"),
        ("Return by theme", "attribution", "theme", "+z.2%"),
        ("Risk by position", "risk_by_symbol", "symbol", "z.2%"),
        ("Risk by theme", "risk_by_theme", "theme", "z.2%"),
        ("Risk by factor", "risk_by_factor", "name", "z.2%"),
    ],
)
def test_every_bar_has_its_number_and_they_add_up(report, demo, title, table, key, spec):
    parts = demo.sql(f"select {key}, contribution from {table} where {BOOK} order by abs(contribution) desc")
    *shown, total = [(row[0], row[-1]) for row in report.open("demo/books/holdings").rows(title)]
    if shown[-1][0].endswith(" others"):
        rest = parts["contribution"][len(shown) - 1 :]
        assert shown.pop() == (f"{len(rest)} others", format(rest.sum(), spec))
    assert shown == [(name, format(part, spec)) for name, part in parts.rows()[: len(shown)]]
    assert report.card(title).locator(".bar i:visible").count() == len(shown)
    assert total == ("Total", format(parts["contribution"].sum(), spec))


def test_the_signals_verdicts_and_the_indicators_to_keep_equal_sql(report, demo):
    best = demo.sql("from signals_to_keep where rank = 1").row(0, named=True)
    figures = [f"{best['mean_ic']:+.3f}", f"{best['t_statistic']:+.1f}", f"{best['net_spread']:+.1%}"]
    figures += [f"{best['alpha']:+.1%}", f"{best['beta']:+.2f}"]
    assert report.open("demo/signals").rows("Verdicts")[0] == ["analysts", "positive", "1", *figures]
    kept = demo.sql("select indicator from indicators_to_keep where study = 'TEC1:cmma+slope' order by rank")
    first_table = report.page.locator("[id*='cmma'] tbody").first
    assert first_table.locator("td:first-child").all_text_contents() == list(kept["indicator"])


def test_equity_curves_and_drawdowns_agree_with_the_performance_view(report, demo):
    performance = demo.sql("from performance where period = 'all' and not is_book")
    shown = {row[0]: row for row in report.open("demo/strategies").rows("Performance")}
    traces = report.traces("Equity and drawdown")
    assert len(performance) == 6
    for row in performance.to_dicts():
        value, drawdown = (trace for trace in traces if trace["name"] == row["strategy"])
        assert (value["x"][0], value["x"][-1]) == (str(row["first_date"]), str(DAY_BEFORE))
        assert value["y"][-1] == pytest.approx(1 + row["total_return"], abs=1e-4)
        assert min(drawdown["y"]) == pytest.approx(row["max_drawdown"], abs=1e-4)
        assert shown[row["strategy"]][5] == f"{row['sharpe']:.2f}"
    assert "survivors" not in report.screen.inner_text()


def test_a_printed_chart_reaches_its_last_date(report, tmp_path):
    """The label is tied to the last day's place on the axis, so it is cut off with it."""
    first_page = report.open("demo/strategies").printed(tmp_path)[0]
    years = [edge for word, edge in first_page if word == "2024"]
    last_day = [edge for word, edge in first_page if word == str(DAY_BEFORE)]
    assert len(last_day) == 2  # in the heading, and under the chart
    assert max(years) < min(last_day) < max(last_day) < 0.96
    assert 0.8 < dict(first_page)["Leverage"] < 0.96  # the last column of the widest table


def test_zooming_into_equity_rescales_it(report, demo):
    title, mouse = "Equity and drawdown", report.page.mouse

    def scale():
        return report.chart(title).evaluate("chart => chart._fullLayout.yaxis.range")

    report.open("demo/strategies")
    whole = scale()
    mouse.move(*report.position(title, "2024-03-01", 1))
    mouse.down()
    mouse.move(*report.position(title, "2024-06-01", 1), steps=3)
    mouse.up()
    report.card(title).locator("form:not(:has(:checked))").wait_for()
    equal = next(trace for trace in report.traces(title) if trace["name"] == "equal")
    assert "2024-02-25" < equal["x"][0] < equal["x"][-1] < "2024-06-05"
    query = "select nav from portfolio_returns where strategy = 'equal' and date between ? and ? order by date"
    navs = demo.sql(query, equal["x"][0], equal["x"][-1])["nav"]
    assert equal["y"] == pytest.approx(list(navs / navs[0]), abs=1e-4)
    values = [value for trace in report.traces(title) if "yaxis" not in trace for value in trace["y"]]
    low, high = scale()
    assert low < min(values) < max(values) < high < low + 1.3 * (max(values) - min(values))
    # Plotly counts clicks within 300 ms by the clock, which a busy machine misses and a quick one starts at the drag.
    for last_press in ("0", "Infinity"):
        report.chart(title).evaluate(f"chart => chart._mouseDownTime = {last_press}")
        mouse.click(*report.position(title, "2024-04-15", 1))
    report.card(title).locator("label:has(:checked)", has_text="All").wait_for()
    assert scale() == pytest.approx(whole)


def test_the_keyboard_stops_once_at_a_chart_and_chooses_its_period(report):
    card = report.open("demo/strategies").card("Equity and drawdown")
    card.get_by_label("All", exact=True).focus()
    report.page.keyboard.press("ArrowRight")
    assert report.traces("Equity and drawdown")[0]["x"][0] == "2023-12-27"
    report.page.keyboard.press("ArrowLeft")
    report.page.keyboard.press("Tab")
    assert report.page.evaluate("document.activeElement.ariaLabel") == "Save Performance as CSV"
    assert report.page.locator(".modebar-btn").count() == 0


def test_hovering_gives_the_stored_correlation(report, demo):
    first, other = leaves(demo)[3], leaves(demo)[20]
    query = f"select correlation from correlations where {STUDY} and variable = ? and other_variable = ?"
    correlation = demo.sql(query, first, other).item()
    assert report.open("demo/structure").hover("Correlations", 3, 20) == [
        first,
        other,
        f"Correlation: {correlation:.2f}",
    ]


def test_the_reader_can_choose_the_raw_loadings(report, demo):
    report.open("demo/structure").card("Loadings").get_by_label("Raw").click()
    stored = dict(demo.sql(f"select variable, loading from component_loadings where {STUDY} and component = 2").rows())
    [heat_map] = report.traces("Loadings")
    assert heat_map["x"] == leaves(demo)
    assert heat_map["z"][1] == pytest.approx([stored[symbol] for symbol in heat_map["x"]], abs=0.005)


def test_a_found_holding_shows_its_weight_and_its_risk_and_is_pointed_at(report, demo):
    cluster, centre = demo.sql("select cluster_id, representative from clusters_today where symbol = 'FIN3'").row(0)
    risks = dict(demo.sql(f"select symbol, contribution from risk_by_symbol where {BOOK}").rows())
    symbols, facts = report.open("demo/structure").find("fin3")
    assert (symbols, facts["Cluster"]) == (["FIN3"], f"{cluster}, around {centre}")
    assert facts["Held in holdings"].splitlines()[:2] == [
        "Weight 15.00%",
        f"Adds {risks['FIN3']:.2%} of volatility, {risks['FIN3'] / sum(risks.values()):.0%} of the book's",
    ]
    for title in ("Loadings", "Dendrogram", "Correlations"):
        report.chart(title).locator(".annotation").wait_for()
        [pointer] = report.chart(title).evaluate("chart => chart.layout.annotations")
        assert (pointer["text"], round(pointer["x"])) == ("FIN3", leaves(demo).index("FIN3"))
    assert "FIN3" in report.card("Members").locator("tr.match").text_content()
    assert report.find("nothing") == ([], {})
    assert (
        report.wait().page.locator("tr.match").count() == report.chart("Loadings").locator(".annotation").count() == 0
    )


def test_it_has_every_screen_and_has_made_no_error_and_no_request(report):
    studies = ["indicators/TEC1%3Acmma%2Bslope", "indicators/TEC1%3Ama%2Batr"]
    screens = ["books/holdings", "structure", *studies, "signals", "strategies", "data"]
    assert report.anchors() == ["today", *(f"demo/{screen}" for screen in screens)]
    report.assert_sound()
