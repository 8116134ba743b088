"""Brings one book's record up to date from its kept files, and says what the user must know."""

import json
from dataclasses import dataclass
from datetime import date

import polars as pl

from eigenmart.books.listings import Directory
from eigenmart.books.quotes import Quotes
from eigenmart.books.record import A_WEEK, Record, with_first_days
from eigenmart.books.remarks import unmatched_warning
from eigenmart.errors import UserError
from eigenmart.settings.books import BookSettings
from eigenmart.tasks.changes import SETTINGS
from eigenmart.tasks.positions import stored
from eigenmart.tasks.positions.context import PositionsContext
from eigenmart.tasks.positions.deltas import with_estimated_deltas
from eigenmart.tasks.positions.filing import filed, tonight_of
from eigenmart.tasks.positions.one_file import Accepted
from eigenmart.tasks.positions.replay import Replay
from eigenmart.warehouse.kept_files import Sighting, why_not_kept

_DATE = pl.col("date")


@dataclass(frozen=True)
class Outcome:
    file: str  # that the book was last read from
    error: str | None
    accepted: Accepted | None  # tonight's file
    warnings: list[str]


def update_book(
    step: PositionsContext, name: str, book: BookSettings, last_file: str | None, quotes: Quotes, directory: Directory
) -> Outcome:
    files, record, n_warnings = step.reader.files, stored.read_record(step, name), len(step.warnings)
    as_kept = files.sightings.get(name, [])
    sightings = filed(
        step, as_kept, has_later_nights=record.where(pl.col("is_kept") & (step.last_day < _DATE)).snapshots.height > 0
    )
    replay = Replay(step, quotes, directory, record, stored.read_checks(step, name), last_file)
    new = {own.seen_at for own in as_kept if own.filed_on is None}
    first = _first_to_read(step, sightings, new, replay) if last_file else 0
    is_seen, tonights = name in files.seen_tonight, None
    for number in range(first, len(sightings)):
        sighting, is_tonights = sightings[number], is_seen and number == len(sightings) - 1
        if is_tonights:
            tonights = replay.take(sightings, number)
        elif not _says_nothing_new(sightings, number, replay.record):
            outcome = replay.take(sightings, number)
            if sighting.seen_at in new and sighting.filed_on != sightings[-1].filed_on:
                _tell_of_a_failed_night(step, sighting, outcome, is_still_there=sighting.copy == sightings[-1].copy)

    last_nights = [own.filed_on for own in sightings[-1:] if own.filed_on]
    night = last_nights[0] if is_seen else _night_without_a_file(step, last_nights)
    if not is_seen:
        tonights = UserError(why_not_kept(step.home / book.file) or f"{book.file} was not there when the run started.")
        replay.refuse(night, tonights)
    until = max(night, *tonights.record.snapshots["date"]) if isinstance(tonights, Accepted) else night + A_WEEK
    days = step.read("trading_days")["date"].to_numpy()
    snapshots = with_first_days(replay.record.snapshots, days, book.start, min(until, step.settings.end or date.max))
    stored.write_book(step, name, Record(snapshots, with_estimated_deltas(step, replay.record)), replay.checks)

    if isinstance(tonights, UserError):
        error = _with_section(str(tonights), step.universe, name)
        step.warn(f"The book {name} was not updated. {error}")
        return Outcome(last_file or book.file, error, None, step.warnings[n_warnings:])
    if tonights:
        stored.write_holdings(step, name, tonights.record)
        _tell_of_tonight(step, name, book, tonights, snapshots)
    else:
        step.note(f"{book.file}: it starts after --as-of.")
    return Outcome(book.file, None, tonights, step.warnings[n_warnings:])


def _first_to_read(step: PositionsContext, sightings: list[Sighting], new: set[str], replay: Replay) -> int:
    """The first file that this warehouse has not read, or has read with other prices or settings."""
    if step.own_causes.keys() - {SETTINGS}:
        return 0
    since = date.fromordinal(step.stored_until.toordinal() + 1)
    changed = step.changed_parts("prices", "symbol")
    held = replay.record.where(pl.col("is_kept")).positions
    symbol = pl.coalesce("underlying", "written_on", "symbol")
    first_changed = symbol.replace_strict(changed, default=None, return_dtype=pl.Date)
    days = [since, *held.filter(first_changed <= _DATE)["date"].unique()]
    refused = replay.checks.filter(~pl.col("is_passed"))
    if step.own_causes or step.changes.seen_by(step.declaration).keys() - {"new days"}:
        days += refused["date"].unique().to_list()
    last_run = step.query("positions/last_build")["started_at"].item() or ""
    is_due = [
        own.seen_at > last_run or own.seen_at in new or (own.filed_on or date.max) >= min(days) for own in sightings
    ]
    return min([*(number for number, holds in enumerate(is_due) if holds), max(0, len(sightings) - 1)])


def _says_nothing_new(sightings: list[Sighting], number: int, record: Record) -> bool:
    """The same file is seen again on the same night, or has its own dates and has been read already."""
    one, later = sightings[number], sightings[number + 1 : number + 2]
    if not later or (later[0].copy, later[0].reading) != (one.copy, one.reading):
        return False
    is_repeat = number > 0 and sightings[number - 1].copy == one.copy
    return later[0].filed_on == one.filed_on or (
        is_repeat and record.snapshots["is_dated"].all() and record.snapshots.height > 0
    )


def _night_without_a_file(step: PositionsContext, last_nights: list[date]) -> date:
    tonight = tonight_of(step)
    return max([min(tonight.close_of(tonight.evening, True), step.last_day), *last_nights])


def _with_section(error: str, universe: str, name: str) -> str:
    """Say where a settings line goes."""
    if " = " not in error:
        return error
    keys = (
        key if key.replace("-", "_").isidentifier() and key.isascii() else json.dumps(key, ensure_ascii=False)
        for key in (universe, name)
    )
    return "{} The book's settings go under [universes.{}.holdings.{}], beside its `file`.".format(error, *keys)


def _tell_of_a_failed_night(
    step: PositionsContext, sighting: Sighting, outcome: Accepted | UserError | None, is_still_there: bool
) -> None:
    if isinstance(outcome, Accepted):
        day = outcome.record.snapshots["date"].max()
        step.note(f"{sighting.file}: the file that a failed run had kept is now the book of {day!s}.")
    elif outcome and not is_still_there:
        step.warn(f"The file of {sighting.filed_on}, kept as {sighting.copy}, is left out of the record. {outcome}")


def _tell_of_tonight(
    step: PositionsContext, name: str, book: BookSettings, tonights: Accepted, snapshots: pl.DataFrame
) -> None:
    for note in tonights.notes:
        step.note(f"{book.file}: {note}")
    if unmatched := unmatched_warning(tonights.valuation, step.market.symbols):
        step.warn(f"The book {name} is mostly unmatched. {_with_section(unmatched, step.universe, name)}")
    newest, newest_held = max(tonights.record.snapshots["date"]), snapshots.drop_nulls("applies_from")["date"].max()
    if isinstance(newest_held, date) and newest < newest_held and not step.settings.end:
        step.warn(
            f"{book.file} is dated {newest}, but an earlier night's book is of {newest_held}, and stays today's for "
            f"{name}. Unless it is a correction, export the positions again."
        )
