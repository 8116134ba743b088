"""Decides which of a symbol's bars the analyses may take, and the returns between them.

A verdict on a bar uses nothing dated later, except a split listed in the next `SPLIT_REACH` days.
The words of an issue hold no price, so that they stay true when a split rescales history.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eigenmart.arrays import Bools, Floats, Ints
from eigenmart.bars import Bars, Days, compound, is_price, shows_split, to_return

SPLIT_REACH = np.timedelta64(30, "D")
STALE_RUN = 5

_FLOAT32_ERROR = 2e-7
# A suspended stock's close can move once or twice, when it is adjusted for a dividend.
_MOVES_WITHOUT_VOLUME = 5
_UNITS = np.array([100, 1000])
_UNIT_SLACK = np.log(1.3)
_SMALLEST_SPLIT = np.log(1.04)
# From this size on, a false move is looked for on the days around a split too, and in both directions.
_ROAMING_SPLIT = np.log(1.4)
_HUGE_SPLIT = np.log(4)
_USUAL_SPLITS = np.array([2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40, 50])
_SPLIT_MOVES = np.log(np.concatenate([[2 / 3], 1 / _USUAL_SPLITS, _USUAL_SPLITS]))
_SPLIT_SLACK = 0.05
_CALM_RANGE = 1.15
_CALM_VOLUME = 3


class Issue(NamedTuple):
    row: int
    kind: str
    detail: str
    is_excluded: bool


@dataclass(frozen=True)
class Cleaned:
    is_observed: Bools
    total_return: Floats  # since the last observed bar; NaN where not observed, and on the first
    spans_gap: Bools
    issues: list[Issue]


def clean(
    bars: Bars,
    source_return: Floats,
    trading_days: Days,
    corrections: dict[int, float] | None = None,
    large_move: float = 0.5,
    splits: dict[int, float] | None = None,
) -> Cleaned:
    """`corrections` maps a row to the factor that puts its close right, or to NaN to exclude it.

    For a bar with no price, the factor is on the last price before it.
    `splits` maps a row to a split that the user knows of, which is taken out only while the move still shows it.
    """
    factor, is_overridden = np.ones(len(bars)), np.zeros(len(bars), dtype=bool)
    for row, value in (corrections or {}).items():
        factor[row], is_overridden[row] = value, True
    is_struck = np.isnan(factor)
    factor[is_struck] = 1
    growth = np.where(np.isnan(source_return), 1, 1 + source_return) * factor / np.append(1, factor[:-1])

    day_number = np.searchsorted(trading_days, bars.date)
    is_on_calendar = trading_days.take(day_number, mode="clip") == bars.date
    is_observed = np.ones(len(bars), dtype=bool)
    issues: list[Issue] = []

    def exclude(rows: Ints, kind: str, detail: str) -> None:
        issues.extend(Issue(row, kind, detail, True) for row in rows[is_observed[rows]].tolist())
        is_observed[rows] = False

    exclude(np.flatnonzero(is_struck), "override", "The overrides file excludes this bar.")
    exclude(np.flatnonzero(~is_on_calendar), "off_calendar", "Under half of the listed members have a bar.")
    is_unpriced = ~bars.is_priced & ~is_overridden
    exclude(np.flatnonzero(is_unpriced), "bad_price", "The close is missing, not finite or not above zero.")

    usable = np.flatnonzero(is_observed)
    for row, split in (splits or {}).items():
        i = int(np.searchsorted(usable, row))
        if is_shown := 0 < i < len(usable) and shows_split(compound(growth, usable)[i], split):
            growth[usable[i]] *= split
        effect = "which is taken out of the return" if is_shown else "but the return shows none, and is left as it is"
        issues.append(Issue(row, "override", f"The overrides file gives a {_ratio(split)} split, {effect}.", False))

    moves = np.log(compound(growth, usable))
    moves[:1] = 0
    for i, false_factor, kind, detail in _false_moves(bars, usable, moves):
        if is_observed[usable[i]] and not is_overridden[usable[i]]:
            # The rest of that day's move is real, and reaches the holder with the next observed bar.
            growth[usable[i]] /= false_factor
            exclude(usable[i : i + 1], kind, detail)

    is_suspended, is_stale = _untraded(bars.close[usable] * factor[usable], bars.volume[usable])
    is_judged = ~is_overridden[usable]
    exclude(usable[is_suspended & is_judged], "suspended", "The volume is 0 and the close is unchanged.")
    exclude(usable[is_stale & is_judged], "stale", f"The close is unchanged for {STALE_RUN} bars or more.")

    observed = np.flatnonzero(is_observed)
    total_return, spans_gap = np.full(len(bars), np.nan), np.zeros(len(bars), dtype=bool)
    total_return[observed[1:]] = to_return(compound(growth, observed)[1:])
    spans_gap[observed[1:]] = np.diff(day_number[observed]) > 1
    for row in np.flatnonzero(is_overridden & is_observed).tolist():
        issues.append(Issue(row, "override", "The overrides file gives this bar's close.", False))
    issues.extend(_flags(bars, np.where(is_overridden, np.nan, total_return), large_move))
    return Cleaned(is_observed, total_return, spans_gap, issues)


def return_index(cleaned: Cleaned, first_row: int = 0, level: float | None = None) -> Floats:
    """The running product of 1 + total return from `first_row` on, continuing from `level` if given."""
    growth = np.nan_to_num(1 + cleaned.total_return[first_row:], nan=1)
    index = np.cumprod(np.append(level or 1, growth))[1:]
    return np.where(np.logical_or.accumulate(cleaned.is_observed)[first_row:], index, np.nan)


def known_volume(bars: Bars) -> Floats:
    """The volume of a symbol's whole history, with NaN where a 0 only means that the source has none.

    Indices and currencies come that way. It shows once the close has kept moving before any volume was reported.
    """
    has_traded = bars.volume > 0
    n_before = int(np.argmax(has_traded)) if has_traded.any() else len(bars)
    priced = np.flatnonzero(is_price(bars.close[:n_before]))
    moved = priced[~_is_unchanged(bars.close[priced])][1:]
    if len(moved) < _MOVES_WITHOUT_VOLUME:
        return bars.volume
    volume = bars.volume.copy()
    volume[moved[_MOVES_WITHOUT_VOLUME - 1] : n_before] = np.nan
    return volume


def _false_moves(bars: Bars, usable: Ints, moves: Floats) -> Iterator[tuple[int, float, str, str]]:
    """Positions in `usable` whose move a listed split or a change of unit explains, with the factor."""
    for row in np.flatnonzero(is_price(bars.split) & (bars.split != 1)):
        day, split = bars.date[row], bars.split[row]
        for i in _moves_like_split(bars, usable, moves, day, split):
            false_factor = split if moves[i] * np.log(split) > 0 else 1 / split
            detail = f"A move of {np.expm1(moves[i]):+.0%} mirrors the {_ratio(split)} split listed on {day}."
            yield i, false_factor, "unapplied_split", detail
    for i in np.flatnonzero(np.abs(moves) > np.log(_UNITS[0]) - _UNIT_SLACK).tolist():
        for unit in _UNITS[np.abs(abs(moves[i]) - np.log(_UNITS)) < _UNIT_SLACK]:
            detail = f"The price is about {unit} times {'higher' if moves[i] > 0 else 'lower'} than the last."
            yield i, float(unit) ** np.sign(moves[i]), "unit_change", detail


def _moves_like_split(bars: Bars, usable: Ints, moves: Floats, day: np.datetime64, split: float) -> list[int]:
    """The smaller the split, the more a real move can resemble it, and the more evidence it takes."""
    days, size = bars.date[usable], abs(np.log(split))
    on_day = int(np.searchsorted(days, day))  # the first bar from then on, however long a suspension
    misfit = np.abs(np.abs(moves) - size) / size
    if size < _ROAMING_SPLIT:
        if size < _SMALLEST_SPLIT or on_day == len(days) or moves[on_day] * np.log(split) > 0:
            return []
        recent = np.abs(moves[np.searchsorted(days, day - SPLIT_REACH) : on_day])
        stands_out = len(recent) > 0 and abs(moves[on_day]) > 6 * np.median(recent)
        return [on_day] if stands_out and misfit[on_day] < 1 / 3 else []
    return [
        i
        for i in np.flatnonzero(misfit < 1 / 3).tolist()
        if i == on_day
        or (
            abs(days[i] - day) <= SPLIT_REACH
            and (size >= _HUGE_SPLIT or (misfit[i] < 1 / 6 and not _is_news(bars, usable[i], np.exp(size))))
        )
    ]


def _untraded(close: Floats, volume: Floats) -> tuple[Bools, Bools]:
    """Suspended bars, and stale ones: repeats for which no fresh volume shows a trade."""
    is_unchanged = _is_unchanged(close)
    is_repeat = is_unchanged.copy()
    is_repeat[1:] &= np.isnan(volume[1:]) | (volume[1:] == volume[:-1])
    rows = np.arange(len(close))
    run_length = rows - np.maximum.accumulate(np.where(is_repeat, 0, rows))
    return is_unchanged & (volume == 0), run_length >= STALE_RUN


def _is_unchanged(close: Floats) -> Bools:
    return np.abs(np.diff(close, prepend=np.nan)) <= _FLOAT32_ERROR * close


def _flags(bars: Bars, total_return: Floats, large_move: float) -> Iterator[Issue]:
    moves = np.log1p(total_return)
    large = -np.log1p(-large_move)
    for row in np.flatnonzero(np.abs(moves) >= min(large, -_SPLIT_MOVES[0] - _SPLIT_SLACK)).tolist():
        nearest = _SPLIT_MOVES[np.argmin(np.abs(_SPLIT_MOVES - moves[row]))]
        move = f"A move of {total_return[row]:+.0%}"
        if abs(moves[row] - nearest) < _SPLIT_SLACK and not _is_news(bars, row, np.exp(-nearest)):
            detail = f"{move} looks like a {_ratio(np.exp(-nearest))} split, which the source does not list."
            yield Issue(row, "possible_split", detail, False)
        elif abs(moves[row]) >= large:
            yield Issue(row, "large_move", f"{move}.", False)


def _is_news(bars: Bars, row: int, split: float) -> bool:
    """A split passes quietly overnight, while a crash or a squeeze shows in the day's range or volume."""
    volumes = bars.volume[np.searchsorted(bars.date, bars.date[row] - SPLIT_REACH) : row]
    volumes = volumes[volumes > 0]
    is_busy = len(volumes) > 0 and bars.volume[row] > _CALM_VOLUME * max(split, 1) * np.median(volumes)
    return bool(is_busy or bars.high[row] > _CALM_RANGE * bars.low[row])


def _ratio(split: float) -> str:
    return f"{split:.5g}-for-1" if split > 1 else f"1-for-{1 / split:.5g}"
