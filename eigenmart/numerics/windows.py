"""Who may enter a window's analysis, and how gaps in it are treated."""

import math

import numpy as np

from eigenmart.numerics.arrays import Floats
from eigenmart.numerics.lags import overlapping_sums

MIN_SYMBOLS = 3
MIN_OBSERVED_SHARE = 0.9
# Values that differ by less than this share of their size differ by rounding alone.
_ROUNDING = 1e-12


def min_observed(n_days: int) -> int:
    """The fewest observations that a window of `n_days` needs."""
    return math.ceil(round(MIN_OBSERVED_SHARE * n_days, 6))


def exclusion_reasons(values: Floats) -> dict[int, str]:
    """The columns of `values` (n_days, n_variables) that have too many gaps or never vary, with the reason."""
    n_days = len(values)
    counts = np.isfinite(values).sum(axis=0)
    highest, lowest = np.fmax.reduce(values, axis=0), np.fmin.reduce(values, axis=0)
    is_constant = highest - lowest <= _ROUNDING * np.abs(highest)
    reasons = {int(i): "does not vary" for i in np.flatnonzero(is_constant)}
    for i in np.flatnonzero(counts < min_observed(n_days)):
        reasons[int(i)] = f"observed on {counts[i]} of {n_days} days"
    return reasons


def decay_weights(n_days: int, half_life: float) -> Floats:
    """Weights that halve every `half_life` days back from the last, and sum to 1."""
    weights: Floats = 0.5 ** (np.arange(n_days)[::-1] / half_life)
    return weights / float(weights.sum())


def standardize(values: Floats, weights: Floats | None = None, span: int = 1) -> tuple[Floats, Floats]:
    """Scale `values` (n_days, n_variables) to Z, such that Z'Z is their correlation matrix.

    Means are over what was observed, and a gap counts as the mean. Also returns each variable's standard
    deviation over its observed days, with no correction for degrees of freedom. With a `span`, both are those of
    overlapping sums of that many days, scaled to one day.
    """
    is_observed = np.isfinite(values)
    day_weights = np.ones(len(values)) if weights is None else weights
    observed_weight = day_weights @ is_observed
    means = day_weights @ np.where(is_observed, values, 0) / observed_weight
    centred = overlapping_sums(np.where(is_observed, values - means, 0) * np.sqrt(day_weights)[:, None], span)
    norms = np.linalg.norm(centred, axis=0)
    return centred / norms, norms / np.sqrt(observed_weight)


def carry_forward(values: Floats) -> Floats:
    """Fill each gap with the last value above it."""
    is_gap, filled = np.isnan(values), np.array(values)
    columns = np.flatnonzero((is_gap[1:] & ~is_gap[:-1]).any(axis=0))
    rows = np.arange(len(values), dtype=np.int32)[:, None]
    last_seen = np.maximum.accumulate(np.where(is_gap[:, columns], 0, rows), axis=0)
    filled[:, columns] = values[last_seen, columns]
    return filled
