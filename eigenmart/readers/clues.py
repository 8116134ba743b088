"""What a header and the first cells below it say about a column of a price table."""

import re
from itertools import islice

from eigenmart.errors import UserError
from eigenmart.readers.dates import early_unix_unit, is_date, is_plain_date, is_written_date, parse_stamp
from eigenmart.readers.grids import Grid
from eigenmart.readers.headers import PRICES, TICKER, candidates, choose, role_of
from eigenmart.readers.layouts import ADJUSTMENTS, FIELDS, ROW_NUMBERS, VALUES
from eigenmart.readers.numbers import NO_VALUE

NUMBER = re.compile(r"\W{0,3}\d[\d.,\s]*(e[+-]?\d+)?\W{0,2}", re.IGNORECASE)
NAME_OF_A_TIME = re.compile(r"time|date|epoch|^ts?$|_at$", re.IGNORECASE)


def is_bar(row: list[str]) -> bool:
    return any(map(is_plain_date, row[:3])) and any(NUMBER.fullmatch(cell) for cell in row[1:])


def below(grid: Grid, i: int, column: int) -> list[str]:
    return [row[column] for row in grid.top[i + 1 : i + 8] if column < len(row) and row[column]]


def date_columns(grid: Grid, i: int, named: list[int]) -> list[int]:
    """Named columns that hold dates (DAY is also a ticker), else an index column that does, else any that does."""
    header = grid.top[i]
    holding = [c for c in named if any(map(is_date, cells := below(grid, i, c))) or early_unix_unit(cells)]
    unnamed = [column for column, cell in enumerate(header) if ROW_NUMBERS.fullmatch(cell)]
    if found := holding or [c for c in unnamed if any(map(is_plain_date, below(grid, i, c)))][:1]:
        return found
    others = [column for column in range(len(header)) if has_only_dates(grid, i, column)]
    stamps = ([parse_stamp(cell, "dmy") for cell in below(grid, i, column)] for column in others)
    if len({tuple(stamp and stamp.day for stamp in own) for own in stamps}) > 1:
        first, second = (header[column] for column in others[:2])
        raise UserError(
            f"{grid.at(i + 1)} has dates under both {first} and {second}. "
            f'Say which is the day of the bar, as in columns = {{ date = "{first}" }}.'
        )
    return others[:1]


def has_only_dates(grid: Grid, i: int, column: int) -> bool:
    """Counts of seconds or days may be volumes or prices, unless the header is empty or hints at a time."""
    name = grid.top[i][column]
    may_count = NAME_OF_A_TIME.search(name) or role_of(name, PRICES) == "date" or (column and not name)
    column_cells = (row[column] for row in grid.top[i + 1 :] if column < len(row))
    cells = islice((cell for cell in column_cells if cell and not cell.startswith("#N/A")), 7)
    is_dated = is_date if may_count else is_written_date
    return not is_written_date(name) and is_dated(next(cells, "")) and all(map(is_dated, cells))


def field_of(header: str) -> str | None:
    role = role_of(header, PRICES)
    return role if role in VALUES else None


def is_surely_a_field(cell: str) -> bool:
    """NAV, LOW and OPEN are tickers too."""
    return bool(role_of(cell, PRICES)) and (len(cell) > 4 or cell.istitle() or not cell.isascii())


def holds_words(rows: list[list[str]], column: int) -> bool:
    words = [row[column] for row in rows if column < len(row) and row[column].lower() not in NO_VALUE]
    return bool(words) and not any(re.search(r"\d|^#", cell) for cell in words)


def symbol_and_field(header: str) -> tuple[str, str] | None:
    if pair := re.fullmatch(r"\('(.+)', '(.+)'\)", header):
        splits = [(pair[2], pair[1]), (pair[1], pair[2])]
    else:
        cuts = [(header[: cut.start()], header[cut.end() :]) for cut in re.finditer("[._ :]", header)]
        splits = [*cuts, *((right, left) for left, right in reversed(cuts))]
        splits = [(symbol, name) for symbol, name in splits if re.fullmatch(TICKER, symbol)]
        # PRC.L is a ticker and its exchange.
        splits = [] if re.fullmatch(r"[A-Z]{1,3}[. ][A-Z]{1,2}", header) else splits
    return next(((symbol, name) for symbol, name in splits if field_of(name)), None)


def fields_by_symbol(grid: Grid, pairs: dict[int, tuple[str, str]]) -> dict[str, dict[str, int]]:
    """From each column's (symbol, field name) to each symbol's columns."""
    names = [""] * (max(pairs) + 1)
    columns: dict[str, list[int]] = {}
    for column, (symbol, name) in pairs.items():
        names[column] = f"{name} {symbol}"
        columns.setdefault(symbol, []).append(column)
    series = {}
    for symbol, own in columns.items():
        found = candidates([pairs[column][1] for column in own], PRICES)
        series[symbol] = best_columns({role: [own[k] for k in found[role]] for role in found}, names, grid.name)
    return series


def best_columns(found: dict[str, list[int]], header: list[str], source: str) -> dict[str, int]:
    """The best column for each field. Beside an adjusted close, nothing is left to adjust."""
    adjustments = {role: found[role][0] for role in ADJUSTMENTS if role in found and "adj_close" not in found}
    turnover = {"turnover": found["turnover"][0]} if "turnover" in found else {}
    return choose({role: found[role] for role in FIELDS if role in found}, header, source) | adjustments | turnover
