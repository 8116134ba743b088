"""Tests that a signal does not look ahead, and that its lookback is long enough.

Both compute it again on parts of the histories. A peek shows only just before a cut, and may need a rare event. So the
parts end where one would show: at the signal's extremes, at those of its columns, at gaps, and where each condition in
its formula comes out the rarer way.
"""

import re
from bisect import bisect_left
from contextlib import suppress
from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Bools, Floats, Ints
from eigenmart.signals.definitions import Signal
from eigenmart.signals.evaluation import FAILURES, Histories

MAX_LOOKBACK = 5040
# Of the spread of a symbol's values. A recursive average never quite forgets, and this much of its past may be lost.
LOOKBACK_TOLERANCE = 1e-3
_ROUNDING, _NUDGE = 1e-9, 1e-13
_N_PARTS, _MOST_WINDOWS, _WINDOW_ROWS = 3, 400, 30_000
_MOST_CONDITIONS = 12
# As polars prints a formula. It spares asking for the type of every part.
_LOGIC = re.compile(r"[<>=&|]|\.(is_|not|has_)")


def find_fault(signal: Signal, histories: Histories, values: Floats, are_whole: bool = True) -> str | None:
    """`values` are the signal's on `histories`. Unless those `are_whole`, only a peek can be shown."""
    if not len(values):
        return None
    fault = _peeking(signal, histories, values, _cuts(signal, histories, values))
    if fault or not are_whole or np.isnan(values).all():
        return fault
    return _peeking_across_a_gap(signal, histories, values) or _forgetting(signal, histories, values)


