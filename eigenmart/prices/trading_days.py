"""A universe's calendar, found from the days on which its members have bars."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from eigenmart.numerics.arrays import Floats
from eigenmart.prices.bars import ONE_DAY, Days

Spell = tuple[date, date | None]  # the first day in, and the first day out

LISTED_FOR_DAYS = 30


def find_trading_days(members: Sequence[tuple[Days, Sequence[Spell]]]) -> Days:
    """The days on which at least half of the listed members have a bar, given each one's bars and spells.

    A member is listed for 30 days from each of its bars, so that deciding a day needs no later one.
    """
    members = [(days, spells) for days, spells in members if len(days)]
    if not members:
        return np.array([], dtype="datetime64[D]")
    calendar = np.arange(min(days[0] for days, _ in members), max(days[-1] for days, _ in members) + ONE_DAY)
    first_day: date = calendar[0].item()
    n_bars, n_listed = np.zeros((2, len(calendar)), dtype=np.int32)
    for days, spells in members:
        rows = (days - calendar[0]).astype(np.int64)
        has_bar, is_listed = np.zeros((2, len(calendar)), dtype=bool)
        has_bar[rows] = True
        breaks = np.flatnonzero(np.diff(rows) > LISTED_FOR_DAYS)
        for first, last in zip(rows[[0, *breaks + 1]], rows[[*breaks, -1]], strict=True):
            is_listed[first : last + LISTED_FOR_DAYS + 1] = True
        for start, end in spells:
            spell = slice(max(0, (start - first_day).days), max(0, ((end or date.max) - first_day).days))
            n_bars[spell] += has_bar[spell]
            n_listed[spell] += is_listed[spell]
    return calendar[(n_bars > 0) & (2 * n_bars >= n_listed)]


def days_since_session(sessions: Days, days: Days) -> Floats:
    """Calendar days from a market's last session up to each of `days`; infinite before its first."""
    rows = np.searchsorted(sessions, days, "right") - 1
    return (
        np.where(rows >= 0, (days - sessions[rows]) / ONE_DAY, np.inf) if len(sessions) else np.full(len(days), np.inf)
    )


def find_holidays(sessions: Days, trading_days: Days, longest_closure: int) -> Days:
    """The universe's days on which one market is closed. After `longest_closure` days, its bars are missing."""
    waited = days_since_session(sessions, trading_days)
    return trading_days[(waited > 0) & (waited <= longest_closure)]


def merge_spells(spells: Sequence[Spell]) -> list[Spell]:
    """The same days, as spells in order that neither overlap nor touch."""
    merged: list[tuple[date, date]] = []
    for start, end in sorted((start, end or date.max) for start, end in spells):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        elif start < end:
            merged.append((start, end))
    return [(start, None if end == date.max else end) for start, end in merged]
