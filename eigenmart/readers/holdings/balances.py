"""What a statement says outside its positions: the day, the account's currency, its net value and its cash."""

import re
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

import polars as pl

from eigenmart.books.statement import UNITS
from eigenmart.prices.currencies import currency_code
from eigenmart.readers.dates import DateOrder, parse_stamp
from eigenmart.readers.holdings.tables import CELLS, NUMBER, Table

NET_VALUE = (
    r"(?i)^(net liq(uidation|uidating)?( value)?|net (account|asset) value|(total )?account value|account total|"
    r"(total )?net assets|net equity|(fund )?nav|aum)( ?\(\w*\W?\)| \W)?:?$"
)
CASH_BALANCE = r"(?i)^(total ?|ending ?|net ?)?cash( ?balance| ?value| total| (&|and) (cash )?\w+( vehicle)?)?:?$"
_LOAN = r"(?i)^(margin (loan|debit)( balance)?|debit balance):?$"
_TOTAL_VALUE = r"(?i)^(total (market |portfolio )?value|portfolio value):?$"
_BASE = re.compile(r"(base|account|reporting) currency:?", re.IGNORECASE)
_AS_OF = re.compile(
    r"\bas (of|at)\b|\b(period|stichtag)\b|^date\b|(statement|report|valuation|position|holdings?) date", re.IGNORECASE
)
_OTHER_FACTS = re.compile(r"rating|ratio|yield|return|inception|opened|\bare as\b", re.IGNORECASE)
_DAY = re.compile(r"\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}|[^\W\d]{3,9}\.?[ -]\d\d?,?[ -]\d{4}|\d\d? [^\W\d]{3,9},? \d{4}")
# Balances and titles stand at the top of their tables, or just below them.
_ROWS_SEARCHED = 50


class Balance(NamedTuple):
    line: int
    account: str | None
    kind: str  # net_value, cash or total
    label: str
    amount: str
    currency: str = ""  # the account's


class Remark(NamedTuple):
    line: int
    table: Table | None
    cells: list[str]


def remarks_of(tables: list[Table], headings: pl.DataFrame) -> list[Remark]:
    """The rows of the tables that list no positions, and the headings."""
    remarks = [Remark(line, None, text.split(": ", 1)) for line, text in headings.iter_rows()]
    is_at_an_end = ~pl.int_range(pl.len()).is_between(_ROWS_SEARCHED, pl.len().cast(pl.Int64) - _ROWS_SEARCHED)
    for table in tables:
        rows = table.rows.filter(is_at_an_end).select("line", CELLS.fill_null(""))
        remarks += [Remark(line, table, cells) for line, *cells in rows.iter_rows()]
        remarks += [Remark(table.line, None, table.header)]
    return sorted(remarks, key=lambda remark: remark.line)


def base_currency(remarks: list[Remark]) -> str | None:
    filled = ([cell for cell in remark.cells if cell] for remark in remarks)
    return next((currency_code(cells[1]) for cells in filled if len(cells) > 1 and _BASE.fullmatch(cells[0])), None)


def title_dates(remarks: list[Remark], order: DateOrder | None) -> dict[int, list[date]]:
    """By line. Of a period, the end. One that does not tell day from month has both readings."""
    found = {}
    for line, table, cells in remarks:
        text = " ".join(filter(None, cells))
        if _OTHER_FACTS.search(text):
            continue
        if (not table or table.is_tagged or not table.header) and _AS_OF.search(text) and (days := _DAY.findall(text)):
            readings = {own: stamp.day for own in ("dmy", "mdy") if (stamp := parse_stamp(days[-1], own))}
            if readings:
                found[line] = [readings[order]] if order in readings else sorted(set(readings.values()))
    return found


