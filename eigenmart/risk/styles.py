"""The styles that people sort stocks by, from prices and volumes alone."""

import numpy as np

from eigenmart.numerics.arrays import Bools, Floats

_MONTH, _QUARTER, _HALF_YEAR, _YEAR = 21, 63, 126, 252
MIN_STYLE_DAYS = _QUARTER
# Fewer members cannot tell the styles apart.
MIN_STYLE_MEMBERS = 20


def price_styles(returns: Floats, is_member: Bools) -> dict[str, Floats]:
    """Each symbol's, as of the last of these days. `returns` have 0 in their gaps. Under a year is used whole."""
    year = returns[-_YEAR:]
    return {
        "momentum": (1 + year[:-_MONTH]).prod(axis=0),
        "reversal": -(1 + year[-_MONTH:]).prod(axis=0),
        "volatility": year[-_QUARTER:].std(axis=0),
        "beta": (year @ is_member) @ year,
    }


def short_momentum(returns: Floats) -> Floats:
    growth: Floats = (1 + returns[-_HALF_YEAR:]).prod(axis=0)
    return growth


def liquidity(dollar_volumes: Floats) -> Floats:
    """The mean of the last quarter; NaN for a symbol that has no volumes."""
    traded = dollar_volumes[-_QUARTER:]
    n_traded = (traded > 0).sum(axis=0)
    means: Floats = np.nansum(traded, axis=0, dtype=float) / np.where(n_traded > 0, n_traded, np.nan)
    return means


def rank_scores(measure: Floats, is_member: Bools) -> Floats:
    """Each member's place among them, with a mean of 0 and a standard deviation of 1. Any other symbol gets 0."""
    is_ranked = is_member & np.isfinite(measure)
    # Rounded, so that equal measures tie whatever the order of the sums.
    values = measure[is_ranked].astype(np.float32)
    _, numbers, counts = np.unique(values, return_inverse=True, return_counts=True)
    places, scores = (2 * counts.cumsum() - counts)[numbers], np.zeros(len(measure))
    scores[is_ranked] = np.sqrt(3) * (places / max(len(values), 1) - 1)
    return scores
