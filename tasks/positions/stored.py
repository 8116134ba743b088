"""Reads and writes one book's rows."""

from collections.abc import Callable

import polars as pl

from eigenmart.books.checks import as_checks
from eigenmart.books.record import Record, added_up
from eigenmart.tasks.positions.context import PositionsContext

_DATE = pl.col("date")


def read_record(step: PositionsContext, name: str) -> Record:
    """Under today's tickers."""
    positions = step.read("book_positions", portfolio=name).drop("portfolio")
    is_ticker, tickers = pl.col("kind") == "security", pl.col("underlying", "written_on")
    symbols = (
        positions.select(pl.coalesce(tickers, pl.when(is_ticker).then("symbol"))).to_series().drop_nulls().unique()
    )
    latest = {symbol: step.reader.names(symbol, step.stored_until) for symbol in symbols}
    positions = positions.with_columns(
        pl.when(is_ticker).then(pl.col("symbol").replace(latest)).otherwise("symbol"), tickers.replace(latest)
    )
    snapshots = step.read("book_snapshots", portfolio=name).drop("portfolio")
    nightly = step.query("positions/nightly_snapshot", portfolio=name)["date"]
    return Record(snapshots.with_columns(is_nightly=_DATE.is_in(nightly.implode())), added_up(positions))


def read_checks(step: PositionsContext, name: str) -> pl.DataFrame:
    return as_checks(step.read("book_checks", portfolio=name))


def write_book(step: PositionsContext, name: str, record: Record, checks: pl.DataFrame) -> None:
    tables = {"book_snapshots": record.snapshots, "book_positions": record.positions}
    tables["book_checks"] = checks.sort("is_passed", nulls_last=True).unique(
        ["date", "check_name", "subject"], keep="first"
    )
    for table, rows in tables.items():
        step.write(table, rows.with_columns(portfolio=pl.lit(name)), portfolio=name)


def write_holdings(step: PositionsContext, name: str, fresh: Record) -> None:
    day = _DATE.clip(upper_bound=step.last_day)
    snapshots = fresh.snapshots.sort("date").filter(day.is_last_distinct()).select("date", "is_dated", "unit")
    rows = fresh.positions.filter(pl.col("kind") != "cash").join(snapshots, on="date").with_columns(day)
    rows = rows.group_by("symbol", "date", "is_dated", "unit").agg(pl.col("amount").sum())
    step.write("holdings", rows.with_columns(portfolio=pl.lit(name)), portfolio=name)


def kept_nights(read: Callable[[str], pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """By table, what stays of a book or a universe that has left the settings, in case it comes back."""
    snapshots = read("book_snapshots").filter("is_kept").with_columns(applies_from=None)
    others = {
        table: read(table).join(snapshots, on=["portfolio", "date"], how="semi")
        for table in ("book_positions", "book_checks")
    }
    return {"book_snapshots": snapshots, **others}
