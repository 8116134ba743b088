"""Ranks across the symbols of each day. One sort serves any number of subsets of them."""

import numpy as np

from eigenmart.numerics.arrays import Bools, Floats

# Of the day's typical value. Nearer ones tie, or rounding would rank two returns of zero.
_ROUNDING = 1e-12
_LAST = np.finfo(float).max


class Ranking:
    def __init__(self, values: Floats) -> None:
        """`values` are (n_days, n_symbols), with NaN for what is missing."""
        self.is_known: Bools = np.isfinite(values)
        n_days, n_symbols = values.shape
        filled = np.where(self.is_known, values, _LAST)  # NaN would take numpy off its fast sort
        self._order = (filled.argsort(axis=1) + n_symbols * np.arange(n_days)[:, None]).ravel()
        ordered, counts = filled.take(self._order).reshape(values.shape), self.is_known.sum(axis=1, keepdims=True)
        quartiles = np.take_along_axis(ordered, counts * [1, 3] // 4, axis=1)
        is_tied = np.zeros(values.shape, dtype=bool)  # with the one before it
        is_tied[:, 1:] = np.diff(ordered) <= _ROUNDING * np.abs(quartiles).max(axis=1, keepdims=True)
        is_tied &= ordered < _LAST
        tied = np.flatnonzero(is_tied)
        # The first and last place of each run of ties.
        self._firsts, self._lasts = tied[np.diff(tied, prepend=-1) > 1] - 1, tied[np.diff(tied, append=-1) != 1]
        self._lengths = self._lasts + 1 - self._firsts
        self._tied = np.arange(self._lengths.sum()) + (self._lasts + 1 - self._lengths.cumsum()).repeat(self._lengths)

    def centred(self, is_used: Bools) -> Floats:
        """Each day's ranks among the cells of `is_used`, less their mean. Ties share a rank, and other cells are 0."""
        is_counted = is_used.take(self._order)
        counts = is_counted.reshape(is_used.shape).cumsum(axis=1, dtype=np.int32)
        ordered = (counts - (counts[:, -1:] + 1) / 2).ravel()
        shared = (ordered[self._firsts] + ~is_counted[self._firsts] + ordered[self._lasts]) / 2
        ordered[self._tied] = shared.repeat(self._lengths)
        ranks = np.empty(is_used.size)
        ranks[self._order] = ordered * is_counted
        return ranks.reshape(is_used.shape)


def percentiles(values: Floats) -> Floats:
    """Each day's ranks, spread evenly between 0 and 1."""
    ranking = Ranking(values)
    counts = ranking.is_known.sum(axis=1, keepdims=True).clip(min=1)
    return np.where(ranking.is_known, ranking.centred(ranking.is_known) / counts + 0.5, np.nan)


def rank_correlations(one: Ranking, other: Ranking) -> Floats:
    """Spearman's, on each day, across the symbols that both have. NaN where either does not vary."""
    is_used = one.is_known & other.is_known
    x, y = one.centred(is_used), other.centred(is_used)
    norms = np.sqrt(np.vecdot(x, x) * np.vecdot(y, y))
    correlations: Floats = np.vecdot(x, y) / np.where(norms > 0, norms, np.nan)
    return correlations
