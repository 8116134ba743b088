"""Tells from returns alone which symbols are funds of the members. A fund may be a member itself.

Any of three signs will do. The constants were chosen on US funds and the S&P 500, whose stocks show none of them.

- An outsider that the factors all but explain.
- A member with far less risk of its own than those that are most like it. With c its mean correlation with them, and r
  theirs with each other, their common factor leaves 1 - c^2 / r of its variance, and 1 - r of theirs (Spearman, 1904).
- A symbol that a basket of a few members all but explains, with no short sale.
"""

import numpy as np

from eigenmart.numerics.arrays import Bools, Floats, Ints
from eigenmart.numerics.windows import MIN_SYMBOLS
from eigenmart.risk.links import specific_scores
from eigenmart.risk.partial_fit import PartialFit
from eigenmart.risk.twins import MIN_CORRELATION

_FACTOR_SHARE = 0.9
# A few members make too few factors to tell a fund by, and are quickly tried.
_FEW_MEMBERS, _FACTOR_SHARE_OF_FEW = 50, 0.6

_MOST_OWN_SHARE = 0.3
# A sector's fund stands out among few, and the market's among many.
_NEIGHBOURS = (10, 60)
# With fewer, chance makes a stock look like their common factor.
_FEWEST_NEIGHBOURS = 4
_TRIED_AT_ONCE = 100

_BASKET_SIZE, _BASKET_SHARE, _MOST_SHORT, _RIDGE = 15, 0.96, 0.15, 1e-3
# The squared correlations of a basket's residuals with those of its holdings add up to about 1.
_WORTH_TRYING = 0.5


def outside_funds(fit: PartialFit, window: Floats, outsiders: Ints) -> Bools:
    """For each of `outsiders`, which `fit` has regressed. `window` has all symbols' returns."""
    members, decay = np.flatnonzero(fit.is_fitted), fit.decay
    least = _FACTOR_SHARE if len(members) > _FEW_MEMBERS else _FACTOR_SHARE_OF_FEW
    left, whole = (decay @ np.nan_to_num(own[:, outsiders]) ** 2 for own in (fit.residuals, window))
    is_fund: Bools = left < (1 - least) * whole
    scores, held = (_scores(fit, window.take(own, axis=1)) for own in (outsiders, members))
    specific = fit.scores(outsiders, fit.factors.span)
    for start in range(0, len(outsiders), _TRIED_AT_ONCE):
        tried = slice(start, start + _TRIED_AT_ONCE)
        is_fund[tried] |= _are_baskets(scores[:, tried], held, specific[:, tried].T @ fit.member_scores)
    return is_fund


def member_funds(fit: PartialFit) -> Bools:
    """For each symbol. Those that the factors explain best are tried, and again without the funds that are found."""
    members, window = np.flatnonzero(fit.is_fitted), fit.members[: fit.n_window]
    scores, specific = _scores(fit, window), fit.member_scores
    left = np.argsort(fit.specific[0, members] / (fit.decay @ window**2))
    is_fund = np.zeros(len(fit.is_fitted), dtype=bool)
    while len(left) > MIN_SYMBOLS:
        tried = left[:_TRIED_AT_ONCE]
        likeness, own = (specific.take(tried, axis=1).T @ specific).take(left, axis=1), scores.take(left, axis=1)
        np.fill_diagonal(likeness, np.nan)
        is_found = _are_baskets(own[:, :_TRIED_AT_ONCE], own, likeness) | _have_little_own(own)
        if not 0 < is_found.sum() <= len(left) - MIN_SYMBOLS:
            break
        is_fund[members[tried[is_found]]] = True
        left = np.delete(left, np.flatnonzero(is_found))
    return is_fund


def _scores(fit: PartialFit, window: Floats) -> Floats:
    """Those of whole returns, not of their residuals."""
    return specific_scores(window, fit.return_day_scales, fit.decay, fit.factors.span)


def _have_little_own(scores: Floats) -> Bools:
    """For each of the first columns."""
    correlations = _long(scores[:, :_TRIED_AT_ONCE], scores).T @ scores
    np.fill_diagonal(correlations, -1)
    is_found = np.zeros(len(correlations), dtype=bool)
    for n in {min(n, scores.shape[1] - 1) for n in _NEIGHBOURS if scores.shape[1] > _FEWEST_NEIGHBOURS}:
        is_near = np.zeros_like(correlations)
        np.put_along_axis(is_near, _largest(correlations, n), 1, axis=1)
        own = np.vecdot(correlations, is_near) / n
        among = (((scores @ is_near.T) ** 2).sum(axis=0) - n) / (n * (n - 1))
        is_found |= (among > 0) & (among - own**2 < _MOST_OWN_SHARE * among * (1 - among))
    return is_found


def _are_baskets(tried: Floats, members: Floats, likeness: Floats) -> Bools:
    """`likeness` holds the correlations of their residuals, with NaN for a symbol's with itself."""
    size = min(_BASKET_SIZE, int(np.isfinite(likeness[0]).sum()))
    nearest = _largest(np.abs(likeness), size)
    is_basket: Bools = (np.take_along_axis(likeness, nearest, axis=1) ** 2).sum(axis=1) > _WORTH_TRYING
    held = members.T[nearest[is_basket]]
    moments = np.matvec(held, _long(tried[:, is_basket], members).T)
    weights = np.linalg.solve(held @ held.mT + _RIDGE * np.eye(size), moments[..., None])[..., 0]
    is_long = -weights.clip(max=0).sum(axis=1) < _MOST_SHORT * weights.sum(axis=1)
    is_twin = moments.max(axis=1) >= MIN_CORRELATION
    is_basket[is_basket] = is_long & ~is_twin & (np.vecdot(weights, moments) > _BASKET_SHARE)
    return is_basket


def _long(tried: Floats, members: Floats) -> Floats:
    """With an inverse fund turned over."""
    turned: Floats = tried * np.copysign(1, members.sum(axis=1) @ tried)
    return turned


def _largest(values: Floats, n: int) -> Ints:
    """Their places in each row."""
    return np.argpartition(-values, n - 1, axis=1)[:, :n]
