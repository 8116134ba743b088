"""Thins out variables that say the same thing, until no two that are left correlate above a bound."""

import numpy as np

from eigenmart.numerics.arrays import Floats, Ints

_TIE_DECIMALS = 10


def stand_ins(correlation: Floats, max_correlation: float, merits: Floats | None = None) -> Ints:
    """For each variable, the row of the kept one that stands for it: its own if it is kept.

    The variable with the most duplicates is kept and those are dropped, and so on among the rest. A dropped
    variable goes to the kept one that it is most like. Signs do not count: a variable's negative is its duplicate.
    With `merits`, the one that has most of them goes first.
    """
    likeness = np.abs(correlation)
    is_duplicate = likeness > max_correlation
    np.fill_diagonal(is_duplicate, True)
    typicality = likeness.mean(axis=1).round(_TIE_DECIMALS)
    merits = np.zeros(len(likeness)) if merits is None else merits.round(_TIE_DECIMALS)
    kept, left = [], np.arange(len(likeness))
    while left.size:
        among = np.ix_(left, left)
        counts, closeness = is_duplicate[among].sum(axis=1), (likeness * is_duplicate)[among].sum(axis=1)
        # Ties go to the most central, so that the order of the columns does not decide.
        best = left[np.lexsort((typicality[left], closeness.round(_TIE_DECIMALS), counts, merits[left]))[-1]]
        kept.append(best)
        left = left[~is_duplicate[best, left]]
    return np.array([kept[nearest] for nearest in likeness[:, kept].argmax(axis=1)])
