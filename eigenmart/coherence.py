"""Coherence: how unevenly the eigenvalues of a Spearman matrix share its trace, from 0 to 1."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eigenmart.arrays import Bools, Floats, Ints
from eigenmart.windows import min_observed

MIN_SERIES = 3
# Windows are stacked until they hold this many values: enough to spread numpy's overhead, and to stay in cache.
_STACK_SIZE = 500_000


@dataclass(frozen=True)
class Readings:
    """One value for each window. All but `n_series` are NaN where a window has under three usable series."""

    n_series: Ints
    coherence: Floats
    largest_share: Floats
    absorption_ratio: Floats


def coherence_of_eigenvalues(eigenvalues: Floats, n_series: Ints | int) -> Floats:
    """`eigenvalues` run largest first along the last axis. Zeros may be left out, or added."""
    mean_position = eigenvalues @ np.arange(eigenvalues.shape[-1]) / eigenvalues.sum(axis=-1)
    return np.asarray(1 - mean_position / ((np.asarray(n_series) - 1) / 2))


def stacked_eigenvalues(unit_series: Floats) -> Floats:
    """Eigenvalues, largest first, for a stack (n_windows, window, n_series) of centred series of length 1."""
    transposed = unit_series.transpose(0, 2, 1)
    # With more series than days, the smaller Gram matrix has the same non-zero eigenvalues.
    is_wide = unit_series.shape[2] > unit_series.shape[1]
    return np.linalg.eigvalsh(unit_series @ transposed if is_wide else transposed @ unit_series)[:, ::-1]


def basket_readings(values: Floats, window: int, baskets: Sequence[tuple[Ints, Bools | None]]) -> list[Readings]:
    """Readings for every full window of `values` (n_days, n_series), for each basket.

    A basket is its columns, and optionally which of them count in each window, (n_windows, n_columns).
    A series also needs 90% of the window's values, and to vary. Gaps take the middle rank.
    """
    n_windows = len(values) - window + 1
    observed = np.cumsum(np.vstack([np.zeros(values.shape[1], dtype=bool), ~np.isnan(values)]), axis=0)
    has_enough = observed[window:] - observed[:-window] >= min_observed(window)
    results = [Readings(np.zeros(n_windows, dtype=np.int64), *np.full((3, n_windows), np.nan)) for _ in baskets]
    for rows, ranks in _rank_stacks(values, window):
        lengths = np.sqrt(np.einsum("dwn,dwn->dn", ranks, ranks))
        is_usable = has_enough[rows] & (lengths > 0)
        scales = np.divide(1, lengths, out=np.zeros_like(lengths), where=is_usable)
        for (columns, counts), result in zip(baskets, results, strict=True):
            # A series that does not count becomes a column of zeros, which adds only a zero eigenvalue.
            basket_scales = scales[:, columns] if counts is None else scales[:, columns] * counts[rows]
            series = ranks if len(columns) == values.shape[1] else np.take(ranks, columns, axis=2)
            _read(series * basket_scales[:, None, :], np.count_nonzero(basket_scales, axis=1), result, rows)
    return results


def _read(unit_series: Floats, n_series: Ints, into: Readings, rows: slice) -> None:
    into.n_series[rows] = n_series
    is_enough = n_series >= MIN_SERIES
    if not is_enough.any():
        return
    n_series = n_series[is_enough]
    eigenvalues = stacked_eigenvalues(unit_series)[is_enough]
    shares = np.cumsum(eigenvalues, axis=1) / n_series[:, None]
    n_absorbing = -(-np.minimum(n_series, unit_series.shape[1] - 1) // 5)
    into.coherence[rows][is_enough] = coherence_of_eigenvalues(eigenvalues, n_series)
    into.largest_share[rows][is_enough] = shares[:, 0]
    into.absorption_ratio[rows][is_enough] = shares[np.arange(len(shares)), n_absorbing - 1]


def _rank_stacks(values: Floats, window: int) -> Iterator[tuple[slice, Floats]]:
    """Consecutive windows' ranks, stacked as (n_windows, window, n_series). The array is reused."""
    n_windows = len(values) - window + 1
    stack = np.empty((max(1, min(n_windows, _STACK_SIZE // values[:window].size)), window, values.shape[1]))
    for index, ranks in enumerate(_sliding_ranks(values, window)):
        filled = index % len(stack) + 1
        stack[filled - 1] = ranks
        if filled == len(stack) or index == n_windows - 1:
            yield slice(index + 1 - filled, index + 1), stack[:filled]


def _sliding_ranks(values: Floats, window: int) -> Iterator[NDArray[np.int16]]:
    """Twice the centred average ranks of each full window, with its days in no particular order.

    That is the sum of sign(x[i] - x[j]) over the window, so a new day costs one pass and no sort.
    """
    held = np.full((window, values.shape[1]), np.nan)
    ranks = np.zeros(held.shape, dtype=np.int16)

    def signs_against(row: Floats) -> NDArray[np.int8]:
        return (held > row).view(np.int8) - (held < row).view(np.int8)

    for day, arriving in enumerate(values):
        slot = day % window
        leaving = signs_against(held[slot])
        held[slot] = arriving
        joining = signs_against(arriving)
        ranks += joining - leaving
        ranks[slot] = -joining.sum(axis=0, dtype=np.int16)
        if day >= window - 1:
            yield ranks
