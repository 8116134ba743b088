"""One report on universes that are tiny, young, unreadable, or full of names that look like markup."""

import json
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from homes import Home, random_walks

UNIVERSE = "<i>u</i> & 'co'"
SYMBOLS = [
    "</script><b>A",
    "<img src=x onerror=alert(1)>",
    "%{x}&amp;",
    "{{7*7}}'\"",
    "constructor",
    "__proto__",
    "1",
    "0",
]
SECTORS = ["<b>Oil</b> & gas", "<a href='x'>$a$</a>"]
NAME = "<s>Name</s><br>"
SETTINGS = f"""
[factors]
window = 60

[portfolios]
strategies = ["eigen"]

[risk]
window = 126

[universes."{UNIVERSE}"]
prices = "hostile.parquet"
sectors = "sectors.csv"
holdings = "holdings.csv"
benchmark = "{SYMBOLS[0]}"
symbols = {json.dumps(SYMBOLS)}

[universes.three]
prices = "three.parquet"
portfolios = {{ strategies = ["market"], rebalance = "daily" }}

[universes.one]
prices = "one.parquet"

[universes.unreadable]
prices = "unreadable.csv"
"""


@pytest.fixture(scope="module", autouse=True)  # so that the flow has run before the browser starts
def odd(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("odd")).settings(SETTINGS)
    home.write("hostile.parquet", random_walks(SYMBOLS, 150, correlation=0.5))
    home.write("sectors.csv", pl.DataFrame({"symbol": SYMBOLS, "name": NAME, "sector": SECTORS * 4}))
    home.write("holdings.csv", pl.DataFrame({"symbol": SYMBOLS, "weight": 0.125}))
    home.write("three.parquet", random_walks(["A", "B", "C"], 150, correlation=0.5))
    home.write("one.parquet", random_walks(["A"], 10, start=np.busday_offset(date.today(), -10, roll="backward")))
    home.write("unreadable.csv", "<b>no</b>,prices\n1,2\n")
    home.run()
    return home


@pytest.fixture(scope="module")
def report(odd, open_report):
    return open_report(odd)


def labels(card, axis):
    return card.locator(f".{axis}tick text").all_text_contents()


def test_every_chart_is_drawn_with_no_error_and_no_request(report):
    assert report.page.locator(".chart").count() >= 15
    report.assert_sound()


def test_names_stay_text_in_the_page(report):
    hostile = report.universe(UNIVERSE)
    assert report.page.locator("nav .universe-link").first.text_content() == UNIVERSE
    members = report.rows("Members", hostile)
    assert sorted(symbol for row in members for symbol in row[-1].split(", ")) == sorted(SYMBOLS)
    assert all(any(sector in row[2] for row in members) for sector in SECTORS)
    assert report.page.locator("body :is(b, s, img, br, main a:not(.modebar a), i:not([style]))").count() == 0


def test_names_stay_text_in_the_charts(report):
    hostile = report.universe(UNIVERSE)
    for title in ("Loadings", "Dendrogram", "Correlations", "Targets and drift"):
        assert sorted(labels(report.card(title, hostile), "x")) == sorted(SYMBOLS), title
    assert {f"{sector} (4)" for sector in SECTORS} < set(labels(report.card("Sectors and baskets", hostile), "y"))
    legend = report.card("Equity and drawdown", hostile).locator(".legendtext").all_text_contents()
    assert f"{SYMBOLS[0]} (benchmark)" in legend


def test_names_stay_text_under_the_mouse(report):
    hostile = report.universe(UNIVERSE)
    order = labels(report.card("Dendrogram", hostile), "x")
    for symbol, sector in zip(SYMBOLS[:6], SECTORS * 3, strict=True):
        place = order.index(symbol)
        assert report.hover("Dendrogram", place, 0.01, hostile)[:3] == [symbol, NAME, sector]
        assert report.hover("Correlations", place, place, hostile) == [symbol, symbol, "Correlation: 1.00"]


@pytest.mark.parametrize("symbol", SYMBOLS)
def test_the_search_points_at_the_symbol_whatever_its_name(report, symbol):
    card = report.card("Loadings", report.universe(UNIVERSE))
    report.find("nothing", "No such symbol")
    assert {NAME, UNIVERSE} <= set(report.find(symbol, NAME))
    assert card.locator(".annotation-text").text_content() == symbol
    place = card.locator(".chart").evaluate("chart => chart._fullLayout.xaxis.r2c(chart.layout.annotations[0].x)")
    assert labels(card, "x")[round(place)] == symbol


def test_three_symbols_get_every_section_that_they_can_fill(report):
    three = report.universe("three")
    assert {"Coherence", "Factors", "Clusters", "Portfolios"} <= set(three.locator("h2").all_text_contents())
    assert sorted(labels(report.card("Dendrogram", three), "x")) == ["A", "B", "C"]
    assert not {"Sectors and baskets", "Risk by position"} & set(three.locator("h3").all_text_contents())


def test_trades_due_are_those_in_sql(report, odd):
    due = odd.sql("select symbol, trade_weight from latest_trades where universe = 'three' and is_pending")
    expected = [(symbol, "buy" if weight > 0 else "sell", f"{abs(weight):.2%}") for symbol, weight in due.rows()]
    shown = [(row[1], row[2], row[5][1:]) for row in report.rows("Trades due", report.universe("three"))]
    assert len(shown) == 3
    assert sorted(shown) == sorted(expected)


def test_one_young_symbol_gets_no_empty_sections(report):
    one = report.universe("one")
    assert set(one.locator("h2").all_text_contents()) <= {"Data issues"}
    assert one.locator(".chart").count() == 0
    assert "too little history" in report.card("What changed", one).inner_text()


def test_real_prices_without_a_membership_file_are_called_survivors(report):
    assert "today's survivors" in report.universe("three").inner_text()
    assert report.page.locator(".badge").count() == 0


def test_old_prices_are_called_stale(report):
    assert report.universe("three").locator(".notice").first.inner_text().startswith("Stale")


def test_a_fresh_page_left_on_disk_goes_stale(report):
    assert report.universe("one").locator(".notice.good").inner_text().startswith("Fresh")
    with report.page.context.browser.new_page() as next_week:
        next_week.clock.set_fixed_time(datetime.now() + timedelta(days=7))
        next_week.goto(report.path.as_uri())
        assert next_week.locator("[data-name=one] .notice.warning").text_content().startswith("Stale")


def test_a_source_that_cannot_be_read_is_reported(report, odd):
    error = odd.sql("select error from freshness where universe = 'unreadable'").item()
    assert report.universe("unreadable").locator(".notice").all_text_contents() == [f"Not updated. {error}"]
