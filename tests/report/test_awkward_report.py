"""What the page says of survivors, yardsticks, leverage and alerts."""

import awkward
import pytest
from homes import copy_of


@pytest.fixture(scope="module")
def market(tmp_path_factory):
    return copy_of(awkward.built(), tmp_path_factory.mktemp("awkward"))


@pytest.fixture(scope="module")
def report(market, open_report):
    return open_report(market)


def test_it_warns_of_survivors_with_the_figures(report):
    report.assert_sound()
    assert "only 5 of 7 members have prices" in report.page.locator(".notice", has_text="survivors").inner_text()
    assert [trace["y"][0] for trace in report.traces("Members with prices")] == [7, 5]


def test_a_return_stands_beside_its_yardstick_and_its_leverage(report, market):
    own = market.sql("from portfolio_returns where strategy = 'min_variance' order by date")
    navs = market.sql(
        "select nav from portfolio_returns where strategy = 'equal' and date >= ? order by date", own["date"][0]
    )
    equal = navs["nav"][-1] / navs["nav"][0] - 1
    assert f"; equal {equal:+.0%} over the same days" in report.card("Total returns").inner_text()
    leverages = {row[0]: row[-1] for row in report.rows("Performance")}
    assert leverages == {"equal": "1.0", "min_variance": f"{own['leverage'].mean():.1f}"}


def test_a_fall_in_coherence_is_shown_as_one(report):
    assert report.stats()["Excess coherence"][1].startswith("alert on a fall")
    [falls] = [trace for trace in report.traces("Through history") if trace["name"] == "Shift alert (fall)"]
    assert falls["x"][-1] > str(awkward.DAYS[-45])
