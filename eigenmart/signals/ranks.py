"""Ranks across the symbols of each day. One sort serves any number of subsets of them."""

from functools import cached_property

import numpy as np

from eigenmart.numerics.arrays import Bools, Floats, Ints

# Of the day's typical value. Nearer ones tie, or rounding would rank two returns of zero.
_ROUNDING = 1e-10


class Ranking:
    def __init__(self, values: Floats) -> None:
        """`values` are (n_days, n_symbols), with NaN for what is missing."""
        self.is_known: Bools = np.isfinite(values)
        self.counts: Ints = count_by_day(self.is_known)
        filled = np.where(self.is_known, values, np.inf)  # NaN would take numpy off its fast sort
        self._order = filled.argsort(axis=1)
        places = _flat(self._order)
        ordered = filled.take(places)
        quartiles = np.take_along_axis(ordered, np.outer(self.counts, [1, 3]) // 4, axis=1)
        self._is_tied = np.zeros(values.shape, dtype=bool)  # with the one before it
        with np.errstate(invalid="ignore", over="ignore"):
            self._is_tied[:, 1:] = np.diff(ordered) <= _ROUNDING * np.abs(quartiles).max(axis=1, keepdims=True)
        positions, last = np.arange(1.0, values.shape[1] + 1), self.counts[:, None].astype(float)
        # Each day's ranks less their mean. Ties share a rank, and a missing value is 0.
        self.centred = _unsorted(positions - (last + 1) / 2, places, self._is_tied, positions <= last)

    def among(self, is_used: Bools, counts: Ints, days: Ints) -> Floats:
        """The same on those days, among fewer cells, of which each day has `counts`."""
        ranks, has_more = self.centred[days], self.counts[days] > counts[days]
        days = days[has_more]
        places = _flat(self._order[days])
        is_counted = is_used[days].take(places)
        positions = is_counted.cumsum(axis=1, dtype=np.int32)
        ranks[has_more] = _unsorted(positions - (counts[days, None] + 1) / 2, places, self._is_tied[days], is_counted)
        return ranks

    @cached_property
    def squares(self) -> Floats:
        squares: Floats = np.vecdot(self.centred, self.centred)
        return squares


def count_by_day(cells: Bools) -> Ints:
    """Several times as fast as `count_nonzero` along an axis."""
    counts: Ints = np.bitwise_count(np.packbits(cells, axis=1)).sum(axis=1, dtype=np.int64)
    return counts


def _flat(order: Ints) -> Ints:
    places: Ints = order + order.shape[1] * np.arange(len(order))[:, None]
    return places


def _unsorted(ranks: Floats, places: Ints, is_tied: Bools, is_counted: Bools) -> Floats:
    """Give ties their mean rank, and put each rank in its symbol's place. All arguments are in sorted order."""
    ranks, is_counted, tied = ranks.ravel(), is_counted.ravel(), np.flatnonzero(is_tied)
    starts_run = np.diff(tied, prepend=-1) > 1
    firsts, lasts = tied[starts_run] - 1, tied[np.diff(tied, append=-1) != 1]
    ranks[firsts] = (ranks[firsts] + ~is_counted[firsts] + ranks[lasts]) / 2
    ranks[tied] = ranks[firsts][starts_run.cumsum() - 1]
    ranks[~is_counted] = 0
    unsorted = np.empty(places.size)
    unsorted[places.ravel()] = ranks
    return unsorted.reshape(places.shape)


def percentiles(values: Floats) -> Floats:
    """Each day's ranks, spread evenly between 0 and 1."""
    ranking = Ranking(values)
    return np.where(ranking.is_known, ranking.centred / ranking.counts[:, None].clip(min=1) + 0.5, np.nan)


def rank_correlations(one: Ranking, other: Ranking) -> tuple[Floats, Ints]:
    """Spearman's on each day, across the symbols that both have; and their number. NaN where either does not vary."""
    is_used = one.is_known & other.is_known
    counts = count_by_day(is_used)
    products, squares = np.vecdot(one.centred, other.centred), one.squares * other.squares
    # On most days both have the same symbols, and their ranks stand.
    if len(days := np.flatnonzero(counts < np.maximum(one.counts, other.counts))):
        x, y = one.among(is_used, counts, days), other.among(is_used, counts, days)
        products[days], squares[days] = np.vecdot(x, y), np.vecdot(x, x) * np.vecdot(y, y)
    return products / np.where(squares > 0, np.sqrt(squares), np.nan), counts
