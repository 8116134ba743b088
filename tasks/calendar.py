"""A universe's trading days, and which of them are special. Each answer needs only earlier days."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

from tasks.settings import Interval

_PERIOD_OF: dict[Interval, Callable[[date], object]] = {
    "daily": lambda day: day,
    "weekly": lambda day: day.isocalendar()[:2],
    "monthly": lambda day: (day.year, day.month),
    "quarterly": lambda day: (day.year, (day.month - 1) // 3),
    "semiannual": lambda day: (day.year, (day.month - 1) // 6),
    "annual": lambda day: day.year,
}


@dataclass(frozen=True)
class Calendar:
    days: list[date]

    def position(self, day: date) -> int:
        """Index of the first trading day on or after `day`."""
        return bisect_left(self.days, day)

    def period_starts(self, interval: Interval) -> list[date]:
        """The first trading day of each week, month, half-year, ..."""
        periods = [_PERIOD_OF[interval](day) for day in self.days]
        return [day for i, day in enumerate(self.days) if i == 0 or periods[i] != periods[i - 1]]

    def study_days(self, rebalance: Interval) -> list[date]:
        return sorted({*self.period_starts("monthly"), *self.period_starts(rebalance), *self.days[-2:]})
