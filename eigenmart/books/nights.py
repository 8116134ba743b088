"""Which close an undated positions file belongs to. That is the close of the evening on which it was seen."""

from dataclasses import dataclass
from datetime import date, timedelta

from eigenmart.prices.calendar import Week

# Prices that end longer than this before the clock, and have never been up to date, are a history and not a feed.
HISTORY_AFTER = timedelta(days=31)
_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Tonight:
    evening: date  # by the clock, or --as-of
    due_day: date  # the last day whose close is due or has come, which in other time zones is a day off the evening
    last_day: date  # of the prices
    week: Week

    def close_of(self, evening: date, is_by_the_clock: bool) -> date:
        """For tonight's evening, or for that of an earlier run that failed. The close need not have come yet."""
        if evening == self.evening:
            day = self.due_day
        elif is_by_the_clock:
            day = evening + max(-_DAY, min(_DAY, self.due_day - self.evening))
        else:
            day = evening
        while day != self.last_day and day.weekday() not in self.week:
            day -= _DAY
        return day

    def close_after(self, day: date) -> date:
        day += _DAY
        while day.weekday() not in self.week:
            day += _DAY
        return day
