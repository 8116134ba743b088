"""A book's snapshots: which day a file's belong to, and which of the earlier ones stay beside them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Self

import numpy as np
import polars as pl

from eigenmart.books.statement import Statement
from eigenmart.books.valuation import Valuation
from eigenmart.prices.bars import Days
from eigenmart.prices.currencies import FOREIGN_CASH, main_unit
from eigenmart.words import some

# A snapshot that is dated within this of the night on which its file was seen is that night's export.
A_WEEK = timedelta(days=7)

_date = pl.col("date")


@dataclass(frozen=True)
class Record:
    """One book's rows of book_snapshots and book_positions.

    A snapshot also has `is_nightly`, if it was the whole file on a night near its date. It is kept once the file
    has moved on.
    """

    snapshots: pl.DataFrame
    positions: pl.DataFrame

    def where(self, keep: pl.Expr) -> Self:
        snapshots = self.snapshots.filter(keep)
        return replace(self, snapshots=snapshots, positions=self.positions.join(snapshots, on="date", how="semi"))

    def last_before(self, day: date) -> Self:
        return self.where(_date == _date.filter(_date < day).max())


def dated(
    statement: Statement, night: date, last_day: date, end: date | None, note: Callable[[str], None]
) -> Statement:
    """With a date and `is_dated` on every line. What is dated far ahead is the night's book, if there is no other."""
    lines = statement.lines
    is_in_reach = _date <= (last_day if end else max(night, last_day) + A_WEEK)
    reached, ahead = lines.filter(is_in_reach), lines.filter(~is_in_reach)["date"].unique().sort()
    if reached.height:
        if len(ahead):
            days = some(list(map(str, ahead)), 3)
            note(f"snapshots after the last close, {last_day}, wait for their prices: {days}.")
        lines = reached.with_columns(is_dated=(_date < min(night, last_day)) | statement.has_date_column)
        totals = statement.totals.filter(is_in_reach)
    else:
        is_newest = _date.eq_missing(pl.lit(lines["date"].max(), pl.Date))
        lines = lines.filter(is_newest).with_columns(date=night, is_dated=False)
        totals = statement.totals.filter(is_newest).with_columns(date=night)
    newest = (reached if reached.height else statement.lines)["date"].max()
    if statement.has_date_column and isinstance(newest, date) and newest > last_day:
        note(f"it is dated {newest}, after the last close, and is taken for today's book.")
    return replace(statement, lines=lines, totals=totals)


def as_record(valuation: Valuation, night: date, is_whole_file: bool) -> Record:
    """`is_whole_file` if the file has no other snapshots than these."""
    currency, unit = valuation.currency, valuation.statement.unit
    # The model has no returns for a currency alone.
    is_foreign_cash = (pl.col("kind") == "cash") & ~pl.col("value_unit").is_in([currency, main_unit(currency or "")])
    is_apart_from_its_namesake = pl.col("is_set_apart") & ~pl.col("is_set_apart").all().over("date", "symbol")
    lines = valuation.lines.with_columns(
        amount=unit,
        kind=pl.when(is_foreign_cash).then(pl.lit("currency")).otherwise("kind"),
        symbol=pl.when(is_foreign_cash)
        .then(FOREIGN_CASH + pl.col("value_unit"))
        .when(is_apart_from_its_namesake)
        .then(pl.col("symbol") + " (other)")
        .otherwise("symbol"),
        is_delta_estimated=pl.when(pl.col("delta").is_not_null(), kind="option").then(False),
        delta=pl.when(kind="option").then("delta"),
    )
    held = pl.col("value").filter(pl.col("kind") != "cash")
    snapshots = lines.group_by("date").agg(
        pl.col("is_dated", "account_value", "account_value_source", "is_of_gross").first(),
        gross_value=pl.when(pl.col("basis").first().is_not_null()).then(held.abs().sum()),
    )
    is_nights_export = ~pl.col("is_dated") | ((_date + A_WEEK >= night) & is_whole_file)
    snapshots = snapshots.with_columns(
        unit=pl.lit(unit),
        currency=pl.lit(currency, pl.String),
        is_kept=~pl.col("is_dated"),
        is_nightly=is_nights_export,
    )
    return Record(snapshots, added_up(lines))


def added_up(lines: pl.DataFrame) -> pl.DataFrame:
    """As book_positions has them. A sum of unknown amounts is unknown."""
    sizes = pl.col("amount", "value", "weight", "exposure", "notional", "exercise_value")
    terms = pl.col("underlying", "written_on", "is_call", "expiry", "delta", "is_delta_estimated")
    shares = pl.when(pl.col("shares").null_count() == 0).then(pl.sum("shares"))
    by_position = lines.group_by("date", "kind", "symbol", maintain_order=True)
    return by_position.agg(terms.first(), pl.when(sizes.count() > 0).then(sizes.sum()), shares)


def joined(earlier: Record, fresh: Record, night: date, is_same_file: bool, note: Callable[[str], None]) -> Record:
    """A night's book is kept for good, and so is any snapshot from before the first that its file now has."""
    days = fresh.snapshots["date"]
    # A dated file replaces an undated one of the same night, unless it corrects one night of a longer record.
    is_correction = len(days) == 1 and earlier.where(pl.col("is_kept") & (_date < night)).snapshots.height > 0
    is_replaced = (_date == night) & ~pl.col("is_dated") & (not is_correction)
    others = earlier.where(~_date.is_in(days.implode()) & ~is_replaced)
    stays = pl.col("is_kept") | pl.col("is_nightly") | ((_date < days.min()) & is_same_file)
    if len(gone := others.where(~stays).snapshots["date"]):
        note(f"it lacks the stored snapshots of {some(list(map(str, gone)), 3)}. Only earlier runs still show them.")
    kept, was_kept = others.where(stays), _date.is_in(earlier.snapshots.filter("is_kept")["date"].implode())
    snapshots = [
        kept.snapshots.with_columns(is_kept=True),
        fresh.snapshots.with_columns(is_kept=was_kept | pl.col("is_kept"), changed_on=_changed_on(kept, fresh)),
    ]
    return Record(
        pl.concat(snapshots, how="diagonal_relaxed"),
        pl.concat([kept.positions, fresh.positions], how="diagonal_relaxed"),
    )


def _changed_on(kept: Record, fresh: Record) -> pl.Expr:
    before = kept.last_before(min(fresh.snapshots["date"]))
    if fresh.snapshots["is_dated"].any() or before.snapshots.is_empty():
        return _date
    then, now = (set(own.positions.select("symbol", pl.col("amount").round(6)).rows()) for own in (before, fresh))
    return pl.lit(before.snapshots["changed_on"][0]) if then == now else _date


def with_first_days(snapshots: pl.DataFrame, trading_days: Days, start: date | None, until: date) -> pl.DataFrame:
    """Each applies from the first close on or after its date. Until that close has come, it applies at the last."""
    snapshots = snapshots.sort("date")
    rows = np.searchsorted(trading_days, snapshots["date"].to_numpy()).clip(max=len(trading_days) - 1)
    first_day = pl.when(_date.is_between(start or date.min, until)).then(pl.Series(trading_days[rows], dtype=pl.Date))
    return snapshots.with_columns(applies_from=pl.when(first_day.is_last_distinct()).then(first_day))
