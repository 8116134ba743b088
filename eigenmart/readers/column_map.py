"""The `columns` setting, which says what a file's columns hold where their names do not."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from eigenmart.errors import UserError
from eigenmart.readers.column_setting import ColumnMap, ColumnSetting
from eigenmart.readers.dates import is_plain_date
from eigenmart.readers.grids import Body, Grid
from eigenmart.readers.headers import Names, candidates, role_of


@dataclass(frozen=True)
class Relabelled:
    grid: Grid  # with the usual name of its role over each column that the setting names
    positions: dict[str, int]  # of the roles that were found, counted from 0
    row: int | None = None
    header: list[str] | None = None  # as the file has it

    def as_written(self, body: Body) -> Body:
        """Messages name columns as the file does."""
        return replace(body, header=self.header) if self.header and body.skip - 1 == self.row else body

    def without_header(self) -> Body | None:
        """Returns the rows of a table that has no header, under the roles that the setting gives by position."""
        top = self.grid.top
        if self.row is not None or not self.positions or self.grid.is_typed:
            return None
        first = next((i for i, row in enumerate(top) if sum(map(bool, row)) > 1), 0)
        roles = {column: role for role, column in self.positions.items()}
        return Body(self.grid, first, [roles.get(column, "") for column in range(max(map(len, top)))])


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


def relabel_all(grids: Sequence[Grid], setting: ColumnSetting, names: Names, source: str) -> list[Relabelled]:
    """Relabels the tables of one file, and refuses a setting that names a column which none of them has."""
    tables = [relabel(grid, setting.columns, names) for grid in grids]
    refuse_unmatched(setting.name, setting.columns, {role for table in tables for role in table.positions}, source)
    return tables


def find_roles(header: list[str], columns: ColumnMap, names: Names) -> dict[str, list[int]]:
    """Returns the columns that could play each role. A column that the setting names plays only that role."""
    given = {role: found for role, name in columns.items() if (found := columns_named(header, name))}
    taken = {column for found in given.values() for column in found}
    usual = {role: [c for c in found if c not in taken] for role, found in candidates(header, names).items()}
    return {role: found for role, found in usual.items() if found and role not in columns} | given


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
