"""Coherence: how unevenly the eigenvalues of a Spearman matrix share its trace, from 0 to 1."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eigenmart.numerics.arrays import Bools, Floats, Ints
from eigenmart.numerics.windows import MIN_SYMBOLS, min_observed

# Windows are stacked until they hold this many values: enough to spread numpy's overhead, and to stay in cache.
_STACK_SIZE = 250_000
# numpy lets other threads run only while it computes more eigenvalues than this in one call.
_MIN_EIGENVALUES = 500

# A basket's columns, and which of them count in each window, (n_windows, n_columns); None where all do.
Basket = tuple[Ints, Bools | None]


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


def stacked_eigenvalues(series: Floats) -> Floats:
    """Eigenvalues, largest first, for a stack (n_windows, window, n_series) of centred series of length 1.

    A series of zeros only adds a zero eigenvalue.
    """
    return _eigenvalues(_gram(series))


def _gram(series: Floats) -> Floats:
    """With more series than days, the days' smaller matrix has the same non-zero eigenvalues."""
    return series @ series.mT if series.shape[2] > series.shape[1] else series.mT @ series


def _eigenvalues(matrices: Floats) -> Floats:
    return np.linalg.eigvalsh(matrices)[:, ::-1]


def basket_readings(values: Floats, window: int, baskets: Sequence[Basket]) -> list[Readings]:
    """Readings for every full window of `values` (n_days, n_series), for each basket.

    To count, a series also needs 90% of the window's values, and to vary. Gaps take the middle rank.
    """
    n_windows = len(values) - window + 1
    parts, rest = _parts_of_first(baskets, window, (n_windows, values.shape[1]))
    order, (*whole_places, rest_place) = _side_by_side([own for own, _ in (*baskets, rest)], values.shape[1])
    values = values.take(order, axis=1)
    observed = np.cumsum(np.vstack([np.zeros(values.shape[1], dtype=bool), ~np.isnan(values)]), axis=0)
    has_enough = observed[window:] - observed[:-window] >= min_observed(window)
    masks = [_counted(basket, order, n_windows) for basket in baskets]
    places, summed = [rest_place, *whole_places[1:]], [_counted(rest, order, n_windows), *masks[1:]]
    spectra = [np.empty((n_windows, min(window, len(columns)))) for columns, _ in baskets]
    # Fresh memory for each stack would cost as much as its products.
    scaled, masked = np.empty((2, _stack_height(values, window), window, values.shape[1]))
    for rows, ranks in _rank_stacks(values, window, scaled):
        lengths = np.sqrt(np.einsum("dwn,dwn->dn", ranks, ranks))
        is_usable = has_enough[rows] & (lengths > 0)
        ranks *= np.divide(1, lengths, out=np.zeros_like(lengths), where=is_usable)[:, None]
        grams = []
        for number, (place, counts) in enumerate(zip(places, summed, strict=True)):
            series = ranks[:, :, place]
            if not counts[rows].all():
                out = masked.ravel()[: series.size].reshape(series.shape)
                series = np.multiply(series, counts[rows, None].astype(float), out=out)
            grams.append(series @ series.mT if parts and not number else _gram(series))
        for number in parts:
            grams[0] += grams[number]
        for place, counts, own, gram in zip(whole_places, masks, spectra, grams, strict=True):
            counts[rows] &= is_usable[:, place]
            own[rows] = _eigenvalues(gram)
    return [_read(own, counts.sum(axis=1), window) for own, counts in zip(spectra, masks, strict=True)]


def _parts_of_first(baskets: Sequence[Basket], window: int, shape: tuple[int, int]) -> tuple[list[int], Basket]:
    """The baskets whose Gram matrices go into that of the first, and what they leave of it.

    The days' matrices of disjoint baskets add up, so wide sectors give the market's for next to nothing.
    """

    def cells(basket: Basket) -> Bools:
        is_counted = np.zeros(shape, dtype=bool)
        is_counted[:, basket[0]] = True if basket[1] is None else basket[1]
        return is_counted

    left, parts = cells(baskets[0]), []
    for number, basket in enumerate(baskets[1:], start=1):
        if min(len(basket[0]), len(baskets[0][0])) > window and (left >= (own := cells(basket))).all():
            left &= ~own
            parts.append(number)
    columns = np.flatnonzero(left.any(axis=0))
    return parts, (columns, left[:, columns]) if parts else baskets[0]


def _side_by_side(baskets: list[Ints], n_series: int) -> tuple[Ints, list[slice | Ints]]:
    """An order of the series, and each basket's place in it. Disjoint baskets, such as sectors, become slices."""
    order = np.lexsort([np.isin(np.arange(n_series), columns) for columns in baskets])
    places = [np.sort(np.argsort(order)[columns]) for columns in baskets]
    return order, [slice(own[0], own[-1] + 1) if len(own) and (np.diff(own) == 1).all() else own for own in places]


def _counted(basket: Basket, order: Ints, n_windows: int) -> Bools:
    """Which of the basket's series count in each window, with its columns as they come in `order`."""
    columns, counts = basket
    if counts is None:
        return np.ones((n_windows, len(columns)), dtype=bool)
    return counts[:, np.argsort(np.argsort(order)[columns])]


def _read(eigenvalues: Floats, n_series: Ints, window: int) -> Readings:
    eigenvalues = np.where(n_series[:, None] >= MIN_SYMBOLS, eigenvalues, np.nan)
    shares = np.cumsum(eigenvalues, axis=1) / n_series[:, None]
    n_absorbing = -(-np.minimum(n_series, window - 1) // 5)
    absorbed = shares[np.arange(len(shares)), n_absorbing - 1]
    return Readings(n_series, coherence_of_eigenvalues(eigenvalues, n_series), shares[:, 0], absorbed)


def _stack_height(values: Floats, window: int) -> int:
    return min(len(values) - window + 1, max(_STACK_SIZE // values[:window].size, _MIN_EIGENVALUES // window + 1))


def _rank_stacks(values: Floats, window: int, stack: Floats) -> Iterator[tuple[slice, Floats]]:
    """Consecutive windows' ranks, a few at a time in `stack`, which is (n_windows, window, n_series)."""
    n_windows = len(values) - window + 1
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
