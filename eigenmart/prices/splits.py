"""Finds the splits that a symbol's returns still show, whether or not the source lists them.

The constants were chosen on US stocks of 2005 to 2024: see docs/data-quality.md.
"""

from collections.abc import Iterator

import numpy as np

from eigenmart.numerics.arrays import Bools, Floats, Ints
from eigenmart.prices.bars import Bars, is_price
from eigenmart.prices.dividends import MISDATED_BARS
from eigenmart.prices.false_moves import RECENT_BARS, FalseMove, recent_volatility

SPLIT_REACH = np.timedelta64(30, "D")

_SMALLEST_SPLIT = np.log(1.04)
_MISDATED_SPLIT = np.log(1.09)
# A split of this size or more is also looked for on the days around its listed date, and in both directions.
_ROAMING_SPLIT = np.log(1.4)
_HUGE_SPLIT, _BEYOND_ANY_MOVE = np.log(4), np.log(50)
_WHOLE_RATIOS = np.array([2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40, 50])
USUAL_SPLITS = np.concatenate([[1.5], _WHOLE_RATIOS, 1 / _WHOLE_RATIOS])
# A move fits a ratio within this share of its size: 3% for 3-for-2, 5% for 2-for-1, 17% for 10-for-1.
_SLACK = 0.075
_SMALLEST_UNLISTED = (1 - _SLACK) * np.log(1.5)
SMALLEST_UNDOING = _SMALLEST_UNLISTED * 2 / 3
_CALM_RANGE = 1.15
_CALM_VOLUME = 3
# Boards split a stock that is doing well. One that moves by this much a day and then falls is failing.
_DISTRESS = 0.08
# In recent standard deviations. Real moves below the first are common; above the second they bring heavy volume.
_SURPRISING, _IMPLAUSIBLE = 12, 15
_ORDINARY_DAY = 0.05


def listed_splits(bars: Bars, usable: Ints, moves: Floats) -> Iterator[FalseMove]:
    """`moves` are the log moves into the `usable` rows."""
    for row in np.flatnonzero(is_price(bars.split) & (bars.split != 1)):
        day, split = bars.date[row], bars.split[row]
        for i in _moves_like_split(bars, usable, moves, day, split):
            factor = split if moves[i] * np.log(split) > 0 else 1 / split
            detail = f"A move of {np.expm1(moves[i]):+.0%} mirrors the {ratio_words(split)} split listed on {day}."
            yield FalseMove(int(usable[i]), factor, "unapplied_split", detail)


def _moves_like_split(bars: Bars, usable: Ints, moves: Floats, day: np.datetime64, split: float) -> list[int]:
    """The smaller the split, the more a real move can resemble it, and the more evidence it takes."""
    days, size = bars.date[usable], abs(np.log(split))
    on_day = int(np.searchsorted(days, day))  # the first bar from then on, however long a suspension
    misfit = np.abs(np.abs(moves) - size) / size
    if size < _ROAMING_SPLIT:
        recent = np.abs(moves[np.searchsorted(days, day - SPLIT_REACH) : on_day])
        if size < _SMALLEST_SPLIT or not len(recent):
            return []
        # Beside raw closes, a split is often dated a little early or late.
        is_raw = not is_price(bars.adj_close[usable[on_day - 1]])
        reach = MISDATED_BARS if is_raw and size >= _MISDATED_SPLIT else 0
        is_like = (misfit < 1 / 3) & (moves * np.log(split) < 0) & (np.abs(moves) > 6 * np.median(recent))
        nearest_first = sorted(np.flatnonzero(is_like).tolist(), key=lambda i: abs(i - on_day))
        return [i for i in nearest_first[:1] if abs(i - on_day) <= reach]
    near = np.flatnonzero((misfit < 1 / 3) & (np.abs(days - day) <= SPLIT_REACH)).tolist()
    shown = [on_day] if on_day < len(days) and misfit[on_day] < 1 / 3 else []
    misdated = [i for i in near if i != on_day and _may_be_misdated(bars, usable[i], moves[i], size, misfit[i])]
    if any(moves[i] * np.log(split) < 0 for i in shown + misdated):
        return sorted(shown + misdated)
    # A stock often crashes around a reverse split, so a move against the split's direction needs a calm volume.
    # After the split, a source that has rescaled the close has rescaled the volume too.
    rescaling = {i: np.exp(min(moves[i], 0)) if i > on_day else 1 for i in misdated}
    return sorted(shown + [i for i in misdated if _relative_volume(bars, usable[i]) * rescaling[i] <= _CALM_VOLUME])


def _may_be_misdated(bars: Bars, row: int, move: float, size: float, misfit: float) -> bool:
    """A stock that needs a huge reverse split has a wide range on any day, so there only the money traded is news."""
    if size < _HUGE_SPLIT:
        return misfit < 1 / 6 and not _is_news(bars, row, size)
    return size >= _BEYOND_ANY_MOVE or not _relative_volume(bars, row) * np.exp(-abs(move)) > _CALM_VOLUME


