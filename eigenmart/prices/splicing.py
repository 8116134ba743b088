"""Joins freshly downloaded bars to stored ones, which may be on an older basis of shares and dividends."""

from dataclasses import replace

import numpy as np

from eigenmart.numerics.arrays import Floats
from eigenmart.prices.bars import JITTER, LARGE_YIELD, Bars, compound, is_price
from eigenmart.prices.revisions import common_rows, is_same, rescaling_at

_PER_SHARE = ("open", "high", "low", "close", "dividend")
_BARS_TO_COMPARE = 20
_UNLIKE_MOVES = 1e-3


def with_stored_returns(bars: Bars, source_return: Floats) -> Bars:
    """Rebuild the adjusted closes of stored bars from their returns."""
    level = np.cumprod(np.where(np.isnan(source_return), 1, 1 + source_return))
    return ending_at_close(replace(bars, adj_close=np.where(bars.is_priced, level, np.nan)))


def ending_at_close(bars: Bars) -> Bars:
    """Scale the adjusted closes so that the last one is the close."""
    rows = np.flatnonzero(bars.is_priced & is_price(bars.adj_close))
    if not len(rows):
        return bars
    return replace(bars, adj_close=bars.adj_close * (bars.close[rows[-1]] / bars.adj_close[rows[-1]]))


def with_dividends_adjusted(bars: Bars) -> Bars:
    """Adjust, as Yahoo does, for listed dividends that the adjusted closes leave out. Cleaning judges large ones."""
    rows = np.flatnonzero(bars.is_priced & is_price(bars.adj_close))
    if len(rows) < 2:
        return bars
    close = bars.close[rows]
    ratio = bars.adj_close[rows] / close
    # A dividend dated between two bars is listed on the earlier, and shows on the later.
    is_level = np.append(is_same(ratio[1:], ratio[:-1], 4 * JITTER), True)
    kept_share = 1 - compound(np.nan_to_num(bars.dividend), rows, np.add)[1:] / close[:-1]
    kept_share[(kept_share <= 1 - LARGE_YIELD) | ~is_level[:-1] | ~is_level[1:]] = 1
    adjusted = bars.adj_close.copy()
    adjusted[rows[:-1]] *= np.cumprod(kept_share[::-1])[::-1]
    return replace(bars, adj_close=adjusted)


def continues(recent: Bars, stored: Bars) -> bool:
    """Whether `recent` agrees with the stored bars where they overlap, and brings no new dividend or split."""
    new, old = common_rows(recent, stored)
    if not len(new) or not is_same(recent.close[new], stored.close[old]).all():
        return False
    for events, stored_events in ((recent.dividend, stored.dividend), (recent.split, stored.split)):
        known = np.full(len(recent), np.nan)
        known[new] = stored_events[old]
        if not is_same(events, known).all():
            return False
    ratio = recent.adj_close[new] / stored.adj_close[old]
    return bool(is_same(ratio[1:], ratio[:-1], 2 * JITTER).all())


def has_other_past(fresh: Bars, stored: Bars) -> bool:
    """Whether their returns differ on most common days. No split or dividend does that, so it is another company."""
    new, old = common_rows(fresh, stored)
    differences = np.abs(np.diff(np.log(fresh.close[new] / stored.close[old])))
    return len(differences) >= _BARS_TO_COMPARE and bool(np.median(differences) > _UNLIKE_MOVES)


def splice(fresh: Bars, stored: Bars) -> Bars:
    """`fresh`, with what it lacks filled in from `stored`. They must share a priced day."""
    days = np.union1d(fresh.date, stored.date)
    new, old = _spread(fresh, days), _spread(_rebased(stored, fresh), days)
    is_before = days < fresh.date[0]
    is_kept = is_before | (old.is_priced & ~new.is_priced)
    columns = {}
    for name in ("open", "high", "low", "close", "adj_close", "volume", "turnover"):
        values, before = getattr(new, name), getattr(old, name)
        # A missing volume arrives as 0.
        is_lost = ~is_price(values) & is_price(before) & is_same(new.close, old.close)
        columns[name] = np.where(is_kept | is_lost, before, values)
    for name in ("dividend", "split"):
        values = getattr(new, name)
        columns[name] = np.where(is_kept & np.isnan(values), getattr(old, name), values)
    return Bars(days, **columns)[is_kept | np.isin(days, fresh.date)]


def _rebased(stored: Bars, fresh: Bars) -> Bars:
    """Each run of bars that `fresh` lacks, put on the basis of the nearest bar that both have."""
    new, old = common_rows(fresh, stored)
    anchor = np.minimum(np.searchsorted(old, np.arange(len(stored))), len(old) - 1)
    rescaling = fresh.close[new] / stored.close[old]
    rescaling[np.abs(rescaling - 1) <= JITTER] = 1
    for i in np.unique(np.delete(anchor, old)).tolist():
        # The anchor itself may be a corrected bar.
        rescaling[i] = rescaling_at(stored.date[int(old[i])], fresh, stored)
    adjustment = (fresh.adj_close[new] / fresh.close[new]) / (stored.adj_close[old] / stored.close[old])
    return replace(
        stored,
        adj_close=stored.adj_close * (rescaling * adjustment)[anchor],
        volume=np.round(stored.volume / rescaling[anchor]),
        **{name: getattr(stored, name) * rescaling[anchor] for name in _PER_SHARE},
    )


def _spread(bars: Bars, days: np.ndarray) -> Bars:
    rows = np.searchsorted(days, bars.date)
    columns = {name: np.full(len(days), np.nan) for name in vars(bars) if name != "date"}
    for name, values in columns.items():
        values[rows] = getattr(bars, name)
    return Bars(days, **columns)
