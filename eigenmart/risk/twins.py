"""Twins, such as two share classes or a share and its ADR, share their specific risk. Each group gets a link.

With x[i] a twin's leverage, mostly 1, the company's return c is the mean of r[i] / x[i]. Its exposures B and its
specific variance D are the means of B[i] / x[i] and D[i] / x[i]^2, over the twins that are members if any is.
What parts n twins is u[i] = r[i] - x[i] c. With M the model's moving average, they get

    B'[i] = x[i] B
    D'[i] = M(u[i]^2) n / (n - 1)

and the group's link, with exposures x, has what that leaves of D. Three or more twins across time zones do not stray
equally, since the line that closes furthest from the others has the widest gap. Each then gets its own part by the
three-cornered hat, which makes D'[i] + D'[j] the variance of the difference between twins i and j.
"""

from collections.abc import Sequence
from itertools import combinations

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
# Below this correlation, returns contradict the statement that two symbols are one company.
MIN_STATED_CORRELATION = 0.5
# Twins need this many days on which all of them have a return.
_MIN_SHARED_DAYS = 40


def twin_links(
    returns: Floats,
    specific: Floats,
    is_fitted: Bools,
    closing_hours: Floats,
    companies: Sequence[Ints],
    half_life: float,
    floors: Floats,
) -> list[tuple[Link, Floats]]:
    """Each with the weights that give the company's exposures from those of its twins.

    `returns` holds the window, then each later day of `specific`. `floors` are the least specific variances.
    `companies` are the columns that are stated to be one company. Larger groups are tried first, so a pair stays tied
    if its third listing fails the tests.
    """
    n_days = len(specific)
    n_window = len(returns) - n_days + 1
    window, covered = returns[:n_window], np.flatnonzero(specific[0] > 0)
    stated = confirmed_companies(window, [np.intersect1d(own, covered) for own in companies])
    found = [covered[group] for group in find_twins(window[:, covered], closing_hours[covered])]
    groups = {tuple(group) for group in (*_joined([*stated, *found], len(is_fitted)), *stated, *found)}
    stated_groups, is_tied, links = set(map(tuple, stated)), np.zeros(len(is_fitted), dtype=bool), []
    for group in sorted(groups, key=lambda group: (-len(group), group)):
        twins, is_stated = np.array(group), group in stated_groups
        if is_tied[twins].any() or len(_shared_days(window, twins)) < _MIN_SHARED_DAYS:
            continue
        span = LINK_SPAN if are_apart(closing_hours[twins]) else 1
        own = np.where(np.isnan(returns[:, twins]).any(axis=1, keepdims=True), np.nan, returns[:, twins])
        scores, sizes = standardize(own[:n_window], decay_weights(n_window, half_life), span)
        is_levered = sizes.max() > _LEVERED * sizes.min()
        if is_levered and not is_stated and (scores.T @ scores).min() < _MIN_CORRELATION_LEVERED:
            continue
        sizes = sizes / sizes.mean() if is_levered else np.ones(len(twins))
        apart = own - sizes * (own / sizes).mean(axis=1, keepdims=True)
        squares = lasting_squares(apart, n_window, half_life, span) * len(twins) / (len(twins) - 1)
        after = blended_averages(squares, n_days, FAST_SPECIFIC_HALF_LIFE, half_life)
        if span > 1 and len(twins) > 2:
            after = _three_cornered_hat(after / sizes**2) * sizes**2
        after = np.maximum(after, floors[:, twins])

        leads = is_fitted[twins] | ~is_fitted[twins].any()
        means = leads / leads.sum() / sizes
        before, shared = specific[:, twins] @ (means / sizes), (specific[:, twins] - after) @ (means / sizes)
        # A stated company may be a family of funds, which have no specific risk in common.
        if shared[0] > (0 if is_stated else MIN_SHARED_SPECIFIC_RISK * before[0]):
            links.append((Link(twins, sizes, shared.clip(min=0), after), means))
            is_tied[twins] = True
    return sorted(links, key=lambda pair: pair[0].columns[0])