def unlisted_splits(bars: Bars, usable: Ints, moves: Floats, is_settled: Bools) -> Iterator[FalseMove]:
    """Each verdict uses its own bar and earlier ones, and a spike also the next. `is_settled` marks rows to skip."""
    moves, last = moves.copy(), None
    for i in np.flatnonzero((np.abs(moves) >= SMALLEST_UNDOING) & ~is_settled[usable]).tolist():
        row = int(usable[i])
        is_adjusted = bool(is_price(bars.adj_close[usable[i - 1 : i + 1]]).all())
        if last and _undoes(moves[np.searchsorted(usable, last.row) : i + 1], last.factor):
            detail = f"A move of {np.expm1(moves[i]):+.0%} undoes that of {bars.date[last.row]}, and is left out too."
            found, last = FalseMove(row, 1 / last.factor, "possible_split", detail), None
        elif verdict := _judge(bars, row, moves[i], recent_volatility(moves[:i]), is_adjusted):
            found, last = verdict, None if verdict.is_left_in else verdict
        elif _is_spike(bars, row, moves[i : i + 2], recent_volatility(moves[:i])):
            detail = f"A move of {np.expm1(moves[i]):+.0%} that the next bar undoes may be a bad print. Both stay in."
            yield from (FalseMove(int(own), 1, "possible_split", detail, False) for own in usable[i : i + 2])
            moves[i : i + 2] = 0
            continue
        else:
            continue
        # A move that is in doubt must not widen the yardstick for the next one.
        moves[i] -= moves[i] if found.is_left_in else np.log(found.factor)
        yield found


def _is_spike(bars: Bars, row: int, two_moves: Floats, volatility: float) -> bool:
    size = abs(two_moves[0])
    is_surprising = size >= _SMALLEST_UNLISTED and size >= _SURPRISING * volatility
    return is_surprising and abs(two_moves.sum()) < _SLACK * 2 * size and not _is_news(bars, row, size)


def _undoes(moves_since: Floats, factor: float) -> bool:
    """A bad print comes back. Taking out only the first leg would shift every later level."""
    size = np.log(factor)
    return bool(np.count_nonzero(moves_since) <= RECENT_BARS and abs(moves_since[-1] + size) < abs(size) / 3)


def _judge(bars: Bars, row: int, move: float, volatility: float, is_adjusted: bool) -> FalseMove | None:
    """Returns None for a real move. A comparison with NaN is false, so missing evidence counts for neither side.

    Nearly every large move fits some ratio, so only an ordinary volume is evidence enough to take a move out.
    """
    split = float(USUAL_SPLITS[np.argmin(np.abs(np.log(USUAL_SPLITS) + move))])
    size, rest = abs(np.log(split)), move + np.log(split)
    surprise, activity = abs(move) / volatility, _relative_volume(bars, row)
    is_failing = move < 0 and volatility > _DISTRESS
    if abs(move) < _SMALLEST_UNLISTED or surprise < _SURPRISING or is_failing or _is_news(bars, row, size):
        return None
    # A split multiplies the shares traded by its ratio; a reverse split at least does not raise them.
    is_quiet = 0 < activity <= max(2 * np.exp(-move), 1) and surprise >= _IMPLAUSIBLE
    fits, moved = abs(rest) <= _SLACK * size, f"A move of {np.expm1(move):+.0%}"
    # A real rise of that size brings far more volume than _is_news lets pass.
    has_evidence = is_quiet or (fits and 0 < activity <= (2 * split if move < 0 else np.inf))
    cause = f"a {ratio_words(split)} split" if fits else "a split or a spin-off"
    if is_adjusted:
        detail = f"{moved} on ordinary volume may be {cause} that the adjusted closes miss. It stays in."
        return FalseMove(row, 1, "possible_split", detail, is_excluded=False) if is_quiet else None
    if is_quiet and fits and abs(rest) <= _ORDINARY_DAY + volatility:
        detail = f"{moved} on ordinary volume is a {ratio_words(split)} split and a return of {np.expm1(rest):+.1%}."
        return FalseMove(row, 1 / split, "unlisted_split", detail, is_excluded=False)
    if has_evidence:
        detail = f"{moved} on ordinary volume may be {cause}, and is left out."
        return FalseMove(row, float(np.exp(move)), "possible_split", detail)
    detail = f"{moved} may be {cause}, but no volume bears that out. It stays in."
    return FalseMove(row, 1, "possible_split", detail, is_excluded=False) if fits else None


def _relative_volume(bars: Bars, row: int) -> float:
    """The day's volume over that of the last days with trades. Infinite for the very first trade."""
    earlier = bars.volume[:row]
    traded = earlier[earlier > 0][-RECENT_BARS:]
    if len(traded):
        return float(bars.volume[row] / np.median(traded))
    return np.inf if bars.volume[row] > 0 and (earlier == 0).any() else np.nan


def _is_news(bars: Bars, row: int, size: float) -> bool:
    """Whether the day's range or volume is unusual, as in a crash or a squeeze. A split leaves both normal."""
    is_heavy = _relative_volume(bars, row) > _CALM_VOLUME * np.exp(size)
    return bool(is_heavy or bars.high[row] > _CALM_RANGE * bars.low[row])


def usual_split(ratio: float) -> float | None:
    """The usual split that is within 3% of `ratio`, if any is."""
    nearest = float(USUAL_SPLITS[np.argmin(np.abs(USUAL_SPLITS - ratio))])
    return nearest if abs(ratio / nearest - 1) < 0.03 else None


def ratio_words(split: float) -> str:
    return f"{split:.5g}-for-1" if split > 1 else f"1-for-{1 / split:.5g}"
