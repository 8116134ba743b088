"""When an attribute's values expire. Days are counted by their place among the trading days."""

import numpy as np
import polars as pl
import pytest

from eigenmart.tasks.ingest.expiry import find_expiries

DAYS = np.busday_offset("2020-01-06", np.arange(1500))


def expiries(days_by_symbol, max_age=None, n_days=None):
    rows = [(symbol, DAYS[day].item()) for symbol, days in days_by_symbol.items() for day in days]
    days = DAYS[:n_days]
    values = pl.DataFrame(rows, ["symbol", "date"], orient="row").filter(pl.col("date") <= days[-1].item())
    found = find_expiries(values, days, max_age)
    return sorted(zip(found["symbol"], np.searchsorted(DAYS, found["date"].to_numpy()).tolist(), strict=True))


@pytest.mark.parametrize(("gap", "limit"), [(1, 5), (5, 15), (21, 63), (63, 189)])
def test_values_that_stop_hold_for_three_gaps_and_at_least_a_week(gap, limit):
    days = range(0, 10 * gap + 1, gap)
    assert expiries({"A": days, "B": days}) == [("A", 10 * gap + limit + 1), ("B", 10 * gap + limit + 1)]


@pytest.mark.parametrize(("max_age", "days"), [(0, [1, 11]), (9, [20]), (8, [9, 19]), ("never", [])])
def test_a_stated_limit_counts_from_the_day_of_each_value(max_age, days):
    assert expiries({"A": [0, 10]}, max_age) == [("A", day) for day in days]


def test_quarterly_accounts_hold_although_some_company_files_every_day_and_corrects_itself():
    filings = {f"S{first}": [*range(first, 1500, 63), *range(first + 2, 1500, 63)] for first in range(3, 63)}
    filings |= {f"S{first}": range(first, 1500, 63) for first in range(0, 63, 3)}
    assert [day for _, day in expiries(filings) if day > 190] == []


def test_one_early_correction_does_not_set_the_gap():
    filings = {f"S{first}": range(first, 1500, 63) for first in range(20)} | {"EARLY": [0, 1, *range(63, 1500, 63)]}
    assert expiries(filings) == []


def test_a_symbol_that_later_rankings_drop_loses_its_score():
    assert expiries({"A": range(100), "B": range(100), "FIRST": [0], "LATER": range(50)}, n_days=100) == [
        ("FIRST", 6),
        ("LATER", 55),
    ]


def test_an_outage_does_not_lengthen_the_limit():
    assert expiries({"A": [*range(20), 200]}) == [("A", 25), ("A", 206)]


def test_the_limit_follows_a_feed_that_becomes_monthly():
    assert expiries({"A": [*range(20), *range(40, 1500, 21)]}) == [("A", 25), ("A", 46)]


def test_a_single_date_holds_for_half_a_year():
    assert expiries({"A": [3], "B": [3]}) == [("A", 130), ("B", 130)]


def test_later_values_and_days_change_no_earlier_expiry():
    random = np.random.default_rng(0)
    values = {f"S{n}": random.choice(1500, random.integers(1, 90), replace=False) for n in range(12)}
    final = expiries(values)
    assert len(final) > 20
    for n_days in range(40, 1500, 97):
        assert expiries(values, n_days=n_days) == [pair for pair in final if pair[1] < n_days]
