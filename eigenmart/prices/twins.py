"""One series under two symbols, side by side or one after the other, as a renamed company leaves it."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import date, timedelta
from itertools import compress, pairwise

import numpy as np

from eigenmart.numerics.arrays import Ints
from eigenmart.prices.bars import Bars, is_price
from eigenmart.prices.revisions import common_rows, rounding_error

_PERIOD_DAYS = 28
_PERIODS_TRIED = 3
_LEAST_RISES = 3
_DAYS_COMPARED = 20
# Between the last close under one ticker and the first under the next: days, and the ratios of prices and of volumes.
_MOST_DAYS_BETWEEN, _PRICE_SLACK, _VOLUME_SLACK = 4, 1.1, 4
_ABSENCE = np.timedelta64(30, "D")


def find_twins(bars: Mapping[str, Bars]) -> dict[tuple[str, str], date]:
    """The pairs whose closes are in one proportion, to their last digit, with the last day on which they are.

    Comparing all pairs would be slow. Those are compared that rose on the same days in one of either's last periods.
    """
    patterns = {symbol: _rises_by_period(own) for symbol, own in bars.items()}
    latest = defaultdict(list)
    for symbol, own in patterns.items():
        for pattern in own[-_PERIODS_TRIED:].tolist():
            latest[pattern].append(symbol)
    endings = _Endings(bars)
    pairs = set()
    for symbol, own in patterns.items():
        others = {other for pattern in latest.keys() & own.tolist() for other in latest[pattern]} - {symbol}
        pairs |= {(min(symbol, other), max(symbol, other)) for other in endings.not_apart_from(symbol, list(others))}
    return {pair: day for pair in sorted(pairs) if (day := _in_proportion_until(bars[pair[0]], bars[pair[1]]))}


class _Endings:
    """Among thousands, chance pairs a symbol with many. Nearly all end on its days, and are ruled out at once."""

    def __init__(self, bars: Mapping[str, Bars]) -> None:
        self._rows = {symbol: row for row, symbol in enumerate(bars)}
        self._days, self._logs = np.full((2, len(bars), _DAYS_COMPARED), np.nan)
        self._errors = np.zeros(len(bars))
        for row, own in enumerate(bars.values()):
            days, closes = own.date[-_DAYS_COMPARED:], own.close[-_DAYS_COMPARED:]
            if is_price(closes).sum() == _DAYS_COMPARED and closes[-1] != closes[-2]:
                self._days[row], self._logs[row] = days.astype(np.int64), np.log(closes)
                self._errors[row] = rounding_error(closes).max()

    def not_apart_from(self, symbol: str, others: list[str]) -> list[str]:
        row, rows = self._rows[symbol], [self._rows[other] for other in others]
        drifts = np.ptp(self._logs[rows] - self._logs[row], axis=1)
        is_apart = (self._days[rows] == self._days[row]).all(axis=1)
        is_apart &= drifts > 3 * (self._errors[rows] + self._errors[row])
        return list(compress(others, ~is_apart))


def find_successors(bars: Mapping[str, Bars]) -> dict[tuple[str, str], date]:
    """The pairs of which one starts where the other ends, at its price and volume, with the day on which it does."""
    last_day = max((own.date[-1] for own in bars.values()), default=None)
    starts, ends = defaultdict(list), []
    for symbol, own in bars.items():
        for start, stop in pairwise([0, *np.flatnonzero(np.diff(own.date) > _ABSENCE) + 1, len(own)]):
            starts[own.date[start].item()].append((symbol, own[start : min(stop, start + _DAYS_COMPARED)]))
            if own.date[stop - 1] != last_day:
                ends.append((symbol, own[max(start, stop - _DAYS_COMPARED) : stop]))
    return {
        (old, new): day
        for old, last in ends
        for day in (last.date[-1].item() + timedelta(days=n + 1) for n in range(_MOST_DAYS_BETWEEN))
        for new, first in starts.get(day, [])
        if _goes_on(last, first)
    }


def _goes_on(last: Bars, first: Bars) -> bool:
    volumes = [np.median(own.volume) for own in (last, first)]
    has_other_volume = min(volumes) > 0 and max(volumes) > _VOLUME_SLACK * min(volumes)
    return bool(last.close[-1] / _PRICE_SLACK < first.close[0] < last.close[-1] * _PRICE_SLACK and not has_other_volume)


def _rises_by_period(bars: Bars) -> Ints:
    """For each period, its number and then a bit for each day on which the close rose."""
    days = bars.date[1:][bars.close[1:] > bars.close[:-1]].astype(np.int64)
    period, day = np.divmod(days, _PERIOD_DAYS)
    starts = np.flatnonzero(np.diff(period, prepend=period[:1] - 1))
    patterns: Ints = (period[starts] << _PERIOD_DAYS) + np.add.reduceat(1 << day, starts)
    return patterns[np.flatnonzero(np.bitwise_count(patterns % 2**_PERIOD_DAYS) >= _LEAST_RISES)]


def _in_proportion_until(one: Bars, other: Bars) -> date | None:
    """Judged up to the last day on which both moved, since a vendor may pad the old symbol with its last close."""
    last: date = min(own.date[np.flatnonzero(np.diff(own.close))[-1] + 1] for own in (one, other)).item()
    one, other = (own.between(None, last)[-2 * _DAYS_COMPARED :] for own in (one, other))
    rows, other_rows = (own[-_DAYS_COMPARED:] for own in common_rows(one, other))
    if len(rows) < _DAYS_COMPARED / 2:
        return None
    closes, other_closes = one.close[rows], other.close[other_rows]
    ratio = closes / other_closes
    allowance = rounding_error(closes) + rounding_error(other_closes)
    is_equal = np.abs(ratio / np.median(ratio) - 1) <= allowance
    # Prices that move by a tick or two are all in proportion, to within a tick.
    is_telling = np.array_equal(closes, other_closes) or np.ptp(np.log(closes)) > 5 * allowance.max()
    return last if is_equal.all() and is_telling else None
