"""Derives a book's record from its kept files, starting at the first night that the stored record may have wrong.

A stored night is replaced by a newer reading of the same night, and is never dropped for want of a file.
"""

from dataclasses import dataclass, replace
from datetime import date

import polars as pl

from eigenmart.books.checks import NO_CHECKS, as_checks, failures
from eigenmart.books.listings import Directory
from eigenmart.books.quotes import Quotes
from eigenmart.books.record import Record, joined
from eigenmart.books.refusals import UnreconciledError
from eigenmart.errors import UserError
from eigenmart.tasks.book_files import readings_of
from eigenmart.tasks.positions.context import PositionsContext
from eigenmart.tasks.positions.one_file import Accepted, NightsFile
from eigenmart.tasks.positions.share_counts import closes_used
from eigenmart.warehouse.kept_files import Sighting

_DATE = pl.col("date")


@dataclass
class Replay:
    step: PositionsContext
    quotes: Quotes
    directory: Directory
    record: Record
    checks: pl.DataFrame
    file: str | None  # that the newest accepted snapshot was read from

    def take(self, sightings: list[Sighting], number: int) -> Accepted | UserError | None:
        """Add one night's file to the record, or its refusal to the checks. None if all of it is after --as-of."""
        sighting = sightings[number]
        night, first = sighting.filed_on or date.min, number
        while first and sightings[first - 1].copy == sighting.copy:
            first -= 1
        is_confirmed = any(own.is_confirmed for own in sightings[first:] if own.copy == sighting.copy)
        unchanged_since = sightings[first].filed_on or night
        file = NightsFile(
            self.step, self.quotes, self.directory, sighting, night, self.record, unchanged_since, is_confirmed
        )
        refusal = None
        for reading in readings_of(sightings, number):
            try:
                accepted = file.accept(reading)
            except UserError as error:
                refusal = error
            else:
                return accepted and self._add(sighting, night, accepted)
        if refusal:
            self.refuse(night, refusal)
        return refusal

    def refuse(self, night: date, refusal: UserError) -> None:
        """The checks go under the night, since those of the file's own dates may be of snapshots that stay."""
        checks = refusal.checks if isinstance(refusal, UnreconciledError) else NO_CHECKS
        checks = pl.concat([failures(checks), checks.filter(_DATE.max() == _DATE)])
        verdict = as_checks(pl.DataFrame({"subject": ["all"], "is_passed": [False]}), "reading")
        rows = pl.concat([checks, verdict]).unique(["check_name", "subject"], keep="first").with_columns(date=night)
        self.checks = pl.concat([self.checks.filter(night != _DATE), rows])

    def _add(self, sighting: Sighting, night: date, accepted: Accepted) -> Accepted:
        fresh, earlier = accepted.record, self.record
        self.record = joined(earlier, fresh, night, self.file == sighting.file, accepted.notes.append)
        self.file, newest = sighting.file, max(fresh.snapshots["date"])
        withdrawn = set(earlier.snapshots["date"]) - set(self.record.snapshots["date"])
        was_refused = _DATE.is_in(self.checks.filter(check_name="reading")["date"].implode())
        is_outdated = _DATE.is_in([*withdrawn, *fresh.snapshots["date"]]) | (was_refused & (night == _DATE))
        stays, checks = self.checks.filter(~is_outdated), [accepted.checks]
        # Orders go by the latest checks, which must no longer be those of a file that was refused since that date.
        latest = stays.filter(newest < _DATE, night > _DATE).filter(_DATE.max() == _DATE)
        if failures(latest).filter(check_name="reading").height:
            verdict = as_checks(pl.DataFrame({"subject": ["all"], "is_passed": [True]}), "reading")
            stays = stays.filter(night != _DATE)
            checks.append(pl.concat([accepted.checks.filter(date=newest), verdict]).with_columns(date=night))
        self.checks = pl.concat([stays, *checks])
        is_at_its_close = newest == night <= self.step.last_day and not fresh.snapshots["is_dated"].any()
        if is_at_its_close and not sighting.closes and (closes := dict(closes_used(fresh).drop("date").iter_rows())):
            self.step.reader.files.record(replace(sighting, closes=closes))
        return accepted
