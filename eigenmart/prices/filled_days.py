"""Holidays that a vendor has filled in with the closes of the day before."""

from collections.abc import Sequence

import numpy as np

from eigenmart.numerics.arrays import Bools
from eigenmart.prices.bars import ONE_DAY, Bars, Days

# The share of unchanged closes that is expected of a market before it has shown its own, and its weight in bars.
_PRIOR_SHARE, _PRIOR_BARS = 0.05, 2
_DECAY = 0.98  # a half-life of 34 days
_MAX_CHANCE = 0.01
# A few symbols, such as foreign listings, may trade while the market is shut.
_MAX_MOVERS = 0.05


def is_repeat(bars: Bars) -> Bools:
    """The bars with the close of the one before, and with no volume of their own."""
    repeats = np.zeros(len(bars), dtype=bool)
    has_traded = (bars.volume[1:] > 0) & (bars.volume[1:] != bars.volume[:-1])
    repeats[1:] = (bars.close[1:] == bars.close[:-1]) & ~has_traded
    return repeats


def find_filled_days(members: Sequence[Bars]) -> Days:
    """The days on which next to nothing moves, where the days before make that too unlikely to be chance.

    It takes two repeated closes, or one that comes with the same high and low as well.
    """
    members = [bars for bars in members if len(bars) > 1]
    if not members:
        return np.array([], dtype="datetime64[D]")
    first, last = min(bars.date[0] for bars in members), max(bars.date[-1] for bars in members)
    calendar = np.arange(first, last + ONE_DAY)
    n_bars, n_repeats, n_ranges = np.zeros((3, len(calendar)), dtype=np.int32)
    for bars in members:
        rows, repeats = (bars.date - calendar[0]).astype(np.int64), np.flatnonzero(is_repeat(bars))
        high, low = bars.high[repeats], bars.low[repeats]
        n_bars[rows[1:]] += bars.is_priced[1:]
        n_repeats[rows[repeats]] += bars.is_priced[repeats]
        n_ranges[rows[repeats]] += (high > low) & (high == bars.high[repeats - 1]) & (low == bars.low[repeats - 1])

    is_filled = np.zeros(len(calendar), dtype=bool)
    past_bars = past_repeats = 0.0
    for day in np.flatnonzero(n_bars).tolist():
        n, n_same = int(n_bars[day]), int(n_repeats[day])
        usual = (past_repeats + _PRIOR_SHARE * _PRIOR_BARS) / (past_bars + _PRIOR_BARS)
        signs = n_same + int(n_ranges[day])
        if signs >= 2 and usual**signs < _MAX_CHANCE and n - n_same <= _MAX_MOVERS * (1 - usual) * n:
            is_filled[day] = True
        else:
            past_bars, past_repeats = _DECAY * past_bars + n, _DECAY * past_repeats + n_same
    return calendar[is_filled]