def _three_cornered_hat(variances: Floats) -> Floats:
    """Returns each twin's own variance from the D' of the module's formula, which has a column for each twin."""
    n_twins = variances.shape[1]
    own: Floats = ((n_twins - 1) * variances - variances.mean(axis=1, keepdims=True)) / (n_twins - 2)
    return own


def confirmed_companies(returns: Floats, companies: Sequence[Ints]) -> list[Ints]:
    """Returns the groups of columns that are stated to be one company, less the columns whose returns contradict that.

    A pair is compared on the days that both have, so a young listing needs no full year.
    """
    pairs = []
    for pair in (np.array(pair) for columns in companies for pair in combinations(columns, 2)):
        both = _shared_days(returns, pair)[-_DAYS_COMPARED_APART:]
        if len(both) >= _MIN_SHARED_DAYS and np.ptp(both, axis=0).all():
            one, other = standardize(both, span=LINK_SPAN)[0].T
            if one @ other >= MIN_STATED_CORRELATION:
                pairs.append(pair)
    return _joined(pairs, returns.shape[1])


def find_twins(returns: Floats, closing_hours: Floats) -> list[Ints]:
    """Returns the groups of columns that are each other's nearest neighbours, and close enough to be one company.

    Two listings that close near together correlate better with each other than with a third that closes far from
    both. So groups that have been joined are compared again as one, by the same test, and the result holds the groups
    of every round. Later rounds join only groups with no time zone in common, which keeps competitors apart.
    """
    span, n_days = (LINK_SPAN, _DAYS_COMPARED_APART) if are_apart(closing_hours) else (1, _DAYS_COMPARED)
    returns = returns[-n_days:]
    symbols = np.flatnonzero(np.fmax.reduce(returns, axis=0) > np.fmin.reduce(returns, axis=0))
    scores, hours = standardize(returns[:, symbols], span=span)[0].astype(np.float32), closing_hours[symbols]
    found = joined = _joined(_close_pairs(scores, list(hours[:, None]), MIN_CORRELATION), len(symbols))
    while joined and span > 1:
        tied = _joined(found, len(symbols))
        groups = [*tied, *np.setdiff1d(np.arange(len(symbols)), np.concatenate(tied))[:, None]]
        # The product of two groups' mean scores is the mean correlation between their columns.
        means = np.column_stack([scores[:, group].mean(axis=1) for group in groups])
        pairs = _close_pairs(means, [hours[group] for group in groups], np.inf)
        joined = [np.sort(np.concatenate([groups[i] for i in own])) for own in _joined(pairs, len(groups))]
        found = found + joined
    return [symbols[group] for group in found]


def _close_pairs(scores: Floats, hours: list[Floats], least_in_one_zone: float) -> list[Ints]:
    """Pairs each column with its nearest if they pass for one company. `hours` has the closes that each stands for."""
    nearest, correlations = nearest_others(scores)
    pairs = []
    for one in np.flatnonzero(correlations >= np.maximum(correlations[nearest] - _SLACK, MIN_CORRELATION_APART)):
        is_apart = np.abs(hours[one][:, None] - hours[nearest[one]]).min() >= MIN_HOURS_APART
        if is_apart or correlations[one] >= least_in_one_zone:
            pairs.append(np.array([one, nearest[one]]))
    return pairs


def _joined(groups: Sequence[Ints], n_columns: int) -> list[Ints]:
    """Merges the groups that share a column."""
    ends = np.array([(group[0], column) for group in groups for column in group], dtype=np.int64).reshape(-1, 2)
    edges = coo_array((np.ones(len(ends)), tuple(ends.T)), shape=(n_columns, n_columns))
    labels = connected_components(edges, directed=False)[1]
    return [np.flatnonzero(labels == label) for label in np.flatnonzero(np.bincount(labels) > 1)]


def _shared_days(returns: Floats, columns: Ints) -> Floats:
    """Returns the rows of those columns on which all of them have a return."""
    own = returns[:, columns]
    shared: Floats = own[np.isfinite(own).all(axis=1)]
    return shared
