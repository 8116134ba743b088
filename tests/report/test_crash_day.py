"""The demo's next night in a real browser, with a crash, a rebalance and a partial run planted in it."""

import pytest
from next_night import NEW_DAY, next_night

from eigenmart.report.summary import summarize

TODAY = f"date = '{NEW_DAY}' and retired_run is null"
WARNINGS = [f"demo: the signal s{n} is left out." for n in range(6)]
NAMES = {
    "UTI1": "Ecolab",
    "UTI3": "Coca-Cola Company (The)",
    "UTI4": "JPMorgan Chase",
    "UTI5": "Morgan Stanley",
    "UTI6": "贵州茅台",
    "HEA1": "L'Oréal",
    "TEC1": '=HYPERLINK("x"),1',
}
NAME_ROWS = ", ".join(f"('{symbol}', $${name}$$)" for symbol, name in NAMES.items())
PLANTED = f"""
    update history.prices set total_return = total_return - 0.09 where {TODAY};
    update history.risk_forecasts set volatility = 4 * volatility where {TODAY};
    update history.coherence_signals set is_on = true, score = 2.6 where {TODAY} and basket = 'all' and kind = 'jump';
    update history.symbols set name = given from (values {NAME_ROWS}) as names (ticker, given) where symbol = ticker;
    update runs set status = 'partial', error = '{chr(10).join(WARNINGS)}' where run_id = 2;

    delete from history.portfolio_weights where {TODAY} and strategy in ('equal', 'market');
    delete from history.portfolio_positions where {TODAY} and strategy in ('equal', 'market');
    insert into history.portfolio_weights by name
    select 'demo' as universe, strategy, date '{NEW_DAY}' as date, 'S' || n as symbol, 1 / size as weight,
        true as is_rebalance, 2 as added_run
    from (values ('equal', 462), ('market', 250)) as sizes (strategy, size), range(size) as numbers (n);

    insert into history.orders by name
    select 'demo' as universe, 'holdings' as portfolio, date '{NEW_DAY}' as date, 2 as added_run, *,
        shares * price as value
    from (values ('TEC1', -1200, 50.25, 0.22, 0.2), ('-1+1', 30, 10, 0, 0.01))
        as given (symbol, shares, price, weight_before, weight_after);
    insert into history.order_summaries by name
    select 'demo' as universe, 'holdings' as portfolio, date '{NEW_DAY}' as date, 2 as added_run,
        'defensive' as strategy, date as snapshot_date, 2 as n_orders, 300 as bought, 60300 as sold, 30 as cost,
        'T 4.5 2030 (a bond); XYZ (no close)' as left_alone;
"""


@pytest.fixture(scope="module", autouse=True)  # so that the flows have run before the browser starts
def crash(demo_home, planted_copy):
    return planted_copy(next_night(demo_home), PLANTED)


@pytest.fixture(scope="module")
def report(crash, open_report):
    return open_report(crash)


def test_the_top_tells_of_broken_limits_orders_and_a_partial_run(report, crash):
    stats = report.open("today").stats()
    assert (stats["Limits"][0], stats["Limits"][2]) == ("1 broken", "bad")
    assert stats["Orders"] == ("2 due", "for holdings, at the next close", "warning")
    alerts = crash.sql(f"select description from book_alerts where date = '{NEW_DAY}' order by severity desc")
    assert [row[0] for row in report.rows("Breaches")] == list(alerts["description"])
    notice = report.screen.locator(".notice.bad")
    assert notice.locator("p, li").all_text_contents() == ["Run 2 was partial.", *WARNINGS]
    assert notice.bounding_box()["y"] < 300


def test_what_changed_starts_with_the_market_and_the_new_alert_and_can_be_expanded(report, crash):
    changes = crash.sql("from daily_changes where is_beyond_noise and kind not in ('breach', 'rebalance')")
    notable = changes.sort("rank")["description"].to_list()
    assert notable[0].startswith("The average member returned -9.")
    assert notable[1] == "A coherence jump alert started for all members (a rise)"
    assert [row[0] for row in report.open("today").rows("What changed")] == notable[:5]
    report.card("What changed").get_by_text(f"Show all {len(notable)}").click()
    assert [row[0] for row in report.rows("What changed")] == notable
    report.card("What changed").get_by_text("Show fewer").click()
    assert len(report.rows("What changed")) == 5


