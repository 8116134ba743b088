"""One report on universes that are tiny, young, late, unreadable, or full of names that look like markup."""

import json
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from homes import Home, random_walks

from eigenmart.report.blocks import anchor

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


def as_coins(bars, n_closes_behind):
    """The same closes on every day of the week, up to yesterday's or an earlier one."""
    last = datetime.now(UTC).date() - timedelta(days=1 + n_closes_behind)
    days_before = pl.col("date").rank("dense", descending=True).cast(pl.Int32) - 1
    return bars.with_columns(date=pl.lit(last) - pl.duration(days=days_before))


@pytest.fixture(scope="module", autouse=True)  # so that the flow has run before the browser starts
def odd(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("odd")).settings(SETTINGS)
    home.write("hostile.parquet", random_walks(SYMBOLS, 150, correlation=0.5))
    home.write("sectors.csv", pl.DataFrame({"symbol": SYMBOLS, "name": NAME, "sector": SECTORS * 4}))
    home.write("holdings.csv", pl.DataFrame({"symbol": SYMBOLS, "weight": 0.125}))
    home.write("three.parquet", as_coins(random_walks(["A", "B", "C"], 150, correlation=0.5), n_closes_behind=1))
    home.write("one.parquet", as_coins(random_walks(["A"], 10), n_closes_behind=0))
    home.write("unreadable.csv", "<b>no</b>,prices\n1,2\n")
    home.run()
    return home


@pytest.fixture(scope="module")
def report(odd, open_report):
    return open_report(odd)


def labels(card, axis):
    return card.locator(f".{axis}tick text").all_text_contents()


def test_the_whole_report_prints_with_charts_that_were_never_opened(report, tmp_path):
    report.page.evaluate("() => { window.print = () => {} }")  # a headless browser has no dialog
    report.page.locator("nav").get_by_text("Print the whole report").click()
    words = {word for page in report.printed(tmp_path) for word, _ in page}
    assert {"Reconciliation", "Distance", "(benchmark)", "unreadable"} <= words
    assert report.screen.count() == 1
    assert report.page.locator(".chart").count() == report.page.locator(".chart[data-drawn]").count() >= 12
    report.assert_sound()


def test_names_stay_text_in_the_page(report):
    assert report.page.locator("nav p").all_text_contents()[:2] == ["Books", UNIVERSE]
    report.open("today").page.locator("nav").get_by_text("Market structure").first.click()
    members = report.rows("Members")
    assert sorted(symbol for row in members for symbol in row[2].split(", ")) == sorted(SYMBOLS)
    assert all(any(sector in row[3] for row in members) for sector in SECTORS)
    positions = report.open(anchor(UNIVERSE, "books", "holdings")).saved("Risk by position")
    assert sorted((row["Symbol"], row["Name"]) for row in positions) == sorted((symbol, NAME) for symbol in SYMBOLS)
    assert report.page.locator("body :is(b, s, img, br, a:not([href^='#']), i:not(:empty))").count() == 0


def test_names_stay_text_in_the_charts(report):
    report.open(anchor(UNIVERSE, "structure"))
    assert sorted(labels(report.card("Dendrogram"), "x")) == sorted(SYMBOLS)
    for title in ("Loadings", "Correlations"):
        starts = [label.replace(" ", "")[:12] for label in labels(report.card(title), "x")]
        assert sorted(starts) == sorted(symbol.replace(" ", "")[:12] for symbol in SYMBOLS), title
    legend = report.open(anchor(UNIVERSE, "strategies")).card("Equity and drawdown").locator(".legendtext")
    assert f"{SYMBOLS[0]} (benchmark)" in legend.all_text_contents()


def test_names_stay_text_under_the_mouse(report):
    order = labels(report.open(anchor(UNIVERSE, "structure")).card("Dendrogram"), "x")
    for symbol, sector in zip(SYMBOLS[1:5], SECTORS[::-1] * 2, strict=True):
        place = order.index(symbol) + 1e-6  # a whole number would be taken for the symbol of that name
        assert report.hover("Dendrogram", place, 0.01)[:3] == [symbol, NAME, sector]
        assert report.hover("Correlations", place, place) == [symbol, symbol, "Correlation: 1.00"]


@pytest.mark.parametrize("symbol", ["</script><b>A", "__proto__", "0"])
def test_the_search_points_at_the_symbol_whatever_its_name(report, symbol):
    symbols, facts = report.open(anchor(UNIVERSE, "structure")).find(symbol)
    assert (symbols[0], facts["Universe"]) == (symbol, UNIVERSE)
    report.page.wait_for_function("symbol => Chart.symbol === symbol", arg=symbol)
    chart = report.wait().chart("Loadings")
    assert chart.locator(".annotation-text").text_content() == symbol
    place = chart.evaluate("chart => chart._fullLayout.xaxis.r2c(chart.layout.annotations[0].x)")
    assert labels(report.card("Dendrogram"), "x")[round(place)] == symbol


def test_three_symbols_get_every_screen_that_they_can_fill(report, odd):
    assert report.open("three/structure").screen.locator("h2").all_text_contents() == [
        "Coherence",
        "Factors",
        "Clusters",
    ]
    assert sorted(labels(report.card("Dendrogram"), "x")) == ["A", "B", "C"]
    due = odd.sql("select symbol, trade_weight from latest_trades where universe = 'three' and is_pending")
    shown = [(row[0], row[-1]) for row in report.open("three/strategies").rows("market")]
    assert len(shown) == 3
    assert sorted(shown) == sorted((symbol, f"{weight:+z.2%}") for symbol, weight in due.rows())
    assert "today's survivors" in report.screen.inner_text()
    assert report.page.locator(".badge").count() == 0


def test_one_young_symbol_gets_no_empty_screens(report):
    assert [name for name in report.anchors() if name.startswith("one/")] == ["one/data"]


def test_only_a_universe_with_its_last_close_is_green(report):
    marks = report.open("today").card("Universes").locator("td:nth-child(2) mark")
    tones = marks.evaluate_all("marks => marks.map(mark => mark.className)")
    states = {row[0]: (row[1], tone) for row, tone in zip(report.rows("Universes"), tones, strict=True)}
    assert states == {
        UNIVERSE: ("Stale", "bad"),
        "three": ("Behind", "warning"),
        "one": ("Whole", "good"),
        "unreadable": ("Not updated", "bad"),
    }


def test_the_last_universes_failure_shows_at_the_top(report, odd):
    verdict, detail, tone = report.open("today").stats()["Data"]
    assert (verdict, tone) == ("Not updated", "bad")
    assert detail.startswith("unreadable is not updated")
    notice = report.screen.locator(".notice.bad")
    assert odd.sql("select error from freshness where universe = 'unreadable'").item() in notice.text_content()
    assert notice.bounding_box()["y"] < 300


def test_a_page_left_on_disk_says_when_it_has_missed_a_close(report, odd):
    last_day = odd.sql("select last_day from freshness where universe = 'one'").item()
    missed = f"{last_day + timedelta(days=1)} in one"

    def notice_after(days):
        report.page.clock.set_fixed_time(datetime.combine(last_day, datetime.min.time(), UTC) + timedelta(days=days))
        report.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
        return report.page.locator("#outdated").inner_text()

    assert missed not in notice_after(1.5)
    assert missed in notice_after(2.5)
    assert report.open("today").stats()["Data"][0] == "Out of date"
