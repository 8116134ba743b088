"""Find a price table's header and layout, by trying each form that such a table takes."""

import re
from dataclasses import replace
from itertools import takewhile

from eigenmart.errors import UserError
from eigenmart.readers.blocks import side_by_side
from eigenmart.readers.clues import (
    NUMBER,
    below,
    best_columns,
    date_columns,
    field_of,
    fields_by_symbol,
    holds_words,
    is_bar,
    is_surely_a_field,
    symbol_and_field,
)
from eigenmart.readers.column_map import Relabelled
from eigenmart.readers.dates import is_date, is_plain_date
from eigenmart.readers.file_names import written_day
from eigenmart.readers.grids import Body, Grid
from eigenmart.readers.headers import (
    ADJUSTMENT_PATTERNS,
    CURRENCIES,
    LISTINGS,
    PRICES,
    TICKER,
    candidates,
    choose,
    repeated_column,
    role_of,
    squeeze,
)
from eigenmart.readers.layouts import CLOSES, EVENTS, KEYS, ROW_NUMBERS, VALUES, Layout

# Datastream's column of total returns, beside that of the same symbol's prices.
_RETURN_INDEX = re.compile(r"(.+)(?:\(RI\)| - TOT RETURN IND)")
# Headers that are all tickers, but together are the fields of one symbol: those that must be there, and those that may.
_FIELD_CODES = (("O H L C", "V"), ("P RI", "UP PO PH PL VO MV AF DY NOSH"))
OR_USE_COLUMNS = 'Or say what they hold, as in columns = { symbol = "Code", date = "Day", close = "Mid" }.'


def find_layout(table: Relabelled) -> Layout | None:
    """None when nothing at the top of the table looks like prices."""
    grid = table.grid
    rows = [i for i, row in enumerate(grid.top[: 1 if grid.is_typed else None]) if sum(map(bool, row)) > 1]
    if rows and table.row is None and table.positions:
        return _by_position(grid, rows[0], table.positions, "no header")
    headers = [i for i in rows if not is_bar(grid.top[i])]
    for form in (side_by_side, _two_header_rows, _named_fields, _symbols_in_header, _one_day):
        for i in headers:
            if layout := form(grid, i):
                return replace(layout, body=table.as_written(layout.body))
    return _headerless(grid, rows[0]) if rows and not grid.is_typed else None


def _two_header_rows(grid: Grid, i: int) -> Layout | None:
    """A row of fields and a row of symbols, in either order, as pandas writes two levels of columns."""
    if i + 2 >= len(grid.top) or grid.is_typed:
        return None
    upper, lower, after = grid.top[i : i + 3]
    if len(upper) != len(lower) or is_bar(lower) or not all(lower[1:]) or not upper[1]:
        return None
    # A spreadsheet merges the upper cells.
    upper = upper.copy()
    for column in range(2, len(upper)):
        upper[column] = upper[column] or upper[column - 1]
    fields, symbols = sorted((upper, lower), key=lambda row: -sum(bool(field_of(cell)) for cell in row[1:]))
    roles = [field_of(cell) for cell in fields[1:]]
    if not CLOSES & set(roles) or any(role_of(c, PRICES) == "date" for c in fields[1:]):
        return None
    # Without one of these signs, the other row holds units or group titles.
    has_index_row = bool(after) and not any(after[1:]) and role_of(after[0], PRICES) == "date"
    names_symbols = role_of(symbols[0], PRICES) == "symbol" and all(roles)
    has_many = len(set(symbols[1:])) > 1 and len(set(fields[1:])) * len(set(symbols[1:])) == len(roles)
    if not (has_index_row or names_symbols or has_many):
        return None
    pairs = {column: (symbols[column], fields[column]) for column in range(1, len(fields))}
    header = ["date", *(f"{name} {symbol}" for symbol, name in pairs.values())]
    return Layout(Body(grid, i + 2, header), "fields by symbol", {"date": 0}, fields_by_symbol(grid, pairs))


def _one_day(grid: Grid, i: int) -> Layout | None:
    """An exchange's file of one day, whose date is in its name."""
    found = candidates(grid.top[i], PRICES)
    if "symbol" in found and CLOSES & found.keys() and written_day(grid):
        return _with_roles(grid, i, found | {"date": []})
    return None


