"""The books step: each book's weights and return on every day, beside its benchmark's. It needs no risk model."""

from datetime import date

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Bools, Floats
from eigenmart.prices.panel import Panel
from eigenmart.prices.spelling import speller
from eigenmart.tasks.books.paths import BookPath, book_path
from eigenmart.tasks.books.returns import earned, return_rows
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.step import PRICES, Step
from eigenmart.tasks.strategy_weights import weights_of_strategy


def follow_books(step: AnalysisContext) -> None:
    books = step.settings.holdings
    limits = [(name, *limit) for name, book in books.items() for limit in book.limits if limit[1] is not None]
    step.write("book_limits", pl.DataFrame(limits, schema=["portfolio", "limit_name", "bound"], orient="row"))
    month_start = _month_to_start_from(step, step.since)
    currency = step.read("universes")["currency"].item()
    positions = step.query("held_positions", since=month_start, currency=currency) if books else pl.DataFrame()
    weight_rows, record_rows, stale_rows = [], [], []
    if positions.height:
        month_start = max(month_start, _month_to_start_from(step, min(positions["applies_from"].unique())))
        is_stale = step.market.is_stale(step.calendar.position(month_start))
        panel, delistings = step.panel(month_start), step.query("held_delistings")
        symbols = panel.symbols + sorted(set(positions["symbol"].drop_nulls()) - set(panel.symbols))
        by_book = positions.partition_by("portfolio", as_dict=True)
        paths = {str(name): book_path(own, delistings, panel, symbols) for (name,), own in by_book.items()}
        for name, path in paths.items():
            benchmark = books[name].benchmark or step.benchmark
            weights, returns = _benchmark(step, benchmark, paths, panel, is_stale, len(symbols))
            keys = {"portfolio": pl.lit(name), "benchmark": pl.lit(benchmark, pl.String)}
            weight_rows.append(_weight_rows(path, weights, panel, symbols).with_columns(**keys))
            record_rows.append(return_rows(path, returns, panel, symbols).with_columns(**keys))
            stale_rows.append(_stale_rows(path, is_stale, panel).with_columns(portfolio=pl.lit(name)))
    step.write("book_weights", weight_rows, since=step.since)
    step.write("book_returns", record_rows, since=step.since)
    step.write("stale_positions", stale_rows, since=step.since)


def _month_to_start_from(step: AnalysisContext, day: date) -> date:
    """A day's return is earned on the weights of the day before."""
    return step.calendar.days[max(0, step.calendar.position(day) - 1)].replace(day=1)


def _benchmark(
    step: AnalysisContext, name: str | None, paths: dict[str, BookPath], panel: Panel, is_stale: Bools, n_columns: int
) -> tuple[Floats, Floats]:
    """Returns the benchmark's weights and returns. A symbol whose closes have stopped has no weight."""
    weights, returns = np.zeros((len(panel.days), n_columns)), np.full(len(panel.days), np.nan)
    if name in paths:
        return np.nan_to_num(paths[name].weights), earned(paths[name], panel)
    if name in step.settings.all_strategies:
        weights[:, : len(panel.symbols)] = weights_of_strategy(step, panel, name)
        record = step.read("portfolio_returns", ["date", "net_return"], since=panel.days[0], strategy=name)
        returns[[panel.row(day) for day in record["date"]]] = record["net_return"]
    elif (
        name
        and name not in step.settings.holdings
        and (symbol := step.latest_ticker(speller(panel.symbols)(name))) in panel.symbols
    ):
        column = panel.symbols.index(symbol)
        weights[:, column] = np.isfinite(panel.levels[:, column]) & ~is_stale[:, column]
        returns = np.where(panel.is_on_holiday[:, column], 0, panel.total_returns[:, column])
    return weights, returns


def _weight_rows(path: BookPath, benchmark: Floats, panel: Panel, symbols: list[str]) -> pl.DataFrame:
    rows, columns = cells = np.nonzero(((path.weights != 0) | (benchmark != 0)) & path.is_held[:, None])
    keys = {"date": pl.Series(panel.days).gather(rows), "symbol": pl.Series(symbols).gather(columns)}
    return pl.DataFrame(keys | {"weight": path.weights[cells], "benchmark_weight": benchmark[cells]})


def _stale_rows(path: BookPath, is_stale: Bools, panel: Panel) -> pl.DataFrame:
    held, delisted = (weights[:, : len(panel.symbols)] for weights in (path.weights, path.delisted_weights))
    rows, columns = cells = np.nonzero((is_stale & (held != 0)) | (delisted != 0))
    keys = {"date": pl.Series(panel.days).gather(rows), "symbol": pl.Series(panel.symbols).gather(columns)}
    return pl.DataFrame(keys | {"weight": held[cells] + delisted[cells], "is_delisted": delisted[cells] != 0})


BOOKS = Step(
    name="books",
    work=follow_books,
    settings=("all_strategies", "holdings"),
    reads=(
        *PRICES,
        "book_positions",
        "book_snapshots",
        "portfolio_fills",
        "portfolio_positions",
        "portfolio_returns",
        "renames",
        "universes",
    ),
    writes=("book_limits", "book_weights", "book_returns", "stale_positions"),
    is_wanted=lambda settings: bool(settings.holdings),
)
