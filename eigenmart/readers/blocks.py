"""Price tables in which each symbol has its own column of dates."""

import re
from itertools import pairwise

from eigenmart.errors import UserError
from eigenmart.readers.clues import (
    NAME_OF_A_TIME,
    below,
    field_of,
    fields_by_symbol,
    has_only_dates,
    holds_words,
    is_surely_a_field,
    symbol_and_field,
)
from eigenmart.readers.dates import is_written_date
from eigenmart.readers.grids import Body, Grid
from eigenmart.readers.headers import CURRENCIES, PRICES, candidates
from eigenmart.readers.layouts import CLOSES, ROW_NUMBERS, Layout


def side_by_side(grid: Grid, i: int) -> Layout | None:
    """Blocks that each have their own dates, as a terminal's formulas fill a sheet."""
    header = grid.top[i]
    dates = [column for column in range(len(header)) if has_only_dates(grid, i, column)]
    if len(dates) < 2 or any(holds_words(grid.top[i + 1 :], c) for c in candidates(header, PRICES).get("symbol", [])):
        return None
    # A block whose download failed has the same header, and no dates.
    dates = [c for c, cell in enumerate(header) if c in dates or (cell and cell == header[dates[0]])]
    blocks = [range(date, end) for date, end in pairwise([*dates, len(header)])]
    if not any(below(grid, i, column) for column in blocks[-1][1:]) and dates[0] > 0:  # the dates come last
        blocks = [range(date, end, -1) for end, date in pairwise([-1, *dates])]
    pairs = {block: _block_columns(grid, i, block) for block in blocks if len(block) > 1}
    pairs = {block: own for block, own in pairs.items() if CLOSES & {field_of(name) for _, name in own.values()}}
    # With fields in just one block, it is one symbol's table that has a second date in it.
    if len(pairs) < 2 or sum(any(is_surely_a_field(header[c]) for c in block[1:]) for block in pairs) == 1:
        return None
    starts: dict[str, int] = {}
    for block, own in pairs.items():
        for symbol, _ in own.values():
            if not symbol or starts.setdefault(symbol, block[0]) != block[0]:
                raise UserError(
                    f"{grid.at(i + 1)}: each block of columns has its own dates, but those in column {block[0] + 1} "
                    "have no symbol of their own. Write each symbol in a row above its block, and give it only one."
                )
    fields = fields_by_symbol(grid, {column: pair for own in pairs.values() for column, pair in own.items()})
    series = {symbol: found | {"date": starts[symbol]} for symbol, found in fields.items()}
    return Layout(Body(grid, i + 1, header), "a column of dates for each symbol", {}, series)


def _block_columns(grid: Grid, i: int, block: range) -> dict[int, tuple[str, str]]:
    """Each column's symbol and field. The symbol heads the column itself, the dates, or the block from above."""
    header, date = grid.top[i], block[0]
    above = [row[column] for row in reversed(grid.top[:i]) for column in block if column < len(row)]
    titles = [header[date]] * (not NAME_OF_A_TIME.search(header[date])) + above
    title = next((cell for cell in titles if _is_title(cell)), "")
    named = {c: header[c] for c in block[1:] if not ROW_NUMBERS.fullmatch(header[c])}
    if any(is_surely_a_field(cell) or (field_of(cell) and header.count(cell) > 1) for cell in named.values()):
        return {column: (title, name) for column, name in named.items()}
    if not named:
        return {block[1]: (title, "close")}
    if pairs := {column: pair for column, cell in named.items() if (pair := symbol_and_field(cell))}:
        return pairs
    return {c: (name, "close") for c, name in named.items() if not holds_words(grid.top[i + 1 :], c)}


def _is_title(cell: str) -> bool:
    is_currency = re.fullmatch(CURRENCIES, cell)
    return not (ROW_NUMBERS.fullmatch(cell) or is_written_date(cell) or is_currency or is_surely_a_field(cell))
