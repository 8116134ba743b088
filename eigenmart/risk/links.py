"""Competitors share risks that are too narrow for a common factor. Each such group gets a factor of its own, a link.

The groups come from average linkage on the correlations C of specific returns. A symbol's loading l[i] is its mean
correlation with the rest of its group, over the root of the group's mean, so that l[i] l[j] is near C[i, j].
The link takes the share l[i]^2 of its specific variance.
"""

from typing import NamedTuple

import numpy as np

from eigenmart.numerics.arrays import Floats, Ints
from eigenmart.numerics.lags import independent_share
from eigenmart.numerics.nearest import nearest_others
from eigenmart.risk.eigenfactors import day_scales, tamed_scores
from eigenmart.risk.variances import TINY

MIN_CORRELATION = 0.2
_MAX_SHARE = 0.95
# Among fewer, a pair's own large moves would pass for a volatile day.
_MEMBERS_TO_SCALE_DAYS = 20


class Link(NamedTuple):
    columns: Ints
    exposures: Floats
    variances: Floats  # for each day
    specific_variances: Floats  # (n_days, n_columns): what it leaves them


def specific_day_scales(member_residuals: Floats, decay: Floats) -> Floats:
    """Of the window's days."""
    has_enough = member_residuals.shape[1] >= _MEMBERS_TO_SCALE_DAYS
    return day_scales(_standardized(member_residuals, decay)) if has_enough else np.ones(len(decay))


def specific_scores(residuals: Floats, scales: Floats, decay: Floats, span: int) -> Floats:
    """Z, such that Z'Z holds the correlations of the window's `residuals`."""
    return tamed_scores(_standardized(residuals, decay), scales, decay, span)[0]


def _standardized(residuals: Floats, decay: Floats) -> Floats:
    observed = np.where(is_gap, 0, residuals) if (is_gap := np.isnan(residuals)).any() else residuals
    standardized: Floats = observed * (np.einsum("i,ij,ij->j", decay, observed, observed) + TINY) ** -0.5
    return standardized


def least_correlation(n_symbols: int, decay: Floats, span: int) -> float:
    """In a short window, the best of many neighbours reaches more than `MIN_CORRELATION` by chance."""
    return max(MIN_CORRELATION, float(np.sqrt(2 * np.log(n_symbols + 1) * (decay @ decay) / independent_share(span))))


def group_links(columns: Ints, scores: Floats, specific: Floats, least: float) -> list[Link]:
    """`scores` are those of `columns`, and `specific` (n_days, n_symbols) is of all symbols."""
    links = []
    for group in average_linkage(scores, least):
        own, before = scores[:, group], specific[:, columns[group]]
        correlations = (own.sum(axis=1) @ own - 1) / (len(group) - 1)
        loadings = (correlations / np.sqrt(correlations.mean())).clip(0, np.sqrt(_MAX_SHARE))
        exposures = loadings * np.sqrt(before[0])
        variances = (np.sqrt(before / before[0]).mean(axis=1) * exposures.mean()) ** 2
        links.append(Link(columns[group], exposures / exposures.mean(), variances, before * (1 - loadings**2)))
    return links


def average_linkage(scores: Floats, least: float) -> list[Ints]:
    """The groups of columns that average linkage has joined at a correlation of `least`.

    The mean correlation between two groups is the product of their mean scores, so no N x N matrix is needed.
    Groups that are each other's nearest can be joined in any order, and one with no neighbour will never get one.
    """
    groups, means, done = [[column] for column in range(scores.shape[1])], scores, []
    while len(groups) > 1:
        nearest = nearest_others(means.astype(np.float32))[0]  # single precision is enough to tell which it is
        places, is_open = np.arange(len(groups)), np.einsum("ij,ij->j", means, means.take(nearest, axis=1)) >= least
        is_paired = is_open & (nearest[nearest] == places)
        done += [groups[place] for place in places[~is_open]]
        firsts, waiting = places[is_paired & (places < nearest)], places[is_open & ~is_paired]
        if not len(firsts):  # only ties, which rounding has broken in a circle, can still be waiting
            groups = [groups[place] for place in waiting]
            break
        sizes, seconds = np.array(list(map(len, groups))), nearest[firsts]
        share = sizes[firsts] / (sizes[firsts] + sizes[seconds])
        means = np.column_stack([share * means[:, firsts] + (1 - share) * means[:, seconds], means[:, waiting]])
        groups = [groups[a] + groups[b] for a, b in zip(firsts, seconds, strict=True)] + [groups[i] for i in waiting]
    return sorted((np.sort(group) for group in done + groups if len(group) > 1), key=lambda group: group[0])
