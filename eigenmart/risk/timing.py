"""The risk that comes from valuing a book at closes of different hours.

The model forecasts the moves that last. A book that is long Tokyo and short New York also shows, each day, a gap that
the next close takes back. That is part of one day's loss, and of a longer period's only once.
"""

import numpy as np

from eigenmart.numerics.arrays import Floats
from eigenmart.numerics.lags import are_apart, overlapping_sums

# Chosen on Tokyo, Paris and London against their ADRs.
TIMING_DAYS, _LASTING_DAYS = 126, 15


def timing_multiples(returns: Floats, weights: Floats, closing_hours: Floats) -> Floats:
    """How many times as large a portfolio's daily moves were as those that lasted, and at least 1.

    `returns` are the last `TIMING_DAYS`, and `weights` may have a row for each of several portfolios.
    """
    moves = np.nan_to_num(returns) @ weights.T
    daily, lasting = (moves**2).sum(axis=0), (overlapping_sums(moves, _LASTING_DAYS) ** 2).sum(axis=0)
    is_counted = are_apart(closing_hours, weights != 0) & (lasting > 0)
    multiples: Floats = np.sqrt(np.divide(daily, lasting, out=np.ones_like(daily), where=is_counted)).clip(min=1)
    return multiples
