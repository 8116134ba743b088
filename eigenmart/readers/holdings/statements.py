"""Makes a statement of a file's lines, under one reading of their signs and their dates."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import date

import polars as pl

from eigenmart.books.statement import UNITS, Doubt, Statement
from eigenmart.errors import UserError
from eigenmart.readers.column_setting import ColumnMap
from eigenmart.readers.dates import DateOrder
from eigenmart.readers.holdings import amounts, balances, nesting, snapshots, trades
from eigenmart.readers.holdings.columns import headers
from eigenmart.readers.holdings.kinds import possible_figures
from eigenmart.readers.holdings.layout import Layout
from eigenmart.readers.holdings.tables import Table
from eigenmart.readers.records import Records
from eigenmart.words import some

_COLUMNS = (
    "line", "date", "account", "heading", "asset_class", "kind", "symbol", "underlying", "name", "id", "exchange",
    "currency", "value_currency", *UNITS, "price", "rate", "delta", "multiplier", "strike", "is_call", "notional",
    "accrued", "cash_currency",
)  # fmt: skip
_KIND = pl.col("kind")
# An ISIN starts with the country of its issuer, which an American receipt for a foreign share does not have.
_FOREIGN_ISSUER = pl.col("id").str.extract(r"^([A-Z]{2})\w{9}\d$").replace("US", None)
_PLAIN_NUMBER, _MOST_COLUMNS_TRIED = r"^[-+]?\d[\d.,' ]*$", 6


@dataclass(frozen=True)
class ParsedFile:
    """What all readings of one file share."""

    tables: list[Table]
    remarks: list[balances.Remark]
    records: Records
    layout: Layout
    priced: Collection[str]
    unit: str
    doubts: list[Doubt]
    notes: list[str]

    def statement(self, lines: pl.DataFrame, dating: snapshots.Dating) -> Statement:
        notes, possible_days = list(self.notes), list[date]()
        named = {role: header for role, header in headers(self.tables).items() if self.layout.columns.get(role) != ""}
        if dating.days is None:
            days, possible_days = _dates_in_titles(lines, self.remarks, self.tables, self.layout.date_order)
        else:
            days = snapshots.snapshot_dates(dating.days, self.records, lines, notes.append)
        lines = self._each_once(lines.with_columns(date=days), notes.append)
        lines, missing_amounts = _without_empty_lines(lines, self.records, self.unit, notes.append)
        lines = amounts.as_fractions(self.records, lines)
        totals = lines.filter(_KIND == "total", pl.any_horizontal(pl.col("value", "weight").is_not_null()))
        lines = balances.settle_balances(lines.filter(_KIND != "total"), "account" in named)
        _refuse_two_tables_of_one_position(lines, self.tables)
        file = self.tables[0].grid.name
        if self.layout.account:
            lines, totals = _of_account(lines, totals, self.layout.account, file)
        of_lines = [*missing_amounts, *possible_figures(lines, file), *nesting.repeated_lines(lines, file)]
        return Statement(
            lines.select(*_COLUMNS, expiry="expires_on", country=_FOREIGN_ISSUER),
            totals.select("line", "date", "value", "weight", "currency", "value_currency", label="symbol"),
            self.unit,
            named,
            balances.base_currency(self.remarks),
            has_date_column=dating.days is not None,
            has_weights_by_account="account" in named and "acc" in named.get("weight", "").lower(),
            possible_days=possible_days,
            other_columns=list(_other_columns(self.tables[0], self.layout.columns)),
            doubts=(*filter(None, [dating.doubt]), *self.doubts, *of_lines),
            notes=tuple(notes),
        )

    def _each_once(self, lines: pl.DataFrame, note: Callable[[str], None]) -> pl.DataFrame:
        """Without the lots and the subtotals that would count a position again."""
        file = self.tables[0].grid.name
        lines = nesting.with_subtotals(nesting.without_repeated_lots(lines), self.priced)
        if subtotals := lines.filter(kind="subtotal")["symbol"].drop_nulls().unique(maintain_order=True).to_list():
            note(f"lines that are the sum of others, and so are not counted again: {some(subtotals, 3)}.")
        lines = lines.filter(_KIND != "subtotal")
        if "action" not in self.layout.columns:
            trades.refuse_round_trips(lines, file)
        return lines


def _other_columns(table: Table, columns: ColumnMap) -> Iterator[tuple[str, str]]:
    """Beside values with no shares, any column of plain numbers under an unknown header may be the shares."""
    chosen = headers([table])
    for role in sorted({"symbol", "value", "shares"} & table.roles.keys() - columns.keys()):
        yield from ((role, table.header[i]) for i in table.roles[role] if table.header[i] != chosen[role])
    if columns.get("value") != "" and "value" in chosen and "shares" not in chosen.keys() | columns.keys():
        known = {column for found in table.roles.values() for column in found}
        unknown = ((header, table.rows[str(i)]) for i, header in enumerate(table.header) if header and i not in known)
        plain = [header for header, cells in unknown if 2 * cells.str.contains(_PLAIN_NUMBER).sum() > len(cells)]
        yield from (("shares", header) for header in plain[:_MOST_COLUMNS_TRIED])


def _dates_in_titles(
    lines: pl.DataFrame, remarks: list[balances.Remark], tables: list[Table], order: DateOrder | None
) -> tuple[pl.Series, list[date]]:
    """Also returns the readings of a title that does not tell day from month."""
    titles = balances.title_dates([remark for remark in remarks if remark.line < tables[-1].line], order)
    sure = {line: days[0] for line, days in titles.items() if len(days) == 1}
    return snapshots.title_dates_of(lines, sure), [] if sure else [day for days in titles.values() for day in days]


def _without_empty_lines(
    lines: pl.DataFrame, records: Records, unit: str, note: Callable[[str], None]
) -> tuple[pl.DataFrame, list[Doubt]]:
    """A symbol with a price and no amount is only watched. With neither, its amount may have been left out."""
    body, is_position, sizes = records.body, ~_KIND.is_in(["cash", "net_value", "total"]), pl.col(*UNITS)
    is_empty = is_position & pl.all_horizontal(sizes.is_null())
    for line in lines.filter(is_position, ~is_empty, pl.col("symbol").is_null())["line"].head(1):
        raise body.problem(line, records.roles["symbol"], "the symbol is missing. Fill it in, or delete the row.")
    for line in lines.filter(pl.any_horizontal(sizes.is_infinite()))["line"].head(1):
        raise body.problem(line, records.roles[unit], "the amount is not finite. Correct it, or delete the row.")
    empty = lines.filter(is_empty)
    is_empty_cash = (_KIND == "cash") & pl.all_horizontal(sizes.is_null())
    if watched := lines.filter(is_empty | is_empty_cash)["symbol"].drop_nulls().unique(maintain_order=True).to_list():
        note(f"passed over, as lines that hold nothing: {some(watched)}.")
    what = "the amount is missing. Fill it in, or delete the row."
    unpriced = empty.filter(pl.col("price").is_null() | pl.col("is_acquired"))["line"].head(1)
    doubts = [Doubt(str(body.problem(line, records.roles[unit], what)), ("total", "weights")) for line in unpriced]
    for line in lines.filter(pl.col("value").abs() >= 1, kind="security", shares=0)["line"].head(1):
        what = 'the line has a value, and no shares. Correct it, or set columns = { shares = "" }.'
        doubts.append(Doubt(str(body.problem(line, records.roles["shares"], what)), ("total", "weights")))
    return lines.filter(~is_empty), doubts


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


def _of_account(
    lines: pl.DataFrame, totals: pl.DataFrame, account: str, file: str
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """By its number or name, or else by a part of either that only one has."""
    names, known = (
        pl.col("account", "account_name").str.to_lowercase(),
        lines["account"].drop_nulls().unique(maintain_order=True),
    )
    # A total of all accounts stands under the last one's heading, so that account has one more than the others.
    if len(known) > 1 and totals.drop_nulls("account").height % len(known):
        totals = totals.head(-1)
    for is_meant in (names == account.lower(), names.str.contains(account.lower(), literal=True)):
        if len(found := lines.filter(pl.any_horizontal(is_meant))["account"].unique()) == 1:
            is_own = pl.col("account").eq_missing(found[0])
            return lines.filter(is_own), totals.filter(is_own)
    raise UserError(
        f"`account` is {account!r}, but {file} has {some(known.to_list()) or 'no accounts'}. Name one of them."
    )
