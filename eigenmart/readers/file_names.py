"""What a table leaves to the name of its file or sheet: the symbol, or the day."""

import re
from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path
from urllib.parse import unquote

from eigenmart.errors import UserError
from eigenmart.readers.archives import plain_name
from eigenmart.readers.dates import DateOrder, parse_stamp
from eigenmart.readers.grids import Grid
from eigenmart.readers.headers import PRICES, TICKER, role_of

# Sheets that are named for what they hold, and not for whose prices these are.
_GENERIC_SHEET = re.compile(
    r"(?:(?:sheet|worksheet|tabelle|feuil|hoja|table|prices?|data|history|historical|daily|eod|quotes?|raw"
    r"|adjusted|dividends?|splits?|(?:19|20)\d\d)[ _]?\d?[ _]?)+",
    re.IGNORECASE,
)
_DAYS = (
    r"(?<!\d)((?:19|20)\d\d)[-_./]?(\d\d)[-_./]?(\d\d)(?!\d)",
    r"(?<!\d)(\d\d)[-_ ]?([A-Za-z]{3})[-_ ]?((?:19|20)?\d\d)(?!\d)",
    r"(?<!\d)(\d\d)[-_.]?(\d\d)[-_.]?((?:19|20)?\d\d)(?!\d)",
)
_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy")


def symbol_in_name(grid: Grid, price_sheets: Sequence[Grid]) -> str:
    """The sheet's name, that of a partition such as symbol=AAPL, or else the file's.

    `price_sheets` are the workbook's sheets with closes. A lone one names the symbol only if it looks more like a
    ticker than the file's name does.
    """
    stem = plain_name(grid.path).stem
    sheets = [own.sheet for own in price_sheets if own.sheet and not _GENERIC_SHEET.fullmatch(own.sheet)]
    if len(sheets) == 1 and re.fullmatch(TICKER, sheets[0].split()[0]) and not re.fullmatch(TICKER, stem):
        return sheets[0]
    if len(sheets) > 1 and grid.sheet:
        return grid.sheet
    partitions = (folder.partition("=") for folder in grid.path.parent.parts)
    named = [value for key, _, value in partitions if value and role_of(key, PRICES) == "symbol"]
    return unquote(named[-1]) if named else stem


def written_day(grid: Grid) -> str | None:
    """The one date in the name of the sheet, of the file, or of the folders just above it."""
    year_and_month = re.search(r"\d{4}/\d\d/\d\d\b(?:/[^/]*|\.\w+)$", grid.path.as_posix())
    names = (grid.sheet or "", grid.path.name, grid.path.parent.name, year_and_month[0] if year_and_month else "")
    return next(filter(None, map(_written_day, names)), None)


def _written_day(name: str) -> str | None:
    for pattern in _DAYS:
        if found := {text for parts in re.findall(pattern, name) if _readings(text := "-".join(parts))}:
            return found.pop() if len(found) == 1 else None
    return None


def _readings(text: str) -> dict[DateOrder, date]:
    return {order: stamp.day for order in _ORDERS if (stamp := parse_stamp(text, order))}


def order_in_names(paths: Iterable[Path]) -> DateOrder | None:
    """That of the first name, such as 14032024, which can be read in only one."""
    readings = (_readings(text) for path in paths if (text := _written_day(path.name)))
    return next((next(iter(own)) for own in readings if len(own) == 1), None)


def day_in_name(grid: Grid, setting: DateOrder | None, order_of_others: DateOrder | None) -> date:
    text = written_day(grid) or ""
    readings = _readings(text)
    # In 140324 the year may as well come first.
    is_short = bool(re.fullmatch(r"\d\d-\d\d-\d\d", text))
    if not is_short and len(days := set(readings.values())) == 1:
        return days.pop()
    order = setting if is_short else order_of_others or setting
    if order is None or order not in readings:
        raise UserError(
            f"{grid.name} has its date only in its name, where {text} may be read in several ways. "
            'Set date_order = "dmy" or "mdy" for this universe, or write the date in the name as YYYY-MM-DD.'
        )
    return readings[order]
