"""A market's week and year, and the coverage of its members, on planted calendars."""

from datetime import date, timedelta

import numpy as np
import pytest

from eigenmart.prices.calendar import Calendar, count_closes, trading_week
from eigenmart.prices.coverage import daily_coverage

FIVE, SIX = "Mon Tue Wed Thu Fri", "Mon Tue Wed Thu Fri Sat"


def days_of(weekdays, first="2019-01-01", stop="2021-01-01"):
    days = np.arange(first, stop, dtype="datetime64[D]")
    return days[np.is_busday(days, weekmask=weekdays)].tolist()


def years(days):
    calendar = Calendar(days)
    return {day: calendar.days_per_year(i) for i, day in enumerate(days)}


@pytest.mark.parametrize(
    ("weekdays", "expected"),
    [(FIVE, 252), ("Sun Mon Tue Wed Thu", 252), (SIX, 313), (f"{SIX} Sun", 365), ("Mon Tue Wed Thu", 209)],
)
def test_a_year_has_the_markets_own_days(weekdays, expected):
    assert list(years(days_of(weekdays)).values())[63:] == pytest.approx(
        [expected] * (len(days_of(weekdays)) - 63), abs=3
    )
    assert list(years(days_of(weekdays)).values())[-1] == expected


def test_a_six_day_year_leaves_out_its_holidays_and_counts_alternate_saturdays():
    closed = [day for day in days_of(SIX) if day.month != 10 or day.day > 14]
    assert years(closed)[date(2020, 12, 31)] == 313 - 12
    alternate = sorted(days_of(FIVE) + days_of("Sat")[::2])
    assert {n for day, n in years(alternate).items() if day.year == 2020} <= {286, 287, 288}


def test_a_special_session_a_closure_and_a_short_history_change_nothing():
    days = sorted(day for day in [*days_of(FIVE), date(2019, 10, 27), date(2020, 2, 1)] if day.month not in (4, 5, 6))
    assert set(years(days).values()) == {252}


def test_saturdays_of_early_years_count_in_those_years_only():
    days = days_of(SIX) + days_of(FIVE, "2021-01-01", "2022-01-01")
    found = years(days)
    assert found[date(2020, 12, 31)] == 313
    assert {n for day, n in found.items() if day >= date(2021, 3, 15)} == {252}
    for n_days in (3, 40, 630, 660):
        assert years(days[:n_days]).items() <= found.items()


@pytest.mark.parametrize(
    "weekdays", [FIVE, SIX, f"{SIX} Sun", "Sun Mon Tue Wed Thu", "Sat Sun Mon Tue Wed", "Sat Sun Mon Tue Wed Thu"]
)
def test_closes_and_weeks_follow_the_markets_own_week(weekdays):
    days = days_of(weekdays)
    for last, through in ((date(2021, 1, 7), date(2021, 1, 9)), (date(2021, 1, 2), date(2021, 1, 3))):
        expected = np.busday_count(last + timedelta(1), through + timedelta(1), weekmask=weekdays)
        assert count_closes(last, through, trading_week(days)) == expected
    starts = [day for day in Calendar(days).period_starts("weekly") if day.year == 2020]
    assert starts == days_of(weekdays[:3], "2020-01-01")


def test_a_member_has_prices_from_its_first_close_whatever_gaps_follow():
    days = np.array(days_of(FIVE), dtype="datetime64[D]")
    day, always = days.tolist(), [(date(2000, 1, 1), None)]
    members = [
        (days, always),
        (np.delete(days, np.s_[10:400]), always),  # suspended
        (days[100:], always),  # its prices begin late
        (days[:0], [(day[50], day[200])]),  # none at all
        (days[:20], [(day[0], day[20]), (day[450], None)]),  # another company takes the ticker
        (np.delete(days, np.s_[290:310]), [(day[300], None)]),  # joins while suspended
    ]
    rows = daily_coverage(days, members)
    assert rows.drop("date")[[0, 20, 50, 100, 200, 300, 450]].rows() == [
        (4, 3, True),
        (3, 2, True),
        (4, 2, True),
        (4, 3, True),
        (3, 3, False),
        (4, 4, False),
        (5, 4, True),
    ]
    until_then = [(closes[closes < days[99]], spells) for closes, spells in members]
    assert daily_coverage(days[:99], until_then).equals(rows[:99])


@pytest.mark.parametrize(("n_missing", "is_incomplete"), [(2, False), (3, True)])
def test_coverage_is_incomplete_under_98_percent(n_missing, is_incomplete):
    days = np.array(["2020-01-02"], dtype="datetime64[D]")
    members = [(days[: int(n >= n_missing)], [(date(2020, 1, 1), None)]) for n in range(100)]
    assert daily_coverage(days, members)["is_incomplete"].item() == is_incomplete
