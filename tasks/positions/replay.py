"""Derives a book's record from its kept files, on top of the record that is stored.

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
        is_confirmed = any(other.is_confirmed for other in sightings[first:] if other.copy == sighting.copy)
        unchanged_since = sightings[first].filed_on or night
        kept_closes = {self.step.reader.names(symbol, night): close for symbol, close in sighting.closes.items()}
        quotes = replace(self.quotes, kept_closes=kept_closes)
        file = NightsFile(
            self.step, quotes, self.directory, sighting, night, self.record, unchanged_since, is_confirmed
        )
        refusals, unmatched = [], []
        for reading in readings_of(sightings, number):
            try:
                accepted = file.accept(reading)
            except UserError as refusal:
                refusals.append(refusal)
                continue
            if not accepted or failures(accepted.checks).is_empty():
                return accepted and self._add(sighting, night, accepted)
            unmatched.append(accepted)  # a later setting may find its symbols
        if unmatched:
            return self._add(sighting, night, unmatched[0])
        if refusals:
            self.refuse(night, refusals[-1])
        return refusals[-1] if refusals else None

    def refuse(self, night: date, refusal: UserError) -> None:
        """The checks go under the night, since those of the file's own dates may be of snapshots that stay."""
        checks = refusal.checks if isinstance(refusal, UnreconciledError) else NO_CHECKS
        checks = pl.concat([failures(checks), checks.filter(_DATE == _DATE.max())])
        verdict = as_checks(pl.DataFrame({"subject": ["all"], "is_passed": [False]}), "reading")
        rows = pl.concat([checks, verdict]).unique(["check_name", "subject"], keep="first").with_columns(date=night)
        self.checks = pl.concat([self.checks.filter(_DATE != night), rows])

    def _add(self, sighting: Sighting, night: date, accepted: Accepted) -> Accepted:
        fresh, earlier = accepted.record, self.record
        self.record = joined(earlier, fresh, night, self.file == sighting.file, accepted.notes.append)
        self.file, newest = sighting.file, max(fresh.snapshots["date"])
        withdrawn = set(earlier.snapshots["date"]) - set(self.record.snapshots["date"])
        was_refused = _DATE.is_in(self.checks.filter(check_name="reading")["date"].implode())
        is_outdated = _DATE.is_in([*withdrawn, *fresh.snapshots["date"]]) | (was_refused & (_DATE == night))
        stays, checks = self.checks.filter(~is_outdated), [accepted.checks]
        # Orders go by the latest checks, which must no longer be those of a file that was refused since that date.
        latest = stays.filter(_DATE > newest, _DATE < night).filter(_DATE == _DATE.max())
        if failures(latest).filter(check_name="reading").height:
            verdict = as_checks(pl.DataFrame({"subject": ["all"], "is_passed": [True]}), "reading")
            stays = stays.filter(_DATE != night)
            checks.append(pl.concat([accepted.checks.filter(date=newest), verdict]).with_columns(date=night))
        self.checks = pl.concat([stays, *checks])
        if not sighting.closes and fresh.snapshots["is_nightly"].all() and newest <= self.step.last_day:
            closes = accepted.valuation.lines.select("underlying", "close").drop_nulls()
            self.step.reader.files.record(replace(sighting, closes=dict(closes.iter_rows())))
        return accepted
