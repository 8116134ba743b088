"""Which of a book's kept files must be read tonight. The stored record stands for all the others."""

from datetime import date, timedelta

import polars as pl

from eigenmart.books.checks import failures
from eigenmart.books.record import A_WEEK, Record
from eigenmart.tasks.changes import SETTINGS
from eigenmart.tasks.positions.context import PositionsContext
from eigenmart.warehouse.kept_files import Sighting

_DATE = pl.col("date")


def files_to_read(
    step: PositionsContext,
    sightings: list[Sighting],
    unread: set[str],
    record: Record,
    checks: pl.DataFrame,
    is_new_book: bool,
) -> list[int]:
    """Return their places in `sightings`. `unread` has the `seen_at` of those that no run had filed."""
    last_run = step.query("positions/last_build")["started_at"].item() or ""
    is_all_due = is_new_book or bool(step.own_causes.keys() - {SETTINGS})
    # A record that has no kept snapshot is wholly that of the last file, so earlier versions of the file add nothing.
    if not is_new_book and record.snapshots.height and not record.snapshots["is_kept"].any():
        is_all_due = False
    nights = set(_nights_with_other_prices(step, record))
    if not _is_as_before(step):
        nights.update(failures(checks)["date"])
    undated_nights = set(record.snapshots.filter(~pl.col("is_dated"), "is_kept")["date"])

    due: list[int] = []
    for number, sighting in enumerate(sightings):
        night = sighting.filed_on or date.max
        is_new = sighting.seen_at > last_run or sighting.seen_at in unread or night > step.stored_until
        # A later file with dates of its own may correct a night that is read again, so it is read again too.
        may_correct = bool(due) and (night not in undated_nights or night == sightings[number - 1].filed_on)
        if is_all_due or is_new or night in nights or may_correct or number == len(sightings) - 1:
            due.append(number)
    has_dates = record.snapshots.height > 0 and not undated_nights
    return [number for number in due if not _is_repeated(sightings, number, has_dates)]


def _is_as_before(step: PositionsContext) -> bool:
    """Whether the settings and the past prices are those under which the earlier files were refused."""
    return not step.own_causes and step.changes.seen_by(step.declaration).keys() <= {"new days"}


def _nights_with_other_prices(step: PositionsContext, record: Record) -> set[date]:
    """The kept nights that hold a symbol whose bar of that week has changed in this run, and the nights just after."""
    if not any(day <= step.stored_until for day in step.changed_parts("prices", "symbol").values()):
        return set()
    held = record.where(pl.col("is_kept")).positions.select(
        "date", symbol=pl.coalesce("underlying", "written_on", "symbol")
    )
    changed = step.query("positions/changed_bars", run_id=step.store.run_id, symbols=held["symbol"].unique().to_list())
    nights = held.sort("date").join_asof(
        changed.with_columns(is_changed=True), on="date", by="symbol", tolerance=A_WEEK, check_sortedness=False
    )
    # A dated export may have been seen some days after its date.
    return {day + timedelta(days=later) for day in nights.filter("is_changed")["date"].unique() for later in range(8)}


def _is_repeated(sightings: list[Sighting], number: int, has_dates: bool) -> bool:
    """Whether the next sighting is of the same file and settings, and makes this one needless.

    That holds on the same night. For a file with dates of its own, it holds between the first and the last night too.
    """
    sighting, following = sightings[number], sightings[number + 1 : number + 2]
    if not following or (following[0].copy, following[0].reading) != (sighting.copy, sighting.reading):
        return False
    was_read = number > 0 and sightings[number - 1].copy == sighting.copy
    return following[0].filed_on == sighting.filed_on or (was_read and has_dates)
