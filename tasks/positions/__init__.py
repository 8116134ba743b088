"""The positions step: each book's kept files, valued, checked and filed by night. It runs every night."""

from datetime import date
from functools import partial

import polars as pl

from eigenmart.books.listings import Directory
from eigenmart.prices.spelling import nearest
from eigenmart.tasks.positions.books import Outcome, update_book
from eigenmart.tasks.positions.context import PositionsContext
from eigenmart.tasks.positions.quotes import load_quotes
from eigenmart.tasks.positions.stored import kept_nights
from eigenmart.tasks.step import PRICES, Step
from eigenmart.tasks.stored_models import MODEL_TABLES
from eigenmart.words import some

_DAYS_THAT_RISK_REMEMBERS = 252
_DATED_TABLES = ("book_snapshots", "book_positions", "book_checks")


def update_positions(step: PositionsContext) -> dict[str, Outcome]:
    books, last_files = step.settings.books_as_read, dict(step.read("books", ["portfolio", "file"]).iter_rows())
    quotes = load_quotes(step)
    directory = Directory(step.reader.priced, quotes.listings, step.reader.names)
    outcomes = {
        name: update_book(step, name, book, last_files.get(name), quotes, directory) for name, book in books.items()
    }
    rows = [(name, own.file, own.error) for name, own in outcomes.items()]
    if (
        step.write("books", pl.DataFrame(rows, schema=["portfolio", "file", "error"], orient="row"))
        and step.stored_until >= step.last_day
    ):
        step.found_causes["holdings"] = step.last_day
    if step.own_causes:
        _retire_removed_books(step)
    _review_benchmarks(step)
    _review_possible_splits(step)
    if damaged := step.reader.files.damaged:
        paths = some(list(map(str, damaged)), 3)
        step.warn(f"The records of some nights' files are damaged: {paths}. Restore or delete them.")

    written = [table for table in _DATED_TABLES if table in step.rows_by_table]
    first_day = min((step.store.first_changed_day(table, step.universe) for table in written), default=date.max)
    if written and min(first_day, step.last_day) <= step.stored_until:
        step.found_causes["holdings"] = min(first_day, step.last_day)
    return outcomes


def _retire_removed_books(step: PositionsContext) -> None:
    known = {
        name
        for table in ("book_snapshots", "book_checks", "holdings")
        for name in step.read(table, ["portfolio"])["portfolio"].unique()
    }
    for name in known - step.settings.books_as_read.keys():
        step.write("holdings", [], portfolio=name)
        for table, kept in kept_nights(partial(step.read, portfolio=name)).items():
            step.write(table, kept, portfolio=name)


def _review_benchmarks(step: PositionsContext) -> None:
    for name, book in step.settings.books_as_read.items():
        if not book.benchmark or book.benchmark in step.settings.portfolio_names:
            continue
        if (symbol := step.reader.names(book.benchmark)) not in step.market.symbols:
            step.warn(
                f"The benchmark of {name}, {symbol}, is no book, no strategy and no symbol with prices. "
                f"The nearest symbol is {nearest(symbol, step.market.symbols)}."
            )


def _review_possible_splits(step: PositionsContext) -> None:
    since = step.calendar.days[-_DAYS_THAT_RISK_REMEMBERS:][0]
    undecided = step.query("positions/undecided_splits", since=since, portfolios=list(step.settings.books_as_read))
    for (name,), bars in undecided.group_by("portfolio", maintain_order=True):
        listed = some([f"{symbol} on {day}" for symbol, day in bars["symbol", "date"].rows()], 3)
        step.warn(
            f"The return and the risk of {name} rest on a move that may be a split: {listed}. "
            "Decide it in the overrides file, with its ratio as split, or 1 if the move was real."
        )


POSITIONS = Step(
    name="positions",
    work=update_positions,
    settings=("books_as_read", "date_order", "decimal", "end", "fx", "is_yahoo", "portfolio_names", "simulated"),
    reads=(
        *PRICES,
        *MODEL_TABLES,
        "data_issues",
        "fx_rates",
        "overrides",
        "symbols",
        "trading_weeks",
        "universes.currency",
    ),
    writes=("books", "holdings", *_DATED_TABLES),
    reads_files=True,
    is_wanted=lambda settings: bool(settings.holdings),
)
