"""Twins, such as a share and its ADR, have nearly all of their specific risk in common. Each group gets a factor.

With residuals e, and x[i] the size of a twin's specific risk beside its group's, the group's own return c is the
mean of e[i] / x[i]. What parts n twins is u[i] = e[i] - x[i] c. Their specific variances D become

    D'[i] = min(D[i], M(u[i]^2) n / (n - 1))

and the factor, with exposures x, has the rest: the mean of (D[i] - D'[i]) / x[i]^2. M is the model's moving average.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from eigenmart.numerics.arrays import Floats, Ints
from eigenmart.numerics.lags import MIN_HOURS_APART, are_apart
from eigenmart.numerics.windows import standardize
from eigenmart.risk.model import DailyModels
from eigenmart.risk.variances import FAST_SPECIFIC_HALF_LIFE, blended_averages, lasting_squares

# The gap between two closes of one company does not last, and still looks like risk over five days.
LINK_SPAN = 10
# Chosen on ADRs and their home lines, and on the share classes in the S&P 500.
MIN_CORRELATION, MIN_CORRELATION_APART = 0.95, 0.85
# Two index funds can correlate as much through the factors alone.
MIN_SHARED_SPECIFIC_RISK = 0.5
# A third listing joins a pair if it correlates nearly as well.
_SLACK = 0.02
_DAYS_COMPARED, _DAYS_COMPARED_APART = 126, 252
_SYMBOLS_AT_ONCE = 1000


def with_links(
    models: DailyModels, returns: Floats, residuals: Floats, closing_hours: Floats, half_life: float, floors: Floats
) -> DailyModels:
    """`returns` and `residuals` hold the window, and then a row for each later day of `models`.

    `floors` are the least specific variances.
    """
    n_days = len(models.shrinkages)
    n_window = len(returns) - n_days + 1
    covered = np.flatnonzero(models.specific_variances[0] > 0)
    specific, links, exposures, variances = models.specific_variances.copy(), [], [], []
    for group in find_twins(returns[:n_window, covered], closing_hours[covered]):
        twins = covered[group]
        span, own, before = LINK_SPAN if are_apart(closing_hours[twins]) else 1, residuals[:, twins], specific[:, twins]
        sizes = np.sqrt(before[0]) / np.sqrt(before[0]).mean()
        apart = own - sizes * (own / sizes).mean(axis=1, keepdims=True)
        squares = lasting_squares(apart, n_window, half_life, span) * len(twins) / (len(twins) - 1)
        after = blended_averages(squares, n_days, FAST_SPECIFIC_HALF_LIFE, half_life).clip(floors[:, twins], before)
        if (1 - after[0] / before[0]).mean() >= MIN_SHARED_SPECIFIC_RISK:
            specific[:, twins] = after
            links.append(twins)
            exposures.append(np.bincount(twins, sizes, minlength=returns.shape[1]))
            variances.append(((before - after) / sizes**2).mean(axis=1))
    return DailyModels(
        np.column_stack([models.exposures[:, :-1], *exposures, models.exposures[:, -1]]),
        models.shrinkages,
        np.column_stack([models.factor_variances[:, :-1], *variances, models.factor_variances[:, -1]]),
        specific,
        links,
    )


def find_twins(returns: Floats, closing_hours: Floats) -> list[Ints]:
    """The groups of columns that are each other's nearest neighbours, and close enough to be one company."""
    span, n_days = (LINK_SPAN, _DAYS_COMPARED_APART) if are_apart(closing_hours) else (1, _DAYS_COMPARED)
    returns, n_symbols = returns[-n_days:], len(closing_hours)
    symbols = np.flatnonzero(np.fmax.reduce(returns, axis=0) > np.fmin.reduce(returns, axis=0))
    nearest, correlations = _nearest(standardize(returns[:, symbols], span=span)[0].astype(np.float32))
    is_apart = np.abs(closing_hours[symbols] - closing_hours[symbols[nearest]]) >= MIN_HOURS_APART
    is_close = correlations >= np.where(is_apart, MIN_CORRELATION_APART, MIN_CORRELATION)
    twins = np.flatnonzero(is_close & (correlations >= correlations[nearest] - _SLACK))
    edges = coo_array((np.ones(len(twins)), (symbols[twins], symbols[nearest[twins]])), shape=(n_symbols, n_symbols))
    labels = connected_components(edges, directed=False)[1]
    return [np.flatnonzero(labels == label) for label in np.flatnonzero(np.bincount(labels) > 1)]


def _nearest(z: np.ndarray) -> tuple[Ints, Floats]:
    """Each column's most correlated other, and that correlation. In blocks, so that no N x N matrix is formed."""
    nearest, correlations = np.zeros(z.shape[1], dtype=np.int64), np.zeros(z.shape[1])
    for start in range(0, z.shape[1], _SYMBOLS_AT_ONCE):
        rows = slice(start, start + _SYMBOLS_AT_ONCE)
        block = z[:, rows].T @ z
        np.fill_diagonal(block[:, rows], -1)
        nearest[rows], correlations[rows] = block.argmax(axis=1), block.max(axis=1)
    return nearest, correlations
