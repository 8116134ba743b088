"""Ranks across the symbols of each day. One sort serves any number of subsets of them."""

import numpy as np

from eigenmart.numerics.arrays import Bools, Floats, Ints

# Of the day's typical value. Nearer ones tie, or rounding would rank two returns of zero.
_ROUNDING = 1e-10
_LAST = np.finfo(float).max


class Ranking:
    def __init__(self, values: Floats) -> None:
        """`values` are (n_days, n_symbols), with NaN for what is missing."""
        self.is_known: Bools = np.isfinite(values)
        self.counts: Ints = np.count_nonzero(self.is_known, axis=1)
        filled = np.where(self.is_known, values, _LAST)  # NaN would take numpy off its fast sort
        self._order = filled.argsort(axis=1)
        ordered = filled.take(_flat(self._order))
        quartiles = np.take_along_axis(ordered, self.counts[:, None] * [1, 3] // 4, axis=1)
        self._is_tied = np.zeros(values.shape, dtype=bool)  # with the one before it
        self._is_tied[:, 1:] = np.diff(ordered) <= _ROUNDING * np.abs(quartiles).max(axis=1, keepdims=True)
        self._is_tied &= ordered < _LAST
        # Each day's ranks less their mean. Ties share a rank, and a missing value is 0.
        self.centred = _centred(self._order, self._is_tied, self.is_known)

    def among(self, is_used: Bools, counts: Ints) -> Floats:
        """The same among fewer cells, of which each day has `counts`. On most days they are all that it has."""
        if not len(days := np.flatnonzero(counts < self.counts)):
            return self.centred
        ranks = self.centred.copy()
        ranks[days] = _centred(self._order[days], self._is_tied[days], is_used[days])
        return ranks


def _flat(order: Ints) -> Ints:
    places: Ints = order + order.shape[1] * np.arange(len(order))[:, None]
    return places


def _centred(order: Ints, is_tied: Bools, is_used: Bools) -> Floats:
    places = _flat(order).ravel()
    is_counted = is_used.take(places)
    counts = is_counted.reshape(order.shape).cumsum(axis=1, dtype=np.int32)
    ordered = (counts - (counts[:, -1:] + 1) / 2).ravel()
    tied = np.flatnonzero(is_tied)
    starts_run = np.diff(tied, prepend=-1) > 1
    firsts, lasts = tied[starts_run] - 1, tied[np.diff(tied, append=-1) != 1]
    ordered[firsts] = (ordered[firsts] + ~is_counted[firsts] + ordered[lasts]) / 2
    ordered[tied] = ordered[firsts][starts_run.cumsum() - 1]
    ranks = np.empty(order.size)
    ranks[places] = ordered * is_counted
    return ranks.reshape(order.shape)


def percentiles(values: Floats) -> Floats:
    """Each day's ranks, spread evenly between 0 and 1."""
    ranking = Ranking(values)
    return np.where(ranking.is_known, ranking.centred / ranking.counts[:, None].clip(min=1) + 0.5, np.nan)


def rank_correlations(one: Ranking, other: Ranking) -> tuple[Floats, Ints]:
    """Spearman's on each day, across the symbols that both have; and their number. NaN where either does not vary."""
    is_used = one.is_known & other.is_known
    counts = np.count_nonzero(is_used, axis=1)
    x, y = one.among(is_used, counts), other.among(is_used, counts)
    norms = np.sqrt(np.vecdot(x, x) * np.vecdot(y, y))
    return np.vecdot(x, y) / np.where(norms > 0, norms, np.nan), counts
