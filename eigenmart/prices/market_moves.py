"""The typical symbol's moves, by which cleaning tells a fall of all prices from one symbol's payout."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from eigenmart.numerics.arrays import Floats
from eigenmart.prices.bars import Bars, Days

_LEAST_SYMBOLS, _MOST_SYMBOLS = 4, 300


class MarketMoves:
    """Few universes have a payout that is in doubt, so nothing is computed until it is asked for."""

    def __init__(self, bars: Mapping[str, Bars], trading_days: Days) -> None:
        self._bars, self._days = bars, trading_days

    def between(self, days: Days) -> Floats:
        """Returns the log move from each of `days` to the next. A day with too few closes counts as no move."""
        return np.diff(self._levels[np.searchsorted(self._days, days, "right")])

    @cached_property
    def _levels(self) -> Floats:
        """The running sum of the median log move, from 0 before the first day."""
        # The oldest symbols are taken, so that a later listing changes no earlier day.
        oldest = sorted((own.date[0], symbol) for symbol, own in self._bars.items() if len(own))[:_MOST_SYMBOLS]
        closes = np.full((len(oldest), len(self._days)), np.nan)
        for row, (_, symbol) in zip(closes, oldest, strict=True):
            own = self._bars[symbol]
            is_used = own.is_priced & np.isin(own.date, self._days)
            row[np.searchsorted(self._days, own.date[is_used])] = own.close[is_used]
        moves, typical = np.diff(np.log(closes), prepend=np.nan), np.zeros(len(self._days))
        if (is_known := np.isfinite(moves).sum(axis=0) >= _LEAST_SYMBOLS).any():
            typical[is_known] = np.nanmedian(moves[:, is_known], axis=0)
        return np.append(0, typical.cumsum())