def _named_fields(grid: Grid, i: int) -> Layout | None:
    """Long form, or one symbol's table."""
    header = grid.top[i]
    found = candidates(header, PRICES)
    prices = found.get("close", []) + found.get("adj_close", []) or found.get("return", [])
    if not (prices or found.keys() & {*EVENTS, "factor", "divisor"}):
        return None
    named = found.get("date", [])
    # In a file of one day, Time is that of the last trade.
    is_of_one_day = named == found.get("time") and any(map(any, grid.top[i + 1 :])) and written_day(grid)
    dates = date_columns(grid, i, named) or ([] if is_of_one_day else named)
    if not dates:
        return None
    taken = {column for columns in found.values() for column in columns} | set(dates)
    unknown = [cell for c, cell in enumerate(header) if c not in taken and not ROW_NUMBERS.fullmatch(cell)]
    # Among other tickers, NAV and LAST are tickers.
    has_tickers = not found.keys() & {"symbol", "high", "divisor"} and any(re.fullmatch(TICKER, c) for c in unknown)
    if has_tickers and all(len(header[column]) <= 4 and header[column].isupper() for column in prices):
        return None
    if not prices and (unknown or "open" in found):
        return None
    return _with_roles(grid, i, found | {"date": dates, "time": [c for c in found.get("time", []) if c != dates[0]]})


def _with_roles(grid: Grid, i: int, found: dict[str, list[int]]) -> Layout:
    header = grid.top[i]
    if "symbol" not in found:
        names = found.get("name", [])
        found["symbol"] = [c for c in names if all(re.fullmatch(TICKER, cell) for cell in below(grid, i, c))]
    for role, pattern in ADJUSTMENT_PATTERNS.items():
        like = [c for c, cell in enumerate(header) if re.search(pattern, squeeze(cell)) and not role_of(cell, PRICES)]
        if like and role not in found:
            found[role] = like
    found |= {role: columns[:1] for role, columns in candidates(header, LISTINGS).items()}
    keys = choose({role: found[role] for role in KEYS if found.get(role)}, header, grid.name)
    kind = "one symbol a file" if "symbol" not in keys else "long form" if "date" in keys else "one day a file"
    return Layout(Body(grid, i + 1, header), kind, keys, {"": best_columns(found, header, grid.name)})


def _symbols_in_header(grid: Grid, i: int) -> Layout | None:
    """A column of closes for each symbol, or names such as AAPL.Close, Close_AAPL and ('Close', 'AAPL')."""
    header = grid.top[i]
    found = candidates(header, PRICES)
    dates = date_columns(grid, i, found.get("date", []))
    # pandas writes the name of the columns' level where the date's name belongs.
    if not dates and role_of(header[0], PRICES) == "symbol" and any(map(is_plain_date, below(grid, i, 0))):
        dates = [0]
    rest = [row for row in grid.top[i + 1 :] if any(row)]
    dates = dates if rest else found.get("date", [])
    # The row is only a title if a row that names the date comes between it and the first bar.
    between = takewhile(lambda row: not NUMBER.fullmatch(row[0]) and not is_date(row[0]), rest)
    if not dates or any(role_of(row[0], PRICES) == "date" and any(row[1:]) for row in between):
        return None
    date = choose({"date": dates}, header, grid.name)["date"]
    named = {c: cell for c, cell in enumerate(header) if c != date and not ROW_NUMBERS.fullmatch(cell)}
    if not named or all(map(is_plain_date, named.values())):
        return None
    body = Body(grid, i + 1, header)
    pairs = {column: pair for column, cell in named.items() if (pair := symbol_and_field(cell))}
    if any(field_of(name) in CLOSES for _, name in pairs.values()):
        return Layout(body, "fields by symbol", {"date": date}, fields_by_symbol(grid, pairs))
    return _wide_form(body, date, named)


