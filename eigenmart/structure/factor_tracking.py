"""Carries factors' ids and signs from one date to the next, so that a change means something."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from eigenmart.arrays import Floats, Ints
from eigenmart.rotation import unit_rows

SAME_FACTOR = 0.80


@dataclass(frozen=True)
class Loadings:
    variables: Sequence[str]
    values: Floats  # (n_variables, n_factors)


@dataclass(frozen=True)
class Match:
    """One entry for each of today's factors."""

    ids: Ints
    signs: Floats  # what to multiply its loadings by
    congruence: Floats  # with the earlier factor assigned to it, after that flip; NaN if none was left


def congruence(today: Loadings, earlier: Loadings) -> Floats:
    """Tucker's coefficient for each pair of factors, (today's, earlier), over the variables in both."""
    row_of = {variable: row for row, variable in enumerate(earlier.variables)}
    rows = [row for row, variable in enumerate(today.variables) if variable in row_of]
    earlier_rows = [row_of[today.variables[row]] for row in rows]
    return unit_rows(today.values[rows].T) @ unit_rows(earlier.values[earlier_rows].T).T


def match_factors(today: Loadings, earlier: Loadings, earlier_ids: Sequence[int], largest_id: int) -> Match:
    """Pair factors by optimal assignment. One with a congruence under 0.80 gets an id above `largest_id`."""
    count = today.values.shape[1]
    ids, signs, matched = np.zeros(count, dtype=np.int64), np.ones(count), np.full(count, np.nan)
    pairs = congruence(today, earlier)
    for factor, partner in zip(*linear_sum_assignment(np.abs(pairs), maximize=True), strict=True):
        matched[factor] = abs(pairs[factor, partner])
        if matched[factor] >= SAME_FACTOR:
            ids[factor], signs[factor] = earlier_ids[int(partner)], np.sign(pairs[factor, partner])
    is_new = ids == 0
    ids[is_new] = largest_id + np.arange(1, is_new.sum() + 1)
    return Match(ids, signs, matched)


def component_signs(today: Loadings, earlier: Loadings) -> Floats:
    """The signs that make each unrotated component agree with the earlier one of the same rank."""
    agreement = np.diag(congruence(today, earlier))
    signs = np.ones(today.values.shape[1])
    signs[: len(agreement)] = np.where(agreement < 0, -1, 1)
    return signs
