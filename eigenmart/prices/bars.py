"""One symbol's daily bars, and the total returns that their source implies."""

import datetime
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from eigenmart.numerics.arrays import Bools, Floats, Ints

Days = NDArray[np.datetime64]
ONE_DAY = np.timedelta64(1, "D")

# Prices or returns this close are the same: Yahoo's seventh digit changes between identical requests.
JITTER = 1e-6
# A split under 5-for-4 can hide in an ordinary day's move.
PLAIN_SPLIT = 1.25
# An event of this size leaves a jump in raw closes whatever the market does that day.
VISIBLE_EVENT = 1.15
# A dividend of this share of the price is believed only if the price falls.
LARGE_YIELD = 0.1
UNKNOWN_TURNOVER = np.inf


@dataclass(frozen=True)
class Bars:
    """Arrays of one length, in order of date, with NaN for what the source does not give."""

    date: Days
    open: Floats
    high: Floats
    low: Floats
    close: Floats
    adj_close: Floats
    volume: Floats
    turnover: Floats  # the money traded. It is UNKNOWN_TURNOVER where volume times close is known not to give it
    dividend: Floats
    split: Floats  # new shares per old share

    def __len__(self) -> int:
        return len(self.date)

    def __getitem__(self, rows: slice | Bools | Ints) -> Self:
        return type(self)(**{name: values[rows] for name, values in vars(self).items()})

    def between(self, first: datetime.date | None, last: datetime.date | None) -> Self:
        """Both ends count, and None leaves an end open."""
        start = np.searchsorted(self.date, np.datetime64(first)) if first else 0
        stop = np.searchsorted(self.date, np.datetime64(last), "right") if last else len(self)
        return self[start:stop]

    def last_priced_row(self, row: int) -> int:
        """`row` if it has a price, else the last before it that has one, else the first that has."""
        priced = np.flatnonzero(self.is_priced)
        return int(priced[max(0, int(np.searchsorted(priced, row, "right")) - 1)])

    @property
    def is_priced(self) -> Bools:
        return is_price(self.close)

    @property
    def traded_value(self) -> Floats:
        """The money traded, in the unit of the prices; NaN where it is unknown."""
        value = np.where(np.isnan(self.turnover), self.volume * self.close, self.turnover)
        return np.where(np.isfinite(value), value, np.nan)

    @property
    def quoted_days(self) -> Days:
        """The days that have a close, good or bad."""
        is_quoted = np.isfinite(self.close)
        return self.date if is_quoted.all() else self.date[is_quoted]


def is_price(values: Floats) -> Bools:
    return np.isfinite(values) & (values > 0)


def to_return(growth: Floats) -> Floats:
    """Rounded to 13 decimals, so that rescaled prices give the same returns and the same rank ties."""
    return np.maximum(np.round(growth - 1, 13), -1 + 1e-13)


def compound(values: Floats, rows: Ints, operation: np.ufunc = np.multiply) -> Floats:
    """For each of `rows`, the product of the values after the previous one, up to and including its own."""
    if not len(rows):
        return np.empty(0)
    return np.asarray(operation.reduceat(values[: rows[-1] + 1], np.append(0, rows[:-1] + 1)))


def source_returns(bars: Bars) -> Floats:
    """Each priced bar's total return since the priced bar before it; NaN elsewhere.

    It comes from the adjusted closes where both bars have one, and else from close, dividend and split.
    """
    rows = np.flatnonzero(bars.is_priced)
    close, adjusted = bars.close[rows], bars.adj_close[rows]
    adjusted = np.where(is_price(adjusted), adjusted, np.nan)
    growth = adjusted[1:] / adjusted[:-1]
    if np.isnan(growth).any():
        # An event on a day with no price counts on the next day that has one.
        dividend = compound(np.where(is_price(bars.dividend), bars.dividend, 0), rows, np.add)[1:]
        split = compound(np.where(is_price(bars.split), bars.split, 1), rows)[1:]
        move = (close[1:] + dividend) / close[:-1]
        growth = np.where(np.isnan(growth), move * _splits_in_closes(move, split), growth)
    returns = np.full(len(bars), np.nan)
    returns[rows[1:]] = to_return(growth)
    return returns


def shows_split(growth: float, split: float) -> bool:
    """Whether a move is smaller with the split taken out of it."""
    return bool(abs(np.log(growth * split)) < abs(np.log(growth)))


def _splits_in_closes(move: Floats, split: Floats) -> Floats:
    """The listed splits that the closes still show, and 1 for those that they are already adjusted for."""
    shown = np.ones_like(split)
    last_plain_verdict = None
    for row in np.flatnonzero(split != 1):
        is_shown = shows_split(move[row], split[row])
        if abs(np.log(split[row])) >= np.log(PLAIN_SPLIT):
            last_plain_verdict = is_shown
        elif last_plain_verdict is not None and abs(np.log(split[row])) < np.log(VISIBLE_EVENT):
            is_shown = last_plain_verdict
        if is_shown:
            shown[row] = split[row]
    return shown
