"""What the page says of members with no prices, survivors, yardsticks, alerts and a book's history."""

import awkward
import pytest

PLANTED = """
    insert into history.book_limits values ('u', 'holdings', 'volatility', 0.25, 1, null);
    insert into history.memberships values ('u', 'NEVER', '2019-01-01', null, 1, null);
    insert into history.symbol_problems values ('u', 'INDEX', 'stale', 'Its bars have stopped.', 1, null);
    update history.prices set is_observed = false where symbol = 'E' and date = '2022-12-30';
"""


@pytest.fixture(scope="module", autouse=True)  # so that the flow has run before the browser starts
def market(planted_copy):
    return planted_copy(awkward.built(), PLANTED)


@pytest.fixture(scope="module")
def report(market, open_report):
    return open_report(market)


def test_members_with_no_prices_or_no_close_make_the_data_incomplete(report):
    gaps = "no prices for 1 of 7 members, no usable close for 1 more, no recent prices for 1 other symbol"
    assert report.open("today").stats()["Data"] == ("Incomplete", gaps, "warning")
    troubles = {row[0]: row[1] for row in report.open("u/data").rows("Symbols in trouble")}
    assert troubles == {"INDEX": "stale", "NEVER": "no prices", "E": "no usable close on the last day"}


def test_it_warns_of_survivors_with_the_figures(report):
    assert "only 5 of 7 members have prices" in report.open("u/strategies").screen.locator(".notice").inner_text()
    assert [trace["y"][0] for trace in report.traces("Members with prices")] == [7, 5]


def test_a_return_stands_beside_its_yardstick_and_its_leverage(report, market):
    own = market.sql("from portfolio_returns where strategy = 'min_variance' order by date")
    navs = market.sql(
        "select nav from portfolio_returns where strategy = 'equal' and date >= ? order by date", own["date"][0]
    )
    rows = {row[0]: row for row in report.open("u/strategies").rows("Performance")}
    assert rows["min_variance"][2:4] == [f"{own['nav'][-1] - 1:+.0%}", f"{navs['nav'][-1] / navs['nav'][0] - 1:+.0%}"]
    assert (rows["equal"][-1], rows["min_variance"][-1]) == ("1.0", f"{own['leverage'].mean():.1f}")


def test_a_fall_in_coherence_is_shown_as_one(report, market):
    start = market.sql("select started_on from coherence_alerts where is_active and basket = 'all'").item()
    assert start > awkward.DAYS[-45]
    assert report.open("today").rows("Universes")[0][-1] == f"shift alert on a fall since {start}"


def test_a_books_history_is_drawn_against_its_limit(report, market):
    days = market.sql("select date::varchar, volatility from risk_forecasts where portfolio = 'holdings' order by 1")
    [line] = report.open("u/books/holdings").traces("Volatility")
    assert line["x"] == days[:, 0].to_list()
    assert line["y"] == pytest.approx(days["volatility"].to_list(), abs=1e-5)
    assert report.chart("Volatility").evaluate("chart => chart.layout.shapes.map(shape => shape.y0)") == [0.25]
    now = days["volatility"][-1]
    assert report.rows("Limits")[0][:4] == ["Volatility", f"{now:.2%}", "25.00%", f"{now / 0.25:.0%}"]


def test_a_books_periods_compound_and_their_parts_add_up(report, market):
    closes = market.sql("select date, close from prices where symbol = 'C' order by date")
    last_year = closes.filter(closes["date"].dt.year() < 2022)["close"][-1]
    market_parts = market.sql("""
        select sum(contribution * close / (1 + total_return)) from attribution join prices using (date)
        where portfolio = 'holdings' and kind = 'market' and symbol = 'C' and year(date) = 2022
    """).item()
    year = report.open("u/books/holdings").saved("Return by period")[1]
    assert (year["Period, from"], year["From"]) == ("This year", "2022-01-03")
    assert year["Return"] == pytest.approx(closes["close"][-1] / last_year - 1)
    assert year["Market"] == pytest.approx(market_parts / last_year)
    assert year["Market"] + year["The rest"] == pytest.approx(year["Return"])
    assert report.errors == []
