"""What each portfolio holds at every close: the strategies, and the user's own holdings."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Floats
from eigenmart.portfolios.drift import drifted_weights
from eigenmart.prices.panel import Panel
from eigenmart.tasks.context import AnalysisContext

HOLDINGS = "holdings"


@dataclass(frozen=True)
class Book:
    """A row for each day, and a column for each of the panel's symbols, then for each of `unpriced`."""

    weights: Floats  # NaN for shares that have no price
    gross_values: Floats  # NaN where the book is not in money
    unpriced: list[str]

    def part(self, rows: slice) -> "Book":
        return Book(self.weights[rows], self.gross_values[rows], self.unpriced)


def read_books(step: AnalysisContext, panel: Panel) -> dict[str, Book]:
    """Every portfolio on the days of `panel`, whose first day must be a month's start."""
    first_day = panel.days[0]
    opening = step.read("portfolio_positions", since=first_day, until=first_day)
    snapshots = pl.concat([opening, step.read("portfolio_fills", since=first_day + timedelta(days=1))])
    books: dict[str, Book] = {}
    for (strategy,), own in snapshots.group_by("strategy", maintain_order=True):
        weights = drifted_weights(panel.weights_by_row(own), panel.total_returns)
        books[strategy] = Book(weights, np.full(len(weights), np.nan), [])
    holdings = step.query("holding_prices", since=first_day)
    if not holdings.is_empty():
        books[HOLDINGS] = holdings_book(holdings, step.query("held_delistings"), panel)
    return books


def stacked_weights(books: dict[str, Book]) -> tuple[Floats, list[str]]:
    """All weights as (n_books, n_days, n_columns), and the symbols of the columns beyond the panel's."""
    widest = max(books.values(), key=lambda book: len(book.unpriced))  # only the holdings have any
    weights = np.zeros((len(books), *widest.weights.shape))
    for layer, book in zip(weights, books.values(), strict=True):
        layer[:, : book.weights.shape[1]] = book.weights
    return weights, widest.unpriced


def holdings_book(holdings: pl.DataFrame, delistings: pl.DataFrame, panel: Panel) -> Book:
    """Dated holdings drift with prices until the next date. Undated ones are held on the latest two days.

    A position that is delisted after its date is cash from then on.
    """
    unpriced = sorted(set(holdings["symbol"]) - set(panel.symbols))
    column_of = {symbol: column for column, symbol in enumerate(panel.symbols + unpriced)}
    n_days = len(panel.days)
    book = Book(np.zeros((n_days, len(column_of))), np.full(n_days, np.nan), unpriced)
    unit, is_dated = holdings["unit"][0], holdings["is_dated"][0]
    snapshots = holdings.filter(pl.col("amount") != 0).partition_by("date", as_dict=True)
    dates: list[date] = holdings["date"].unique().sort().to_list()

    for day, next_day in zip(dates, [*dates[1:], date.max], strict=True):
        if (snapshot := snapshots.get((day,))) is None:
            continue
        rows = slice(panel.row(day), panel.row(next_day)) if is_dated else slice(-2, None)
        columns = np.array([column_of[symbol] for symbol in snapshot["symbol"]])
        amounts = snapshot["amount"].to_numpy() * (snapshot["price"].to_numpy() if unit == "shares" else 1)
        growth = np.ones_like(book.weights[rows, columns])
        is_cash = np.zeros(growth.shape, dtype=bool)
        if is_dated or unit == "shares":
            is_priced = columns < len(panel.symbols)
            levels = np.nan_to_num(panel.levels[rows, columns[is_priced]], nan=1)
            growth[:, is_priced] = levels / snapshot["return_index"].fill_null(1).to_numpy()[is_priced]
            later = snapshot.with_row_index("place").join(delistings.filter(pl.col("gone_on") > day), on="symbol")
            for gone in later.iter_rows(named=True):
                first, stop = (max(0, panel.row(gone[end] or date.max) - rows.start) for end in ("gone_on", "back_on"))
                cells = slice(first, stop), gone["place"]
                growth[cells], is_cash[cells] = gone["final_index"] / (gone["return_index"] or 1), True
        values = amounts * growth
        if unit == "weight":
            accounts = 1 + (values - amounts).sum(axis=1)  # what the weights leave over is cash
        else:
            accounts = book.gross_values[rows] = np.nansum(np.abs(values), axis=1)
        # An account that is worth nothing has no weights, and an unknown value stays unknown.
        book.weights[rows, columns] = np.where(is_cash, 0, values) / np.where(accounts > 0, accounts, np.inf)[:, None]
    return book
