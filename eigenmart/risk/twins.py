"""Twins, such as two share classes or a share and its ADR, share their specific risk. Each group gets a link.

With x[i] a twin's leverage, mostly 1, the company's return c is the mean of r[i] / x[i]. Its exposures B and its
specific variance D are the means of B[i] / x[i] and D[i] / x[i]^2, over the twins that are members if any is.
What parts n twins is u[i] = r[i] - x[i] c. With M the model's moving average, they get

    B'[i] = x[i] B
    D'[i] = M(u[i]^2) n / (n - 1)

and the group's link, with exposures x, has what that leaves of D.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from eigenmart.numerics.arrays import Bools, Floats, Ints
from eigenmart.numerics.lags import MIN_HOURS_APART, are_apart
from eigenmart.numerics.nearest import nearest_others
from eigenmart.numerics.windows import decay_weights, standardize
from eigenmart.risk.links import Link
from eigenmart.risk.variances import FAST_SPECIFIC_HALF_LIFE, blended_averages, lasting_squares

# The gap between two closes of one company does not last, and still looks like risk over five days.
LINK_SPAN = 10
# Chosen on ADRs and their home lines, and on the share classes in the S&P 500.
MIN_CORRELATION, MIN_CORRELATION_APART = 0.95, 0.85
# Two index funds can correlate as much through the factors alone.
MIN_SHARED_SPECIFIC_RISK = 0.5
# A third listing joins a pair if it correlates nearly as well.
_SLACK = 0.02
# A smaller difference in volatility is chance, which an optimiser would bet on.
_LEVERED = 1.25
# In a crash, a weak company passes for a levered copy of a strong one, and an optimiser would short it as a hedge.
_MIN_CORRELATION_LEVERED = 0.99
_DAYS_COMPARED, _DAYS_COMPARED_APART = 126, 252


def twin_links(
    returns: Floats, specific: Floats, is_fitted: Bools, closing_hours: Floats, half_life: float, floors: Floats
) -> list[tuple[Link, Floats]]:
    """Each with the weights that give the company's exposures from those of its twins.

    `returns` holds the window, then each later day of `specific`. `floors` are the least specific variances.
    """
    n_days = len(specific)
    n_window = len(returns) - n_days + 1
    covered, links = np.flatnonzero(specific[0] > 0), []
    for group in find_twins(returns[:n_window, covered], closing_hours[covered]):
        twins = covered[group]
        span = LINK_SPAN if are_apart(closing_hours[twins]) else 1
        own = np.where(np.isnan(returns[:, twins]).any(axis=1, keepdims=True), np.nan, returns[:, twins])
        scores, sizes = standardize(own[:n_window], decay_weights(n_window, half_life), span)
        is_levered = sizes.max() > _LEVERED * sizes.min()
        if is_levered and (scores.T @ scores).min() < _MIN_CORRELATION_LEVERED:
            continue
        sizes = sizes / sizes.mean() if is_levered else np.ones(len(twins))
        apart = own - sizes * (own / sizes).mean(axis=1, keepdims=True)
        squares = lasting_squares(apart, n_window, half_life, span) * len(twins) / (len(twins) - 1)
        after = np.maximum(blended_averages(squares, n_days, FAST_SPECIFIC_HALF_LIFE, half_life), floors[:, twins])

        leads = is_fitted[twins] | ~is_fitted[twins].any()
        means = leads / leads.sum() / sizes
        before, shared = specific[:, twins] @ (means / sizes), (specific[:, twins] - after) @ (means / sizes)
        if shared[0] >= MIN_SHARED_SPECIFIC_RISK * before[0]:
            links.append((Link(twins, sizes, shared.clip(min=0), after), means))
    return links


def find_twins(returns: Floats, closing_hours: Floats) -> list[Ints]:
    """The groups of columns that are each other's nearest neighbours, and close enough to be one company."""
    span, n_days = (LINK_SPAN, _DAYS_COMPARED_APART) if are_apart(closing_hours) else (1, _DAYS_COMPARED)
    returns, n_symbols = returns[-n_days:], len(closing_hours)
    symbols = np.flatnonzero(np.fmax.reduce(returns, axis=0) > np.fmin.reduce(returns, axis=0))
    nearest, correlations = nearest_others(standardize(returns[:, symbols], span=span)[0].astype(np.float32))
    is_apart = np.abs(closing_hours[symbols] - closing_hours[symbols[nearest]]) >= MIN_HOURS_APART
    is_close = correlations >= np.where(is_apart, MIN_CORRELATION_APART, MIN_CORRELATION)
    twins = np.flatnonzero(is_close & (correlations >= correlations[nearest] - _SLACK))
    edges = coo_array((np.ones(len(twins)), (symbols[twins], symbols[nearest[twins]])), shape=(n_symbols, n_symbols))
    labels = connected_components(edges, directed=False)[1]
    return [np.flatnonzero(labels == label) for label in np.flatnonzero(np.bincount(labels) > 1)]
