"""A universe's trading days, its week and year, and the days that start a period. No answer depends on a later day."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import Literal
from zoneinfo import ZoneInfo

Interval = Literal["daily", "weekly", "monthly", "quarterly", "semiannual", "annual"]
Week = frozenset[int]  # the weekdays on which a market trades; Monday is 0

MONDAY_TO_FRIDAY: Week = frozenset(range(5))
DAYS_TO_FIND_WEEK = 63
_EVENING_HOUR = 18
_USUAL_YEARS = {5: 252, 7: 365}

_PERIOD_OF: dict[Interval, Callable[[date], object]] = {
    "daily": lambda day: day,
    "monthly": lambda day: (day.year, day.month),
    "quarterly": lambda day: (day.year, (day.month - 1) // 3),
    "semiannual": lambda day: (day.year, (day.month - 1) // 6),
    "annual": lambda day: day.year,
}


@dataclass(frozen=True)
class Calendar:
    days: list[date]
    _starts: dict[Interval, list[date]] = field(default_factory=dict, init=False, repr=False, compare=False)

    def position(self, day: date) -> int:
        """Index of the first trading day on or after `day`."""
        return bisect_left(self.days, day)

    def period_starts(self, interval: Interval) -> list[date]:
        """The first trading day of each week, month, half-year, ..."""
        if interval not in self._starts:
            self._starts[interval] = self._find_starts(interval)
        return list(self._starts[interval])

    def _find_starts(self, interval: Interval) -> list[date]:
        if interval == "weekly":
            later = zip(self.days, self.days[1:], self.weeks[1:], strict=False)
            return self.days[:1] + [day for previous, day, week in later if previous < _week_start(day, week)]
        periods = [_PERIOD_OF[interval](day) for day in self.days]
        return [day for i, day in enumerate(self.days) if i == 0 or periods[i] != periods[i - 1]]

    def study_days(self, rebalance: Interval) -> list[date]:
        return sorted({*self.period_starts("monthly"), *self.period_starts(rebalance), *self.days[-2:]})

    @cached_property
    def weeks(self) -> list[Week]:
        """The trading week as of each day."""
        return [trading_week(self.days[max(0, i + 1 - DAYS_TO_FIND_WEEK) : i + 1]) for i in range(len(self.days))]

    def days_per_year(self, position: int, is_merged: bool = False) -> int:
        """As of that day: 252 for a week of five days, 365 for seven, and else the trading days of the past year.

        A calendar that is merged from those of several markets has fewer holidays, so its days are always counted.
        """
        day, n_weekdays = self.days[position], len(self.weeks[position])
        if n_weekdays in _USUAL_YEARS and not is_merged:
            return _USUAL_YEARS[n_weekdays]
        span = min(365, (day - self.days[0]).days + 1)
        counted = (position + 1 - bisect_right(self.days, day - timedelta(days=span))) * 365 / span
        # A hole in the data, or a very short history, can make the count absurd for such a week.
        return round(min(max(counted, 252 / 5 * (n_weekdays - 1)), 365 / 7 * n_weekdays))


def trading_week(days: Sequence[date]) -> Week:
    """The weekdays that traded over a third as often as the busiest one, in the last 63 of `days`.

    So alternate Saturdays count, and a special session does not. In fewer days, a short week may be only holidays.
    """
    counts = Counter(map(date.weekday, days[-DAYS_TO_FIND_WEEK:]))
    busiest = max(counts.values(), default=0)
    week = frozenset(weekday for weekday, n in counts.items() if 3 * n > busiest)
    return MONDAY_TO_FRIDAY if len(week) < 5 and len(days) < DAYS_TO_FIND_WEEK else week


def days_of_week(after: date, through: date, week: Week) -> list[date]:
    """Returns the days that fall in the trading week, holidays included."""
    days = (after + timedelta(days=n + 1) for n in range((through - after).days))
    return [day for day in days if day.weekday() in week]


def count_closes(after: date, through: date, week: Week, holidays: Collection[date] = ()) -> int:
    """Counts the days that fall in the trading week and are not among the `holidays`."""
    return sum(day not in holidays for day in days_of_week(after, through, week))


def _week_start(day: date, week: Week) -> date:
    """A week starts on Monday, unless the market opens it on the Saturday or Sunday before."""
    first = 0 if len(week) == 7 or 6 not in week else 5 if 5 in week else 6
    return day - timedelta(days=(day.weekday() - first) % 7)


def last_evening(now: datetime, timezone: str) -> date:
    return (now.astimezone(ZoneInfo(timezone)) - timedelta(hours=_EVENING_HOUR)).date()
