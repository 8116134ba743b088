from datetime import date

import numpy as np
import polars as pl
import pytest

from eigenmart.portfolios.cash import why_not_cash, yearly_rates_on


def rates_on(days, rates):
    frame = pl.DataFrame({"date": list(map(date.fromisoformat, rates)), "rate": list(rates.values())})
    return yearly_rates_on(list(map(date.fromisoformat, days)), frame).to_list()


def test_a_daily_rate_counts_from_the_next_day_and_for_two_weeks_at_most():
    rates = {"2024-01-31": 0.01, "2024-02-01": 0.02, "2024-02-02": 0.03}
    days = ["2024-01-31", "2024-02-01", "2024-02-02", "2024-02-05", "2024-02-16", "2024-02-17"]
    assert rates_on(days, rates) == [None, 0.01, 0.02, 0.03, 0.03, None]


@pytest.mark.parametrize(
    "dates", [("2024-01-01", "2024-02-01", "2024-03-01"), ("2024-01-31", "2024-02-29", "2024-03-31")]
)
def test_a_months_average_is_not_used_before_the_month_is_over(dates):
    days = ["2024-01-31", "2024-02-01", "2024-02-29", "2024-03-01", "2024-05-15", "2024-06-15"]
    assert rates_on(days, dict(zip(dates, (0.01, 0.02, 0.03), strict=True))) == [None, 0.01, 0.01, 0.02, 0.03, None]


def test_a_quarters_average_waits_for_the_quarters_end():
    assert rates_on(["2024-03-28", "2024-04-01"], {"2024-01-01": 0.01, "2024-04-01": 0.02}) == [None, 0.01]


def test_only_a_calm_total_return_can_stand_for_cash():
    random = np.random.default_rng(0)
    bills = 0.0002 + random.normal(0, 0.0001, 500)
    yields = 5.2 + np.cumsum(random.normal(0, 0.02, 500))
    assert why_not_cash(np.r_[np.nan, bills]) is None
    assert "it is a yield" in why_not_cash(np.diff(yields) / yields[:-1])
    assert "never moves" in why_not_cash(np.zeros(100))
    assert "payouts are missing" in why_not_cash(bills - 21 * 0.0002 * (np.arange(500) % 21 == 0))