def _wide_form(body: Body, date: int, named: dict[int, str]) -> Layout | None:
    grid = body.grid
    dated = [row for row in grid.top[body.skip :] if len(row) > date and re.search(r"\d", row[date])]
    remarks = [column for column in named if holds_words(dated, column)]
    # Beside AAPL and MSFT, a column headed Exchange is only a remark.
    are_tickers = all(re.fullmatch(TICKER, cell) for column, cell in named.items() if column not in remarks)
    suspects = [c for c in remarks if not are_tickers or re.fullmatch(TICKER, named[c])]
    suspects += [c for c, cell in named.items() if re.search("(id|key|code)$", cell)]
    if _are_fields(list(named.values())) or any(_holds_symbols(dated, column, date) for column in suspects):
        raise UserError(
            f"{grid.at(body.skip)} names no closing price among {', '.join(body.header[:12])}. "
            f"Name the columns symbol, date and close. {OR_USE_COLUMNS}"
            + " If those names are garbled, save the file as UTF-8."
            * (not "".join(body.header).isascii())
        )
    series: dict[str, dict[str, int]] = {}
    for column, symbol in named.items():
        if symbol in series:
            raise repeated_column(grid.name, symbol, series[symbol]["close"], column)
        if column not in remarks:
            series[symbol] = {"close": column}
    for index in filter(None, map(_RETURN_INDEX.fullmatch, list(series))):
        if prices := series.get(index[1]) or series.get(f"{index[1]}(P)"):
            prices["adj_close"] = series.pop(index[0])["close"]
    return Layout(body, "wide form", {"date": date}, series) if series else None


def _are_fields(header: list[str]) -> bool:
    """LOW and OPEN are tickers, but beside Volume they are the fields of a table that lacks its close."""
    names = set(map(str.upper, header))
    are_codes = any(set(must.split()) <= names <= set(f"{must} {may}".split()) for must, may in _FIELD_CODES)
    return are_codes or {"HIGH", "LOW"} <= names or any(map(is_surely_a_field, header))


def _holds_symbols(rows: list[list[str]], column: int, date: int) -> bool:
    """Then the rows name the symbols, and the other columns are fields under unknown names."""
    cells = [row[column] if column < len(row) else "" for row in rows]
    are_tickers = all(re.fullmatch(TICKER, cell) and not re.fullmatch(CURRENCIES, cell) for cell in cells)
    return are_tickers and len(rows) > 1 and (len(set(cells)) == 1 or len({row[date] for row in rows}) < len(rows))


def _headerless(grid: Grid, i: int) -> Layout | None:
    """Date, perhaps a time, then either a close or open, high, low, close and volume, as MetaTrader saves."""
    row = grid.top[i]
    if not (is_bar(row) and is_plain_date(row[0])):
        return None
    time = 1 if re.fullmatch(r"\d\d?:\d\d(:\d\d)?", row[1]) else None
    first = 2 if time else 1
    count = sum(map(bool, row[first:]))
    if count == 1:
        names = ["close"]
    elif count >= 4 and all(_is_ohlc(bar[first : first + 4]) for bar in grid.top[i : i + 20] if any(bar)):
        # A fifth number with decimals before a whole one is Yahoo's adjusted close, not a volume.
        is_yahoo = count == 6 and not row[first + 4].isdigit() and row[first + 5].isdigit() and "." in row[first]
        names = ["open", "high", "low", "close", *(["adj_close"] if is_yahoo else []), "volume"][:count]
    else:
        return None
    positions = {name: k for k, name in enumerate(["date", *(["time"] if time else []), *names])}
    return _by_position(grid, i, positions, "no header, one symbol a file")


def _by_position(grid: Grid, i: int, positions: dict[str, int], kind: str) -> Layout | None:
    if "date" not in positions and not written_day(grid):
        return None
    names = {column: role for role, column in positions.items()}
    header = [names.get(column, "") for column in range(len(grid.top[i]))]
    keys, fields = ({role: positions[role] for role in roles if role in positions} for roles in (KEYS, VALUES))
    return Layout(Body(grid, i, header), kind, keys, {"": fields}) if fields else None


def _is_ohlc(cells: list[str]) -> bool:
    try:
        first, high, low, last = (float(cell.replace(",", ".")) for cell in cells)
    except ValueError:
        return False
    return low <= min(first, last) and high >= max(first, last)
