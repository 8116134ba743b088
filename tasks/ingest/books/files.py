"""Reads each book's file, and recalls what the warehouse knows of it. A bad file fails its own book alone."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from textwrap import shorten

import polars as pl

from eigenmart.errors import UserError
from eigenmart.readers import Statement, read_holdings
from eigenmart.settings.books import BookSettings
from eigenmart.tasks.context import IngestContext
from eigenmart.tasks.ingest.books.tickers import with_tickers
from eigenmart.tasks.ingest.names import Names

# A snapshot that is dated at most this long after the last close waits for the close of its own day.
MOST_AHEAD = timedelta(days=7)


@dataclass(frozen=True)
class Record:
    """One book's rows of book_snapshots and book_positions."""

    snapshots: pl.DataFrame
    positions: pl.DataFrame

    def where(self, keep: pl.Expr) -> "Record":
        snapshots = self.snapshots.filter(keep)
        return Record(snapshots, self.positions.join(snapshots, on="date", how="semi"))


@dataclass(frozen=True)
class BookFile:
    settings: BookSettings
    statement: Statement | UserError
    stored: Record
    benchmark: str | None  # if it is a symbol
    waiting: dict[date, Statement | UserError]  # the files of nights that failed

    def symbols(self, day: date) -> set[str]:
        """Those that need prices when the last close is that of `day`."""
        held = self.stored.positions.select("date", "kind", "symbol", "underlying")
        if isinstance(self.statement, Statement) and self.statement.lines.height:
            lines = self.statement.lines.with_columns(pl.col("date").fill_null(day))
            is_due = pl.col("date") - MOST_AHEAD <= day
            lines = lines.filter(is_due | ~is_due.any())
            may_stay = pl.col("is_kept") | pl.col("is_nightly") | (pl.col("date") < lines["date"].min())
            held = pl.concat([self.stored.where(may_stay).positions.select(held.columns), lines.select(held.columns)])
        waited = [own.lines.select(held.columns) for own in self.waiting.values() if isinstance(own, Statement)]
        tickers = (
            pl.concat([held, *waited])
            .select(pl.coalesce("underlying", pl.when(kind="security").then("symbol")))
            .to_series()
        )
        return {*tickers.drop_nulls().unique(), *filter(None, [self.benchmark])}


@contextmanager
def failing_alone(file: str, columns: str = "symbol and value") -> Iterator[None]:
    """A layout that trips the reader must not cost the universe its night."""
    try:
        yield
    except (pl.exceptions.PolarsError, ValueError, LookupError, TypeError) as error:
        cause = shorten(f"{type(error).__name__}: {error}", 160)
        raise UserError(f"{file} is not understood ({cause}). Save it with plain columns of {columns}.") from error


def read_books(step: IngestContext, names: Names, priced: Collection[str]) -> dict[str, BookFile]:
    books = {}
    for name, settings in step.settings.books_as_read.items():
        is_symbol = settings.benchmark and settings.benchmark not in step.settings.portfolio_names
        benchmark = names(settings.benchmark) if settings.benchmark and is_symbol else None
        stored, tonight = _stored(step, name, names), step.waiting_books.tonight
        read = partial(_read, step, settings, names, priced, stored)
        statement = read(step.home / settings.file, tonight, step.note_about(settings.file))
        copies = step.waiting_books.by_book.get(name, {})
        waiting = {day: read(path, day, lambda _: None) for day, path in copies.items()}
        books[name] = BookFile(settings, statement, stored, benchmark, waiting)
    return books


def _read(
    step: IngestContext,
    book: BookSettings,
    names: Names,
    priced: Collection[str],
    stored: Record,
    path: Path,
    night: date,
    note: Callable[[str], None],
) -> Statement | UserError:
    order, decimal = step.settings.date_order, step.settings.decimal
    try:
        with failing_alone(book.file):
            statement = read_holdings(
                path,
                account=book.account,
                columns=book.columns,
                date_order=order,
                decimal=decimal,
                priced=priced,
                note=note,
            )
            if statement.possible_days:
                day = _likely_day(statement.possible_days, stored, night, book.file)
                statement = replace(statement, lines=statement.lines.with_columns(date=day))
            lines = statement.lines.filter(pl.col("date").fill_null(date.min) <= (step.as_of or date.max))
            if lines.is_empty():
                note(f"it starts on {statement.lines['date'].min()!s}, after --as-of.")
            return replace(statement, lines=with_tickers(lines, names, priced, path))
    except UserError as error:
        return error


def _likely_day(readings: list[date], stored: Record, night: date, file: str) -> date:
    """A file that has not changed keeps its date, and a new one is of these days."""
    if (last := stored.snapshots["date"].max()) in readings and isinstance(last, date):
        return last
    if len(recent := {day for day in readings if abs(day - night) <= MOST_AHEAD}) != 1:
        raise UserError(
            f'{file} has a title whose date may be {readings[0]} or {readings[1]}. Set date_order to "dmy" or "mdy".'
        )
    return recent.pop()


def _stored(step: IngestContext, name: str, names: Names) -> Record:
    """Under today's tickers, and with `is_nightly` on a dated snapshot that was some night's whole file."""
    positions = step.read("book_positions", portfolio=name).drop("portfolio")
    if positions.height:
        last_day = step.read("trading_days")["date"].max()
        symbols = {*positions["underlying"].drop_nulls(), *positions.filter(kind="security")["symbol"]}
        latest = {symbol: names(symbol, last_day) for symbol in symbols}  # type: ignore[arg-type]
        is_ticker = pl.col("kind") == "security"
        positions = positions.with_columns(
            pl.when(is_ticker).then(pl.col("symbol").replace(latest)).otherwise("symbol"),
            pl.col("underlying").replace(latest),
        )
    nightly = step.query("ingest/nightly_snapshot", portfolio=name)["date"]
    snapshots = step.read("book_snapshots", portfolio=name).drop("portfolio")
    return Record(snapshots.with_columns(is_nightly=pl.col("date").is_in(nightly.implode())), added_up(positions))


def added_up(lines: pl.DataFrame) -> pl.DataFrame:
    """As book_positions has them. A sum of unknown amounts is unknown."""
    sizes = pl.col("amount", "value", "weight", "exposure", "notional")
    by_position = lines.group_by("date", "kind", "symbol", maintain_order=True)
    shares = pl.when(pl.col("shares").null_count() == 0).then(pl.sum("shares"))
    return by_position.agg(pl.col("underlying").first(), pl.when(sizes.count() > 0).then(sizes.sum()), shares)
