"""Brings one book's record up to date from its kept files, and says what the user must know."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

import polars as pl

from eigenmart.books.listings import Directory
from eigenmart.books.quotes import Quotes
from eigenmart.books.record import A_WEEK, Record, with_first_days
from eigenmart.books.remarks import unmatched_warning
from eigenmart.errors import UserError
from eigenmart.settings.books import BookSettings
from eigenmart.tasks.positions import stored
from eigenmart.tasks.positions.context import PositionsContext
from eigenmart.tasks.positions.deltas import with_estimated_deltas
from eigenmart.tasks.positions.due import files_to_read
from eigenmart.tasks.positions.filing import filed, tonight_of
from eigenmart.tasks.positions.one_file import Accepted
from eigenmart.tasks.positions.replay import Replay
from eigenmart.warehouse.kept_files import Sighting, why_not_kept
from eigenmart.words import some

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
    files, n_warnings = step.reader.files, len(step.warnings)
    record, checks = stored.read_record(step, name), stored.read_checks(step, name)
    as_kept = files.sightings.get(name, [])
    unread = {sighting.seen_at for sighting in as_kept if sighting.filed_on is None}
    later_nights = record.where(pl.col("is_kept") & (_DATE > step.last_day)).snapshots
    sightings = filed(step, as_kept, has_later_nights=later_nights.height > 0)
    is_seen = name in files.seen_tonight and bool(sightings)

    replay = Replay(step, quotes, directory, record, checks, last_file)
    due = files_to_read(step, sightings, unread, record, checks, is_new_book=last_file is None)
    outcomes = {number: replay.take(sightings, number) for number in due}
    tonights = outcomes.pop(len(sightings) - 1) if is_seen else None

    def is_news(sighting: Sighting) -> bool:
        """A refusal is told once, and that of tonight's file covers an earlier night that had the same file."""
        return (sighting.seen_at in unread or last_file is None) and not (
            is_seen and sighting.copy == sightings[-1].copy
        )

    earlier = [
        (sightings[number], outcome)
        for number, outcome in outcomes.items()
        if sightings[number].filed_on != sightings[-1].filed_on
    ]
    _tell_of_earlier_nights(step, earlier, record, replay.record, is_news)

    last_nights = [sighting.filed_on for sighting in sightings[-1:] if sighting.filed_on]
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


def _night_without_a_file(step: PositionsContext, last_nights: list[date]) -> date:
    tonight = tonight_of(step)
    return max([min(tonight.close_of(tonight.evening, is_by_the_clock=True), step.last_day), *last_nights])


def _with_section(error: str, universe: str, name: str) -> str:
    """Say where a settings line goes."""
    if " = " not in error:
        return error
    keys = (
        key if key.replace("-", "_").isidentifier() and key.isascii() else json.dumps(key, ensure_ascii=False)
        for key in (universe, name)
    )
    return "{} The book's settings go under [universes.{}.holdings.{}], beside its `file`.".format(error, *keys)


def _tell_of_earlier_nights(
    step: PositionsContext,
    outcomes: list[tuple[Sighting, Accepted | UserError | None]],
    before: Record,
    after: Record,
    is_news: Callable[[Sighting], bool],
) -> None:
    """Say which nights have joined the record since the last run, and which files are left out of it."""
    known, held = set(before.snapshots["date"]), set(after.snapshots["date"])
    accepted = [max(outcome.record.snapshots["date"]) for _, outcome in outcomes if isinstance(outcome, Accepted)]
    if known and (joined := sorted(set(accepted) - known)):
        step.note(f"Kept files of earlier nights have joined the record: {some(list(map(str, joined)))}.")
    refused = [
        (sighting, outcome)
        for sighting, outcome in outcomes
        if isinstance(outcome, UserError) and sighting.filed_on not in held and is_news(sighting)
    ]
    for sighting, refusal in refused[:1]:
        others = some([str(other.filed_on) for other, _ in refused[1:]])
        more = f" So are the files of {others}." if others else ""
        step.warn(
            f"The file of {sighting.filed_on}, kept as {sighting.copy}, is left out of the record.{more} {refusal}"
        )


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