def test_every_strategy_shows_all_of_its_trades(report):
    due = {row[0]: row[2] for row in report.open("today").rows("Orders due")}
    assert due == {"holdings": "2", "equal": "462", "market": "250"}
    report.card("Orders due").get_by_role("link", name="equal").click()
    assert len(report.rows("market", also_folded=True)) == 250
    report.card("equal").get_by_text("Show all 462").click()
    assert sorted(row[0] for row in report.rows("equal")) == sorted(f"S{n}" for n in range(462))
    assert [row["Trade"] for row in report.saved("equal")] == [1 / 462] * 462
    report.card("equal").get_by_text("Show fewer").click()


def test_orders_are_saved_with_text_as_text_and_numbers_as_numbers(report):
    rows = report.open("demo/books/holdings").rows("Orders due")
    assert rows[0] == ["TEC1", NAMES["TEC1"], "sell", "-1,200", "50.25", "-60,300", "22.00%", "20.00%"]
    assert "Left alone: T 4.5 2030 (a bond); XYZ (no close)." in report.screen.inner_text()
    assert [[row[name] for name in ("Symbol", "Name", "Shares", "Value")] for row in report.saved("Orders due")] == [
        ["TEC1", f"'{NAMES['TEC1']}", -1200, -60300],
        ["'-1+1", "", 30, 300],
    ]


@pytest.mark.slow
def test_the_summary_names_the_holdings_that_are_left_alone(crash):
    [line] = [line for line in summarize(crash.path).splitlines() if "ORDERS" in line]
    assert line.endswith("cost 30; left alone: T 4.5 2030 (a bond), XYZ (no close); see eigenmart orders")


def test_an_alerts_start_and_direction_are_written_and_show_under_no_earlier_day(report):
    said = f"jump alert on a rise since {NEW_DAY}"
    assert report.open("today").rows("Universes")[0][-1] == said
    assert report.open("demo/structure").rows("Alerts")[0] == ["All members", "rise", "jump", str(NEW_DAY), "still on"]
    report.card("Through history").get_by_label("1 year").click()
    assert said in report.hover("Through history", str(NEW_DAY), 0.2)
    before = report.hover("Through history", "2024-12-27", 0.2)
    assert before[0] == "2024-12-27"
    assert "alert" not in "".join(before)


@pytest.mark.parametrize(
    ("typed", "symbols"),
    [
        ("cola", ["UTI3"]),
        ("coca cola", ["UTI3"]),
        ("jp morgan", ["UTI4"]),
        ("chase jpm", ["UTI4"]),
        ("morgan", ["UTI5", "UTI4"]),
        ("loreal", ["HEA1"]),
        ("茅台", ["UTI6"]),
        ("lab", []),
    ],
)
def test_the_search_goes_by_words(report, typed, symbols):
    assert report.open("today").find(typed)[0] == symbols


def test_a_phone_cuts_nothing_off_and_always_has_the_contents(report):
    report.resize(is_phone=True)
    for anchor in (anchor for anchor in report.anchors() if "indicators" not in anchor):
        assert report.open(anchor).cut_off() == [], anchor
        assert report.page.evaluate("document.documentElement.scrollWidth <= innerWidth"), anchor
    report.open("demo/books/holdings").page.evaluate("scrollTo(0, 3000)")
    contents = report.page.locator(".top").get_by_text("Contents")
    assert 0 <= contents.bounding_box()["y"] < 50
    contents.click()
    report.page.locator("nav").get_by_text("Signals").click()
    assert report.screen.locator("h1").text_content() == "Signals"
    assert not report.page.locator("nav").is_visible()
    assert report.errors == []
    report.resize(is_phone=False)
