"""Prints an answer of several small tables: rounded for reading, or whole and in long form for programs."""

import csv
import json
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import polars as pl
import polars.selectors as cs

from eigenmart.cli.query import UnixLines, printable
from eigenmart.warehouse.spreadsheets import as_inert

_COLUMNS = ("section", "subject", "measure", "value", "note")


@dataclass(frozen=True)
class Section:
    """The text columns of `rows` name each row, but for `verdict`."""

    name: str
    title: str
    rows: pl.DataFrame
    formats: Mapping[str, str] = field(default_factory=dict)  # by a row's first cell or a column; else a percentage
    most: int | None = None  # rows to show for reading
    has_total: bool = False


def print_sections(title: str, sections: list[Section], output: Literal["table", "csv", "json"]) -> None:
    if output == "table":
        print(printable(title))
        for section in sections:
            print("", printable(section.title), *_grid(section), sep="\n")
    elif output == "json":
        print(json.dumps([dict(zip(_COLUMNS, row, strict=True)) for row in _long_rows(sections)], ensure_ascii=False))
    else:
        rows = ([as_inert(cell) if isinstance(cell, str) else cell for cell in row] for row in _long_rows(sections))
        csv.writer(UnixLines()).writerows([_COLUMNS, *rows])
    sys.stdout.flush()


def print_remarks(remarks: list[str], output: Literal["table", "csv", "json"]) -> None:
    """Prints remarks below the tables. Beside CSV or JSON, they go to standard error."""
    if remarks and output == "table":
        print("", *map(printable, remarks), sep="\n")
    elif remarks:
        print(*map(printable, remarks), sep="\n", file=sys.stderr)


def _long_rows(sections: list[Section]) -> Iterator[tuple[str, str, str, float | None, str | None]]:
    for section in sections:
        names, measures = section.rows.select(cs.string() - cs.matches("verdict")), section.rows.select(cs.numeric())
        for subject, row in zip(names.rows(), section.rows.to_dicts(), strict=True):
            for measure in measures.columns:
                yield section.name, ": ".join(subject), measure, row[measure], row.get("verdict")


def _grid(section: Section) -> list[str]:
    from eigenmart.cli.terminal import grid_lines  # CSV and JSON do not wait for rich

    rows = section.rows.select(column for column in section.rows if column.count())
    shown, rest, first = rows[: section.most], rows[section.most or len(rows) :], rows.columns[0]
    sums = [(rest, f"{len(rest):,} others")] * bool(len(rest)) + [(rows, "total")] * section.has_total
    ends = [own.select(cs.numeric().sum(), pl.lit(label).alias(first)) for own, label in sums]

    def cell(row: dict[str, Any], column: str) -> str:
        if row[column] is None or isinstance(row[column], str):
            return printable(row[column] or "")
        measure = column.removesuffix("_before").removesuffix("_after")
        return format(row[column], "z" + section.formats.get(row[first], section.formats.get(measure, ".2%")))

    body = [[cell(row, column) for column in row] for row in pl.concat([shown, *ends], how="diagonal").to_dicts()]
    header = [column.removeprefix("value_").replace("_", " ") for column in rows.columns]
    return [f"  {line}" for line in grid_lines(header, body, [kind.is_numeric() for kind in rows.dtypes])]
