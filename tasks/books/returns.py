"""What a book earns on each day, and how much of the book that return leaves out."""

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Floats
from eigenmart.prices.panel import Panel
from eigenmart.tasks.books.paths import BookPath


def earned(path: BookPath, panel: Panel) -> Floats:
    """Each day's return. It is NaN on a day that follows none with a book, and where no position has a close."""
    left_out = _left_out(path, panel) != 0
    is_unknown = left_out.any(axis=1) & (left_out == (_held_before(path) != 0)).all(axis=1)
    return np.where(is_unknown, np.nan, _earned_at_last_closes(path, panel))


def return_rows(path: BookPath, benchmark_returns: Floats, panel: Panel, symbols: list[str]) -> pl.DataFrame:
    """The book's rows of book_returns, without its name and its benchmark's."""
    weights, moves = np.nan_to_num(path.weights), _earned_at_last_closes(path, panel)
    padding = [(0, 0), (0, len(symbols) - len(panel.symbols))]
    growth = np.pad(1 + np.nan_to_num(panel.total_returns), padding, constant_values=1)
    drifted = np.roll(weights, 1, axis=0) * growth / (1 + moves[:, None])
    is_unpriced = np.pad(np.isnan(panel.levels), padding, constant_values=True)
    left_out = _left_out(path, panel)
    columns = {
        "date": panel.days,
        "total_return": earned(path, panel),
        "benchmark_return": np.where(np.isnan(moves), np.nan, benchmark_returns),
        "turnover": np.where(path.is_traded, np.nansum(np.abs(weights - drifted), axis=1), 0),
        "leverage": np.abs(weights).sum(axis=1),
        "unpriced_weight": np.abs(weights).sum(axis=1, where=is_unpriced),
        "account_value": path.account_values,
        "gross_value": path.gross_values,
        "is_of_gross": path.is_of_gross,
        "net_weight": weights.sum(axis=1, where=~is_unpriced),
        "left_out_weight": np.nansum(left_out, axis=1),
        "n_left_out": (left_out != 0).sum(axis=1),
        "largest_left_out": pl.Series([_largest(sizes, symbols) for sizes in left_out], dtype=pl.String),
    }
    return pl.DataFrame(columns).filter(path.is_held)


def _earned_at_last_closes(path: BookPath, panel: Panel) -> Floats:
    """The return with every position at its last close, as the weights drift. The next close has the whole move."""
    held = np.nan_to_num(path.weights[:-1, : len(panel.symbols)])
    returns = np.where(path.is_held[:-1], np.vecdot(held, np.nan_to_num(panel.total_returns[1:])), np.nan)
    return np.concatenate([[np.nan], returns])


def _held_before(path: BookPath) -> Floats:
    return np.pad(path.weights[:-1], [(1, 0), (0, 0)])


def _left_out(path: BookPath, panel: Panel) -> Floats:
    """The size of each position that has no return on each day, and 0 for the others. NaN is an unknown size."""
    sizes = np.abs(_held_before(path))
    sizes[:, : len(panel.symbols)][np.isfinite(panel.total_returns) | panel.is_on_holiday] = 0
    return sizes


def _largest(sizes: Floats, symbols: list[str]) -> str | None:
    """Equal sizes go by name, so that neither rounding nor the order of the columns decides."""
    columns = np.flatnonzero(sizes)
    ranked = zip(-np.nan_to_num(sizes[columns]).round(9), (symbols[column] for column in columns), strict=True)
    return min(ranked)[1] if len(columns) else None
