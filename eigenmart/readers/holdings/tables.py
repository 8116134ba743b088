"""Cuts a statement into its tables: balances, positions, trades and whatever else a broker adds."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

import polars as pl

from eigenmart.books.statement import UNITS
from eigenmart.readers.column_map import columns_named
from eigenmart.readers.column_setting import ColumnMap
from eigenmart.readers.grids import Grid, reading
from eigenmart.readers.headers import candidates, choose, role_of
from eigenmart.readers.holdings.names import POSITIONS
from eigenmart.readers.records import on_two_sheets, plain_text, refuse_too_many_rows
from eigenmart.readers.symbols import to_symbols

NUMBER = r"^\W*([A-Z]{1,3}\W*)?\d[\d.,' ]*([eE][-+]?\d+)?\W*([A-Za-z]{1,3}|万|亿)?\W*$"
CELLS = pl.selectors.digit()
# A table far down a statement may be wider than those in its first rows.
_SPARE_COLUMNS, _MOST_STATEMENT_ROWS = 40, 100_000
_SIDES = r"(?i)^(long|short)s?$"
# Unlike a heading, this is a position that lacks its amount.
_TICKER = r"^([A-Z0-9^][A-Z0-9^=./& -]{0,7}|[a-z]{1,5}|\S+ [A-Z]{2}( Equity)?|\w+[.-]\w+)$"
_POSITIONS = re.compile(r"open positions|^positions|holdings", re.IGNORECASE)
_OTHER = re.compile(
    r"\b(trades|transactions|orders|activity|history|closed|realized|watch ?list|dividends|performance|profits?)\b",
    re.IGNORECASE,
)
_LOTS = re.compile(r"\blots?\b", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    grid: Grid
    line: int  # of the header; 0 for what stands above the first
    title: str
    header: list[str]
    roles: dict[str, list[int]]  # the columns that could play each, best first
    rows: pl.DataFrame  # line, the last heading above it, and the cells under their positions
    is_tagged: bool = False  # each row starts with the table's title, and says whether it is a header or data

    @property
    def has_amounts(self) -> bool:
        return "symbol" in self.roles and bool(self.roles.keys() & {*UNITS, "base_value"})

    @property
    def may_be_advice(self) -> bool:
        """Beside weights or the word Hold, a column of actions may only say what to do with each position."""
        actions = self.rows[str(self.roles["action"][0])]
        return "weight" in self.roles or bool(actions.str.contains("(?i)^(hold|neutral)$").any())

    def columns(self) -> dict[str, int]:
        read = {role: found for role, found in self.roles.items() if role in (*UNITS, "symbol", "date", "side")}
        # A share's value and the share of the value differ only in a sign, which headers are compared without.
        choose(read, [cell.replace("%", "percent") for cell in self.header], self.grid.name)
        return {role: found[0] for role, found in self.roles.items()}


def split_tables(grid: Grid, columns: ColumnMap) -> tuple[list[Table], pl.DataFrame]:
    """The tables, and the line and text of each heading or remark that has a row to itself."""
    refuse_too_many_rows(grid)
    rows = _all_cells(grid)
    if grid.is_typed:
        rows = rows.with_columns(heading=pl.lit(None, pl.String))
        return [Table(grid, 0, "", grid.top[0], _roles(grid.top[0], columns), rows)], rows.select("line", "heading")[:0]

    n_cells, first = pl.sum_horizontal(CELLS.is_not_null()), pl.coalesce(CELLS)
    is_heading = (n_cells == 1) & (first.str.contains(_SIDES) | ~first.str.contains(f"{_TICKER}|{NUMBER}"))
    rows = rows.with_columns(
        heading=pl.when(is_heading).then(first), follows_gap=(n_cells <= 1).shift().fill_null(True)
    )
    headings = rows.drop_nulls("heading").select("line", "heading")
    rows = rows.with_columns(pl.col("heading").forward_fill()).filter(n_cells > 0, ~is_heading)
    wordy = rows.filter(n_cells > 1, ~pl.any_horizontal(CELLS.str.contains(NUMBER).fill_null(False)))

    starts = [Table(grid, 0, "", [], {}, rows)]
    for line, heading, follows_gap, *cells in wordy.select("line", "heading", "follows_gap", CELLS).iter_rows():
        header = [cell or "" for cell in cells[: max(i for i, cell in enumerate(cells) if cell) + 1]]
        table = Table(grid, line, heading or "", header, _roles(header, columns), rows)
        if len(header) > 2 and "header" in (tags := [cell.lower() for cell in header[:2]]):
            starts.append(replace(table, title=header[1 - tags.index("header")], is_tagged=True))
        elif not starts[-1].is_tagged and (table.has_amounts or (follows_gap and _is_header(table))):
            starts.append(table)
    ends = [*(table.line for table in starts[1:]), grid.height + rows["line"].to_numpy().max(initial=0) + 1]
    return [_cut(table, end) for table, end in zip(starts, ends, strict=True)], headings


def _all_cells(grid: Grid) -> pl.DataFrame:
    width = max(map(len, grid.top), default=0)
    if not width:
        return pl.DataFrame(schema={"line": pl.UInt32, "0": pl.String})
    width += _SPARE_COLUMNS if grid.separator and grid.height < _MOST_STATEMENT_ROWS else 0
    with reading(grid.path):
        batches = list(grid.batches(0, width, range(width)))
    empty = pl.DataFrame(schema={"line": pl.UInt32, **dict.fromkeys(map(str, range(width)), pl.String)})
    rows = pl.concat(batches or [empty])
    n_used = max([max(map(len, grid.top)), *(i + 1 for i in range(width) if rows[str(i)].count())])
    cells = [rows[str(i)] for i in range(n_used)]
    return rows.select("line", *(plain_text(to_symbols(own) if own.dtype.is_float() else own) for own in cells))


def _roles(header: list[str], columns: ColumnMap) -> dict[str, list[int]]:
    given = {role: columns_named(header, name) for role, name in columns.items()}
    taken = {i for found in given.values() for i in found}
    wholes = ("value", "net_value", "account", "name")
    names = ["weight" if "%" in cell and role_of(cell, POSITIONS) in wholes else cell for cell in header]
    names = ["cusip" if "#" in name and role_of(name, POSITIONS) == "name" else name for name in names]
    found = candidates(["" if i in taken else name for i, name in enumerate(names)], POSITIONS)
    found = {role: own for role, own in found.items() if role not in columns}
    return found | {role: own for role, own in given.items() if own}


def _is_header(table: Table) -> bool:
    return len({found[0] for found in table.roles.values()}) >= 2 or (bool(table.roles) and all(table.header))


def _cut(table: Table, end: int) -> Table:
    first, stop = table.rows["line"].search_sorted(pl.Series([table.line + 1, end], dtype=pl.UInt32))
    rows = table.rows[first:stop]
    if table.is_tagged:
        is_data, is_total = (pl.any_horizontal(pl.col("0", "1").str.to_lowercase() == tag) for tag in ("data", "total"))
        rows = rows.filter(is_data | (is_total & table.has_amounts))
        rows = rows.with_columns(
            *(pl.lit(None, pl.String).alias(name) for name in ("0", "heading")),
            pl.when(is_total).then(pl.lit("Total")).alias("1"),
        )
    return replace(table, rows=rows)


def position_tables(tables: list[Table]) -> list[Table]:
    """Those that list what is held, and not what was traded or earned."""
    found = [table for table in tables if table.has_amounts and ("action" not in table.roles or table.may_be_advice)]
    # Each rule applies only if it leaves something.
    for is_likelier in (
        lambda table: "action" not in table.roles,
        lambda table: table.is_tagged and _POSITIONS.search(table.title),
        lambda table: not _OTHER.search(table.title),
        lambda table: not _LOTS.search(table.title),
        lambda table: "settlement" not in table.roles,
    ):
        found = list(filter(is_likelier, found)) or found
    for one, other in pairwise(found):
        if one.grid is not other.grid:
            raise on_two_sheets(one.grid, other.grid)
    return found
