"""What a book holds at every close."""

from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Bools, Floats, Ints
from eigenmart.prices.panel import Panel


@dataclass(frozen=True)
class BookPath:
    """A row for each of a panel's days. The columns are its symbols, and then those that have no prices."""

    weights: Floats  # NaN for shares that have no price
    delisted_weights: Floats  # of the positions that only an inferred delisting has turned into cash
    is_held: Bools
    is_traded: Bools  # a snapshot replaces another
    is_of_gross: Bools
    account_values: Floats  # NaN where unknown
    gross_values: Floats


def book_path(positions: pl.DataFrame, delistings: pl.DataFrame, panel: Panel, symbols: list[str]) -> BookPath:
    """Each snapshot drifts with total returns until the next. A position that is delisted after it becomes cash.

    On its first night an undated book is also taken to have been held the day before, which gives that day's return.
    """
    n_days = len(panel.days)
    path = BookPath(
        *np.zeros((2, n_days, len(symbols))), *np.zeros((3, n_days), dtype=bool), *np.full((2, n_days), np.nan)
    )
    snapshots = positions.unique("applies_from", maintain_order=True).to_dicts()
    held = positions.filter(pl.col("symbol").is_not_null(), pl.col("exposure").ne_missing(0))
    all_columns = held["symbol"].cast(pl.Enum(symbols)).to_physical().to_numpy()
    all_exposures, all_bases = held["exposure"].to_numpy(), held["return_index"].fill_null(1).to_numpy()
    days = pl.Series([*(snapshot["applies_from"] for snapshot in snapshots), date.max])
    lines = [slice(*ends) for ends in pairwise(held["applies_from"].search_sorted(days))]
    gone = [row | {"column": symbols.index(row["symbol"])} for row in delistings.to_dicts()]

    for snapshot, own, (day, next_day) in zip(snapshots, lines, pairwise(days), strict=True):
        is_assumed = snapshot["is_first_night"] and day == panel.days[-1]
        rows = slice(max(0, panel.row(day) - is_assumed), panel.row(next_day))
        columns, exposures, is_of_gross = all_columns[own], all_exposures[own], snapshot["is_of_gross"]
        later = [row for row in gone if row["gone_on"] > snapshot["date"]]
        levels, is_cash, is_inferred = _levels(panel, rows, columns, later)
        growth = np.ones_like(levels) if is_assumed and snapshot["unit"] != "shares" else levels / all_bases[own]
        accounts = 1 + np.nansum((np.abs(exposures) if is_of_gross else exposures) * (growth - 1), axis=1)
        # An account that is worth nothing has no weights, and an unknown value stays unknown.
        listed = exposures * growth / np.where(accounts > 0, accounts, np.inf)[:, None]
        weights, path.delisted_weights[rows, columns] = np.where(is_cash, 0, listed), np.where(is_inferred, listed, 0)
        path.weights[rows, columns], path.is_held[rows], path.is_of_gross[rows] = weights, True, is_of_gross
        path.is_traded[rows.start] = day >= panel.days[0]
        path.account_values[rows] = net = accounts * (snapshot["account_value"] or np.nan)
        gross = accounts * (snapshot["gross_value"] or np.nan)
        path.gross_values[rows] = gross if is_of_gross else net * np.nansum(np.abs(weights), axis=1)
    return path


def _levels(panel: Panel, rows: slice, columns: Ints, delistings: list[dict[str, Any]]) -> tuple[Floats, Bools, Bools]:
    """Returns the index that a holder gets, where a position has become cash, and where that is only inferred.

    The index is 1 for a symbol that has none.
    """
    levels = np.ones((rows.stop - rows.start, len(columns)))
    (is_cash, is_inferred), is_priced = np.zeros((2, *levels.shape), dtype=bool), columns < len(panel.symbols)
    levels[:, is_priced] = np.nan_to_num(panel.levels[rows, columns[is_priced]], nan=1)
    for gone in delistings:
        first, stop = (max(0, panel.row(gone[end] or date.max) - rows.start) for end in ("gone_on", "back_on"))
        if first < len(levels):
            cells = slice(first, stop), columns == gone["column"]
            levels[cells], is_cash[cells], is_inferred[cells] = gone["final_index"], True, gone["is_inferred"]
    return levels, is_cash, is_inferred
