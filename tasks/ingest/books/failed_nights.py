"""Files the positions that failed nights have set aside, as those nights would have filed them."""

import shutil
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl

from eigenmart.errors import UserError
from eigenmart.readers import Statement
from eigenmart.tasks.context import IngestContext
from eigenmart.tasks.ingest.books.files import BookFile, Record, failing_alone
from eigenmart.tasks.ingest.books.record import Night, joined
from eigenmart.tasks.ingest.books.valuation import value_statement
from eigenmart.tasks.ingest.inputs import Inputs
from eigenmart.tasks.ingest.rates import Conversion


def with_failed_nights(
    step: IngestContext, inputs: Inputs, conversion: Conversion, name: str, night: Night, is_same_file: bool
) -> BookFile:
    book, waiting = inputs.roster.books[name], step.waiting_books
    file, days = book.settings.file, night.trading_days
    # East of the schedule's time zone, a close comes before that evening does.
    ahead = max(night.last_day - waiting.tonight, timedelta(0))
    n_published = int((days <= np.datetime64(night.stored_until)).sum())
    for day, statement in book.waiting.items():
        is_empty = isinstance(statement, Statement) and statement.lines.is_empty()
        # An earlier one is of an --as-of that was refused.
        if is_empty or day + ahead < night.stored_until:
            continue
        # It never replaces the book of a night that was published.
        n_days = max(int((days <= np.datetime64(day + ahead)).sum()), n_published + 1)
        then = replace(night, trading_days=days[:n_days], due_day=days[:n_days][-1].item())
        if n_days > len(days) or then.due_day >= night.due_day:  # tonight's file replaces it
            continue
        try:
            with failing_alone(file):
                fresh = value_statement(step, inputs, conversion, replace(book, statement=statement), then, _unsaid)
        except UserError as error:
            copy = waiting.by_book[name][day]
            kept = shutil.copyfile(copy, copy.with_name(f"unread-{copy.name}"))
            step.warn(f"{file} of a failed run is left out, and kept as {kept}. {error}")
            continue
        record = joined(book.stored, fresh, then, is_same_file, _unsaid)
        is_nightly = pl.col("date").is_in(fresh.snapshots["date"].implode()) & (fresh.snapshots.height == 1)
        snapshots = record.snapshots.with_columns(is_nightly=pl.col("is_nightly").fill_null(False) | is_nightly)
        book = replace(book, stored=Record(snapshots, record.positions))
        step.note(f"{file}: what a failed run had set aside is now the book of {fresh.snapshots['date'].max()!s}.")
    return book


def _unsaid(_: str) -> None:
    """Tonight's file gets the same notes."""
