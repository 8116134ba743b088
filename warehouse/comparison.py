"""When a new row is the same as a stored one: as SQL, and in Python for rows too few to be worth a query's plan."""

from collections import defaultdict
from collections.abc import Sequence
from math import isfinite
from typing import Any

from eigenmart.warehouse.catalog import Column

# Absolute plus relative. Recomputing from another first day changes only digits far below this.
TOLERANCE = 1e-9
# Ends the comment of a column whose numbers may all be smaller than that. Its tolerance is only relative.
_ANY_SCALE = "on any scale."

Row = tuple[Any, ...]


def is_unchanged_sql(column: Column) -> str:
    old, new = f'stored."{column.name}"', f'incoming."{column.name}"'
    if column.type != "double":
        return f"{old} is not distinct from {new}"
    allowed = f"{TOLERANCE} * ({_unit(column)} + abs({old}))"
    return f"coalesce(abs({old} - {new}) <= {allowed}, {old} is null and {new} is null)"


def compare(
    stored: dict[int, Row], incoming: Sequence[Row], columns: Sequence[Column], key_length: int
) -> tuple[list[int], list[bool]]:
    """The ids of the stored rows to retire, and whether to add each incoming one. A row starts with its key."""
    by_key, units = defaultdict(list), list(map(_unit, columns))
    for row in incoming:
        by_key[row[:key_length]].append(row)
    outdated, kept_keys = [], set()
    for row_id, old in stored.items():
        key = old[:key_length]
        if any(old == new or all(map(_is_unchanged, old, new, units)) for new in by_key[key]):
            kept_keys.add(key)
        else:
            outdated.append(row_id)
    return outdated, [row[:key_length] not in kept_keys for row in incoming]


def _unit(column: Column) -> int:
    return 0 if column.comment.endswith(_ANY_SCALE) else 1


def _is_unchanged(old: Any, new: Any, unit: int) -> bool:
    if not isinstance(new, float):
        return bool(old == new)
    if not isfinite(new):
        return old is None
    return old is not None and bool(abs(old - new) <= TOLERANCE * (unit + abs(old)))
