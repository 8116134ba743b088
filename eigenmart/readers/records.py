"""Small tables with a symbol on each row: what members, sectors, holdings and overrides share."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import polars as pl

from tasks.files.dates import DateOrder, find_order, not_a_date, to_dates
from tasks.files.headers import Names, candidates, choose
from tasks.files.numbers import NO_VALUE
from tasks.files.symbols import TOTAL, to_symbols
from tasks.files.tables import Body, Table, open_tables
from warehouse.errors import UserError

MAX_ROWS = 5_000_000
# A sentence or a "Source: ..." where a symbol belongs.
_REMARK = r"^\S+: |\s\p{Ll}+\s.*\s"


@dataclass(frozen=True)
class Records:
    body: Body
    roles: dict[str, int]
    rows: pl.DataFrame  # line, symbol, and every column of the file under its position

    def where(self, keep: pl.Series) -> Self:
        return replace(self, rows=self.rows.filter(keep))

    def text(self, role: str) -> pl.Series:
        """Null for an empty cell, and throughout when the file has no such column."""
        if role not in self.roles:
            return pl.Series(role, dtype=pl.String).clear(self.rows.height)
        return self.rows[str(self.roles[role])].cast(pl.String).str.strip_chars().replace("", None).alias(role)

    def dates(self, roles: list[str], setting: DateOrder | None, blanks: tuple[str, ...] = ()) -> list[pl.Series]:
        """One series for each role. All of them share one order of day and month."""
        order = find_order(self.body, [self.roles[role] for role in roles if role in self.roles], setting)
        columns = []
        for role in roles:
            text = self.text(role)
            days, _ = to_dates(text, order)
            is_bad = days.is_null() & ~text.str.to_lowercase().is_in([*NO_VALUE, *blanks])
            if is_bad.any():
                self.refuse(is_bad, role, not_a_date(text.filter(is_bad)[0], order))
            columns.append(days.alias(role))
        return columns

    def refuse(self, is_bad: pl.Series, role: str, what: str) -> None:
        if is_bad.any():
            raise self.body.problem(self.rows["line"].filter(is_bad)[0], self.roles[role], what)

    def refuse_unnamed(self) -> None:
        self.refuse(self.rows["symbol"].is_null(), "symbol", "the symbol is missing. Fill it in, or delete the row.")


def read_records(path: Path, names: Names, *needed: tuple[str, ...]) -> Records:
    """The rows under the first header that has a symbol and one role from each of the `needed` groups."""
    tables = open_tables(path)
    groups = [("symbol",), *needed]
    found = [body for table in tables if (body := _find_body(table, names, groups))]
    if not found:
        raise _no_header(path, tables, names, groups)
    if len(found) > 1:
        sheets = " and ".join(str(body.table.sheet) for body in found[:2])
        raise UserError(f"{path} has such a table on both {sheets}. Save the right sheet as a file of its own.")
    body = found[0]
    if body.table.height > MAX_ROWS:
        raise UserError(f"{path} is over the limit of {MAX_ROWS:,} rows. Check that it is the right file.")
    roles = choose(candidates(body.header, names), body.header, body.table.name)
    columns = [str(column) for column in range(len(body.header))]
    empty = pl.DataFrame(schema={"line": pl.UInt32, **dict.fromkeys(columns, pl.String)})
    rows = pl.concat(list(body.batches(range(len(columns)))) or [empty])
    rows = rows.with_columns(symbol=to_symbols(rows[str(roles["symbol"])]))

    symbol, texts = pl.col("symbol"), pl.selectors.string() - pl.selectors.by_name("symbol")
    others = [pl.col(str(column)).cast(pl.String) for role, column in roles.items() if role != "symbol"]
    says_nothing = pl.all_horizontal(cell.str.strip_chars().fill_null("") == "" for cell in others)
    is_stray = (
        (says_nothing & symbol.str.contains(_REMARK).fill_null(True))
        | (symbol == body.header[roles["symbol"]])
        | symbol.str.contains(TOTAL)
        | (symbol.is_null() & pl.any_horizontal(pl.lit(False), texts.str.contains(TOTAL)))
        | pl.col("0").cast(pl.String).str.contains("^```|^# ")
    )
    return Records(body, roles, rows.filter(~is_stray.fill_null(False)))


def _find_body(table: Table, names: Names, groups: list[tuple[str, ...]]) -> Body | None:
    for i, row in enumerate(table.top):
        roles = candidates(row, names).keys()
        if all(roles & set(group) for group in groups):
            return Body(table, i + 1, row)
    return None


def _no_header(path: Path, tables: list[Table], names: Names, groups: list[tuple[str, ...]]) -> UserError:
    rows = [row for table in tables for row in table.top if any(row)]
    wanted = ", ".join(" or ".join(group) for group in groups)
    if not rows:
        return UserError(f"{path} is empty. It needs a header with the columns {wanted}.")
    header = max(rows, key=lambda row: len(candidates(row, names)))
    missing = next(group for group in groups if not candidates(header, names).keys() & set(group))
    return UserError(
        f"{path} has no {' or '.join(missing)} column among {', '.join(header)[:120]!r}. "
        f"Add or rename columns so that the header has {wanted}."
    )
