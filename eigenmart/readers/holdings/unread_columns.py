"""Columns that no role reads, and that say that a line is short or no longer held."""

import re
from collections.abc import Iterator

import polars as pl

from eigenmart.books.statement import UNITS, Doubt
from eigenmart.readers.column_setting import ColumnMap
from eigenmart.readers.headers import squeeze
from eigenmart.readers.holdings.classes import CLASS_ROLES, sides
from eigenmart.readers.holdings.tables import Table
from eigenmart.words import toml_text

_FLAG_HEADER = re.compile(r"(is)?short(flag|indicator|sale)?|sign")
_COUNT_HEADER = re.compile(r"short(position|quantity|qty|shares)")
# A lot that has been held for under a year is short in term.
_TERM_HEADER = re.compile(r"term|period|duration|horizon|maturity|signal|rating|view|gain|tax|stlt|ltst")
_SALE_HEADER = re.compile(r"(sell|sale|sold|exit|closed)(date|on)|date(sold|closed)")
_STATUS_HEADER = re.compile(r"(position|trade|lot)?(status|state)|openclosed?")
_CLOSED = r"(?i)^(closed|sold|exited)$"


def _unread(table: Table) -> Iterator[tuple[str, pl.Series]]:
    read = {column for role, column in table.columns().items() if role in (*UNITS, *CLASS_ROLES, "symbol", "side")}
    return ((header, table.rows[str(i)]) for i, header in enumerate(table.header) if header and i not in read)


def possible_sides(tables: list[Table], lines: pl.DataFrame, columns: ColumnMap) -> tuple[str, Doubt] | None:
    """The header of a column that may mark as short a line that is read as long, with the question about it."""
    if "side" in columns:
        return None
    positions = lines.filter(~pl.col("kind").is_in(["cash", "net_value", "total"]))
    longs = positions.filter(pl.coalesce(*UNITS) >= 0)["line"]
    for table in tables:
        is_long = table.rows["line"].is_in(longs.implode())
        for header, cells in _unread(table):
            words, name = cells.filter(is_long), squeeze(header)
            is_flag = _FLAG_HEADER.fullmatch(name) and "%" not in header and words.n_unique() == 2
            is_count = _COUNT_HEADER.fullmatch(name) and words.str.contains("[1-9]").any()
            is_few_words = words.n_unique() <= 4 and not _TERM_HEADER.search(name)
            # L and S are also sizes.
            spelt = words if "short" in name else words.filter(words.str.len_chars() > 1)
            if is_flag or is_count or (is_few_words and (sides(spelt, False) == "short").any()):
                cure = "" if is_count else f"set columns = {{ side = {toml_text(header)} }}, or "
                question = (
                    f"{table.grid.name} has a column {header!r} that may mark some lines as short, and no total that "
                    f"settles it. If it does, {cure}write short amounts as negative numbers. "
                    'If it does not, set columns = { side = "" }.'
                )
                return header, Doubt(question, ("total",))
    return None


def closed_positions(tables: list[Table], lines: pl.DataFrame, columns: ColumnMap) -> Iterator[Doubt]:
    """A list of all that was ever bought gives the status or the date of sale of what is gone."""
    if "action" in columns:
        return
    held = lines.filter(pl.coalesce(*UNITS) != 0, kind="security")["line"]
    for table in tables:
        for header, cells in _unread(table):
            is_of_sales = _SALE_HEADER.fullmatch(squeeze(header))
            if not (is_of_sales or _STATUS_HEADER.fullmatch(squeeze(header))):
                continue
            is_closed = cells.str.contains(r"\d" if is_of_sales else _CLOSED)
            for line in table.rows.filter(is_closed, pl.col("line").is_in(held.implode()))["line"].head(1):
                question = (
                    f"{table.grid.at(line)} may be a position that is closed, by its column {header!r}. Export the "
                    'open positions alone. If all lines are held, set columns = { action = "" }.'
                )
                yield Doubt(question, ("total", "weights"))
