"""When a symbol's last close is too old to say what a position in it is worth."""

import numpy as np

from eigenmart.numerics.arrays import Bools

STALE_AFTER_DAYS = 5
# Trading days to look back for the last close. They leave room for the longest run of holidays.
STALE_LOOKBACK = 30


def has_stale_close(is_observed: Bools, is_due: Bools) -> Bools:
    """Returns where the last five closes that were due are all missing. Arrays are (n_days, n_symbols)."""
    n_missed = (is_due & ~is_observed).cumsum(axis=0, dtype=np.int32)
    is_stale: Bools = n_missed - np.maximum.accumulate(n_missed * is_observed, axis=0) >= STALE_AFTER_DAYS
    return is_stale
