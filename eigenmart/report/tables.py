"""A table's cells as the page shows them, and its values as a CSV file."""

import csv
import io
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any, NamedTuple

from eigenmart.report.blocks import Column, Row, TableBlock
from eigenmart.report.formatting import number
from eigenmart.warehouse.spreadsheets import as_inert

# It is not worth a click to see fewer.
_FEWEST_FOLDED = 3
_MOST_ON_A_PHONE = 4

Bar = tuple[int, int, bool]  # its start and width in percent, and whether it is below zero


class Cell(NamedTuple):
    text: str
    note: str = ""
    link: str | None = None
    tone: str | None = None
    swatch: str | None = None
    bar: Bar | None = None


@dataclass(frozen=True)
class Grid:
    columns: list[Column]
    rows: list[tuple[Cell, ...]]
    n_shown: int
    rest: list[Cell]  # what the folded rows add up to
    total: list[Cell]
    csv: str

    @property
    def is_wide(self) -> bool:
        """A phone has no room for its columns, and labels each cell instead."""
        return len(self.columns) > _MOST_ON_A_PHONE


def lay_out(table: TableBlock) -> Grid:
    rows = table.rows
    columns = [_with_values(column, rows) for column in table.columns if _has_values(column, rows)]
    n_shown = table.n_shown if len(rows) >= table.n_shown + _FEWEST_FOLDED else len(rows)
    has_totals = len(rows) > 1 and any(column.has_total for column in columns)
    folded = rows[n_shown:]
    shown = [part for column in columns for part in (column, column.note) if part]
    return Grid(
        columns,
        list(zip(*(_cells(column, rows) for column in columns), strict=True)),
        n_shown,
        rest=_sums(f"{len(folded):,} others", columns, folded) if has_totals and folded else [],
        total=_sums("Total", columns, rows) if has_totals else [],
        csv=_as_csv([*shown, *table.only_saved], rows),
    )


def _has_values(column: Column, rows: list[Row]) -> bool:
    return any(row[column.key] is not None for row in rows)


def _with_values(column: Column, rows: list[Row]) -> Column:
    return column if column.note and _has_values(column.note, rows) else replace(column, note=None)


def _cells(column: Column, rows: list[Row]) -> list[Cell]:
    bars = _bars([row[column.key] for row in rows]) if column.has_bar else repeat(None)
    note = column.note
    return [
        Cell(
            _text(column, row),
            _text(note, row) if note and row[note.key] is not None else "",
            row.get(column.link),
            row.get(column.tone),
            row.get(column.swatch),
            bar,
        )
        for row, bar in zip(rows, bars, strict=False)
    ]


def _text(column: Column, row: Row) -> str:
    value, spec = row[column.key], column.spec
    if not spec:
        return "" if value is None else str(value)
    return number(value, spec if isinstance(spec, str) else spec(row))


def _bars(values: list[float | None]) -> list[Bar | None]:
    low, high = min([0, *filter(None, values)]), max([0, *filter(None, values)])
    scale = 100 / (high - low or 1)
    return [
        (round((min(value, 0) - low) * scale), round(abs(value) * scale), value < 0) if value else None
        for value in values
    ]


def _sums(label: str, columns: list[Column], rows: list[Row]) -> list[Cell]:
    sums = {column.key: sum(row[column.key] or 0 for row in rows) for column in columns if column.has_total}
    return [Cell(label), *(Cell(_text(column, sums) if column.has_total else "") for column in columns[1:])]


def _as_csv(columns: list[Column], rows: list[Row]) -> str:
    """Numbers are bare and unrounded. Text is quoted, and cannot be taken for a formula."""

    def inert(value: Any) -> Any:
        return as_inert(value) if isinstance(value, str) else "" if value is None else value

    file = io.StringIO()
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(column.title for column in columns)
    writer.writerows([inert(row[column.key]) for column in columns] for row in rows)
    return file.getvalue()
