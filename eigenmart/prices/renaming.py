"""Joins a company's bars under its old and its new ticker, and tells which company a ticker meant on a day.

Lists of renamings are often off by days or years, and vendors may give a new ticker the whole past. So a renaming's
date only says where to look: the bars show where the one ticker ends and the other begins.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from eigenmart.prices.bars import Bars
from eigenmart.prices.revisions import common_rows
from eigenmart.prices.splicing import splice

# A ticker that has no bar for longer than this may come back as another company's.
_BREAK = timedelta(days=30)
# The median difference of daily moves. Two downloads of one series differ by rounding, and a copy by nothing.
_SAME_SERIES, _COPY = 1e-3, 1e-4


class Rename(NamedTuple):
    date: date  # the first day under the new ticker
    old: str
    new: str


@dataclass(frozen=True)
class Handover:
    """A renaming, and what is known of the other companies that have had its two tickers."""

    rename: Rename
    old_from: date = date.min  # before this, the old ticker was another company's
    old_until: date = date.max  # and from this on
    displaced: str | None = None  # the symbol of the company that had the new ticker before
    displaced_until: date = date.min


@dataclass(frozen=True)
class Tickers:
    handovers: list[Handover] = field(default_factory=list)

    def latest(self, ticker: str, first: date | None = None, last: date | None = None) -> str:
        """The symbol of the company that went by `ticker` on `first`, or from then to `last`. By default today."""
        first = first or date.max - timedelta(days=1)
        last = last or first
        for handover in self.handovers:
            _, old, new = handover.rename
            if ticker == new and handover.displaced and last <= handover.displaced_until:
                return handover.displaced
            if ticker == old and handover.old_from <= last and first < handover.old_until:
                ticker = new
        return ticker


def apply_renames(renames: Iterable[Rename], bars: Mapping[str, Bars]) -> tuple[dict[str, Bars], Tickers]:
    """Each company's bars under its latest ticker."""
    renames, joined, handovers = list(renames), dict(bars), []
    # If B becomes C on the day that A becomes B, then B must go first.
    arrivals = {(rename.date, rename.new) for rename in renames}
    renames.sort(key=lambda rename: (rename.date, (rename.date, rename.old) not in arrivals))
    for number, rename in enumerate(renames):
        handover = _hand_over(rename, joined)
        if any(later.new == rename.old for later in renames[number + 1 :]):
            handover = replace(handover, old_until=rename.date)
        handovers.append(handover)
    return {symbol: own for symbol, own in sorted(joined.items()) if own}, Tickers(handovers)


def _hand_over(rename: Rename, bars: dict[str, Bars]) -> Handover:
    """Changes `bars`."""
    day, old = np.datetime64(rename.date), bars.get(rename.old)
    if not old:
        return Handover(rename)
    if old.date[0] >= day:
        return Handover(rename, old_until=rename.date)
    new = bars.get(rename.new) or old[:0]
    switch = int(np.searchsorted(new.date, day))
    start, stop = _unbroken(old, int(np.searchsorted(old.date, day)) - 1)
    runs_on = old.date[stop - 1] > day + np.timedelta64(_BREAK)
    if switch < len(new):
        stop = min(stop, int(np.searchsorted(old.date, new.date[switch])))
    before, head, after = old[:start], old[start:stop], old[stop:]

    own_start = _unbroken(new, min(switch, len(new) - 1))[0] if new else 0
    if _differ(new[own_start:], head, _SAME_SERIES):
        if runs_on:  # the vendor has given each ticker the whole past of today's owner
            return Handover(rename, old_until=rename.date)
        own_start = switch
    handover = Handover(rename, old_from=before.date[-1].item() + _BREAK if before else date.min)
    if _differ(earlier := new[:own_start], head, _SAME_SERIES):
        last_day: date = earlier.date[-1].item()
        displaced = f"{rename.new}~{last_day.year}"
        handover = replace(handover, displaced=displaced, displaced_until=min(last_day + _BREAK, rename.date))
        bars[displaced], new = earlier, new[own_start:]

    # Vendors go on with the old ticker for a while, as a copy of the new one or with its last close.
    is_copy = len(common_rows(after, new)[0]) and not _differ(after, new, _COPY)
    if is_copy or not (after.is_priced & (after.close != head.close[-1])).any():
        after = after[:0]
    bars[rename.old], bars[rename.new] = _interleaved(before, after), _joined(new, head)
    return replace(handover, old_until=rename.date) if after else handover


def _unbroken(bars: Bars, row: int) -> tuple[int, int]:
    """The first row, and the one after the last, of the run of bars that holds `row`."""
    starts = np.r_[0, np.flatnonzero(np.diff(bars.date) > np.timedelta64(_BREAK)) + 1, len(bars)]
    after = int(np.searchsorted(starts, row, "right"))
    return int(starts[after - 1]), int(starts[after])


def _differ(one: Bars, other: Bars, tolerance: float) -> bool:
    """Whether they are two series on the days that both have."""
    rows, other_rows = common_rows(one, other)
    ratios = np.log(one.close[rows] / other.close[other_rows])
    if len(ratios) < 2:
        return bool((np.abs(ratios) > 10 * _SAME_SERIES).any())
    return bool(np.median(np.abs(np.diff(ratios))) > tolerance)


def _joined(new: Bars, old: Bars) -> Bars:
    if len(common_rows(new, old)[0]):
        return splice(new, old)
    old = old[~np.isin(old.date, new.date)]
    both = _interleaved(new, old)
    # Each ticker's adjusted closes have a basis of their own, so the day of the change takes its move from the closes.
    rows, adjusted = np.flatnonzero(both.is_priced), both.adj_close.copy()
    is_new = np.isin(both.date[rows], new.date)
    bounds = [0, *np.flatnonzero(np.diff(is_new)) + 1]
    for start, stop in reversed(list(pairwise(bounds))):
        last, following = adjusted[rows[stop - 1 : stop + 1]] / both.close[rows[stop - 1 : stop + 1]]
        adjusted[rows[start:stop]] *= following / last if last > 0 and following > 0 else 1
    return replace(both, adj_close=adjusted)


def _interleaved(one: Bars, other: Bars) -> Bars:
    both = Bars(**{name: np.concatenate([values, getattr(other, name)]) for name, values in vars(one).items()})
    return both[np.argsort(both.date)]
