"""Days that a mistyped or missing date has put far from the rest of a calendar."""

from collections.abc import Callable

import numpy as np

from eigenmart.numerics.arrays import Bools
from eigenmart.prices.bars import Days
from eigenmart.prices.trading_days import LISTED_FOR_DAYS

# A market that reopens goes on trading, so a week of days is no accident.
_LEAST_DAYS = 5
# Longer than any exchange has been shut since 1914.
_LONGEST_CLOSURE_DAYS = 180


def find_stray_days(days: Days, n_bars_on: Callable[[Days], int]) -> Days:
    """Short stretches over a month from the others, if they have few symbols or lie half a year away.

    `n_bars_on` counts the bars of all symbols on some days.
    """
    gaps = np.diff(days).astype(np.int64)
    starts = np.flatnonzero(gaps > LISTED_FOR_DAYS) + 1
    stretches = np.split(days, starts)
    sound = [stretch for stretch in stretches if len(stretch) >= min(_LEAST_DAYS, max(map(len, stretches)))]
    if len(sound) == len(stretches):
        return days[:0]
    sound_days = np.concatenate(sound)
    is_stray: Bools = np.zeros(len(days), dtype=bool)
    for stretch in stretches:
        distances = np.abs(sound_days - stretch[0]).astype(np.int64)
        if distances.min() > 0:
            is_thin = 2 * n_bars_on(stretch) < len(stretch) * n_bars_on(sound_days[[distances.argmin()]])
            if is_thin or distances.min() > _LONGEST_CLOSURE_DAYS:
                is_stray |= np.isin(days, stretch)
    return days[is_stray]
