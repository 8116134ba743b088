"""Decides which of a symbol's bars the analyses may take, and the returns between them.

Cleaning a bar uses nothing dated later, except a split listed in the next `SPLIT_REACH` days, a dividend that the
source lists or counts again on the next bar, and a jump that the next bar undoes.
An issue's text quotes no price, so that it stays true when a split rescales history.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from eigenmart.numerics.arrays import Bools, Floats, Ints
from eigenmart.prices.bars import Bars, Days, compound, is_price, shows_split, to_return
from eigenmart.prices.delistings import new_listings
from eigenmart.prices.dividends import MISDATED_BARS, bad_dividends
from eigenmart.prices.false_moves import FalseMove
from eigenmart.prices.market_moves import MarketMoves
from eigenmart.prices.splits import SMALLEST_UNDOING, listed_splits, ratio_words, unlisted_splits

STALE_RUN = 5

_FLOAT32_ERROR = 2e-7
# A suspended stock's close can move once or twice, when it is adjusted for a dividend.
_MOVES_WITHOUT_VOLUME = 5
_UNITS = np.array([100, 1000])
_UNIT_SLACK = np.log(1.3)


class Issue(NamedTuple):
    row: int
    kind: str
    detail: str
    is_excluded: bool


@dataclass(frozen=True)
class Cleaned:
    is_observed: Bools
    total_return: Floats  # since the last observed bar; NaN where not observed, and on a history's first
    spans_gap: Bools
    issues: list[Issue]


def clean(
    bars: Bars,
    source_return: Floats,
    trading_days: Days,
    corrections: dict[int, float] | None = None,
    large_move: float = 0.5,
    splits: dict[int, float] | None = None,
    find_splits: bool = True,
    rates: Floats | None = None,
    market: MarketMoves | None = None,
) -> Cleaned:
    """`corrections` maps a row to the factor that puts its close right, or to NaN to exclude it.

    For a bar with no price, the factor is on the last price before it.
    `splits` maps a row to a split that the user knows of, which is taken out only while the move still shows it.
    A split of 1 says that there was none.
    `trading_days` are those of the symbol's own market. With `rates`, one for each bar, the returns are converted.
    `market` tells a fall of all prices from a payout.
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

    usable, is_decided = np.flatnonzero(is_observed), is_overridden.copy()

    def moves() -> Floats:
        return np.append(np.zeros(len(usable[:1])), np.log(compound(growth, usable))[1:])

    def take_out(false_moves: Iterable[FalseMove]) -> None:
        for row, false_factor, kind, detail, is_excluded in false_moves:
            if is_observed[row] and not is_decided[row]:
                # The rest of an excluded bar's move is real, and reaches the holder with the next observed bar.
                growth[row] /= false_factor
                is_observed[row] = not is_excluded
                issues.append(Issue(row, kind, detail, is_excluded))

    take_out(bad_dividends(bars, source_return, market))
    for row, split in (splits or {}).items():
        i = int(np.searchsorted(usable, row))
        if is_shown := 0 < i < len(usable) and shows_split(compound(growth, usable)[i], split):
            growth[usable[i]] *= split
        is_decided[usable[i : i + 1]] |= is_shown or split == 1
        issues.append(Issue(row, "override", _split_override_words(split, is_shown), False))
    source_moves = moves()
    take_out(chain(listed_splits(bars, usable, source_moves), _unit_changes(usable, source_moves)))
    if len(usable):
        take_out(new_listings(usable, day_number[usable], moves()))
    if find_splits:
        take_out(unlisted_splits(bars, usable, moves(), is_decided | ~is_observed))

    is_suspended, is_stale = _untraded(bars.close[usable] * factor[usable], bars.volume[usable])
    is_judged = ~is_overridden[usable]
    exclude(usable[is_suspended & is_judged], "suspended", "The volume is 0 and the close is unchanged.")
    exclude(usable[is_stale & is_judged], "stale", f"The close is unchanged for {STALE_RUN} bars or more.")
    if rates is not None:
        exclude(np.flatnonzero(np.isnan(rates)), "no_rate", "There is no exchange rate of this day or the week before.")

    observed = np.flatnonzero(is_observed)
    total_return, spans_gap = np.full(len(bars), np.nan), np.zeros(len(bars), dtype=bool)
    total_return[observed[1:]] = to_return(compound(growth, observed)[1:])
    spans_gap[observed[1:]] = np.diff(day_number[observed]) > 1
    # Holders get a move that may be a split, but no estimate may rest on it until it is decided.
    in_doubt = [issue.row for issue in issues if issue.kind == "possible_split" and is_observed[issue.row]]
    spans_gap[in_doubt] = is_decided[in_doubt] = True
    for row in (issue.row for issue in issues if issue.kind == "new_listing"):
        first = observed[observed >= row][:1]
        total_return[first], spans_gap[first] = np.nan, False
    for row in np.flatnonzero(is_overridden & is_observed).tolist():
        issues.append(Issue(row, "override", "The overrides file gives this bar's close.", False))
    issues.extend(_large_moves(np.where(is_decided, np.nan, total_return), large_move))
    if rates is not None:
        total_return[observed[1:]] = to_return(
            (1 + total_return[observed[1:]]) * rates[observed[1:]] / rates[observed[:-1]]
        )
    return Cleaned(is_observed, total_return, spans_gap, issues)


