"""Carries factors' ids and signs from one date to the next, so that a change means something."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from eigenmart.numerics.arrays import Bools, Floats, Ints
from eigenmart.structure.factor_memory import FactorMemory
from eigenmart.structure.rotation import unit_rows

SAME_FACTOR = 0.80  # congruence with a factor of the earlier date
REMEMBERED_FACTOR = 0.60  # congruence with a running average, which may be years old
STAYING_BONUS = 0.05


@dataclass(frozen=True)
class Loadings:
    variables: Sequence[str]
    values: Floats  # (n_variables, n_factors)


@dataclass(frozen=True)
class Match:
    """One entry for each of today's factors."""

    ids: Ints
    signs: Floats  # what to multiply its loadings by
    congruence: Floats  # after that flip, with the earlier factor that it continues or else the average; NaN if new
    is_new: Bools


def congruence(today: Loadings, earlier: Loadings) -> Floats:
    """Tucker's coefficient for each pair of factors, (today's, earlier), over the variables in both."""
    row_of = {variable: row for row, variable in enumerate(earlier.variables)}
    rows = [row for row, variable in enumerate(today.variables) if variable in row_of]
    earlier_rows = [row_of[today.variables[row]] for row in rows]
    return unit_rows(today.values[rows].T) @ unit_rows(earlier.values[earlier_rows].T).T


def match_factors(today: Loadings, earlier: Loadings, earlier_ids: Sequence[int], memory: FactorMemory) -> Match:
    """Pair factors with the remembered ones by optimal assignment. Those left over get new ids.

    `earlier` is the latest study in `memory`. Its factors only keep a pair open and settle close calls: followed
    from month to month alone, an id drifts from one sector to another.
    """
    with_average = memory.congruence(list(today.variables), today.values)
    with_earlier = np.zeros_like(with_average)
    with_earlier[:, np.searchsorted(memory.ids, earlier_ids)] = congruence(today, earlier)
    continues = np.abs(with_earlier) >= SAME_FACTOR
    is_open = continues | (np.abs(with_average) >= REMEMBERED_FACTOR)
    fits = is_open * (np.abs(with_average) + STAYING_BONUS * continues)

    count = today.values.shape[1]
    ids, matched = np.zeros(count, dtype=np.int64), np.full(count, np.nan)
    signs = np.where((today.values**3).sum(axis=0) < 0, -1.0, 1.0)  # a new factor's large loadings are positive
    for factor, partner in zip(*linear_sum_assignment(fits, maximize=True), strict=True):
        if is_open[factor, partner]:
            agreement = (with_earlier if continues[factor, partner] else with_average)[factor, partner]
            ids[factor], signs[factor], matched[factor] = memory.ids[partner], np.sign(agreement), abs(agreement)
    is_new = ids == 0
    ids[is_new] = max(memory.ids, default=0) + np.arange(1, is_new.sum() + 1)
    return Match(ids, signs, matched, is_new)


def component_signs(today: Loadings, earlier: Loadings) -> Floats:
    """The signs that make each unrotated component agree with the earlier one of the same rank."""
    agreement = np.diag(congruence(today, earlier))
    signs = np.ones(today.values.shape[1])
    signs[: len(agreement)] = np.where(agreement < 0, -1, 1)
    return signs
