"""Puts a statement's tables of positions into one frame, with a column for each role."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from eigenmart.errors import UserError
from eigenmart.readers.grids import Body
from eigenmart.readers.headers import CURRENCIES
from eigenmart.readers.holdings.balances import CASH_BALANCE, NET_VALUE, Balance
from eigenmart.readers.holdings.names import POSITIONS, UNITS
from eigenmart.readers.holdings.tables import CELLS, NUMBER, Table
from eigenmart.readers.numbers import NO_VALUE
from eigenmart.readers.records import REMARK, Records
from eigenmart.readers.symbols import TOTAL, to_symbols

# `value_currency` is the one that the header names, or "" for the account's own, or LOCAL for the line's.
ROLES = [*POSITIONS, "value_currency", "heading", "kind"]
_CURRENCY_IN_HEADER = re.compile(rf"\b({CURRENCIES})\b|[$€£]")
# Total Return Swap is no total.
_PRODUCT = r"(?i)\s\w+ .*\b(swap|fund|index|trust|etf)\b"
_ASSET_CLASS = (
    r"(?i)as of|^(\W*\b(equit(y|ies)|stocks?|shares|options?|etfs?|funds?|bonds?|fixed|income|cash|futures?|longs?|"
    r"shorts?|positions|holdings|common|preferred|mutual|securities|sold|and|other|us|international)\b)+\W*$"
)
_SUM = (
    r"(?i)^((total|net|gross|long|short|portfolio|market) )+(value|exposure|equity|assets|investments):?$|"
    r"^(buying power|excess liquidity):?$"
)


def to_records(tables: list[Table], balances: Sequence[Balance]) -> Records:
    """Without totals and remarks. The account's net value, wherever it stands, is a row of that `kind`."""
    layouts = [table.header for table in tables]
    parts = [_by_role(table, is_one_of_several=layouts.count(table.header) > 1) for table in tables]
    schema = {"line": pl.UInt32} | dict.fromkeys(["account", "kind", "symbol", "value"], pl.String)
    stated = pl.DataFrame(balances, schema=schema, orient="row").with_columns(value_currency=pl.lit(""))
    rows = pl.concat([*parts, stated], how="diagonal").sort("line", maintain_order=True)
    rows = rows.select("line", *(pl.col(role).alias(str(i)) for i, role in enumerate(ROLES)))

    def batches(skip: int, width: int, columns: Sequence[int]) -> Iterator[pl.DataFrame]:
        yield rows.select("line", *map(str, columns))

    headers = {role: table.header[column] for table in reversed(tables) for role, column in _columns(table).items()}
    grid = replace(tables[0].grid, top=[], batches=batches, numeric=frozenset())
    body = Body(grid, 0, [headers.get(role, "") for role in ROLES])
    return Records(body, {role: i for i, role in enumerate(ROLES)}, rows)


def _columns(table: Table) -> dict[str, int]:
    """Of two values, the one in a named currency."""
    columns = table.columns()
    named = [column for column in table.roles.get("value", []) if _CURRENCY_IN_HEADER.search(table.header[column])]
    if best := table.roles.get("base_value") or named:
        columns["value"] = best[0]
    return columns


def _by_role(table: Table, is_one_of_several: bool) -> pl.DataFrame:
    _refuse_long_rows(table)
    columns, nothing = _columns(table), pl.lit(None, pl.String)
    found = _CURRENCY_IN_HEADER.search(table.header[columns["value"]]) if "value" in columns else None
    currency = found[0].strip("$") if found else "" if "base_value" in columns else None
    if currency is None and "value" in columns and "local" in table.header[columns["value"]].lower():
        currency = "LOCAL"
    rows = table.rows.select(
        "line",
        *((pl.col(str(columns[role])) if role in columns else nothing).alias(role) for role in POSITIONS),
        "heading",
        value_currency=pl.lit(currency, pl.String),
        label=pl.coalesce(CELLS),
        first_number=pl.coalesce(pl.when(CELLS.str.contains(NUMBER)).then(CELLS)),
        has_total=pl.any_horizontal(CELLS.str.contains(TOTAL).fill_null(False)),
    )
    rows = rows.with_columns(to_symbols(rows["symbol"]))

    def is_empty(*roles: str) -> pl.Expr:
        return pl.all_horizontal(pl.col(*roles).str.to_lowercase().is_in(NO_VALUE).fill_null(True))

    symbol, heading = pl.col("symbol"), pl.col("heading")
    # NAV was once a ticker.
    label = pl.when(pl.col("label").str.contains(NET_VALUE)).then("label").otherwise(pl.coalesce("symbol", "name"))
    is_net_value = (label.str.contains(NET_VALUE) & (is_empty("shares") | (label != "NAV"))).fill_null(False)
    is_stray = (
        symbol.str.contains(rf"{TOTAL}|(?i)\S (sub)?total:?$")
        | (pl.coalesce("symbol", "name", "label").str.contains(_SUM) & is_empty("price"))
        | (is_empty("symbol", "price") & pl.col("has_total") & ~pl.col("name").str.contains(_PRODUCT).fill_null(False))
        | (is_empty(*UNITS) & symbol.str.contains(REMARK))
        | (symbol.is_null() & ~pl.any_horizontal(pl.col(*UNITS).str.contains(r"\d|^#").fill_null(False)))
        | pl.col("label").str.contains("^```|^# ")
    )
    # Tables of one layout are accounts, unless their titles are kinds of asset.
    title = heading.fill_null(f"line {table.line}") if is_one_of_several and not table.is_tagged else nothing
    title = pl.when(~title.str.contains(_ASSET_CLASS)).then(title)
    account = pl.coalesce("account", pl.when(heading.str.contains(r"(?i)^account\b")).then(heading), title)
    is_cash_total = label.str.contains(CASH_BALANCE) & label.str.contains("(?i)total")
    kind = pl.when(is_net_value).then(pl.lit("net_value")).when(is_cash_total).then(pl.lit("cash"))
    rows = rows.with_columns(account=account, kind=kind)
    stated = rows.drop_nulls("kind").select(
        "line",
        "date",
        "account",
        "kind",
        symbol=label,
        value=pl.when(is_empty("value")).then("first_number").otherwise("value"),
        value_currency=pl.lit("" if currency in (None, "LOCAL") else currency),
    )
    held = rows.filter(pl.col("kind").is_null(), ~is_stray.fill_null(False))
    return pl.concat([held, stated], how="diagonal").select("line", *ROLES)


def _refuse_long_rows(table: Table) -> None:
    """One separator too many moves every later cell under the wrong name."""
    width = len(table.header)
    if table.grid.separator and table.line <= len(table.grid.top):
        width = max(width, len(table.grid.top[table.line - 1]))
    if table.grid.separator and str(width) in table.rows.columns:
        long = table.rows.filter(pl.col(str(width)).is_not_null(), ~pl.coalesce(CELLS).str.starts_with("#"))
        if long.height:
            raise UserError(
                f"{table.grid.at(long['line'][0])} has more cells than the header's {width}. "
                "Put quotes around a value that holds the separator, or give the extra column a name."
            )
