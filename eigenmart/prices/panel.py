"""Stored prices as dense arrays of days by symbols, which is how the analyses want them."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Bools, Floats, Ints
from eigenmart.numerics.lags import outside_main_zone, span_for
from eigenmart.numerics.windows import MIN_SYMBOLS, exclusion_reasons


@dataclass(frozen=True)
class Sample:
    """The symbols that may enter one day's analysis, with their returns. Or the same for indicators."""

    day: date
    columns: Ints  # their positions in the panel
    symbols: list[str]
    returns: Floats  # (n_days, n_symbols)
    left_out: dict[str, str]  # the other members, each with the reason
    span: int = 1  # the days of returns to add up, since the symbols close at different hours
    is_abroad: Bools | None = None  # for each symbol, whether it is one of a few outside the main time zone


def usable_sample(day: date, values: Floats, candidates: Ints, names: list[str]) -> Sample:
    """Those `candidates` among the columns of `values` that vary and have few enough gaps."""
    own = values.take(candidates, axis=1)
    reasons = exclusion_reasons(own)
    is_usable = np.ones(len(candidates), dtype=bool)
    is_usable[list(reasons)] = False
    columns = candidates[is_usable]
    left_out = {names[candidates[position]]: reason for position, reason in reasons.items()}
    usable = own.compress(is_usable, axis=1) if reasons else own
    return Sample(day, columns, [names[i] for i in columns.tolist()], usable, left_out)


def too_few_days(found: int, needed: int, what: str) -> str:
    return f"it needs {needed} {what}, and has {found}"


@dataclass(frozen=True)
class Panel:
    """Arrays of shape (n_days, n_symbols), with NaN for what is missing. Symbols are sorted."""

    days: list[date]
    symbols: list[str]
    returns: Floats  # one-day returns, and 0 on a holiday: what analyses use
    total_returns: Floats  # with the moves across gaps too: what a holder earns
    levels: Floats  # the total-return index, carried across gaps
    has_bar: Bools
    is_observed: Bools
    is_member: Bools  # from its first observed close on
    is_on_holiday: Bools  # its market is closed, and it was observed at the last close there
    is_gone: Bools  # delisted
    dollar_volumes: Floats  # in the universe's currency, and in single precision
    closing_hours: Floats  # (n_symbols,), in UTC

    @property
    def starts_history(self) -> Bools:
        """A symbol's first close, and the first of each company that later takes its ticker."""
        return self.is_observed & np.isnan(self.total_returns)

    @property
    def is_current(self) -> Bools:
        """Its level is that of its market's latest close."""
        return self.is_observed | self.is_on_holiday

    def row(self, day: date) -> int:
        """Index of the first trading day on or after `day`."""
        return bisect_left(self.days, day)

    def window(self, day: date, length: int) -> Sample | None:
        """The `length` returns up to and including `day`; None while the panel has fewer behind it."""
        row = self.row(day)
        if row < length:
            return None
        members = np.flatnonzero(self.is_member[row] & ~self.is_gone[row])
        sample = usable_sample(day, self.own_returns(row - length + 1, row), members, self.symbols)
        gone = {self.symbols[i]: "delisted" for i in np.flatnonzero(self.is_member[row] & self.is_gone[row])}
        hours = self.closing_hours[sample.columns]
        return replace(
            sample, left_out=sample.left_out | gone, span=span_for(hours), is_abroad=outside_main_zone(hours)
        )

    def own_returns(self, first_row: int, last_row: int) -> Floats:
        """The returns of those rows, without any of a company whose ticker has passed on by the last."""
        window = self.part(slice(first_row, last_row + 1))
        rows, columns = np.divmod(np.flatnonzero(window.starts_history), len(self.symbols))
        returns = window.returns.copy() if len(rows) else window.returns
        for row, column in zip(rows, columns, strict=True):
            returns[:row, column] = np.nan
        return returns

    def sample(self, day: date, length: int) -> Sample | str:
        """The same window if it is enough for an analysis, or else why it is not."""
        window = self.window(day, length)
        if window is None:
            return too_few_days(self.row(day), length, "days of returns")
        if len(window.symbols) < MIN_SYMBOLS:
            return f"it needs {MIN_SYMBOLS} members with 90% of {length} returns, and has {len(window.symbols)}"
        return window

    def weights(self, positions: pl.DataFrame) -> Floats:
        """Rows of `symbol` and `weight`, as a weight for each of the panel's symbols."""
        weights = np.zeros(len(self.symbols))
        weights[pl.Series(self.symbols).search_sorted(positions["symbol"]).to_numpy()] = positions["weight"].to_numpy()
        return weights

    def weights_by_row(self, positions: pl.DataFrame) -> dict[int, Floats]:
        """The same for each `date` that they have."""
        return {self.row(day): self.weights(own) for (day,), own in positions.group_by("date")}

    def part(self, rows: slice, columns: slice = slice(None)) -> "Panel":
        arrays = {name: value[rows, columns] for name, value in vars(self).items() if getattr(value, "ndim", 1) == 2}
        return Panel(self.days[rows], self.symbols[columns], closing_hours=self.closing_hours[columns], **arrays)
