"""A universe's `attributes`: the files of outside numbers, and how long their values hold."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from eigenmart.settings.section import LocalPath, SettingsSection, column_map

MaxAge = int | Literal["never"]
AttributeColumns = Annotated[
    dict[str, str | int], column_map("symbol", "known", "date", "period", "attribute", "value", "label")
]


def _check_max_age(value: object) -> object:
    if value in (None, "never") or (type(value) is int and 0 <= value <= 100_000):
        return value
    raise ValueError('should be a whole number of trading days, such as 5, or "never"')


def _check_where(where: object) -> object:
    cells = where.values() if isinstance(where, dict) else [None]
    values = [value for cell in cells for value in (cell if cell and isinstance(cell, list) else [cell])]
    if where is None or all(type(value) in (str, int) for value in values):
        return where
    raise ValueError('should give headers a value or a list of values, such as { dimension = "ARQ" }')


class AttributeFile(SettingsSection):
    file: Annotated[LocalPath, Field(min_length=1)]
    # With None, each attribute's limit follows from the usual gap between its values.
    max_age: Annotated[MaxAge | None, BeforeValidator(_check_max_age)] = None
    columns: AttributeColumns | None = None
    # Only the rows with these values are read.
    where: Annotated[dict[str, str | int | list[str | int]] | None, BeforeValidator(_check_where)] = None


def _as_entries(value: object) -> object:
    """A path alone is an entry with the defaults, and one entry needs no list around it."""
    entries = value if isinstance(value, list) else [] if value in (None, "") else [value]
    if not all(isinstance(entry, str | dict | AttributeFile) for entry in entries):
        raise ValueError('should be a file, or a list such as ["caps.csv", { file = "scores.csv", max_age = 5 }]')
    return [{"file": entry} if isinstance(entry, str) else entry for entry in entries]


AttributeFiles = Annotated[list[AttributeFile], BeforeValidator(_as_entries)]
