"""Which day a file's snapshots belong to, and which of the stored ones stay beside them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl

from eigenmart.prices.bars import Days
from eigenmart.readers import Statement
from eigenmart.tasks.ingest.books.files import MOST_AHEAD, Record
from eigenmart.words import some

_date = pl.col("date")


@dataclass(frozen=True)
class Night:
    trading_days: Days
    due_day: date  # the last close, or a later one that is late
    stored_until: date
    end: date | None  # the universe's

    @property
    def last_day(self) -> date:
        day: date = self.trading_days[-1].item()
        return day


def dated(statement: Statement, night: Night, note: Callable[[str], None]) -> Statement:
    """With a date and `is_dated` on every line. What is dated far ahead is tonight's book, if there is no other."""
    lines, last_day = statement.lines, night.last_day
    is_in_reach = _date <= (last_day if night.end else last_day + MOST_AHEAD)
    reached, ahead = lines.filter(is_in_reach), lines.filter(~is_in_reach)["date"].unique().sort()
    if reached.height:
        if len(ahead):
            note(
                f"snapshots after the last close, {last_day}, wait for their prices: {some(list(map(str, ahead)), 3)}."
            )
        lines = reached.with_columns(is_dated=(_date < last_day) | statement.has_date_column)
    else:
        lines = lines.filter(_date.eq_missing(_date.max())).with_columns(date=night.due_day, is_dated=False)
    newest = (reached if reached.height else statement.lines)["date"].max()
    if statement.has_date_column and isinstance(newest, date) and newest > last_day:
        note(f"it is dated {newest}, after the last close, and is taken for today's book.")
    return replace(statement, lines=lines)


def joined(stored: Record, fresh: Record, night: Night, is_same_file: bool, note: Callable[[str], None]) -> Record:
    """A night's book is kept for good, and so is any snapshot from before the first that its file now has."""
    newest, is_superseded = fresh.snapshots["date"].max(), pl.lit(False)
    is_correction = stored.snapshots.filter(_date == newest, _date < night.last_day).height > 0
    if night.end and stored.where(pl.col("is_kept") & (_date > night.end)).snapshots.height:
        # Tonight's book is not that of a day that `end` has gone back to.
        fresh = fresh.where(pl.col("is_dated"))
        if fresh.snapshots.is_empty():
            return stored
    elif not is_correction:
        is_superseded = (_date >= night.last_day) & (_date >= newest)
    days = fresh.snapshots["date"]
    others = stored.where(~_date.is_in(days.implode()) & ~is_superseded)
    stays = pl.col("is_kept") | pl.col("is_nightly") | ((_date < days.min()) & is_same_file)
    if len(gone := others.where(~stays).snapshots["date"]):
        note(f"it lacks the stored snapshots of {some(list(map(str, gone)), 3)}. Only earlier runs still show them.")
    kept, was_kept = others.where(stays), _date.is_in(stored.snapshots.filter("is_kept")["date"].implode())
    snapshots = [
        kept.snapshots.with_columns(is_kept=True),
        fresh.snapshots.with_columns(is_kept=was_kept | ~pl.col("is_dated"), changed_on=_changed_on(kept, fresh)),
    ]
    return Record(
        pl.concat(snapshots, how="diagonal_relaxed"),
        pl.concat([kept.positions, fresh.positions], how="diagonal_relaxed"),
    )


def _changed_on(kept: Record, fresh: Record) -> pl.Expr:
    before = kept.where(_date < fresh.snapshots["date"].min()).where(_date == _date.max())
    if fresh.snapshots["is_dated"].any() or before.snapshots.is_empty():
        return _date
    then, now = (set(own.positions.select("symbol", pl.col("amount").round(6)).rows()) for own in (before, fresh))
    return pl.lit(before.snapshots["changed_on"][0]) if then == now else _date


def with_first_days(snapshots: pl.DataFrame, night: Night, start: date | None) -> pl.DataFrame:
    """Each applies from the first close on or after its date. Until that close has come, it applies at the last."""
    snapshots, days = snapshots.sort("date"), night.trading_days
    rows = np.searchsorted(days, snapshots["date"].to_numpy()).clip(max=len(days) - 1)
    is_used = _date.is_between(start or date.min, night.end or date.max)
    first_day = pl.when(is_used).then(pl.Series(days[rows], dtype=pl.Date))
    return snapshots.with_columns(applies_from=pl.when(first_day.is_last_distinct()).then(first_day))
