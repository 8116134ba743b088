"""What a statement says outside its positions: the day, the account's currency, its net value and its cash."""

import re
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

import polars as pl

from eigenmart.prices.currencies import currency_code
from eigenmart.readers.dates import DateOrder, parse_stamp
from eigenmart.readers.holdings.tables import CELLS, NUMBER, Table

NET_VALUE = (
    r"(?i)^(net liq(uidation|uidating)?( value)?|net (account|asset) value|(total )?account value|account total|"
    r"(total )?net assets|net equity|total equity|(fund )?nav|aum)( ?\(\w*\W?\)| \W)?:?$"
)
_CASH = re.compile(r"(total |ending |net )?cash( balance| value)?:?", re.IGNORECASE)
_BASE = re.compile(r"(base|account|reporting) currency:?", re.IGNORECASE)
_AS_OF = re.compile(
    r"\bas (of|at)\b|\b(period|stichtag)\b|^date\b|(statement|report|valuation|position|holdings?) date", re.IGNORECASE
)
_DAY = re.compile(r"\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}|[^\W\d]{3,9}\.?[ -]\d\d?,?[ -]\d{4}|\d\d? [^\W\d]{3,9},? \d{4}")
# Balances and titles stand at the top of their tables.
_ROWS_SEARCHED = 50


class Balance(NamedTuple):
    line: int
    account: str | None
    kind: str  # net_value or cash
    label: str
    amount: str


class Remark(NamedTuple):
    line: int
    table: Table | None
    cells: list[str]


def remarks_of(tables: list[Table], headings: pl.DataFrame) -> list[Remark]:
    """The rows of the tables that list no positions, and the headings."""
    remarks = [Remark(line, None, text.split(": ", 1)) for line, text in headings.iter_rows()]
    for table in tables:
        rows = table.rows.head(_ROWS_SEARCHED).select("line", CELLS.fill_null(""))
        remarks += [Remark(line, table, cells) for line, *cells in rows.iter_rows()]
        remarks += [Remark(table.line, None, table.header)]
    return sorted(remarks, key=lambda remark: remark.line)


def base_currency(remarks: list[Remark]) -> str | None:
    filled = ([cell for cell in remark.cells if cell] for remark in remarks)
    return next((currency_code(cells[1]) for cells in filled if len(cells) > 1 and _BASE.fullmatch(cells[0])), None)


def title_dates(remarks: list[Remark], order: DateOrder | None) -> dict[int, date]:
    """By line. Of a period, the end. One that does not tell day from month is passed over."""
    found = {}
    for line, table, cells in remarks:
        text = " ".join(filter(None, cells))
        if (not table or table.is_tagged or not table.header) and _AS_OF.search(text) and (days := _DAY.findall(text)):
            readings = {own: stamp.day for own in ("dmy", "mdy") if (stamp := parse_stamp(days[-1], own))}
            if day := readings.popitem()[1] if len(set(readings.values())) == 1 else readings.get(order or ""):
                found[line] = day
    return found


def balances(remarks: list[Remark]) -> Iterator[Balance]:
    for line, table, cells in remarks:
        header, numbers = table.header if table else [], [i for i, cell in enumerate(cells) if re.match(NUMBER, cell)]
        if not numbers or (table and table.has_amounts):
            continue
        label, title = next(filter(None, cells)), table.title if table else ""
        account = cells[table.roles["account"][0]] or None if table and "account" in table.roles else None
        named = [i for i in numbers if i < len(header) and re.match(NET_VALUE, header[i])]
        current = [i for i in numbers if i < len(header) and header[i].lower() in ("current total", "total")]
        amount = cells[(current or numbers)[0]]
        if named:
            yield from [Balance(line, account, "net_value", header[named[0]], cells[named[0]])] * (label != "Total")
        elif re.match(NET_VALUE, label):
            yield Balance(line, account, "net_value", label, amount)
        elif label in ("Total", "Ending Value") and re.match(NET_VALUE, title.removeprefix("Change in ")):
            yield Balance(line, account, "net_value", title, amount)
        elif _CASH.fullmatch(label):
            yield Balance(line, account, "cash", label, amount)
