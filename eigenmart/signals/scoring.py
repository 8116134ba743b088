"""How well each day's values of a signal ranked the returns that followed.

A value of day t is traded at the close of t + 1. Arrays have a row for each t, also where the return ends much later.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eigenmart.numerics.arrays import Bools, Floats, Ints
from eigenmart.signals.ranks import Ranking, rank_correlations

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
        entries, exits = _later(closes, delay, np.nan), _later(closes, delay + n_days, np.nan)
        is_held = is_member & (histories == _later(histories, delay + n_days, -1))
        return cls(np.where(is_held, exits / entries - 1, np.nan), np.isfinite(entries))

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking(self.returns)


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
        before = np.zeros_like(self._book)
        before[n_days:] = self._book[:-n_days]
        replaced: Floats = np.abs(self._book - before).sum(axis=1) / 4
        return replaced

    @cached_property
    def _book(self) -> Floats:
        top, bottom = ((self._quantiles == end[:, None]) & self._ranking.is_known for end in (self._top, self._bottom))
        book: Floats = np.subtract(*(side / side.sum(axis=1, keepdims=True).clip(min=1) for side in (top, bottom)))
        return book

    def left_out(self, outcomes: Outcomes, ic: Floats, n_symbols: Ints) -> dict[str, Ints]:
        """How many members are missing from each day's IC, by the first reason that applies."""
        is_known = self._ranking.is_known
        n_members, n_known, n_entered = (
            np.count_nonzero(cells, axis=1) for cells in (self._is_member, is_known, is_known & outcomes.can_enter)
        )
        return {
            "no value": n_members - n_known,
            "no close to trade at": n_known - n_entered,
            "no close at the end": n_entered - n_symbols,
            "too few symbols": n_symbols * (n_symbols < MIN_SYMBOLS),
            "no variation": n_symbols * ((n_symbols >= MIN_SYMBOLS) & np.isnan(ic)),
        }


def _later(values: np.ndarray, n_days: int, missing: float) -> np.ndarray:
    shifted = np.full_like(values, missing)
    shifted[: max(0, len(values) - n_days)] = values[n_days:]
    return shifted
