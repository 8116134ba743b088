"""Whether a mean IC is more than noise would give.

Returns over h days overlap, and a slow signal makes the same bet for weeks, so the error is Newey and West's (1987).
Few lags understate it. Many make it uncertain, which Student's t allows for (Lazarus, Lewis, Stock and Watson, 2018).
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from eigenmart.numerics.arrays import Floats

LEVEL = 0.05
_LAGS_PER_ROOT, _LAGS_PER_HORIZON = 1.3, 4
# The bandwidth may be a third of the days at most, and these must be a quarter.
_DAYS_PER_LAG, _MIN_DAYS = 3, 63


class Mean(NamedTuple):
    value: float
    error: float  # NaN, like the p-value, for too short a record
    p_value: float  # two-sided, and before any allowance for other tries


def n_lags(n_days: int, horizon: int) -> int:
    return max(_LAGS_PER_HORIZON * horizon, math.ceil(_LAGS_PER_ROOT * math.sqrt(n_days)))


def is_too_short(n_days: int, horizon: int) -> bool:
    return n_days < max(_MIN_DAYS, _DAYS_PER_LAG * n_lags(n_days, horizon))


def overlapping_mean(values: Floats, horizon: int) -> Mean:
    """`values` has one for each day, each from a return over `horizon` days."""
    n, mean = len(values), float(values.mean())
    width = n_lags(n, horizon) + 1
    if is_too_short(n, horizon):
        return Mean(mean, math.nan, math.nan)
    # Bartlett's weights are what the squares of moving sums give.
    sums = np.convolve(values - mean, np.ones(width))
    error = math.sqrt(sums @ sums / width) / n
    # Taking out the mean loses a share of the variance, and so does weighing down the overlap.
    kept = (1 - width / n) * (1 - (horizon - 1 / horizon) / (3 * width))
    t_statistic = abs(mean) * math.sqrt(kept) / max(error, 1e-300)
    return Mean(mean, error, float(2 * stdtr(1.5 * n / width, -t_statistic)))


def verdict(mean: float, adjusted_p_value: float) -> str:
    if math.isnan(adjusted_p_value):
        return "too short"
    return "within noise" if adjusted_p_value >= LEVEL else "positive" if mean > 0 else "negative"