def needs_history(bars: Bars, source_return: Floats, first_row: int) -> bool:
    """Whether the bars after `first_row` have a dividend or a jump near them. Those are judged by all earlier bars."""
    start = bars.last_priced_row(first_row)
    near = np.flatnonzero(bars.is_priced[: start + 1])[-MISDATED_BARS - 1 :][0]
    travel = np.nansum(np.abs(np.log1p(source_return[start + 1 :])))
    return bool(is_price(bars.dividend[near:]).any() or travel >= SMALLEST_UNDOING)


def return_index(cleaned: Cleaned, first_row: int = 0, level: float | None = None) -> Floats:
    """The running product of 1 + total return from `first_row` on, continuing from `level` if given."""
    growth = np.nan_to_num(1 + cleaned.total_return[first_row:], nan=1)
    index = np.cumprod(np.append(level or 1, growth))[1:]
    return np.where(np.logical_or.accumulate(cleaned.is_observed)[first_row:], index, np.nan)


def known_volume(bars: Bars) -> Floats:
    """The volume of a symbol's whole history, with NaN where a 0 only means that the source has none.

    Indices and currencies report 0. That is assumed once the close has moved several times before any volume.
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


def _unit_changes(usable: Ints, moves: Floats) -> Iterator[FalseMove]:
    for i in np.flatnonzero(np.abs(moves) > np.log(_UNITS[0]) - _UNIT_SLACK).tolist():
        for unit in _UNITS[np.abs(abs(moves[i]) - np.log(_UNITS)) < _UNIT_SLACK]:
            detail = f"The price is about {unit} times {'higher' if moves[i] > 0 else 'lower'} than the last."
            yield FalseMove(int(usable[i]), float(unit) ** np.sign(moves[i]), "unit_change", detail)


def _split_override_words(split: float, is_shown: bool) -> str:
    if split == 1:
        return "The overrides file says that there was no split."
    effect = "which is taken out of the return" if is_shown else "but the return shows none, and is left as it is"
    return f"The overrides file gives a {ratio_words(split)} split, {effect}."


def _untraded(close: Floats, volume: Floats) -> tuple[Bools, Bools]:
    """Suspended bars, and stale ones: a run of equal closes whose volume is missing or repeats too."""
    is_unchanged = _is_unchanged(close)
    is_repeat = is_unchanged.copy()
    is_repeat[1:] &= np.isnan(volume[1:]) | (volume[1:] == volume[:-1])
    rows = np.arange(len(close))
    run_length = rows - np.maximum.accumulate(np.where(is_repeat, 0, rows))
    return is_unchanged & (volume == 0), run_length >= STALE_RUN


def _is_unchanged(close: Floats) -> Bools:
    return np.abs(np.diff(close, prepend=np.nan)) <= _FLOAT32_ERROR * close


def _large_moves(total_return: Floats, large_move: float) -> Iterator[Issue]:
    for row in np.flatnonzero(np.abs(np.log1p(total_return)) >= -np.log1p(-large_move)).tolist():
        yield Issue(row, "large_move", f"A move of {total_return[row]:+.0%}.", False)