def _cuts(signal: Signal, histories: Histories, values: Floats) -> Ints:
    telling = _telling_rows(values, np.ones(len(values), dtype=bool))
    # A backward fill shows while a window is still filling up.
    early = (histories.start_of(telling[-1:]) + np.array([0, signal.lookback // 2])).clip(max=telling[-1])
    events = [histories.events(column) for column in signal.columns]
    for condition in _conditions(signal.expression, histories):
        with suppress(*FAILURES):  # it may make sense only inside the rest
            (holds,) = histories.values([replace(signal, expression=condition)])
            rarer = min(filter(len, (np.flatnonzero(holds == way) for way in (0, 1))), key=len)
            events.append(rarer[[0, len(rarer) // 2, -1]])
    return np.unique(np.concatenate([telling, early, *events]))


def _conditions(expression: pl.Expr, histories: Histories) -> list[pl.Expr]:
    """The parts of it that are true or false."""
    found: list[pl.Expr] = []
    waiting, empty = [expression], histories.rows.clear().lazy()
    while waiting and len(found) < _MOST_CONDITIONS:
        part = waiting.pop()
        waiting += part.meta.pop()
        with suppress(*FAILURES):
            if _LOGIC.search(str(part)) and empty.select(part).collect_schema().dtypes() == [pl.Boolean]:
                found.append(part)
    return found


def _peeking(signal: Signal, histories: Histories, values: Floats, cuts: Ints) -> str | None:
    cut, origins = histories.stretches(histories.start_of(cuts), cuts, signal.columns)
    (without,) = cut.values([signal])
    if (is_wrong := _differ(values[origins], without, 0)).any():
        is_wrong &= _is_firm(signal, cut, without, 0)
    if not len(wrong := np.flatnonzero(is_wrong)):
        return None
    place = wrong[cut.numbers[wrong] == cut.numbers[wrong[0]]][-1]
    row, last_day = origins[place], _day(histories, cuts[cut.numbers[place]])
    shown = _both(values[row], without[place])
    return f"looks ahead: {_subject(histories, row)} is {shown} once the days after {last_day} are cut off"


def _peeking_across_a_gap(signal: Signal, histories: Histories, values: Floats) -> str | None:
    """The data may have no gap yet, so one is made, just before a day on which the signal has a value."""
    after = np.flatnonzero(np.isfinite(values))[-1:]
    first = np.maximum(histories.start_of(after), after - 2 * signal.lookback - 4)
    both, origins = histories.stretches(np.r_[first, first], np.r_[after - 1, after], signal.columns)
    if (n_before := len(origins) // 2) < 2:
        return None
    is_kept = pl.Series((origins < first + n_before // 2) | (origins == after))
    holed = replace(both, rows=both.rows.with_columns(pl.when(is_kept).then(pl.selectors.float())))
    with suppress(*FAILURES):  # a gap that is not in the data is no reason to fail
        without, whole = np.split(holed.values([signal])[0], [n_before])
        if len(wrong := np.flatnonzero(_differ(whole[:-1], without, 0))):
            return f"looks ahead: after a gap in its data, {_subject(histories, origins[wrong[-1]])} needs a later day"
    return None


def _forgetting(signal: Signal, histories: Histories, values: Floats) -> str | None:
    is_old = (histories.ages > signal.lookback) & histories.is_stored
    old, n_even = np.flatnonzero(is_old), min(_MOST_WINDOWS, _WINDOW_ROWS // (signal.lookback + 1))
    rows = np.union1d(_telling_rows(values, is_old), old[:: len(old) // n_even + 1])
    wrong, short = _forgotten(signal, histories, values, rows, signal.lookback)
    if not len(wrong):
        return None
    if peek := _peeking(signal, histories, values, wrong[-_N_PARTS:]):
        return peek

    def is_enough(lookback: int) -> bool:
        return not len(_forgotten(signal, histories, values, rows, lookback)[0])

    most = min(MAX_LOOKBACK, int(histories.ages[rows].max()) // 2)
    cure = f"No lookback up to {most} was enough, so give it a window"
    if most > signal.lookback and is_enough(most):
        cure = f"Try lookback={bisect_left(range(most), True, signal.lookback, key=is_enough)} or more"
    shown = f"{_subject(histories, wrong[-1])} is {_both(values[wrong[-1]], short[-1])}"
    return f"needs more than its lookback of {signal.lookback}: {shown} from those days alone. {cure}"


def _forgotten(signal: Signal, histories: Histories, values: Floats, rows: Ints, lookback: int) -> tuple[Ints, Floats]:
    """Those of `rows` that get another value from `lookback` days alone, and that value."""
    windows, _ = histories.stretches(np.maximum(histories.start_of(rows), rows - lookback), rows, signal.columns)
    if not len(rows):
        return rows, values[:0]
    (found,), is_last = windows.values([signal]), np.diff(windows.numbers, append=-1) != 0
    short, allowances = found[is_last], np.zeros(len(rows))
    for place in np.flatnonzero(_differ(values[rows], short, 0)):
        allowances[place] = LOOKBACK_TOLERANCE * _spread(values[histories.start_of(rows[place]) : rows[place] + 1])
    if (is_wrong := _differ(values[rows], short, allowances)).any():
        is_wrong &= _is_firm(signal, windows, found, allowances[windows.numbers])[is_last]
    return rows[is_wrong], short[is_wrong]


def _is_firm(signal: Signal, histories: Histories, values: Floats, allowances: Floats | float) -> Bools:
    """At a tie, or over closes that stand still, rounding decides. Such a value moves when its inputs barely do."""
    noise, is_firm = pl.Series(np.random.default_rng(0).normal(size=len(values))), np.ones(len(values), dtype=bool)
    for nudge in (_NUDGE, -_NUDGE):
        nudged = replace(histories, rows=histories.rows.with_columns(pl.selectors.float() * (1 + nudge * noise)))
        is_firm &= ~_differ(values, nudged.values([signal])[0], allowances + 1e-6 * np.abs(values))
    return is_firm


def _telling_rows(values: Floats, is_allowed: Bools) -> Ints:
    """From each part of the allowed rows: the middle one, and those of its highest and lowest value."""
    rows = []
    for part in filter(len, np.array_split(np.flatnonzero(is_allowed), _N_PARTS)):
        own = values[part]
        rows += [part[len(part) // 2], *(part[np.argmax(own == end.reduce(own))] for end in (np.fmax, np.fmin))]
    return np.unique(np.array(rows, dtype=np.int64))


def _spread(values: Floats) -> float:
    """The range of the middle half, which a few wild values do not widen."""
    ordered = np.sort(values[np.isfinite(values)])
    return float(ordered[len(ordered) * 3 // 4] - ordered[len(ordered) // 4]) if len(ordered) else 0


def _differ(one: Floats, other: Floats, allowance: Floats | float) -> Bools:
    is_apart: Bools = np.abs(one - other) > allowance + _ROUNDING * np.abs(one)
    is_apart |= np.isnan(one) != np.isnan(other)
    return is_apart


def _day(histories: Histories, row: int) -> date:
    day: date = histories.rows["date"][int(row)]
    return day


def _subject(histories: Histories, row: int) -> str:
    return f"its value for {histories.rows['symbol'][int(row)]} on {_day(histories, row)}"


def _both(whole: float, part: float) -> str:
    for digits in (4, 8, 12):
        one, other = ("null" if np.isnan(value) else f"{value:.{digits}g}" for value in (whole, part))
        if one != other:
            break
    return f"{one}, but {other}"
