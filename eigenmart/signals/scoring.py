"""How well each day's values of a signal ranked the returns that followed.

A value of day t is traded at the close of t + 1. Arrays have a row for each t, also where the return ends much later.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eigenmart.numerics.arrays import Bools, Floats, Ints
from eigenmart.signals.ranks import Ranking, count_by_day, rank_correlations

# Fewer give a correlation that says next to nothing.
MIN_SYMBOLS = 6


@dataclass(frozen=True)
class Outcomes:
    """The returns of some days' holding, from a close that comes some days after each day."""

    returns: Floats  # NaN unless it was a member, and both closes were observed
    can_enter: Bools

    @classmethod
    def of(cls, closes: Floats, histories: Ints, is_member: Bools, delay: int, n_days: int) -> "Outcomes":
        """`closes` are the observed levels, and `histories` change where a ticker passes to another company."""
        returns, can_enter = np.full(closes.shape, np.nan), np.zeros(closes.shape, dtype=bool)
        entries, exits = closes[delay:], closes[delay + n_days :]
        ended = slice(len(exits))
        is_held = is_member[ended] & (histories[ended] == histories[delay + n_days :])
        np.divide(exits, entries[ended], out=returns[ended], where=is_held)
        returns -= 1
        can_enter[: len(entries)] = np.isfinite(entries)
        return cls(returns, can_enter)

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking(self.returns)

    @cached_property
    def market_returns(self) -> Floats:
        """Each day's mean over all the members that have a return."""
        counts = self.ranking.counts
        means: Floats = np.sum(self.returns, axis=1, where=self.ranking.is_known) / np.where(counts, counts, np.nan)
        return means


class Sorts:
    """One signal's order of the members on each day, and its quantiles. They use nothing of a later day."""

    def __init__(self, values: Floats, is_member: Bools, n_quantiles: int) -> None:
        self._is_member, self._n_quantiles = is_member, n_quantiles
        self._ranking = Ranking(np.where(is_member, values, np.nan))
        is_known = self._ranking.is_known
        last = (self._ranking.counts[:, None] - 1).clip(min=1)
        # The edges are those of pandas' qcut. Ties stay together, so a quantile may be empty.
        places = np.ceil((self._ranking.centred + last / 2) * n_quantiles / last)
        self._quantiles = places.clip(min=1).astype(np.int8) * is_known  # 0 for no value
        self._top = self._quantiles.max(axis=1)
        self._bottom = np.where(is_known, self._quantiles, n_quantiles).min(axis=1)

    def ic(self, outcomes: Outcomes) -> tuple[Floats, Ints]:
        """Each day's, and the number of symbols in it."""
        ic, n_symbols = rank_correlations(self._ranking, outcomes.ranking)
        return np.where(n_symbols >= MIN_SYMBOLS, ic, np.nan), n_symbols

    def quantile_returns(self, outcomes: Outcomes) -> tuple[Floats, Ints]:
        """Their mean returns and their sizes, as (n_days, n_quantiles)."""
        n_days, width, has_return = len(self._quantiles), self._n_quantiles + 1, outcomes.ranking.is_known
        cells = (self._quantiles * has_return + width * np.arange(n_days)[:, None]).ravel()
        sizes = np.bincount(cells, minlength=n_days * width).reshape(n_days, width)[:, 1:]
        sums = np.bincount(cells, outcomes.returns.ravel(), n_days * width).reshape(n_days, width)[:, 1:]
        return sums / np.where(sizes > 0, sizes, np.nan), sizes

    def spreads(self, quantile_returns: Floats) -> Floats:
        """The highest quantile that has members, less the lowest."""
        days = np.arange(len(quantile_returns))
        spreads: Floats = quantile_returns[days, self._top - 1] - quantile_returns[days, self._bottom - 1]
        return spreads

    def turnover(self, n_days: int) -> Floats:
        """The share of those two quantiles that is replaced, if they are formed every `n_days`."""
        traded = np.zeros(len(self._quantiles))
        for is_in, weight in self._sides:
            bought = (weight > 0).astype(float)
            kept = count_by_day(is_in[n_days:] & is_in[:-n_days]) * np.minimum(weight[n_days:], weight[:-n_days])
            traded += bought
            traded[n_days:] += bought[:-n_days] - 2 * kept
        replaced: Floats = traded.clip(min=0) / 4
        return replaced

    @cached_property
    def _sides(self) -> list[tuple[Bools, Floats]]:
        """Who is in the long and in the short side, and at what weight. A day with one quantile has neither."""
        has_two = self._top > self._bottom
        sides = [self._quantiles == end[:, None] for end in (self._top, self._bottom)]
        return [(is_in, has_two / count_by_day(is_in).clip(min=1)) for is_in in sides]

    def left_out(self, outcomes: Outcomes, ic: Floats, n_symbols: Ints) -> dict[str, Ints]:
        """How many members are missing from each day's IC, by the first reason that applies."""
        n_members, n_known = count_by_day(self._is_member), self._ranking.counts
        n_entered = count_by_day(self._ranking.is_known & outcomes.can_enter)
        return {
            "no value": n_members - n_known,
            "no close to trade at": n_known - n_entered,
            "no close at the end": n_entered - n_symbols,
            "too few symbols": n_symbols * (n_symbols < MIN_SYMBOLS),
            "no variation": n_symbols * ((n_symbols >= MIN_SYMBOLS) & np.isnan(ic)),
        }
