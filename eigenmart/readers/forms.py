"""Find a price table's header, and say which column holds what for which symbol."""

import re
from dataclasses import dataclass, field
from itertools import takewhile

from tasks.files.dates import is_date, is_plain_date
from tasks.files.headers import PRICES, candidates, choose, repeated_column, role_of, squeeze
from tasks.files.numbers import NO_VALUE
from tasks.files.tables import PARQUET, Body, Table
from warehouse.errors import UserError

FIELDS = ("open", "high", "low", "close", "adj_close", "volume", "dividend", "split")
_TICKER = r"[A-Z0-9^][A-Z0-9^=./&-]*"
_NUMBER = re.compile(r"\W{0,3}\d[\d.,\s]*(e[+-]?\d+)?\W{0,2}", re.IGNORECASE)
_ROW_NUMBERS = re.compile(r"|[Ii]ndex|Unnamed: \d+|__index_level_\d__")


@dataclass(frozen=True)
class Layout:
    body: Body
    kind: str
    date: int
    # Each symbol's columns by field. The one key is "" where the header names no symbol.
    series: dict[str, dict[str, int]]
    symbol: int | None = None
    time: int | None = None
    ignored: list[str] = field(default_factory=list)

    def columns(self, *fields: str) -> list[int]:
        return [found[name] for found in self.series.values() for name in fields or FIELDS if name in found]

    @property
    def first_date(self) -> str:
        rows = self.body.table.top[self.body.skip :]
        return next(filter(is_date, (row[self.date] for row in rows if len(row) > self.date)), "")

    @property
    def is_yfinance(self) -> bool:
        """yfinance lists these two, and leaves out Adj Close when its closes include both."""
        names = " ".join(squeeze(self.body.header[column]) for column in self.columns("dividend", "split"))
        return "dividends" in names and "stocksplits" in names


def find_layout(table: Table) -> Layout | None:
    """None when nothing at the top of the table looks like prices."""
    is_parquet = table.path.suffix.lower() in PARQUET
    rows = [i for i, row in enumerate(table.top[: 1 if is_parquet else None]) if sum(map(bool, row)) > 1]
    for form in (_two_header_rows, _named_fields, _symbols_in_header):
        for i in rows:
            if not _is_bar(table.top[i]) and (layout := form(table, i)):
                return layout
    return _headerless(table, rows[0]) if rows and not is_parquet else None


def _is_bar(row: list[str]) -> bool:
    return any(map(is_plain_date, row[:3])) and any(_NUMBER.fullmatch(cell) for cell in row[1:])


def _below(table: Table, i: int, column: int) -> list[str]:
    return [row[column] for row in table.top[i + 1 : i + 8] if column < len(row) and row[column]]


def _date_columns(table: Table, i: int, named: list[int]) -> list[int]:
    """Named columns that hold dates (DAY is also a ticker), else an index column that does."""
    holding = [column for column in named if any(map(is_date, _below(table, i, column)))]
    unnamed = [column for column, cell in enumerate(table.top[i]) if _ROW_NUMBERS.fullmatch(cell)]
    return holding or [c for c in unnamed if any(map(is_plain_date, _below(table, i, c)))][:1]


def _field(header: str) -> str | None:
    role = role_of(header, PRICES)
    return role if role in FIELDS else None


def _by_symbol(table: Table, pairs: dict[int, tuple[str, str]]) -> dict[str, dict[str, int]]:
    """From each column's (symbol, field name) to each symbol's columns."""
    names = [""] * (max(pairs) + 1)
    columns: dict[str, list[int]] = {}
    for column, (symbol, name) in pairs.items():
        names[column] = f"{name} {symbol}"
        columns.setdefault(symbol, []).append(column)
    series = {}
    for symbol, own in columns.items():
        found = candidates([pairs[column][1] for column in own], PRICES)
        fields = {role: [own[k] for k in found[role]] for role in FIELDS if role in found}
        series[symbol] = choose(fields, names, table.name)
    return series


