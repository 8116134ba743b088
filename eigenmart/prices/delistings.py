"""When a symbol has gone for good, and when its ticker comes back as another company's."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from eigenmart.numerics.arrays import Floats, Ints
from eigenmart.prices.bars import Bars, Days
from eigenmart.prices.false_moves import FalseMove
from eigenmart.prices.trading_days import Spell

# In trading days with no bar. The first is longer than any exchange's holidays, and under a month with them.
GONE_AFTER_DAYS = 15
LONGEST_SUSPENSION = 252
# After that many trading days with no bar, a close beyond these multiples of the last one is another company's.
# A suspended stock often comes back far lower, and seldom far higher.
_REUSE = ((30, 0, 3), (63, 1 / 3, 1.5), (LONGEST_SUSPENSION, np.inf, np.inf))


class Delisting(NamedTuple):
    gone_on: date
    back_on: date | None  # its next bar, if there is one
    last_bar_on: date
    final_return: float | None = None


def find_delistings(quoted_days: Days, trading_days: Days, spells: Sequence[Spell]) -> Iterator[Delisting]:
    """No `gone_on` depends on a later day. While one of the `spells` lasts, a symbol with no bars is only suspended."""
    pauses = np.diff(quoted_days.view(np.int64), append=np.iinfo(np.int32).max)
    for i in np.flatnonzero(pauses > GONE_AFTER_DAYS).tolist():
        last_bar_on, back_on = quoted_days[i].item(), quoted_days[i + 1].item() if i + 1 < len(quoted_days) else None
        next_row = np.searchsorted(trading_days, quoted_days[i], "right")
        row = next_row + GONE_AFTER_DAYS - 1
        for start, end in spells:
            if start <= last_bar_on < (end or date.max):
                leaves = np.searchsorted(trading_days, np.datetime64(end or date.max))
                row = min(max(row, leaves), next_row + LONGEST_SUSPENSION - 1)
        if row < (np.searchsorted(trading_days, quoted_days[i + 1]) if back_on else len(trading_days)):
            yield Delisting(trading_days[row].item(), back_on, last_bar_on)


def rows_after_the_end(day: date, bars: Bars, trading_days: Days) -> range:
    """The bars that follow a final return. They are nothing to a holder, until a year's silence ends them."""
    first = int(np.searchsorted(bars.date, np.datetime64(day), "right"))
    absences = np.diff(np.searchsorted(trading_days, bars.date[first - 1 :])) - 1
    return range(first, first + int(np.flatnonzero(absences >= LONGEST_SUSPENSION).min(initial=len(absences))))


def with_final_return(
    found: list[Delisting], day: date, final_return: float, bars: Bars, trading_days: Days
) -> list[Delisting]:
    """The return is booked on `day`, or on the next trading day if `day` still has a bar."""
    after = rows_after_the_end(day, bars, trading_days)
    last_bar_on: date = bars.date[after.start - 1].item()
    back_on = bars.date[after.stop].item() if after.stop < len(bars) else None
    booked = trading_days[(trading_days >= np.datetime64(day)) & (trading_days > bars.date[after.start - 1])]
    if not len(booked) or booked[0].item() >= (back_on or date.max):
        return found
    final = Delisting(booked[0].item(), back_on, last_bar_on, final_return)
    return [*(own for own in found if not final.gone_on <= own.gone_on < (back_on or date.max)), final]


def new_listings(usable: Ints, day_numbers: Ints, moves: Floats) -> Iterator[FalseMove]:
    """`moves` are the log moves into the `usable` rows, which lie on those trading days."""
    absences = np.diff(day_numbers, prepend=day_numbers[:1]) - 1
    for i in np.flatnonzero(absences >= _REUSE[0][0]).tolist():
        growth = float(np.exp(moves[i]))
        if any(absences[i] >= days and not lowest <= growth <= highest for days, lowest, highest in _REUSE):
            detail = (
                f"A move of {growth - 1:+,.0%} after {absences[i]} trading days with no bar. "
                "The ticker is taken to be another company's, and starts a new history."
            )
            yield FalseMove(int(usable[i]), growth, "new_listing", detail, is_excluded=False)
