"""Reads, values and checks the file of one night."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date

import polars as pl

from eigenmart.books.account_checks import matched_checks
from eigenmart.books.checks import failures
from eigenmart.books.listings import Directory, with_listings
from eigenmart.books.overnight import overnight_checks
from eigenmart.books.quotes import Quotes, with_closes
from eigenmart.books.reconcile import is_borne_out, reconcile
from eigenmart.books.record import A_WEEK, Record, as_record, dated
from eigenmart.books.refusals import is_off_by_one_factor
from eigenmart.books.remarks import notes_on
from eigenmart.books.statement import Statement
from eigenmart.books.valuation import Terms, Valuation
from eigenmart.errors import UserError
from eigenmart.readers.refusals import failing_alone
from eigenmart.settings.books import BookReading
from eigenmart.tasks.positions.context import PositionsContext
from eigenmart.tasks.positions.share_counts import closes_used, with_counts_after_splits, with_traded_closes
from eigenmart.warehouse.kept_files import Sighting

_DATE = pl.col("date")


@dataclass(frozen=True)
class Accepted:
    valuation: Valuation
    record: Record
    checks: pl.DataFrame
    notes: list[str]


@dataclass
class NightsFile:
    step: PositionsContext
    quotes: Quotes
    directory: Directory
    sighting: Sighting
    night: date
    earlier: Record  # the book's record before this file
    unchanged_since: date  # the first of the nights in a row on which the file had this content
    is_confirmed: bool
    _notes: list[str] = field(default_factory=list)

    def accept(self, reading: BookReading) -> Accepted | None:
        """None if all of the file is after --as-of. Raises `UserError` if the file is refused."""
        file, self._notes = self.sighting.file, []
        with failing_alone(file):
            is_whole_file = self.step.reader.read(self.sighting, reading)[0].lines["date"].n_unique() == 1
            readings = self._readings(reading)
            if any(own.lines.is_empty() for own in readings):
                return None
            valuation = self._reconciled(readings, reading)
            record = as_record(valuation, self.night, is_whole_file)
            checks = [valuation.checks, matched_checks(valuation.lines)]
            before = self.earlier.last_before(min(record.snapshots["date"]))
            if record.snapshots["is_nightly"].all() and before.snapshots.height:
                is_proved = self.is_confirmed or valuation.checks.filter("is_passed", "is_of_all").height > 0
                checks.append(overnight_checks(before, record, self.quotes, file, is_proved))
            notes = [*valuation.statement.notes, *self._notes, *notes_on(valuation)]
            return Accepted(valuation, record, pl.concat(checks), list(dict.fromkeys(notes)))

    def _reconciled(self, readings: list[Statement], reading: BookReading) -> Valuation:
        """Where the default columns do not reconcile, or give nothing to check, the closes may bear out others."""
        default = self._try(readings, reading)
        is_sound = isinstance(default, Valuation) and failures(matched_checks(default.lines)).is_empty()
        fitting: dict[str, Valuation | UserError] = {}
        for role, header in readings[0].other_columns:
            if is_sound and role in readings[0].headers:
                continue
            other = reading.model_copy(update={"columns": (reading.columns or {}) | {role: header}})
            with suppress(UserError):
                found = self._try(self._readings(other), other)
                if is_borne_out(found) if isinstance(found, Valuation) else is_sound and is_off_by_one_factor(found):
                    fitting[f"its {role} column is taken to be {header!r}, which agrees with the closes."] = found
        if len(fitting) == 1:
            self._notes += fitting
            [default] = fitting.values()
        if isinstance(default, UserError):
            raise default
        return default

    def _readings(self, reading: BookReading) -> list[Statement]:
        return [self._up_to_as_of(self._with_title_date(own)) for own in self.step.reader.read(self.sighting, reading)]

    def _try(self, readings: list[Statement], reading: BookReading) -> Valuation | UserError:
        try:
            return self._reconcile(readings, reading)
        except UserError as refusal:
            return refusal

    def _reconcile(self, readings: list[Statement], reading: BookReading) -> Valuation:
        step, file = self.step, self.sighting.file

        def prepare(statement: Statement) -> tuple[Statement, pl.DataFrame]:
            statement = dated(statement, self.night, step.last_day, step.settings.end, self._notes.append)
            lines = statement.lines.with_columns(
                is_past=_DATE < step.last_day,
                age=(step.last_day - _DATE).dt.total_days(),
                has_later_closes=bool(step.ingested.as_of or step.settings.end),
            )
            options = self.directory.options(lines, reading.exchange)
            lines = with_listings(lines, options, step.reader.names, self.quotes, statement.base_currency, file)
            lines = with_closes(lines, self.quotes, None if lines["is_dated"].any() else self.unchanged_since)
            if statement.unit == "shares":
                lines = with_traded_closes(
                    step, lines, self._closes_used(max(lines["date"])), reading.splits_checked, file
                )
                before = self.earlier.last_before(min(lines["date"]))
                lines = with_counts_after_splits(step, lines, before, self.quotes, self._notes.append)
            return statement, lines

        return reconcile(readings, prepare, Terms(file, reading.nav, self.quotes))

    def _closes_used(self, day: date) -> pl.DataFrame:
        stored = closes_used(self.earlier)
        kept = [(day, symbol, close) for symbol, close in self.quotes.kept_closes.items()]
        return pl.concat([pl.DataFrame(kept, stored.schema, orient="row"), stored])

    def _with_title_date(self, statement: Statement) -> Statement:
        """Where a title does not tell day from month, an unchanged file keeps its date, and a new one is recent."""
        if not (days := statement.possible_days):
            return statement
        first_seen = self.sighting.evening if self.unchanged_since == self.night else self.unchanged_since
        likely = set(days) & set(self.earlier.snapshots["date"].sort().tail(1))
        likely = likely or {day for day in days if min(abs(day - own) for own in (first_seen, self.night)) <= A_WEEK}
        if len(likely) != 1:
            raise UserError(
                f"{self.sighting.file} has a title whose date may be {days[0]} or {days[1]}. "
                'Set date_order = "dmy" or date_order = "mdy".'
            )
        day = likely.pop()
        return replace(
            statement, lines=statement.lines.with_columns(date=day), totals=statement.totals.with_columns(date=day)
        )

    def _up_to_as_of(self, statement: Statement) -> Statement:
        is_due = _DATE.fill_null(date.min) <= (self.step.ingested.as_of or date.max)
        return replace(statement, lines=statement.lines.filter(is_due), totals=statement.totals.filter(is_due))
