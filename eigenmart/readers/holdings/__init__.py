"""A user's own book, from a list of weights to a broker's statement.

The reader says what a file's text allows. Where that is more than one thing, it returns a reading for each, and
`eigenmart.books.reconcile` chooses between them by the file's own sums and the closes.
"""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import polars as pl

from eigenmart.books.statement import UNITS, Doubt, Statement
from eigenmart.errors import UserError
from eigenmart.readers.column_map import refuse_unmatched
from eigenmart.readers.column_setting import ColumnSetting
from eigenmart.readers.grids import open_grids
from eigenmart.readers.holdings import amounts, balances, nesting, snapshots, trades, unread_columns
from eigenmart.readers.holdings.columns import NO_SYMBOL, to_records
from eigenmart.readers.holdings.kinds import unknown_classes, with_kinds
from eigenmart.readers.holdings.layout import Layout
from eigenmart.readers.holdings.names import POSITIONS
from eigenmart.readers.holdings.options import with_terms
from eigenmart.readers.holdings.signs import signed_readings
from eigenmart.readers.holdings.statements import ParsedFile
from eigenmart.readers.holdings.tables import Table, position_tables, split_tables
from eigenmart.readers.limits import refuse_long_list
from eigenmart.readers.numbers import DecimalMark
from eigenmart.readers.records import Records, no_header
from eigenmart.words import some

_TEXTS = (
    "name", "account", "named_account", "account_name", "exchange", "id", "asset_class", "position_type", "side",
    "heading", "level", "right", "expiry", "maturity", "acquired",
)  # fmt: skip
_KIND = pl.col("kind")


def read_holdings(path: Path, layout: Layout | None = None, priced: Collection[str] = ()) -> list[Statement]:
    """The file's possible readings, the default first. `priced` are the symbols of the user's own price files."""
    layout, notes = layout or Layout(), list[str]()
    tables, remarks = _find_tables(path, layout, notes.append)
    refuse_long_list(pl.concat(table.rows[str(table.columns()["symbol"])] for table in tables), path)
    records = to_records(tables, list(balances.balances(remarks)), layout.classes, notes.append)
    if layout.columns.get("net_value") == "":
        records = records.where(records.text("kind").ne_missing("net_value"))
    is_held = records.text("kind").is_null()
    units = [unit for unit in UNITS if layout.columns.get(unit) != ""]
    unit = next((unit for unit in units if _has_amounts(records, unit, is_held)), None)
    if not unit:
        raise UserError(f"{path} lists no holding. Add rows of symbol and weight, value or shares.")
    # Numbers in Parquet have a decimal point, whatever the user's other files have.
    lines = _lines(records, unit, None if tables[0].grid.is_typed else layout.decimal)
    if layout.columns.get("value") == "":
        # The shares count instead. Cash and what else has no shares would be lost without their values.
        has_only_a_value = pl.coalesce("shares", "weight").is_null() & _KIND.ne_missing("total")
        lines = lines.with_columns(pl.when(has_only_a_value, unit == "shares").then("value"))
    lines = nesting.without_strategies(lines)
    lines = _with_options(with_kinds(lines, records, layout.classes, priced), records, layout, priced)
    doubts = [
        *(Doubt(trades.lists_trades(table), ("total", "weights")) for table in tables if "action" in table.roles),
        *unknown_classes(lines, records, layout.classes),
        *amounts.unread_amounts(lines, records),
        *unread_columns.closed_positions(tables, lines, layout.columns),
    ]
    parsed = ParsedFile(tables, remarks, records, layout, priced, unit, doubts, notes)
    by_sign = signed_readings(lines, records, layout.classes)
    readings = [
        parsed.statement(signed, dating)
        for signed in by_sign
        for dating in snapshots.datings(records, signed, unit, layout.date_order, "date" in layout.columns)
    ]
    if not (possible_sides := unread_columns.possible_sides(tables, by_sign[0], layout.columns)):
        return readings
    header, doubt = possible_sides
    with suppress(UserError):
        readings += read_holdings(path, replace(layout, columns={**layout.columns, "side": header}), priced)
    return [replace(reading, doubts=(doubt, *reading.doubts)) for reading in readings]


def _find_tables(path: Path, layout: Layout, note: Callable[[str], None]) -> tuple[list[Table], list[balances.Remark]]:
    grids = open_grids(path)
    columns = {role: header for role, header in layout.columns.items() if (role, header) != ("value", "")}
    by_grid = [split_tables(grid, columns) for grid in grids]
    found = {role for own, _ in by_grid for table in own for role in table.roles}
    refuse_unmatched("columns", columns, found, str(path))
    by_grid = [
        ([trades.with_actions(table, layout.classes, "action" in columns) for table in own], headings)
        for own, headings in by_grid
    ]
    tables = [table for own, _ in by_grid for table in own]
    if not (held := position_tables(tables)):
        if listed := [table for table in tables if table.has_amounts]:
            raise UserError(trades.lists_trades(listed[0]))
        raise no_header(path, grids, POSITIONS, [("symbol",), UNITS], ColumnSetting("columns", columns))
    beside, headings = next(pair for pair in by_grid if pair[0][0].grid is held[0].grid)
    others = [table for table in beside if not any(table is own for own in held)]
    if unused := [
        table.title or f"the one on {table.grid.word_for_line} {table.line}" for table in others if table.has_amounts
    ]:
        note(f"tables that are not read as positions: {some(unused, 3)}.")
    return held, balances.remarks_of(others, headings)


def _has_amounts(records: Records, unit: str, is_held: pl.Series) -> bool:
    """A balance of cash in money does not make a list of shares one of values."""
    is_read = bool(records.body.header[records.roles[unit]])
    return is_read and amounts.filled(records, unit).filter(is_held).count() > 0


def _lines(records: Records, unit: str, decimal: DecimalMark | None) -> pl.DataFrame:
    lines = records.rows.select(
        "line",
        *(amounts.filled(records, role) for role in _TEXTS),
        *amounts.read_numbers(records, unit, decimal),
        *amounts.read_currencies(records),
        records.text("kind"),
        records.text("symbol"),
        named_underlying=amounts.filled(records, "underlying"),
        is_stated=records.text("kind").is_not_null(),
        is_acquired=records.text("acquired").str.contains(r"\d").fill_null(False),
        is_bare_weight=~amounts.filled(records, "weight").str.contains("%", literal=True).fill_null(True),
    )
    # A stock's delta is its shares where the column counts shares.
    counts_shares = ((pl.col("delta") == pl.col("shares")) & (pl.col("shares").abs() > 1)).any()
    return lines.with_columns(
        pl.when(~pl.col("symbol").str.contains(NO_SYMBOL)).then("symbol"),
        position_delta=pl.when(counts_shares).then("delta").otherwise("position_delta"),
        delta=pl.when(~counts_shares).then("delta"),
    )


def _with_options(lines: pl.DataFrame, records: Records, layout: Layout, priced: Collection[str]) -> pl.DataFrame:
    lines = lines.with_columns(is_call=pl.lit(None, pl.Boolean), expires_on=pl.lit(None, pl.Date))
    set_sizes = pl.col("symbol").replace_strict(layout.multipliers, default=None, return_dtype=pl.Float64)
    lines = lines.with_columns(multiplier=pl.coalesce(set_sizes, "multiplier"))
    if not (lines["kind"] == "option").any():
        return lines
    options = with_terms(lines.filter(_KIND == "option"), records, layout, priced)
    return pl.concat([lines.filter(_KIND != "option"), options.select(lines.columns)]).sort("line", maintain_order=True)
