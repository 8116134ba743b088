"""Tells a source's real corrections from jitter, rounding and the rescaling that follows a dividend or split."""

from dataclasses import replace

import numpy as np

from eigenmart.numerics.arrays import Bools, Floats, Ints
from eigenmart.prices.bars import JITTER, Bars, is_price

_FEW_CORRECTIONS = 4
_NEIGHBOURS = 5


def is_same(left: Floats, right: Floats, tolerance: Floats | float = JITTER) -> Bools:
    """Equal within a relative tolerance, or both missing."""
    with np.errstate(invalid="ignore"):
        return (np.abs(left - right) <= tolerance * np.abs(right)) | ~(np.isfinite(left) | np.isfinite(right))


def common_rows(left: Bars, right: Bars) -> tuple[Ints, Ints]:
    """The positions, on each side, of the days on which both have a price."""
    _, in_left, in_right = np.intersect1d(left.date, right.date, assume_unique=True, return_indices=True)
    both = left.is_priced[in_left] & right.is_priced[in_right]
    return in_left[both], in_right[both]


def settle(bars: Bars, returns: Floats, stored: Bars, stored_returns: Floats) -> tuple[Bars, Floats]:
    """The new bars and returns, with the stored value in place of each that has not really changed."""
    new, old = common_rows(bars, stored)
    prices = {name: getattr(bars, name).copy() for name in ("open", "high", "low", "close", "dividend")}
    for name, values in prices.items():
        before = getattr(stored, name)[old]
        values[new] = np.where(is_same(values[new], before), before, values[new])

    allowance = np.full(len(new), JITTER)
    basis = np.where(is_price(bars.adj_close[new]), bars.adj_close[new], bars.close[new])
    error = rounding_error(basis)
    allowance[1:] += np.where(_is_corrected(bars, new, stored, old), 0, error[1:] + error[:-1])
    settled = returns.copy()
    is_kept = is_same(1 + returns[new], 1 + stored_returns[old], allowance)
    settled[new[is_kept]] = stored_returns[old[is_kept]]
    return replace(bars, **prices), settled


def settle_traded_values(bars: Bars, stored: Bars, stored_values: Floats) -> Floats:
    """Returns the money traded, with the stored value where a split has only rounded the close and the volume anew."""
    new, old = common_rows(bars, stored)
    values, now, before = bars.traded_value, bars[new], stored[old]
    rounding, rescaling = rounding_error(now.close) + rounding_error(before.close), now.close / before.close
    # A split rescales a close as it does its neighbours, and the volume with it. A correction does neither.
    is_rescaled = is_same(rescaling, np.roll(rescaling, 1), 2 * rounding)
    is_rescaled |= is_same(rescaling, np.roll(rescaling, -1), 2 * rounding)
    is_rescaled &= (is_same(now.close, before.close) == is_same(now.volume, before.volume)) | ~np.isnan(now.turnover)
    least_volume = np.fmin(now.volume, before.volume)
    rounding += 1 / np.where(least_volume > 0, least_volume, np.inf)
    is_kept = is_same(values[new], stored_values[old], JITTER + np.where(is_rescaled, rounding, 0))
    values[new[is_kept]] = stored_values[old[is_kept]]
    return values


def _is_corrected(bars: Bars, new: Ints, stored: Bars, old: Ints) -> Bools:
    """For each two consecutive bars, whether the source edited one. If so, a new return is not put down to rounding."""
    rank, stored_rank = np.cumsum(bars.is_priced)[new], np.cumsum(stored.is_priced)[old]
    has_other_neighbour: Bools = (np.diff(rank) != 1) | (np.diff(stored_rank) != 1)
    has_moved = ~is_same(bars.close[new], stored.close[old])
    if has_moved.sum() > max(_FEW_CORRECTIONS, len(new) / 10):  # all of history was rescaled
        return has_other_neighbour
    has_new_dividend = ~is_same(bars.dividend[new], stored.dividend[old])
    return has_other_neighbour | has_moved[1:] | has_moved[:-1] | has_new_dividend[1:]


def rounding_error(prices: Floats) -> Floats:
    """One unit in the last digit that the source writes, as a fraction of each price."""
    magnitude = 10 ** np.floor(np.log10(prices))
    # A few prices can all be whole numbers by chance.
    fewest_decimals = 0 if len(prices) >= 100 else 2
    by_decimals = _last_digit(prices, range(fewest_decimals, 9))
    by_significant_digits = _last_digit(prices / magnitude, range(3, 7)) * magnitude
    error: Floats = np.maximum(np.maximum(by_decimals, by_significant_digits) / prices, JITTER / 2)
    return error


def _last_digit(values: Floats, decimals: range) -> float:
    # The slack is for decimals that went through float32.
    fits = (n for n in decimals if (np.abs(np.round(values, n) - values) <= 1e-7 * values).all())
    return 10.0 ** -next(fits, 99)


def rescaling_at(day: np.datetime64, bars: Bars, stored: Bars) -> float:
    """What the source has multiplied its closes around `day` by, since they were stored."""
    new, old = common_rows(bars, stored)
    nearest = np.argsort(np.abs(bars.date[new] - day), kind="stable")[:_NEIGHBOURS]
    ratios = bars.close[new[nearest]] / stored.close[old[nearest]]
    # A rescaling moves every close. If one is unchanged, the others were corrections.
    if not len(ratios) or (np.abs(ratios - 1) <= JITTER).any():
        return 1.0
    return float(np.median(ratios))