def _two_header_rows(table: Table, i: int) -> Layout | None:
    """A row of fields and a row of symbols, in either order, as pandas writes two levels of columns."""
    if i + 2 >= len(table.top) or table.path.suffix.lower() in PARQUET:
        return None
    upper, lower, after = table.top[i : i + 3]
    if len(upper) != len(lower) or _is_bar(lower) or not all(lower[1:]) or not upper[1]:
        return None
    # A spreadsheet merges the upper cells.
    upper = upper.copy()
    for column in range(2, len(upper)):
        upper[column] = upper[column] or upper[column - 1]
    fields, symbols = sorted((upper, lower), key=lambda row: -sum(bool(_field(cell)) for cell in row[1:]))
    roles = [_field(cell) for cell in fields[1:]]
    if not {"close", "adj_close"} & set(roles) or any(role_of(c, PRICES) == "date" for c in fields[1:]):
        return None
    # Without one of these signs, the other row holds units or group titles.
    has_index_row = bool(after) and not any(after[1:]) and role_of(after[0], PRICES) == "date"
    names_symbols = role_of(symbols[0], PRICES) == "symbol" and all(roles)
    has_many = len(set(symbols[1:])) > 1 and len(set(fields[1:])) * len(set(symbols[1:])) == len(roles)
    if not (has_index_row or names_symbols or has_many):
        return None
    pairs = {column: (symbols[column], fields[column]) for column in range(1, len(fields))}
    header = ["date", *(f"{name} {symbol}" for symbol, name in pairs.values())]
    return Layout(Body(table, i + 2, header), "fields by symbol", 0, _by_symbol(table, pairs))


def _named_fields(table: Table, i: int) -> Layout | None:
    """Long form, or one symbol's table."""
    header = table.top[i]
    found = candidates(header, PRICES)
    prices = found.get("close", []) + found.get("adj_close", [])
    if not (prices or "dividend" in found or "split" in found):
        return None
    dates = _date_columns(table, i, found.get("date", [])) or found.get("date")
    if not dates:
        return None
    taken = {column for columns in found.values() for column in columns} | set(dates)
    unknown = [cell for c, cell in enumerate(header) if c not in taken and not _ROW_NUMBERS.fullmatch(cell)]
    # Among other tickers, NAV and LAST are tickers.
    has_tickers = not found.keys() & {"symbol", "high"} and any(re.fullmatch(_TICKER, c) for c in unknown)
    if has_tickers and all(len(header[column]) <= 4 and header[column].isupper() for column in prices):
        return None
    if not prices and (unknown or "open" in found):
        return None
    found["date"] = dates
    found["time"] = [column for column in found.get("time", []) if column != dates[0]]
    names = found.pop("name", [])
    if "symbol" not in found:
        found["symbol"] = [c for c in names if all(re.fullmatch(_TICKER, cell) for cell in _below(table, i, c))]
    roles = choose({role: columns for role, columns in found.items() if columns}, header, table.name)
    fields = {role: roles[role] for role in FIELDS if role in roles}
    ignored = [cell for column, cell in enumerate(header) if cell and column not in roles.values()]
    kind = "long form" if "symbol" in roles else "one symbol a file"
    body = Body(table, i + 1, header)
    return Layout(body, kind, roles["date"], {"": fields}, roles.get("symbol"), roles.get("time"), ignored)


def _symbols_in_header(table: Table, i: int) -> Layout | None:
    """A column of closes for each symbol, or names such as AAPL.Close, Close_AAPL and ('Close', 'AAPL')."""
    header = table.top[i]
    found = candidates(header, PRICES)
    dates = _date_columns(table, i, found.get("date", []))
    # pandas writes the name of the columns' level where the date's name belongs.
    if not dates and role_of(header[0], PRICES) == "symbol" and any(map(is_plain_date, _below(table, i, 0))):
        dates = [0]
    rest = [row for row in table.top[i + 1 :] if any(row)]
    dates = dates if rest else found.get("date", [])
    # The row is only a title if a row that names the date comes between it and the first bar.
    between = takewhile(lambda row: not is_date(row[0]), rest)
    if not dates or any(role_of(row[0], PRICES) == "date" and any(row[1:]) for row in between):
        return None
    date = choose({"date": dates}, header, table.name)["date"]
    named = {c: cell for c, cell in enumerate(header) if c != date and not _ROW_NUMBERS.fullmatch(cell)}
    if not named or all(map(is_plain_date, named.values())):
        return None
    body = Body(table, i + 1, header)
    pairs = {column: pair for column, cell in named.items() if (pair := _symbol_and_field(cell))}
    if any(_field(name) in ("close", "adj_close") for _, name in pairs.values()):
        ignored = [cell for column, cell in named.items() if column not in pairs]
        return Layout(body, "fields by symbol", date, _by_symbol(table, pairs), ignored=ignored)
    return _wide_form(body, date, named)


