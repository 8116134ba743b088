"""Lays out rows of text for a terminal or a log. No cell is cut, or taken for markup."""

import shutil
import sys
from collections.abc import Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.rule import Rule
from rich.table import Table

_NO_LIMIT = 10**9


def grid_lines(header: Sequence[str], body: Sequence[Sequence[str]], is_number: Sequence[bool]) -> list[str]:
    table = Table(box=None, pad_edge=False)
    for name, is_right in zip(header, is_number, strict=True):
        table.add_column(name, justify="right" if is_right else "left")
    table.add_row(*(Rule(characters="-") for _ in header))
    for row in body:
        table.add_row(*row)
    return _lines(table)


def print_grid(header: Sequence[str], body: Sequence[Sequence[str]], is_number: Sequence[bool]) -> None:
    """Where a row would not fit across the terminal, each of its values gets a line."""
    lines = grid_lines(header, body, is_number)
    if body and sys.stdout.isatty() and max(map(cell_len, lines)) > shutil.get_terminal_size().columns:
        lines = []
        for number, row in enumerate(body, start=1):
            record = Table.grid(padding=(0, 2))
            for pair in zip(header, row, strict=True):
                record.add_row(*pair)
            lines += [f"-- row {number}", *_lines(record)]
    print("\n".join(lines))


def _lines(table: Table) -> list[str]:
    console = Console(width=_NO_LIMIT, height=_NO_LIMIT, markup=False, emoji=False, highlight=False)
    return ["".join(part.text for part in line).rstrip() for line in console.render_lines(table, pad=False)]
