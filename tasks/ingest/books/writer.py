"""Writes the books' tables."""

from collections.abc import Callable
from datetime import date
from functools import partial

import polars as pl

from eigenmart.errors import UserError
from eigenmart.prices.spelling import nearest
from eigenmart.tasks.context import IngestContext
from eigenmart.tasks.ingest.books.failed_nights import with_failed_nights
from eigenmart.tasks.ingest.books.files import BookFile, Record, failing_alone
from eigenmart.tasks.ingest.books.record import Night, joined, with_first_days
from eigenmart.tasks.ingest.books.valuation import value_statement
from eigenmart.tasks.ingest.inputs import Inputs
from eigenmart.tasks.ingest.rates import Conversion

_date = pl.col("date")


def write_books(step: IngestContext, inputs: Inputs, conversion: Conversion, night: Night) -> None:
    """Call it once the prices are written."""
    books, files = inputs.roster.books, dict(step.read("books", ["portfolio", "file"]).iter_rows())
    has_snapshots = step.read("book_snapshots", ["portfolio"])["portfolio"].unique()
    if not (books or files or len(has_snapshots) or step.read("holdings", ["symbol"]).height):
        return
    before = step.query("ingest/applied_positions")
    rows: list[tuple[str, str, str | None]] = []
    for name, as_read in books.items():
        is_same_file = files.get(name) == as_read.settings.file
        book = with_failed_nights(step, inputs, conversion, name, night, is_same_file)
        try:
            record = _tonights_record(step, inputs, conversion, name, book, night, is_same_file)
            rows.append((name, book.settings.file, None))
        except UserError as error:
            record = book.stored
            rows.append((name, files.get(name, book.settings.file), str(error)))
            step.warn(f"The book {name} was not updated. {error}")
        _write_record(
            step, name, Record(with_first_days(record.snapshots, night, book.settings.start), record.positions)
        )
    failed = set(step.read("books").drop_nulls("error")["portfolio"])
    if failed != {name for name, _, error in rows if error} and night.stored_until >= night.last_day:
        step.changes.add("books", "holdings", night.last_day)
    step.write("books", pl.DataFrame(rows, schema=["portfolio", "file", "error"], orient="row"))
    for name in {*has_snapshots, *step.read("holdings", ["portfolio"])["portfolio"]} - books.keys():
        step.write("holdings", [], portfolio=name)
        for table, kept in kept_nights(partial(step.read, portfolio=name)).items():
            step.write(table, kept, portfolio=name)

    changed = pl.concat([before, step.query("ingest/applied_positions")])
    first_day = changed.filter(changed.is_unique())["applies_from"].min()
    if isinstance(first_day, date) and first_day <= night.stored_until:
        step.changes.add("book_positions", "holdings", first_day)


def _tonights_record(
    step: IngestContext,
    inputs: Inputs,
    conversion: Conversion,
    name: str,
    book: BookFile,
    night: Night,
    is_same_file: bool,
) -> Record:
    if isinstance(book.statement, UserError):
        raise book.statement
    if book.benchmark and book.benchmark not in inputs.bars:
        step.warn(
            f"The benchmark of {name}, {book.benchmark}, is no book, no strategy and no symbol with prices. "
            f"The nearest symbol is {nearest(book.benchmark, inputs.bars)}."
        )
    if book.statement.lines.is_empty():
        return book.stored
    note = step.note_about(book.settings.file)
    with failing_alone(book.settings.file):
        fresh = value_statement(step, inputs, conversion, book, night, note)
    record = joined(book.stored, fresh, night, is_same_file, note)
    newest, newest_kept = (own.snapshots["date"].max() for own in (fresh, record))
    if newest != newest_kept and not night.end:
        step.warn(
            f"{book.settings.file} is dated {newest!s}, but an earlier night's book is of {newest_kept!s}, "
            f"and stays today's for {name}. Unless it is a correction, export the positions again."
        )
    _write_holdings(step, name, fresh, night)
    return record


def _write_holdings(step: IngestContext, name: str, fresh: Record, night: Night) -> None:
    day = _date.clip(upper_bound=night.last_day)
    snapshots = fresh.snapshots.sort("date").filter(day.is_last_distinct()).select("date", "is_dated", "unit")
    rows = fresh.positions.filter(pl.col("kind") != "cash").join(snapshots, on="date").with_columns(day)
    rows = rows.group_by("symbol", "date", "is_dated", "unit").agg(pl.col("amount").sum())
    step.write("holdings", rows.with_columns(portfolio=pl.lit(name)), portfolio=name)


def _write_record(step: IngestContext, name: str, record: Record) -> None:
    for table, rows in (("book_snapshots", record.snapshots), ("book_positions", record.positions)):
        terms = dict.fromkeys(("is_call", "expiry", "exercise_value", "delta", "is_delta_estimated"))
        if table == "book_positions":
            root = pl.coalesce("underlying", pl.col("symbol").str.extract(r"^([A-Z][A-Z./-]*|\S+)"))
            rows = rows.with_columns(**terms, written_on=pl.when(pl.col("kind").is_in(["option", "future"])).then(root))
        step.write(table, rows.with_columns(portfolio=pl.lit(name)), portfolio=name)


def kept_nights(read: Callable[[str], pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """By table, what stays of a book or a universe that has left the settings, in case it comes back."""
    snapshots = read("book_snapshots").filter("is_kept").with_columns(applies_from=None)
    positions = read("book_positions").join(snapshots, on=["portfolio", "date"], how="semi")
    return {"book_snapshots": snapshots, "book_positions": positions}
