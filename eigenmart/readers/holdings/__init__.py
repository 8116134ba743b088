"""A user's own book, from a list of weights to a broker's statement."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import polars as pl

from eigenmart.errors import UserError
from eigenmart.readers.column_map import ColumnMap, refuse_unmatched
from eigenmart.readers.dates import DateOrder
from eigenmart.readers.grids import open_grids
from eigenmart.readers.headers import HOLDINGS
from eigenmart.readers.holdings import amounts, balances, snapshots
from eigenmart.readers.holdings.columns import to_records
from eigenmart.readers.holdings.kinds import with_kinds
from eigenmart.readers.holdings.names import UNITS
from eigenmart.readers.holdings.tables import Table, position_tables, split_tables
from eigenmart.readers.limits import refuse_long_list
from eigenmart.readers.numbers import DecimalMark
from eigenmart.readers.records import Records, no_header
from eigenmart.words import some

_TEXTS = ("name", "account", "account_name", "exchange", "id", "asset_class", "level", "right", "expiry", "maturity")
_COLUMNS = (
    "line", "date", "account", "kind", "symbol", "underlying", "name", "id", "exchange", "currency", "value_currency",
    *UNITS, "price", "rate", "delta", "multiplier", "strike", "notional",
)  # fmt: skip


@dataclass(frozen=True)
class Statement:
    """A line's `kind` is security, cash, option, future, other, or net_value for the account's as the file states it.

    It gets the returns of its `underlying`. `value_currency` is "" for the account's own, LOCAL for the line's, and
    null if nothing says.
    """

    lines: pl.DataFrame
    unit: str  # the first of weight, value and shares that it gives
    base_currency: str | None
    has_date_column: bool  # otherwise its dates, if any, are those of its titles
    has_weights_by_account: bool  # the header says so
    possible_days: list[date]  # the readings of a title that does not tell day from month


def read_holdings(
    path: Path,
    *,
    account: str | None = None,
    columns: ColumnMap | None = None,
    date_order: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    priced: Collection[str] = (),
    note: Callable[[str], None] = lambda _: None,
) -> Statement:
    tables, remarks = _find_tables(path, columns or {}, note)
    refuse_long_list(pl.concat(table.rows[str(table.columns()["symbol"])] for table in tables), path)
    records = to_records(tables, list(balances.balances(remarks)))
    is_held = records.text("kind").is_null()
    unit = next((unit for unit in UNITS if amounts.filled(records, unit).filter(is_held).count()), None)
    if not unit:
        raise UserError(f"{path} lists no holding. Add rows of symbol and weight, value or shares.")
    # Numbers in Parquet have a decimal point, whatever the user's other files have.
    lines = _lines(records, unit, None if tables[0].grid.is_typed else decimal)
    is_kept = ~_is_unlabelled_total(lines, unit)
    records, lines = records.where(is_kept), lines.filter(is_kept)

    lines = with_kinds(lines, records, priced)
    lines = amounts.with_signs(records, lines)
    is_dated = "date" in (columns or {}) or not snapshots.lists_purchases(records, unit, lines[unit], note)
    has_date_column = is_dated and bool(records.text("date").count())
    possible_days: list[date] = []
    if has_date_column:
        lines = lines.with_columns(date=snapshots.snapshot_dates(records, lines, date_order, note))
    else:
        titles = balances.title_dates([remark for remark in remarks if remark.line < tables[-1].line], date_order)
        sure = {line: days[0] for line, days in titles.items() if len(days) == 1}
        lines = lines.with_columns(date=snapshots.title_dates_of(lines, sure))
        possible_days = [] if sure else [day for days in titles.values() for day in days]
    lines = amounts.without_repeated_lots(lines)
    _refuse_incomplete(records, lines, unit)
    has_accounts = bool(records.body.header[records.roles["account"]])
    lines = balances.settle_balances(amounts.as_fractions(records, lines), has_accounts)
    _refuse_two_tables_of_one_position(lines, tables)
    return Statement(
        (_of_account(lines, account, path) if account else lines).select(_COLUMNS),
        unit,
        balances.base_currency(remarks),
        has_date_column,
        has_weights_by_account=has_accounts and "acc" in records.body.header[records.roles["weight"]].lower(),
        possible_days=possible_days,
    )


def _find_tables(
    path: Path, columns: ColumnMap, note: Callable[[str], None]
) -> tuple[list[Table], list[balances.Remark]]:
    grids = open_grids(path)
    by_grid = [split_tables(grid, columns) for grid in grids]
    tables = [table for own, _ in by_grid for table in own]
    refuse_unmatched("columns", columns, {role for table in tables for role in table.roles}, str(path))
    if not (held := position_tables(tables)):
        if trades := [table for table in tables if table.has_amounts]:
            name = trades[0].header[trades[0].roles["action"][0]]
            raise UserError(
                f"{path} has a column {name!r}, so it lists trades. Export the positions. "
                'If these are positions, set columns = { action = "" }.'
            )
        raise no_header(path, grids, HOLDINGS, [("symbol",), UNITS])
    beside, headings = next(pair for pair in by_grid if pair[0][0].grid is held[0].grid)
    others = [table for table in beside if not any(table is own for own in held)]
    if unused := [
        table.title or f"the one on {table.grid.word_for_line} {table.line}" for table in others if table.has_amounts
    ]:
        note(f"tables that are not read as positions: {some(unused, 3)}.")
    return held, balances.remarks_of(others, headings)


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
    # NA is a ticker.
    return lines.with_columns(
        pl.when(~pl.col("symbol").str.contains(r"(?i)^(\W+|n/a)$") | (pl.col("symbol") == "$")).then("symbol")
    )


def _is_unlabelled_total(lines: pl.DataFrame, unit: str) -> pl.Series:
    held = lines.filter(~pl.col("is_stated"))
    last = held.row(-1, named=True)
    is_total = held.height >= 3 and not (last["symbol"] or last["name"]) and last[unit] is not None
    is_total = is_total and math.isclose(last[unit], held[unit].head(-1).sum(), rel_tol=1e-3)
    return lines["line"].is_in([last["line"]] if is_total else [])


def _refuse_incomplete(records: Records, lines: pl.DataFrame, unit: str) -> None:
    sizes = pl.col(*UNITS)
    faults = {
        "symbol": (pl.col("symbol").is_null(), "the symbol is missing"),
        unit: (
            pl.all_horizontal(sizes.is_null()) | pl.any_horizontal(sizes.is_infinite()),
            "the amount is missing or not finite",
        ),
    }
    for role, (is_bad, what) in faults.items():
        for line in lines.filter(is_bad, pl.col("kind").is_in(["cash", "net_value"]).not_())["line"].head(1):
            raise records.body.problem(line, records.roles[role], f"{what}. Fill it in, or delete the row.")


def _refuse_two_tables_of_one_position(lines: pl.DataFrame, tables: list[Table]) -> None:
    if len({tuple(table.header) for table in tables}) == 1:
        return
    layouts = pl.Series([", ".join(table.header) for table in tables])
    layout = layouts.gather(pl.Series([table.line for table in tables]).search_sorted(lines["line"]).cast(pl.Int64) - 1)
    rows = lines.with_columns(layout=layout).filter(kind="security").unique(["date", "account", "symbol", "layout"])
    if (twice := rows.filter(pl.len().over("date", "account", "symbol") > 1).sort("symbol", "line")).height:
        raise UserError(
            f"{tables[0].grid.at(twice['line'][0])} and {twice['line'][1]} list {twice['symbol'][0]} in two tables, "
            "which may be one position shown twice. Delete the table that is not your positions."
        )


def _of_account(lines: pl.DataFrame, account: str, path: Path) -> pl.DataFrame:
    """By its number or name, or else by a part of either that only one has."""
    names = pl.col("account", "account_name").str.to_lowercase()
    for is_meant in (names == account.lower(), names.str.contains(account.lower(), literal=True)):
        if len(found := lines.filter(pl.any_horizontal(is_meant))["account"].unique()) == 1:
            return lines.filter(pl.col("account").eq_missing(found[0]))
    known = lines["account"].drop_nulls().unique(maintain_order=True).to_list()
    raise UserError(f"`account` is {account!r}, but {path} has {some(known) or 'no accounts'}. Name one of them.")
