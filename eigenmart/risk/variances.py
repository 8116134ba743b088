"""The moving averages of squared returns that the risk model's variances are made of."""

import numpy as np

from eigenmart.numerics.arrays import Floats
from eigenmart.numerics.lags import overlapping_sums
from eigenmart.numerics.windows import decay_weights

FAST_FACTOR_HALF_LIFE = 10
FAST_SPECIFIC_HALF_LIFE = 42
FAST_SHARE = 0.75
TINY = 1e-300
# Duplicated symbols have no specific risk, and an optimiser would lever their difference without limit.
MIN_SPECIFIC_SHARE = 1e-3
# Keeps a fund that its replica matches exactly among the covered, through the rounding of stored variances too.
_LEAST_VARIANCE = 1e-10


def blended_averages(squares: Floats, n_last: int, fast_half_life: float, slow_half_life: float) -> Floats:
    """A blend of a fast and a slow moving average, as of each of the last `n_last` days. Gaps are skipped."""
    n_days = len(squares)
    ages = np.arange(n_days - n_last, n_days)[:, None] - np.arange(n_days)
    is_observed = np.isfinite(squares)
    with_gaps = np.flatnonzero(~is_observed.all(axis=0))
    observed = np.where(is_observed, squares, 0) if len(with_gaps) else squares
    blend = np.zeros((n_last, squares.shape[1]))
    for share, half_life in ((FAST_SHARE, fast_half_life), (1 - FAST_SHARE, slow_half_life)):
        weights = np.where(ages >= 0, 0.5 ** (np.abs(ages) / half_life), 0)
        totals = np.tile(weights.sum(axis=1, keepdims=True), squares.shape[1])
        totals[:, with_gaps] = weights @ is_observed[:, with_gaps]
        blend += share * (weights @ observed) / np.maximum(totals, TINY)
    return blend


def lasting_squares(returns: Floats, n_window: int, half_life: float, span: int) -> Floats:
    """Squared daily returns, each column scaled to the variance that its sums over `span` days have in the window.

    Squaring the sums themselves would take `span` days to show a crash in full.
    """
    if span == 1:
        return returns**2
    decay, window = decay_weights(n_window, half_life), np.nan_to_num(returns[:n_window])
    # Weighted first, so that a return and its reversal on the next day cancel also at the window's end.
    lasting = (overlapping_sums(window * np.sqrt(decay)[:, None], span) ** 2).sum(axis=0)
    squares: Floats = returns**2 * lasting / np.maximum(decay @ window**2, TINY)
    return squares


def specific_variances(squares: Floats, exposures: Floats, factor_variances: Floats, half_life: float) -> Floats:
    averages = blended_averages(squares, len(factor_variances), FAST_SPECIFIC_HALF_LIFE, half_life)
    return np.maximum(averages, least_specific(exposures, factor_variances))


def least_specific(exposures: Floats, factor_variances: Floats) -> Floats:
    return MIN_SPECIFIC_SHARE * factor_variances @ exposures.T**2 + _LEAST_VARIANCE
