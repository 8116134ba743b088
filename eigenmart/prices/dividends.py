"""Checks what a source's returns count for each dividend against the listed amount and the fall in the price.

Yields are shares of the close before. The constants were chosen on yfinance's samples: see docs/data-quality.md.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from eigenmart.numerics.arrays import Bools, Floats, Ints
from eigenmart.prices.bars import LARGE_YIELD, Bars, compound, is_price, source_returns
from eigenmart.prices.false_moves import FalseMove, recent_volatility
from eigenmart.prices.market_moves import MarketMoves

# A source can date a dividend this many bars from the fall.
MISDATED_BARS = 3
# A fund hardly ever pays this much of its price as income at once, so such a dividend may hold a capital gain.
_LARGE_GAIN = 0.05

_BETA_BARS, _LEAST_BARS_FOR_BETA = 60, 20
_PENCE = 100
_NOTHING = 1e-5
_ONE_POINT = 0.01
# Stock dividends up to this size can hide behind a good day, so an adjustment that large proves nothing.
_LARGE_ADJUSTMENT = 0.25
_KIND = "bad_dividend"


@dataclass(frozen=True)
class _Payouts:
    """One value for each priced bar."""

    rows: Ints
    amount: Floats
    listed: Floats  # the yield of that amount
    counted: Floats  # the yield that the source's return includes
    fall: Floats  # of the close, apart from a listed split
    moves: Floats  # the source's log returns

    @classmethod
    def of(cls, bars: Bars, source_return: Floats) -> Self:
        rows = np.flatnonzero(bars.is_priced)
        close, growth = bars.close[rows], 1 + np.nan_to_num(source_return[rows])
        amount = compound(np.where(is_price(bars.dividend), bars.dividend, 0), rows, np.add)
        split = compound(np.where(is_price(bars.split), bars.split, 1), rows)
        move = close / np.append(close[:1], close[:-1])
        move = np.where(np.abs(np.log(move * split / growth)) < np.abs(np.log(move / growth)), move * split, move)
        return cls(rows, amount, amount * move / close, 1 - move / growth, 1 - move, np.log(growth))

    def shows(self, i: int, paid: float) -> bool:
        """Whether the price has fallen by a third of that yield. Taxes and the day's news take the rest."""
        falls = 1 - np.cumprod(1 - self.fall[max(0, i - MISDATED_BARS) : i + 1][::-1])
        return bool(paid < 1 and falls.max() > paid / 3)

    def mend(self, i: int, paid: float, why: str) -> FalseMove:
        detail = f"{why}, so a yield of {paid:.2%} is counted in place of {abs(self.counted[i]):.2%}."
        return FalseMove(int(self.rows[i]), (1 - paid) / (1 - self.counted[i]), _KIND, detail, is_excluded=False)


def bad_dividends(bars: Bars, source_return: Floats, market: MarketMoves | None = None) -> Iterator[FalseMove]:
    """Each verdict uses its own bar and earlier ones, and whether the next bar lists or counts the same dividend."""
    if not is_price(bars.dividend).any():
        return
    payouts = _Payouts.of(bars, source_return)
    has_raw_closes = counts_gains_twice = False
    last = None
    for i in (np.flatnonzero(payouts.amount[1:]) + 1).tolist():
        listed, counted = payouts.listed[i], payouts.counted[i]
        is_in_pence = listed >= LARGE_YIELD and not payouts.shows(i, listed)
        paid = listed / _PENCE if is_in_pence else listed
        paid *= paid < LARGE_YIELD or payouts.shows(i, paid)
        row = payouts.rows[i]
        has_raw_closes |= counted > _NOTHING or abs(bars.adj_close[row] / bars.close[row] - 1) > 10 * _NOTHING

        if abs(counted) <= _NOTHING:
            # Unless the last was in pence too, it is a spin-off that the closes are adjusted for.
            is_spin_off = is_in_pence and not (last and payouts.listed[last] >= LARGE_YIELD)
            yield from _uncounted(bars, payouts, i, 0 if is_spin_off else paid, has_raw_closes)
        elif counted < 0:  # a reverse split that only the adjusted closes know of
            pass
        elif is_in_pence and counted >= LARGE_YIELD / 2 and not payouts.shows(i, counted):
            yield payouts.mend(i, paid, "The price does not fall by the dividend, which must be in another unit")
            yield from _late_fall(payouts, i)
        elif counted >= _LARGE_ADJUSTMENT and not payouts.shows(i, counted):
            yield payouts.mend(i, paid, "The adjusted close counts far more than the dividend or the fall")
        elif _is_near(counted * _PENCE, paid):
            yield payouts.mend(i, paid, "The adjusted close counts a hundredth of the dividend")
        elif _counts_gain_twice(bars, payouts, i, counts_gains_twice, market):
            counts_gains_twice = True
            yield payouts.mend(i, paid, "The source counts a part of the payout twice")
        elif _is_listed_early(payouts, i) or (last and _is_repeat(payouts, i, last)):
            yield payouts.mend(i, 0, "The dividend is listed on two days running")
        elif last and _is_a_hundredth(payouts, i, last):
            yield payouts.mend(i, paid * _PENCE, "The dividend is a hundredth of the last one and of the fall")
        last = i


