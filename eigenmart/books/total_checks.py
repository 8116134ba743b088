"""A statement's lines against each total that it states.

A file seldom says which lines a total is of. It may be those above it or below it, up to another total, a heading or
a change of account or class, with the cash or without. A total that is none of these sums fails.
"""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from eigenmart.books.checks import SCHEMA
from eigenmart.numerics.arrays import Bools, Floats, Ints

Total = dict[str, Any]  # a row of `Statement.totals`
Check = tuple[Any, ...]  # a row of `SCHEMA`

# Of the lines' gross sum. The broker converts at another rate than the universe's.
_ROUNDING, _OTHER_RATE = 1e-4, 0.015
_GROUPINGS = ("account", "heading", "asset_class", "currency", "kind")
_BARE = re.compile(r"((grand|account|portfolio) )?(totals?( value)?)?:?", re.IGNORECASE)
_OF_A_PART = re.compile(r"long|short|gross|sold|exposure", re.IGNORECASE)


def total_checks(lines: pl.DataFrame, totals: pl.DataFrame) -> pl.DataFrame:
    """`lines` and `totals` have `value_unit_rate`, and the lines have `listed_value` and `listed_weight`."""
    by_date = lines.filter(pl.col("kind") != "net_value").sort("line").partition_by("date", as_dict=True)
    rows: list[Check] = []
    for (day,), own in totals.group_by("date", maintain_order=True):
        if (held := by_date.get((day,))) is not None:
            sums = _Sums(held, own["line"].to_numpy())
            rows += filter(None, map(sums.check, own.to_dicts()))
    checks = pl.DataFrame(rows, schema=SCHEMA, orient="row")
    is_repeated = pl.len().over("date", "subject") > 1
    return checks.with_columns(
        subject=pl.when(is_repeated).then(pl.format("{}, line {}", "subject", "line")).otherwise("subject")
    )


class _Sums:
    """One snapshot's lines, and the sums that a total among them may be."""

    def __init__(self, held: pl.DataFrame, total_lines: Ints) -> None:
        self._held, self._lines = held, held["line"].to_numpy()
        groups = [held[name].rle_id().to_numpy() for name in _GROUPINGS]
        changes = [np.flatnonzero(np.diff(own)) + 1 for own in groups[:-1]]
        self._edges = np.unique(np.concatenate([[0, len(held)], np.searchsorted(self._lines, total_lines), *changes]))
        self._is_cash, self._is_future = ((held["kind"] == kind).to_numpy() for kind in ("cash", "future"))
        self._is_sole_total = len(total_lines) == 1
        self._rates = held["value_unit_rate"].to_numpy()

    def check(self, total: Total) -> Check | None:
        is_money = total["value"] is not None
        amounts = self._held["listed_value" if is_money else "listed_weight"].to_numpy()
        is_unconverted = np.isnan(amounts) & np.isnan(self._rates) & is_money
        if np.isnan(amounts).all():
            return None
        amounts, label = np.nan_to_num(amounts), total["label"] or ""
        nearest, is_open = None, False
        parts = self._parts(total["line"], label, amounts)
        if self._is_sole_total and _BARE.fullmatch(label):
            parts = (rows for rows in parts if self._leaves_nothing_out(rows, total["line"], amounts))
        for rows in parts:
            if is_unconverted[rows].any():
                is_open = True
                continue
            for found, slack in self._readings(total, rows, amounts):
                is_unsigned = _OF_A_PART.search(label) or (amounts[rows] <= 0).all()
                sums = [amounts[rows].sum(), *([np.abs(amounts[rows]).sum()] if is_unsigned else [])]
                expected = min(sums, key=lambda own: abs(own - found))
                is_passed = bool(abs(expected - found) <= slack)
                is_of_all = bool((rows | self._is_cash | (amounts == 0)).all())
                row = (total["date"], "total", label or "Total", expected, found, is_passed, total["line"], is_of_all)
                if is_passed:
                    return row
                nearest = nearest or row
        return None if is_open else nearest

    def _leaves_nothing_out(self, rows: Bools, line: int, amounts: Floats) -> bool:
        """Whether `rows` have every position under the heading and account of the total, and its cash above or none."""
        neighbour = self._held.row(max(0, int(np.searchsorted(self._lines, line)) - 1), named=True)
        is_beside = (self._held[name].eq_missing(neighbour[name]).to_numpy() for name in ("heading", "account"))
        left_out = np.logical_and(*is_beside) & ~rows & ~self._is_future & (amounts != 0)
        left_out &= ~(self._is_cash & (self._lines > line))
        return not (left_out if (rows & self._is_cash).any() else left_out & ~self._is_cash).any()

    def _parts(self, line: int, label: str, amounts: Floats) -> Iterator[Bools]:
        """The sets of lines that the total on `line` may be of, the likeliest first."""
        place, numbers = np.searchsorted(self._lines, line), np.arange(len(self._lines))
        above = ((numbers >= start) & (numbers < place) for start in self._edges[self._edges < place])
        below = ((numbers >= place) & (numbers < stop) for stop in self._edges[self._edges > place][::-1])
        for run in (*above, *below, numbers >= 0):
            yield run
            parts = [~self._is_cash, ~self._is_future]
            if _OF_A_PART.search(label):
                parts += [~self._is_cash & (amounts > 0), ~self._is_cash & (amounts < 0), amounts > 0]
            yield from (run & part for part in parts if (run & ~part).any())
        # A summary may give the total of one symbol, class or account, wherever those lines stand.
        for name in ("symbol", *_GROUPINGS):
            cells = self._held[name]
            for cell in cells.drop_nulls().unique(maintain_order=True):
                if name != "symbol" or cell in label:
                    yield (cells == cell).fill_null(False).to_numpy()

    def _readings(self, total: Total, rows: Bools, amounts: Floats) -> Iterator[tuple[float, float]]:
        """The total in the unit of `amounts`, and how far rounding may take it from their sum."""
        n_lines, gross = int(rows.sum()), float(np.abs(amounts[rows]).sum())
        if total["value"] is None:
            yield total["weight"], 0.002 + 0.0005 * n_lines**0.5
            return
        rates = np.unique(self._rates[rows & (amounts != 0)])
        is_from_closes = not self._held["has_value"].filter(rows & ~self._is_cash).all()
        if len(rates) == 1 and not is_from_closes:
            slack = _ROUNDING * gross + 0.5 * n_lines * rates[0]
            yield total["value"] * rates[0], slack
            # The total may include the income that a column of its own shows as accrued.
            if accrued := self._held["accrued"].filter(rows).sum():
                yield (total["value"] - accrued) * rates[0], slack
        if (rate := total["value_unit_rate"]) and (is_from_closes or not np.allclose(rates, rate)):
            yield total["value"] * rate, _OTHER_RATE * gross * (2 if is_from_closes else 1)
