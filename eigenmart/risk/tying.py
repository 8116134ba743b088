"""Finds whose specific risks are tied together, as in step 6 of `fit.py`."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from eigenmart.numerics.arrays import Bools, Floats, Ints
from eigenmart.numerics.nearest import nearest_among
from eigenmart.risk.funds import outside_funds
from eigenmart.risk.links import Link, group_links, least_correlation
from eigenmart.risk.model import Ties
from eigenmart.risk.partial_fit import PartialFit
from eigenmart.risk.replicas import replicate
from eigenmart.risk.twins import twin_links
from eigenmart.risk.variances import least_specific

# An outsider's nearest member is picked from many, so it takes more than a group does.
_NEAREST_MEMBER_MARGIN = 1.5
_ROUNDING = 1e-4


def tie_risks(
    fit: PartialFit,
    returns: Floats,
    outsiders: Ints,
    is_fund: Bools,
    is_abroad: Bools,
    hours: Floats,
    companies: Sequence[Ints],
) -> tuple[Ties, Floats]:
    """The ties, and the links' variances on each day. What they take over is taken out of `fit`.

    `is_fund` marks the outsiders that are already known for funds. `is_abroad` marks, among all symbols, the members
    outside the main zone. They are regressed like outsiders, but have a replica only if they are funds.
    """
    window, is_fitted, half_life = returns[: fit.n_window], fit.is_fitted, fit.half_life
    is_fund = is_fund | outside_funds(fit, window, outsiders)
    may_be_twin = fit.specific.copy()
    may_be_twin[:, outsiders[is_fund]] = 0
    floors = least_specific(fit.exposures, fit.factor_variances)
    twins = twin_links(returns, may_be_twin, is_fitted, hours, companies, half_life, floors)
    is_single = fit.specific[0] > 0
    for link, means in twins:
        fit.exposures[link.columns] = np.outer(link.exposures, means @ fit.exposures[link.columns])
        fit.net_weights[link.columns] = link.exposures * (means @ fit.net_weights[link.columns])
        is_single[link.columns] = False
    replicas = _look_through(
        fit, returns, outsiders[is_fund], outsiders[~is_fund & (is_single & ~is_abroad)[outsiders]]
    )
    # Apart, so that no outsider changes a member's model.
    kinds = is_fitted, is_abroad, ~is_fitted & ~is_abroad
    links = [link for link, _ in twins] + [link for is_own in kinds for link in _groups(fit, is_single & is_own)]

    variances = np.zeros((len(fit.specific), len(links)))
    for number, link in enumerate(links):
        fit.specific[:, link.columns], variances[:, number] = link.specific_variances, link.variances
    cells = [(*cell, n) for n, link in enumerate(links) for cell in zip(link.exposures, link.columns, strict=True)]
    return Ties(_sparse(cells, len(is_fitted), len(links)), replicas), variances


def _look_through(fit: PartialFit, returns: Floats, funds: Ints, others: Ints) -> csr_array:
    """The replicas of `funds`, and of those `others` that move with one member. Both are fitted again."""
    members, decay, n_symbols = np.flatnonzero(fit.is_fitted), fit.decay, len(fit.is_fitted)
    cells, remainders = [], []
    for fund in funds:
        weights, remainder = replicate(returns[:, fund], fit.members, decay, int(fit.spans[fund]))
        cells += [(weights[place], fund, members[place]) for place in np.flatnonzero(weights)]
        remainders.append(remainder)
    if len(others):
        nearest, correlations = nearest_among(fit.scores(others, fit.factors.span), fit.member_scores)
        least = _NEAREST_MEMBER_MARGIN * least_correlation(len(members), decay, fit.factors.span)
        is_near = np.abs(correlations) >= least
        others, nearest = others[is_near], nearest[is_near]
        slopes = correlations[is_near] * np.sqrt(fit.specific[0, others] / fit.specific[0, members[nearest]])
        cells += zip(slopes, others, members[nearest], strict=True)
        remainders += list((returns[:, others] - fit.members[:, nearest] * slopes).T)
    replicas = _sparse(cells, n_symbols, n_symbols)
    if remainders:
        fit.regress(np.r_[funds, others], np.column_stack(remainders))
    fit.exposures += replicas @ fit.exposures
    fit.net_weights += replicas @ fit.net_weights
    return replicas


def _groups(fit: PartialFit, is_candidate: Bools) -> list[Link]:
    # Where the factors explain all, as for copies of one series, rounding alone would decide the groups.
    columns = np.flatnonzero(is_candidate & (np.abs(fit.residuals) > _ROUNDING * np.sqrt(fit.specific[0])).any(axis=0))
    if len(columns) < 2:
        return []
    span = int(fit.spans[columns].max())
    scores = fit.scores(columns, span)
    return group_links(columns, scores, fit.specific, least_correlation(len(columns), fit.decay, span))


def _sparse(cells: list[tuple[float, int, int]], n_rows: int, n_columns: int) -> csr_array:
    """From each cell's value, row and column."""
    values, rows, columns = np.array(cells, dtype=float).reshape(-1, 3).T
    return csr_array((values, (rows.astype(int), columns.astype(int))), shape=(n_rows, n_columns))
