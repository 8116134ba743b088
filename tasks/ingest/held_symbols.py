"""The symbols that need prices because a book holds them, or has held them."""

from contextlib import suppress
from datetime import date

import polars as pl

from eigenmart.books.listings import Directory
from eigenmart.books.record import A_WEEK
from eigenmart.errors import UserError
from eigenmart.readers.refusals import failing_alone
from eigenmart.tasks.book_files import BookReader, readings_of
from eigenmart.tasks.ingest.context import IngestContext

_SCHEMA = {"symbol": pl.String(), "needed_from": pl.Date()}


def held_symbols(step: IngestContext, reader: BookReader) -> dict[str, date]:
    """Each with the day from which it is needed. The positions step says why a file cannot be read."""
    books, found = step.settings.books_as_read, [pl.DataFrame(schema=_SCHEMA)]
    if not books:
        return {}
    directory = Directory(reader.priced, {}, reader.names)
    last_run = step.query("positions/last_build")["started_at"].item() or ""
    last_day = step.read("trading_days")["date"].max()
    for name, book in books.items():
        stored, sightings = step.query("positions/stored_symbols", portfolio=name), reader.files.sightings.get(name, [])
        kept_days = {
            *stored.filter("is_kept")["date"],
            *step.query("positions/nightly_snapshot", portfolio=name)["date"],
        }
        for number, sighting in enumerate(sightings):
            is_new = sighting.seen_at > last_run or (sighting.filed_on or date.max) > (last_day or date.min)  # type: ignore[operator]
            is_tonights = number == len(sightings) - 1
            if not (is_new or is_tonights or (step.own_causes and sighting.filed_on not in kept_days)):
                continue
            for reading in readings_of(sightings, number):
                with suppress(UserError), failing_alone(book.file):
                    lines = reader.read(sighting, reading)[0].lines
                    lines = lines.filter(pl.col("date").fill_null(date.min) <= (step.as_of or date.max))
                    found.append(_needed(directory.candidates(lines, reading.exchange)))
                    if is_tonights and (first := lines["date"].min()):
                        # The file's own snapshots replace the stored ones from its first date on.
                        stored = stored.filter(pl.col("date").is_in(list(kept_days)) | (pl.col("date") < first))
                    break
        names = [reader.names(symbol, last_day) for symbol in stored["symbol"].unique()]  # type: ignore[arg-type]
        if book.benchmark and book.benchmark not in step.settings.portfolio_names:
            names.append(reader.names(book.benchmark))
        found.append(pl.DataFrame({"symbol": names, "needed_from": [date.min] * len(names)}, _SCHEMA))
    return dict(pl.concat(found).group_by("symbol").min().iter_rows())


def _needed(candidates: pl.DataFrame) -> pl.DataFrame:
    """A snapshot that is far ahead of the prices needs none yet, unless it is the file's first."""
    day = pl.col("date")
    return candidates.select("symbol", needed_from=pl.when(day > day.min()).then(day - A_WEEK).otherwise(date.min))