def _uncounted(bars: Bars, payouts: _Payouts, i: int, paid: float, has_raw_closes: bool) -> Iterator[FalseMove]:
    """The close and the return move alike. Either the source missed the dividend, or the closes include it."""
    # A dividend dated between two bars is listed on the earlier, and counted on the later.
    is_counted_next = (payouts.counted[i + 1 : i + 2] > _NOTHING).any()
    if has_raw_closes or (paid >= LARGE_YIELD and _is_near(payouts.fall[i], paid, 1.5)):
        if paid > _NOTHING and not is_counted_next:
            yield payouts.mend(i, paid, "The adjusted close leaves the dividend out")
        return
    # Closes that were adjusted for too much jump on the day. What they were before is lost.
    row, rise = int(payouts.rows[i]), -payouts.fall[i]
    is_fund, listed = not bars.volume[row] > 0, payouts.listed[i]
    is_suspect = listed >= 3 * _ONE_POINT if is_fund else listed >= LARGE_YIELD and _is_near(rise, listed, 1.5)
    if is_suspect and rise > np.fmax(3 * _ONE_POINT, 4 * recent_volatility(payouts.moves[:i])):
        detail = f"A rise of {rise:.0%} on an ex-dividend day looks like a wrong adjustment, and is left out."
        yield FalseMove(row, 1 + rise, _KIND, detail)


def _late_fall(payouts: _Payouts, i: int) -> Iterator[FalseMove]:
    """The dividend was real after all, and only dated early. Of several listings, the last counts."""
    listed = payouts.listed[i]
    for later in range(i + 1, min(i + 1 + MISDATED_BARS, len(payouts.rows))):
        if listed >= 1 or payouts.amount[later]:
            return
        if _is_near(payouts.fall[later], listed, 1.5) and abs(payouts.counted[later]) <= _NOTHING:
            yield payouts.mend(later, listed, "The price falls by a dividend that was listed earlier")
            return


def _counts_gain_twice(bars: Bars, payouts: _Payouts, i: int, did_before: bool, market: MarketMoves | None) -> bool:
    """Yahoo lists a fund's capital gain inside its dividend, and may adjust for it again: up to twice the payout."""
    listed, counted, fall = payouts.listed[i], payouts.counted[i], payouts.fall[i]
    if not _is_counted_over(listed, counted):
        return False
    first = max(0, i - _BETA_BARS)
    moves = payouts.moves[first + 1 : i]
    if market:
        with_market = _part_of_market(moves, market.between(bars.date[payouts.rows[first : i + 1]]))
        moves, fall = moves - with_market[:-1], 1 - (1 - fall) / np.exp(with_market[-1])
    noise = np.fmax(_ONE_POINT, 2 * recent_volatility(moves))
    # The fund has news too, so for a large gain it is enough that the price has not fallen by all that is counted.
    is_overcounted = abs(fall - listed) < abs(fall - counted) / 2
    is_overcounted |= counted - listed >= _LARGE_GAIN and counted - fall > noise
    return did_before or bool(counted - listed > noise and is_overcounted)


def _is_counted_over(listed: Floats, counted: Floats) -> Bools:
    is_over: Bools = (listed + _ONE_POINT / 2 < counted) & (counted < 2.05 * listed)
    return is_over


def needs_market(bars: Bars) -> bool:
    """Whether the verdict on any of these dividends can depend on the other symbols' moves."""
    if not is_price(bars.dividend).any():
        return False
    payouts = _Payouts.of(bars, source_returns(bars))
    return bool(_is_counted_over(payouts.listed, payouts.counted).any())


def _part_of_market(moves: Floats, market_moves: Floats) -> Floats:
    """Returns the part of each move that the market explains. `market_moves` go on for one more day than `moves`."""
    earlier = market_moves[:-1]
    beta = moves @ earlier / (earlier @ earlier) if np.count_nonzero(earlier) >= _LEAST_BARS_FOR_BETA else 1
    part: Floats = beta * market_moves
    return part


def _is_listed_again(payouts: _Payouts, i: int) -> bool:
    """Whether the next bar lists and counts the same dividend."""
    if i + 1 == len(payouts.rows) or payouts.counted[i] <= _NOTHING:
        return False
    return bool(payouts.counted[i + 1] >= _ONE_POINT and _is_near(payouts.amount[i + 1], payouts.amount[i]))


def _is_listed_early(payouts: _Payouts, i: int) -> bool:
    """The price falls on the second of the two days only."""
    return _is_listed_again(payouts, i) and bool(payouts.fall[i] < payouts.counted[i] / 3 < payouts.fall[i + 1])


def _is_repeat(payouts: _Payouts, i: int, last: int) -> bool:
    if last != i - 1 or not _is_listed_again(payouts, last) or _is_listed_early(payouts, last):
        return False
    return bool(payouts.fall[last] + payouts.fall[i] < payouts.counted[last] + payouts.counted[i] / 2)


def _is_a_hundredth(payouts: _Payouts, i: int, last: int) -> bool:
    paid = payouts.listed[i] * _PENCE
    is_usual = _is_near(payouts.amount[i] * _PENCE, payouts.amount[last], 2) and paid < LARGE_YIELD
    return bool(is_usual and _is_near(payouts.counted[i], payouts.listed[i]) and _is_near(payouts.fall[i], paid, 2))


def _is_near(value: float, other: float, factor: float = 1.15) -> bool:
    return bool(other / factor < value < other * factor)