def _wide_form(body: Body, date: int, named: dict[int, str]) -> Layout | None:
    table, header = body.table, body.header
    # LOW and OPEN are tickers, but beside Volume they are the fields of a table that lacks its close.
    fields = [cell for cell in named.values() if role_of(cell, PRICES)]
    names = set(map(str.upper, named.values()))
    is_bar = {"HIGH", "LOW"} <= names or {"O", "H", "L", "C"} <= names <= set("OHLCV")
    if is_bar or any(len(cell) > 4 or cell.istitle() for cell in fields):
        raise UserError(
            f"{table.at(body.skip)} names no closing price among {', '.join(header[:12])}. "
            "Name that column close or adj_close."
        )
    dated = [row for row in table.top[body.skip :] if len(row) > date and is_date(row[date])]
    remarks = [cell for column, cell in named.items() if _holds_words(dated, column)]
    series: dict[str, dict[str, int]] = {}
    for column, symbol in named.items():
        if symbol in series:
            raise repeated_column(table.name, symbol, series[symbol]["close"], column)
        if symbol not in remarks:
            series[symbol] = {"close": column}
    return Layout(body, "wide form", date, series, ignored=remarks) if series else None


def _holds_words(rows: list[list[str]], column: int) -> bool:
    words = [row[column] for row in rows if column < len(row) and row[column].lower() not in NO_VALUE]
    return bool(words) and not any(re.search(r"\d|^#", cell) for cell in words)


def _symbol_and_field(header: str) -> tuple[str, str] | None:
    if pair := re.fullmatch(r"\('(.+)', '(.+)'\)", header):
        splits = [(pair[2], pair[1]), (pair[1], pair[2])]
    else:
        cuts = [(header[: cut.start()], header[cut.end() :]) for cut in re.finditer("[._ :]", header)]
        splits = [*cuts, *((right, left) for left, right in reversed(cuts))]
        splits = [(symbol, name) for symbol, name in splits if re.fullmatch(_TICKER, symbol)]
    return next(((symbol, name) for symbol, name in splits if _field(name)), None)


def _headerless(table: Table, i: int) -> Layout | None:
    """Date, perhaps a time, then either a close or open, high, low, close and volume, as MetaTrader saves."""
    row = table.top[i]
    if not (_is_bar(row) and is_plain_date(row[0])):
        return None
    time = 1 if re.fullmatch(r"\d\d?:\d\d(:\d\d)?", row[1]) else None
    first = 2 if time else 1
    count = sum(map(bool, row[first:]))
    if count == 1:
        names = ["close"]
    elif count >= 4 and all(_is_ohlc(bar[first : first + 4]) for bar in table.top[i : i + 20] if any(bar)):
        # A fifth number with decimals before a whole one is Yahoo's adjusted close, not a volume.
        is_yahoo = count == 6 and not row[first + 4].isdigit() and row[first + 5].isdigit() and "." in row[first]
        names = ["open", "high", "low", "close", *(["adj_close"] if is_yahoo else []), "volume"][:count]
    else:
        return None
    header = ["date", *(["time"] if time else []), *names]
    header += [""] * (len(row) - len(header))
    fields = {name: first + k for k, name in enumerate(names)}
    return Layout(Body(table, i, header), "no header, one symbol a file", 0, {"": fields}, time=time)


def _is_ohlc(cells: list[str]) -> bool:
    try:
        first, high, low, last = (float(cell.replace(",", ".")) for cell in cells)
    except ValueError:
        return False
    return low <= min(first, last) and high >= max(first, last)
