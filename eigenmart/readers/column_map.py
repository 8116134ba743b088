"""The `columns` setting, which says what a file's columns hold where their names do not."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import takewhile

from eigenmart.errors import UserError
from eigenmart.readers.dates import is_plain_date
from eigenmart.readers.grids import Body, Grid
from eigenmart.readers.headers import Names, candidates, role_of

# For each role a header, a position counted from 1, or "" for none.
ColumnMap = Mapping[str, str | int]


@dataclass(frozen=True)
class Relabelled:
    grid: Grid  # with the usual name of its role over each column that the setting names
    positions: dict[str, int]  # of the roles that were found, counted from 0
    row: int | None = None
    header: list[str] | None = None  # as the file has it

    def as_written(self, body: Body) -> Body:
        """Messages name columns as the file does."""
        return replace(body, header=self.header) if self.header and body.skip - 1 == self.row else body


def relabel(grid: Grid, columns: ColumnMap, names: Names) -> Relabelled:
    """A name that this table lacks is passed over, since another file may have it."""
    if not columns:
        return Relabelled(grid, {})
    above = grid.top[:1] if grid.is_typed else takewhile(lambda row: not any(map(is_plain_date, row)), grid.top)
    rows = {i: row for i, row in enumerate(above) if sum(map(bool, row)) > 1}
    if not rows:
        width = max(map(len, grid.top), default=0)
        return Relabelled(grid, _positions([""] * width, columns))
    i = max(rows, key=lambda i: (len(_positions(rows[i], columns)), len(candidates(rows[i], names)), len(rows[i])))
    header, positions = rows[i], _positions(rows[i], columns)
    given = {*positions, *(role for role, name in columns.items() if name == "")}
    labels = ["" if role_of(cell, names) in given else cell for cell in header]
    for role in positions:
        # A name may repeat, once for each symbol.
        for column in columns_named(header, columns[role]):
            labels[column] = names[role].split(",")[0]
    return Relabelled(replace(grid, top=[*grid.top[:i], labels, *grid.top[i + 1 :]]), positions, i, header)


def columns_named(header: list[str], name: str | int) -> list[int]:
    if isinstance(name, int):
        return [name - 1] if name <= len(header) else []
    return [column for column, cell in enumerate(header) if cell and cell.casefold() == name.strip().casefold()]


def _positions(header: list[str], columns: ColumnMap) -> dict[str, int]:
    return {role: found[0] for role, name in columns.items() if (found := columns_named(header, name))}


def refuse_unmatched(setting: str, columns: ColumnMap, found: Collection[str], source: str) -> None:
    for role, name in columns.items():
        if name != "" and role not in found:
            raise UserError(f"`{setting}` has {role} = {name!r}, but there is no such column in {source}. Correct it.")
