"""Runs each query in sql/examples on the demo, whose truth is planted."""

from datetime import date

import polars as pl
import pytest
from next_night import CORRECTED_DAY, DAY_BEFORE, NEW_DAY, next_night

from eigenmart.simulation import simulate_market
from eigenmart.warehouse.sql_files import read_sql, sql_names

pytestmark = pytest.mark.slow

EXAMPLES = {name.split("_", 1)[1]: name for name in sql_names("examples")}


@pytest.fixture(scope="module")
def market():
    return simulate_market()


@pytest.fixture
def home(demo_home):
    return next_night(demo_home)


@pytest.fixture
def answer(request, home):
    """The result of the example that the test is named after."""
    return home.sql(read_sql(EXAMPLES[request.node.name.removeprefix("test_")]))


def test_every_example_has_a_test():
    assert len(EXAMPLES) >= 12
    assert {f"test_{name}" for name in EXAMPLES} <= globals().keys()


def test_is_the_data_fresh(answer):
    assert answer.rows() == [("demo", NEW_DAY, False, "completed", 0, 0)]


def test_what_changed(answer):
    assert answer["description"][0].startswith("FIN3 returned -15.00%")
    assert answer["score"][0] < -8
    assert "HEA2 left the universe" in answer.filter("is_beyond_noise")["description"]


def test_coherence_against_history(answer, home):
    assert len(answer) == 7 * 2  # all and six sectors, at two windows
    history = home.sql("select excess_coherence from coherence where basket = 'all' and window_days = 60 order by date")
    *earlier, today = history.to_series()
    row = answer.filter(basket="all", window_days=60).row(0, named=True)
    assert row["month_change"] == pytest.approx(today - earlier[-21])
    assert row["share_below"] == pytest.approx(sum(value < today for value in earlier) / len(earlier))


def test_factors_in_words(answer, market):
    assert {text.split(":")[0] for text in answer["description"]} == set(market.sectors["sector"])


def test_cluster_and_neighbours(answer):
    assert answer["rank"].to_list() == list(range(1, 11))
    assert answer["is_same_cluster"].to_list() == [True] * 7 + [False] * 3
    assert set(answer["neighbour"][:7]) == {f"TEC{n}" for n in range(2, 9)}


def test_targets_and_trades(answer, home):
    stored = home.sql("select symbol, weight from portfolio_weights where strategy = 'eigen' and date = ?", NEW_DAY)
    # Members that left have a target of 0.
    left = home.sql("select symbol, 0 from memberships where end_date is not null")
    assert dict(left.rows() + answer.select("symbol", "target_weight").rows()) == dict(left.rows() + stored.rows())
    assert answer.filter(symbol="HEA2")["held_weight"].item() != 0
    assert set(answer.select("trade_weight", "is_rebalance").rows()) == {(0, False)}


def test_performance_by_year(answer, home, market):
    equal = answer.filter(strategy="equal")
    assert equal["period"].to_list() == ["2021", "2022", "2023", "2024"]
    nav = home.sql("select nav from portfolio_returns where strategy = 'equal' and date = ?", NEW_DAY).item()
    assert (1 + equal["total_return"]).product() == pytest.approx(nav)
    index = market.total_returns.filter(pl.col("date").dt.year() == 2023, symbol="INDEX")["total_return"]
    assert equal["benchmark_return"][2] == pytest.approx((1 + index).product() - 1)


def test_where_my_risk_is(answer):
    assert len(answer) == 10
    assert answer["share_of_risk"].sum() == pytest.approx(1)
    assert set(answer["symbol"][-2:]) == {"ENE6", "UTI2"}  # the two shorts


def test_most_coherent_months(answer, market):
    first_day, last_day = market.crisis
    assert len(answer) == 5
    assert answer["month_start"].is_between(first_day.replace(day=1), pl.Series([last_day]).dt.offset_by("3mo")).all()


def test_indicators_to_keep(answer):
    for _, study in answer.group_by("study"):
        named = [*study["indicator"], *", ".join(study["duplicates"].drop_nulls()).split(", ")]
        assert len(named) == len(set(named)) == 50
    assert answer["study"].n_unique() == 2


def test_training_set(answer, market):
    assert "INDEX" not in answer["symbol"]
    day, growth = date(2023, 3, 1), 1 + pl.col("total_return")
    truth = market.total_returns.filter(symbol="TEC1")
    row = answer.filter(symbol="TEC1", date=day).row(0, named=True)
    assert 1 + row["momentum"] == pytest.approx(
        truth.filter(pl.col("date") <= day).select(growth.tail(21).product()).item()
    )
    assert 1 + row["forward_return"] == pytest.approx(
        truth.filter(pl.col("date") > day).select(growth.head(5).product()).item()
    )
    assert answer["date"].max() < DAY_BEFORE


def test_corrected_prices(answer):
    ((_, symbol, day, old, new),) = answer.rows()
    assert (symbol, day, new / old) == ("ENE2", CORRECTED_DAY, pytest.approx(1.01))


def test_signal_verdicts(answer):
    assert set(answer.filter(pl.col("verdict") != "within noise").select("signal", "verdict").rows()) == {
        ("analysts", "positive")
    }
