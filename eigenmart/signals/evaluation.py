"""Computes signals on the rows of many symbols at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Bools, Floats, Ints
from eigenmart.signals.definitions import Signal

FAILURES = (Exception, SystemExit, pl.exceptions.PanicException)
_HISTORY = "eigenmart history"


@dataclass(frozen=True)
class Histories:
    """Each company's rows in date order, one company after the other."""

    rows: pl.DataFrame
    numbers: Ints  # each row's history, rising
    is_stored: Bools | bool = True  # whether a row's value would be
    _events: dict[str, Ints] = field(default_factory=dict, init=False)

    @classmethod
    def of_matrices(
        cls,
        labels: Mapping[str, pl.Series],
        columns: Mapping[str, Floats],
        is_listed: Bools,
        starts_history: Bools,
        is_stored: Bools,
    ) -> "Histories":
        """`labels` has `date` and `symbol`. The matrices are (n_days, n_symbols), with NaN for what is missing."""
        symbols, days = np.nonzero(is_listed.T)
        rows = {"date": labels["date"].gather(days), "symbol": labels["symbol"].gather(symbols)}
        rows |= {name: pl.Series(values.T[is_listed.T], nan_to_null=True) for name, values in columns.items()}
        return cls(pl.DataFrame(rows), symbols + starts_history.T[is_listed.T].cumsum(), is_stored.T[is_listed.T])

    @cached_property
    def ages(self) -> Ints:
        """The rows of its history that come before each row."""
        return np.arange(len(self.numbers)) - np.searchsorted(self.numbers, self.numbers)

    def start_of(self, rows: Ints) -> Ints:
        return rows - self.ages[rows]

    def events(self, column: str) -> Ints:
        """The rows of a column's largest rise and fall, and of the two ends of a gap, each with the row before."""
        if column not in self._events:
            own, is_later = self.rows[column], self.ages > 1
            values = own.to_numpy() if own.dtype.is_float() else np.zeros(len(own))
            sizes = np.abs(values) + np.abs(np.roll(values, 1))
            moves = values if column == "returns" else (values - np.roll(values, 1)) / np.where(sizes > 0, sizes, 1)
            edges = np.diff(np.isnan(values).astype(float), prepend=0)
            scores = [side * np.nan_to_num(score) * is_later for score in (moves, edges) for side in (1, -1)]
            rows = np.array([score.argmax() for score in scores if score.max() > 0], dtype=np.int64)
            self._events[column] = np.r_[rows - 1, rows]
        return self._events[column]

    def stretches(self, firsts: Ints, lasts: Ints, columns: Sequence[str]) -> tuple["Histories", Ints]:
        """Each range of rows as a history of its own, and where its rows are from."""
        lengths = lasts + 1 - firsts
        numbers = np.repeat(np.arange(len(lengths)), lengths)
        origins = np.arange(len(numbers)) + (lasts + 1 - lengths.cumsum())[numbers]
        return Histories(self.rows.select(columns or "date")[origins], numbers), origins

    def values(self, signals: Sequence[Signal]) -> list[Floats]:
        """Each one's, with NaN where it has none. No history sees the rows of another."""
        rows = self.rows.with_columns(pl.Series(_HISTORY, self.numbers).set_sorted())
        found = rows.select(own.expression.cast(pl.Float64).over(_HISTORY).alias(own.name) for own in signals)
        return [np.where(np.isfinite(values), values, np.nan) for values in map(pl.Series.to_numpy, found)]


def values_or_failures(histories: Histories, signals: Sequence[Signal]) -> list[Floats | BaseException]:
    """They are computed side by side, and in halves if one raises."""
    try:
        return list(histories.values(signals))
    except FAILURES as failure:
        if len(signals) == 1:
            return [failure]
    half = len(signals) // 2
    return values_or_failures(histories, signals[:half]) + values_or_failures(histories, signals[half:])