def balances(remarks: list[Remark]) -> Iterator[Balance]:
    for line, table, cells in remarks:
        header, numbers = table.header if table else [], [i for i, cell in enumerate(cells) if re.match(NUMBER, cell)]
        if not numbers or (table and table.has_amounts and sum(map(bool, cells)) > 2):
            continue
        label, title = next(filter(None, cells)), table.title if table else ""
        account = cells[table.roles["account"][0]] or None if table and "account" in table.roles else None
        named = [i for i in numbers if i < len(header) and re.match(NET_VALUE, header[i])]
        current = [i for i in numbers if i < len(header) and header[i].lower() in ("current total", "total")]
        amount = cells[(current or numbers)[0]]
        if table and (cash := [i for i in numbers if i < len(header) and re.match(CASH_BALANCE, header[i])]):
            written = cells[table.roles["currency"][0]] if "currency" in table.roles else ""
            currency = written if len(written) == 3 else ""
            yield from [Balance(line, account, "cash", "Cash", cells[cash[0]], currency)] * (label != "Total")
        if named:
            yield from [Balance(line, account, "net_value", header[named[0]], cells[named[0]])] * (label != "Total")
        elif re.match(NET_VALUE, label) or label.lower().rstrip(":") == "total equity":
            yield Balance(line, account, "net_value", label, amount)
        elif label in ("Total", "Ending Value") and re.match(NET_VALUE, title.removeprefix("Change in ")):
            yield Balance(line, account, "net_value", title, amount)
        elif re.match(CASH_BALANCE, label) or re.match(_LOAN, label):
            yield Balance(line, account, "cash", label, amount)
        elif re.match(_TOTAL_VALUE, label) and len(numbers) == 1:
            yield Balance(line, account, "total", label, amount)


def settle_balances(lines: pl.DataFrame, has_account_column: bool) -> pl.DataFrame:
    """One net value for a date and account. Cash from a table of balances counts if the positions list none."""
    kind, by = pl.col("kind"), ["date", "account"]
    lines = pl.concat([lines, _net_values_in_a_column(lines.filter(~pl.col("is_stated")))], how="diagonal")
    lines = lines.filter(~pl.all_horizontal(pl.col(*UNITS).is_null()))
    has_cash = ((kind == "cash") & ~pl.col("is_stated")).any().over("date")
    is_loan, is_in_base = pl.col("symbol").str.contains(_LOAN), pl.col("value_currency") == ""
    has_loan = (is_loan & ~pl.col("is_stated")).any().over("date")
    stated = lines.filter("is_stated", (kind == "net_value") | pl.when(is_loan).then(~has_loan).otherwise(~has_cash))
    # A balance in the account's currency sums up those in each currency.
    stated = stated.filter(is_in_base | ~is_in_base.any().over(*by, "kind"))
    # Assets under management may be those of the whole firm.
    stated = stated.sort(pl.col("symbol").str.contains("(?i)^aum"), maintain_order=True)
    stated = stated.filter(
        pl.struct(*by, "kind", is_loan, pl.when(kind == "cash").then("value_currency")).is_first_distinct()
    )
    if not has_account_column:  # a lone footer stands under the last heading, but is the whole book's
        stated = stated.with_columns(pl.when(pl.len().over("date", "kind") > 1).then("account"))
    return pl.concat([lines.filter(~pl.col("is_stated")), stated.sort("line")])


def _net_values_in_a_column(lines: pl.DataFrame) -> pl.DataFrame:
    """The same on every line of an account, unlike the price of a fund's share. One for all accounts is their total."""
    net, by = pl.col("net_value"), ["date", "account"]
    is_constant = (net.n_unique().over(by) == 1) & ((pl.len().over("date") > 1) | pl.col("shares").is_null())
    is_shared = (net.n_unique() == 1).over("date") & (pl.col("account").n_unique() > 1).over("date")
    rows = lines.filter(is_constant).with_columns(pl.when(~is_shared).then("account")).unique(by, keep="first")
    return rows.select(
        "line",
        *by,
        "account_name",
        value=net,
        value_currency="net_value_currency",
        kind=pl.lit("net_value"),
        symbol=pl.lit("NAV"),
        is_stated=True,
    )
