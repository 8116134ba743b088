"""Puts a statement's tables of positions into one frame, with a column for each role."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import polars as pl

from eigenmart.books.statement import LOCAL, OF_ACCOUNT, UNITS
from eigenmart.errors import UserError
from eigenmart.readers.grids import Body
from eigenmart.readers.headers import CURRENCIES
from eigenmart.readers.holdings.balances import CASH_BALANCE, NET_VALUE, Balance
from eigenmart.readers.holdings.classes import Classes, of_rows
from eigenmart.readers.holdings.kinds import CASH_SYMBOL
from eigenmart.readers.holdings.names import POSITIONS
from eigenmart.readers.holdings.nesting import under_their_tickers
from eigenmart.readers.holdings.tables import CELLS, NUMBER, Table
from eigenmart.readers.numbers import NO_VALUE
from eigenmart.readers.records import REMARK, Records
from eigenmart.readers.symbols import TOTAL, to_symbols
from eigenmart.words import some

# `value_currency` is the one that the header names, or "" for the account's own, or LOCAL for the line's.
ROLES = [*POSITIONS, "value_currency", "heading", "kind", "named_account"]
_CURRENCY_IN_HEADER = re.compile(rf"\b({CURRENCIES})\b|[$€£]")
# Total Return Swap is no total.
_PRODUCT = r"(?i)\s\w+ .*\b(swap|fund|index|trust|etf)\b"
_ASSET_CLASS = (
    r"(?i)as of|^(\W*\b(equit(y|ies)|stocks?|shares|options?|etfs?|funds?|bonds?|fixed|income|cash|futures?|longs?|"
    r"shorts?|positions|holdings|common|preferred|mutual|securities|sold|and|other|us|international)\b)+\W*$"
)
_TOTAL = rf"{TOTAL}|(?i)\S (sub)?totals?:?$"
_SUM = r"(?i)^((total|net|gross|long|short|portfolio|market) )+(value|exposure|equity|assets|investments):?$"
_AVAILABLE = r"(?i)\bavailable (to|for)\b"
NO_SYMBOL = r"(?i)^([^\w$]+|n/a)$"  # NA is a ticker
# These are no sums of the positions' values.
_OTHER_FIGURE = (
    r"(?i)^excess liquidity:?$|\b(buying|purchasing) power\b|"
    r"^total (\w+\W)?(gains?|loss|profit|p\W?l|cost( basis)?|return|"
    r"income|dividends?|fees|shares|invested)\W*(loss)?\W*$"
)


def to_records(
    tables: list[Table], balances: Sequence[Balance], classes: Classes, note: Callable[[str], None]
) -> Records:
    """Without remarks. A stated net value or total, wherever it stands, is a row of that `kind`."""
    layouts = [table.header for table in tables]
    parts = [_by_role(table, layouts.count(table.header) > 1, note) for table in tables]
    schema = {"line": pl.UInt32} | dict.fromkeys(["account", "kind", "symbol", "value", "value_currency"], pl.String)
    rows = pl.concat([*parts, pl.DataFrame(balances, schema=schema, orient="row")], how="diagonal")
    rows = _as_classed(rows.sort("line", maintain_order=True), classes)
    rows = rows.select("line", *(pl.col(role).alias(str(i)) for i, role in enumerate(ROLES)))

    def batches(skip: int, width: int, columns: Sequence[int]) -> Iterator[pl.DataFrame]:
        yield rows.select("line", *map(str, columns))

    grid, named = replace(tables[0].grid, top=[], batches=batches, numeric=frozenset()), headers(tables)
    body = Body(grid, 0, [named.get(role, "") for role in ROLES])
    return Records(body, {role: i for i, role in enumerate(ROLES)}, rows)


def headers(tables: list[Table]) -> dict[str, str]:
    """The header that is read for each role."""
    return {role: table.header[column] for table in reversed(tables) for role, column in _columns(table).items()}


def _as_classed(rows: pl.DataFrame, classes: Classes) -> pl.DataFrame:
    if not classes:
        return rows
    given = pl.coalesce(of_rows(rows, classes))
    is_net_value = given.eq_missing("net value")
    return rows.with_columns(
        kind=pl.when(is_net_value).then(pl.lit("net_value")).otherwise("kind"),
        value_currency=pl.when(is_net_value).then(pl.col("value_currency").fill_null("")).otherwise("value_currency"),
    ).filter(given.ne_missing("ignore"))


def _columns(table: Table) -> dict[str, int]:
    """Of two values, the one in a named currency."""
    columns = table.columns()
    named = [column for column in table.roles.get("value", []) if _CURRENCY_IN_HEADER.search(table.header[column])]
    if best := table.roles.get("base_value") or named:
        columns["value"] = best[0]
    return columns


def _value_currency(table: Table) -> str | None:
    columns = _columns(table)
    header = table.header[columns["value"]] if "value" in columns else ""
    if found := _CURRENCY_IN_HEADER.search(header):
        return found[0]
    return OF_ACCOUNT if "base_value" in columns else LOCAL if "local" in header.lower() else None


def _by_role(table: Table, is_one_of_several: bool, note: Callable[[str], None]) -> pl.DataFrame:
    _refuse_long_rows(table)
    columns, nothing, currency = _columns(table), pl.lit(None, pl.String), _value_currency(table)
    rows = table.rows.select(
        "line",
        *((pl.col(str(columns[role])) if role in columns else nothing).alias(role) for role in POSITIONS),
        "heading",
        value_currency=pl.lit(currency, pl.String),
        label=pl.coalesce(CELLS),
        first_number=pl.coalesce(pl.when(CELLS.str.contains(NUMBER)).then(CELLS)),
        total_label=pl.coalesce(pl.when(CELLS.str.contains(_TOTAL)).then(CELLS)),
        n_cells=pl.sum_horizontal(CELLS.is_not_null()),
    )
    amounts = pl.col(*UNITS, "price")
    # A count of #N/A is a formula that has failed, and no sign that nothing is held.
    is_filled = ~amounts.str.to_lowercase().is_in(NO_VALUE)
    failed_count = pl.when(pl.col("shares").str.starts_with("#")).then("shares")
    rows = rows.with_columns(to_symbols(rows["symbol"]), pl.when(is_filled).then(amounts), failed_count=failed_count)
    rows = rows.with_columns(pl.coalesce("shares", "failed_count"))
    # A weight such as <0.01% is too small to show.
    rows = under_their_tickers(rows.with_columns(pl.col("weight").str.replace(r"^<\s*0[.,]\d*1\s*%?$", "0%")))

    # Tables of one layout are accounts, unless their titles are kinds of asset.
    heading = pl.col("heading")
    title = heading.fill_null(f"line {table.line}") if is_one_of_several and not table.is_tagged else nothing
    title = pl.when(~title.str.contains(_ASSET_CLASS)).then(title)
    named_account = pl.coalesce("account", pl.when(heading.str.contains(r"(?i)^account\b")).then(heading))
    is_numbered = title.str.contains(r"^line \d+$")
    rows = _with_stated_kinds(rows).with_columns(
        account=pl.coalesce(named_account, title),
        named_account=pl.coalesce(named_account, pl.when(~is_numbered).then(title)),
    )
    if passed_over := rows.filter(kind="remark").drop_nulls("symbol")["symbol"].to_list():
        note(f"rows that are not read as positions: {some(passed_over, 3)}.")
    of_account = pl.lit(OF_ACCOUNT if currency in (None, LOCAL) else currency)
    is_total, value = pl.col("kind") == "total", pl.col("value")
    stated = rows.filter(pl.col("kind").is_in(["net_value", "cash", "total"])).select(
        "line",
        pl.when(pl.col("date").str.contains(r"\d")).then("date"),
        "account",
        "kind",
        symbol="label",
        value=pl.when(is_total)
        .then(pl.when(value.str.contains(NUMBER)).then(value))
        .otherwise(pl.coalesce(value, "first_number")),
        weight=pl.when(is_total, pl.col("weight").str.contains(NUMBER)).then("weight"),
        currency=pl.when(is_total).then("currency"),
        value_currency=pl.when(is_total).then("value_currency").otherwise(of_account),
    )
    return pl.concat([rows.filter(pl.col("kind").is_null()), stated], how="diagonal").select("line", *ROLES)


def _with_stated_kinds(rows: pl.DataFrame) -> pl.DataFrame:
    """Add a `kind` to the rows that are no positions: net_value, cash for its total, total, remark or stray."""

    def is_empty(*roles: str) -> pl.Expr:
        return pl.all_horizontal(pl.col(*roles).str.to_lowercase().is_in(NO_VALUE).fill_null(True))

    symbol, first = pl.col("symbol"), pl.col("label")
    has_symbol = ~symbol.str.contains(NO_SYMBOL).fill_null(True)
    # A label and an amount of money, where a table has its shares, is a balance that stands below the positions.
    is_pair = (pl.col("n_cells") == 2) & symbol.str.contains(r"\s") & pl.col("shares").str.contains(r"\p{Sc}")
    is_cash_pair = is_pair & symbol.str.contains(CASH_SYMBOL)
    rows = rows.with_columns(
        value=pl.when(is_cash_pair).then("shares").otherwise("value"),
        shares=pl.when(~is_cash_pair.fill_null(False)).then("shares"),
    )
    named = pl.coalesce(pl.when(has_symbol).then(symbol), "name", first)
    label = pl.when(first.str.contains(NET_VALUE)).then(first).otherwise(named)
    is_total = (
        symbol.str.contains(_TOTAL)
        | (named.str.contains(_SUM) & is_empty("price"))
        | (
            is_empty("symbol", "price")
            & pl.col("total_label").is_not_null()
            & ~pl.col("name").str.contains(_PRODUCT).fill_null(False)
        )
    )
    is_unlabelled = (
        ~has_symbol
        & is_empty("name", "id", "asset_class", "shares", "price", "acquired")
        & ~is_empty("value", "weight")
    )
    is_stray = (
        (is_empty(*UNITS) & symbol.str.contains(REMARK))
        | (symbol.is_null() & ~pl.any_horizontal(pl.col(*UNITS).str.contains(r"\d|^#").fill_null(False)))
        | first.str.contains("^```|^# ")
    )
    # The cash that is available is a part of the cash, unless the file lists no other.
    is_cash, is_available = named.str.contains(CASH_SYMBOL), named.str.contains(_AVAILABLE)
    has_other_cash = (is_cash & ~is_available & ~named.str.contains(_OTHER_FIGURE)).any()
    is_figure = named.str.contains(_OTHER_FIGURE) | (is_available & (~is_cash | has_other_cash))
    kinds = [
        # NAV was once a ticker.
        ("net_value", label.str.contains(NET_VALUE) & (is_empty("shares") | (label != "NAV"))),
        ("cash", label.str.contains(CASH_BALANCE) & label.str.contains("(?i)total")),
        ("stray", is_stray | (is_empty("price") & is_figure)),
        ("total", is_total | is_unlabelled),
        ("remark", is_pair),
    ]
    rows = rows.with_columns(kind=pl.coalesce(pl.when(holds).then(pl.lit(kind)) for kind, holds in kinds))
    total_label = pl.coalesce("total_label", pl.when(is_total).then(named))
    return rows.with_columns(label=pl.when(kind="total").then(total_label).otherwise(label))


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
