"""Tells from a signal's values whether it is a try that has been counted already.

The text of a formula cannot tell. The same text gives other values after its attributes or its helpers are replaced,
and other text may give the same values. So each trial keeps a fingerprint of its values, which has a row for each
trading day: a checksum, and the size against which a change of that checksum is measured.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eigenmart.numerics.arrays import Floats

# A recursive average differs by about a millionth between a night and a fresh build, and that can swap two ranks.
ROUNDING = 1e-4
# Under one formula, a smaller distance than this is a correction of a few numbers, and a larger one is other data.
CORRECTION = 0.05
# Other data on more days than this is another try, however long the history that stayed the same.
_MOST_DAYS_REPLACED = 21
# Unrelated values are about 0.7 apart. Replacing the values of 3 symbols in 100 gives about 0.2.
_OTHER_DATA = 0.5
# Attributes for this many last days may still be arriving, and so are treated as new days.
_DAYS_STILL_OPEN = 21
_MIN_DAYS_COMPARED = 21
# The squares of much larger values would overflow.
_LARGEST = 1e100


@dataclass(frozen=True)
class Trial:
    formula_digest: str
    fingerprint: Floats  # (n_days, 2), with NaN on the days on which it was not in use


@dataclass(frozen=True)
class Candidate:
    """A signal as tonight's run has stored it."""

    formula_digest: str
    fingerprint: Floats
    n_comparable_days: int  # the days before the first on which tonight's market data is new or corrected
    reads_only_market_data: bool = False  # it has no attribute and no Python function, so its digest says everything
    has_restated_attributes: bool = False
    has_drifted: bool = False  # a Python function in it gives other values for the same inputs


def fingerprint(values: Floats, symbols: Sequence[str]) -> Floats:
    """Returns each day's checksum and size. `values` is (n_days, n_symbols), with NaN where nothing is stored.

    The checksum is a random projection, so two checksums are about as far apart as the values behind them. The size
    is the root of the summed squares of the values about their mean. A day with no values has zeros. Outliers are
    pulled in first, because one that two signals share would hide every difference between them.
    """
    is_known = np.isfinite(values)
    tamed = _pull_in_outliers(np.where(is_known, values, np.nan).clip(-_LARGEST, _LARGEST))
    known, counts = np.where(is_known, tamed, 0), is_known.sum(axis=1).clip(min=1)
    means, weights = known.sum(axis=1) / counts, np.array([_weight(symbol) for symbol in symbols])
    sizes = np.linalg.norm((known - means[:, None]) * is_known, axis=1)
    # The second term tells a missing value from a zero.
    return np.column_stack([known @ weights + (is_known @ weights) * sizes / np.sqrt(counts), sizes])


def _pull_in_outliers(values: Floats) -> Floats:
    """Moves the fifth of each day's values that is farthest from the median to within 1.5 times the reach of the rest.

    The values keep their order, so that an edit which changes only the extremes still shows.
    """
    if values.shape[1] < 2:
        return values
    counts = np.isfinite(values).sum(axis=1, keepdims=True)
    medians = np.take_along_axis(np.sort(values, axis=1), counts // 2, axis=1)
    gaps = np.nan_to_num(np.abs(values - medians))
    descending = np.sort(gaps, axis=1)[:, ::-1]
    reach, second = np.take_along_axis(descending, (counts // 5).clip(min=1), axis=1), descending[:, 1:2]
    # Where nearly all values are the same, as in a signal of rare events, only the farthest one is an outlier.
    noise = 1e-12 * (second + np.abs(medians))
    reach = np.where(reach > noise, reach, second)
    is_outlier = (gaps > reach) & (reach > noise)
    pulled_gaps = reach * (1.5 - 0.5 * reach / np.where(is_outlier, gaps, 1))
    return np.where(is_outlier, medians + np.sign(values - medians) * pulled_gaps, values)


def _weight(symbol: str) -> float:
    """Returns a number with mean 0 and variance 1 that is the same on every machine and in every version."""
    share = int.from_bytes(hashlib.sha256(symbol.encode()).digest()[:4]) / 2**32
    return (share - 0.5) * float(np.sqrt(12))


def day_distances(one: Floats, other: Floats) -> Floats:
    """Returns how far apart two fingerprints are on each day, from 0 for the same values to 1 for unrelated ones.

    Days that say nothing are left out: those that either one lacks, and those on which both are flat and agree.
    """
    gaps, sizes = np.abs(one[:, 0] - other[:, 0]), np.maximum(one[:, 1], other[:, 1])
    noise = 1e-9 * np.abs(one[:, 0])
    scales = np.maximum(gaps, sizes)
    is_telling = scales > noise
    distances: Floats = (gaps - noise).clip(min=0)[is_telling] / scales[is_telling]
    return distances


def is_same_try(candidate: Candidate, trial: Trial, *, was_in_use: bool) -> bool:
    """`was_in_use` says whether the trial is the one that the candidate had on the night before."""
    has_same_formula = candidate.formula_digest == trial.formula_digest and not candidate.has_drifted
    if has_same_formula and candidate.reads_only_market_data:
        return True
    stop = max(0, len(trial.fingerprint) - _DAYS_STILL_OPEN * has_same_formula)
    new, old = candidate.fingerprint[:stop], trial.fingerprint[:stop]
    all_days = day_distances(new, old)
    if not len(all_days):
        # They agree if both are flat, but a trial with no fingerprint is known only by its formula.
        return has_same_formula or bool(np.isfinite(old).any())
    comparable = day_distances(new[: candidate.n_comparable_days], old[: candidate.n_comparable_days])
    is_comparable = len(comparable) >= min(_MIN_DAYS_COMPARED, len(all_days) / 2)
    if is_comparable and not _agree(comparable, CORRECTION if has_same_formula else ROUNDING):
        return False
    # Corrected market data explains any change of the later days if the user has changed nothing, and otherwise it
    # explains only a small one.
    if has_same_formula and was_in_use and not candidate.has_restated_attributes:
        return True
    return _agree(all_days, CORRECTION if has_same_formula or was_in_use or is_comparable else ROUNDING)


def _agree(distances: Floats, tolerance: float) -> bool:
    """Returns whether the average day is within the tolerance, and no part of the history holds other data.

    A corrected quarterly figure also changes more than 21 days, but by far less than other data does.
    """
    changed = distances[distances > CORRECTION]
    is_partly_replaced = len(changed) > _MOST_DAYS_REPLACED and changed.mean() > _OTHER_DATA
    return bool(distances.mean() <= tolerance and not is_partly_replaced)
