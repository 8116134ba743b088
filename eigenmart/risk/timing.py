"""The risk that comes from valuing a book at closes of different hours.

The model forecasts the moves that last. A book that is long Tokyo and short New York also shows, each day, a gap that
the next close takes back. That gap is part of one day's move, and of a longer period's move only once.

With d the recent variance of the book's daily moves, v that of its 15-day moves per day, and v[z] the same for its
positions that close at hour z, the model's volatility is multiplied by

    m = sqrt(d / (v + max(0, d - sum of v[z]))), and at least 1

A gap arises only where one zone offsets another, so daily variance beyond the sum of the zones' own variances is not
counted as a gap. Without that term, the sampling error of v would inflate the risk of any book with one foreign stock.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eigenmart.numerics.arrays import Bools, Floats
from eigenmart.numerics.lags import are_apart, overlapping_sums

# Chosen on Tokyo, Paris and London against their ADRs.
TIMING_DAYS, _LASTING_DAYS = 126, 15


class Timing(NamedTuple):
    """The multiples of a portfolio's volatility and of its tracking error."""

    total: Floats
    active: Floats


@dataclass(frozen=True)
class RecentCloses:
    """What the timing multiples of one day are measured on."""

    returns: Floats  # (n_days, n_symbols), up to that day. The last `TIMING_DAYS` count
    closing_hours: Floats
    is_covered: Bools  # by that day's risk model

    def multiples(self, weights: Floats) -> Floats:
        """Returns m for a portfolio, or for each row of `weights`. It is exactly 1 for a portfolio in one zone."""
        weights, hours = weights * self.is_covered, self.closing_hours
        if not are_apart(hours) or not (is_apart := are_apart(hours, weights != 0)).any():
            return np.ones(weights.shape[:-1])
        returns = np.nan_to_num(self.returns[-TIMING_DAYS:])
        by_zone = np.stack([returns[:, hours == hour] @ weights.T[hours == hour] for hour in np.unique(hours)], axis=-1)
        moves = by_zone.sum(axis=-1)
        daily = (moves**2).sum(axis=0)
        lasting = _lasting(moves) + np.maximum(daily - _lasting(by_zone).sum(axis=-1), 0)
        ratios = np.divide(daily, lasting, out=np.ones_like(daily), where=is_apart & (lasting > 0))
        multiples: Floats = np.sqrt(ratios).clip(min=1)
        return multiples

    def timing(self, weights: Floats, benchmark: Floats) -> Timing:
        """Returns the multiples of the weights, and of the weights less the benchmark's."""
        return Timing(self.multiples(weights), self.multiples(weights - benchmark))


def _lasting(moves: Floats) -> Floats:
    squares: Floats = (overlapping_sums(moves, _LASTING_DAYS) ** 2).sum(axis=0)
    return squares
