"""Which limits count as checked, and what a day with no return does to a record, on planted rows."""

import pytest
from planted_rows import DAYS, TODAY, YESTERDAY, connection_fixture, planted_fixture  # noqa: F401

BOUNDS = {"volatility": 0.2, "beta": 1.5, "position": 0.6, "sector": 0.9}
WITHIN = dict.fromkeys(BOUNDS, "within")
UNCHECKED = dict.fromkeys(BOUNDS, "not checked")
RISK_UNCHECKED = WITHIN | {"volatility": "not checked", "beta": "not checked"}


def plant_book(planted, weights, uncovered=0.0, volatility=0.1, beta=1.0, line=None, error=None):
    """A book of 100,000 on the last two days. A and B have sectors. `line` is a derivative that is not modelled."""
    days = [YESTERDAY, TODAY]
    planted.add("books", portfolio="p", error=error)
    planted.add("book_limits", portfolio="p", limit_name=list(BOUNDS), bound=list(BOUNDS.values()))
    planted.add("book_snapshots", portfolio="p", date=YESTERDAY, applies_from=YESTERDAY, account_value=1e5)
    planted.add("book_returns", portfolio="p", date=days, is_of_gross=False)
    planted.add("sector_history", symbol=["A", "B"], sector=["Mills", "Power"], start_date=DAYS[0])
    for symbol, weight in weights.items():
        planted.add("book_weights", portfolio="p", date=days, symbol=symbol, weight=weight)
    if uncovered is not None:
        planted.add(
            "risk_forecasts", portfolio="p", date=days, volatility=volatility, beta=beta, uncovered_weight=uncovered
        )
    if line:
        planted.add("book_positions", portfolio="p", date=YESTERDAY, symbol="X", **line)


def states(planted, day=TODAY):
    """Each limit's worst state."""
    return dict(planted.sql(f"select limit_name, min(state) from limit_usage where date = '{day}' group by all").rows())


@pytest.mark.parametrize(
    ("book", "expected"),
    [
        ({"weights": {"A": 0.5, "B": 0.05}}, WITHIN),
        ({"weights": {"A": 0.57, "B": 0.03}, "uncovered": 0.03}, WITHIN),
        ({"weights": {"A": 0.5, "B": -0.03}, "uncovered": 0.03}, RISK_UNCHECKED),
        ({"weights": {"A": 0.5}, "uncovered": None}, RISK_UNCHECKED),
        ({"weights": {"A": 0.5}, "beta": None}, WITHIN | {"beta": "not checked"}),
        ({"weights": {"A": 0.5, "C": 0.1}}, WITHIN | {"sector": "not checked"}),
        ({"weights": {"C": 0.5}}, WITHIN | {"sector": "not checked"}),
        ({"weights": {"A": 0.5, "B": None}}, UNCHECKED),
        ({"weights": {"A": 0.5}, "line": {"kind": "option", "notional": 2000.0}}, WITHIN),
        ({"weights": {"A": 0.5}, "line": {"kind": "option", "notional": None}}, UNCHECKED),
        ({"weights": {"A": 0.5}, "line": {"kind": "option", "shares": 0.0}}, WITHIN),
        ({"weights": {"A": 0.5}, "line": {"kind": "future", "exposure": 0.0}}, UNCHECKED),
        ({"weights": {}, "uncovered": None, "line": {"kind": "option", "notional": -9e4}}, UNCHECKED),
        ({"weights": {}, "uncovered": None}, WITHIN),
        (
            {"weights": {"A": 0.7, "B": None}, "volatility": 0.3},
            UNCHECKED | {"volatility": "broken", "position": "broken"},
        ),
    ],
)
def test_a_limit_is_within_only_if_enough_of_the_book_is_measured(planted, book, expected):
    plant_book(planted, **book)
    assert states(planted) == states(planted, YESTERDAY) == expected
    assert planted.sql("from limit_usage where (state = 'not checked') <> (reason is not null)").is_empty()


def test_an_option_counts_by_its_notional_and_not_by_its_premium(planted):
    plant_book(planted, {"A": 0.5, "X": -0.01}, uncovered=0.01, line={"kind": "option", "notional": -150_000.0})
    assert states(planted) == UNCHECKED
    assert planted.sql("select distinct round(unmeasured_share, 9) from limit_usage").item() == 0.75


def test_a_refused_file_leaves_the_last_day_unchecked(planted):
    plant_book(planted, {"A": 0.5}, error="It has no header.")
    assert (states(planted, YESTERDAY), states(planted)) == (WITHIN, UNCHECKED)


def test_a_day_with_no_return_stays_in_the_record_and_out_of_the_daily_statistics(planted):
    planted.add("universes", days_per_year=252)
    returns, benchmark = [None, 0.01, None, 0.1 * 1.02 + 0.02, -0.02, 0.03], [None, 0.01, 0.1, 0.02, -0.02, 0.03]
    gaps = [0, 0, 1, 0, 0, 0]
    planted.add(
        "book_returns", portfolio="p", date=DAYS[:6], total_return=returns, benchmark_return=benchmark, n_left_out=gaps
    )
    planted.add("book_returns", portfolio="unmatched", date=DAYS[:6], n_left_out=2)
    [record] = planted.sql("from performance where period = 'all'").to_dicts()
    assert record["total_return"] == pytest.approx(record["benchmark_return"])
    assert (record["n_days"], record["tracking_error"], record["beta"]) == pytest.approx((5, 0, 1))


def test_a_tracking_error_that_was_not_forecast_is_not_checked_even_for_cash(planted):
    plant_book(planted, {}, uncovered=None)
    planted.add("book_limits", portfolio="p", limit_name="tracking_error", bound=0.02)
    assert states(planted) == WITHIN | {"tracking_error": "not checked"}


def test_stale_and_delisted_holdings_and_expired_options_add_up(planted):
    option = {"kind": "option", "underlying": "A", "notional": -20_000.0, "expiry": YESTERDAY}
    plant_book(planted, {"A": 0.5, "B": -0.1}, line=option)
    planted.add("stale_positions", portfolio="p", date=TODAY, symbol="B", weight=-0.1, is_delisted=False)
    planted.add("stale_positions", portfolio="p", date=TODAY, symbol="C", weight=0.2, is_delisted=True)
    assert (states(planted, YESTERDAY), states(planted)) == (WITHIN, UNCHECKED)
    assert (
        planted.sql(f"select distinct round(unmeasured_share, 9) from limit_usage where date = '{TODAY}'").item() == 0.5
    )
