"""Versioned reads and writes: a write compares new rows with the current ones and stores the difference."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import polars as pl
from duckdb import DuckDBPyConnection

from eigenmart.warehouse import catalog
from eigenmart.warehouse.catalog import Column, Relation
from eigenmart.warehouse.sql_files import read_sql

# Absolute plus relative. Recomputing from another first day changes only digits far below this.
TOLERANCE = 1e-9
# Ends the comment of a column whose numbers may all be smaller than that. Its tolerance is only relative.
_ANY_SCALE = "on any scale."

_POLARS_TYPES: dict[str, pl.DataType] = {
    "varchar": pl.String(),
    "date": pl.Date(),
    "double": pl.Float64(),
    "integer": pl.Int32(),
    "bigint": pl.Int64(),
    "boolean": pl.Boolean(),
}


@dataclass(frozen=True)
class Scope:
    """The part of a table that a read or write is about."""

    universe: str
    since: date | None = None
    until: date | None = None  # inclusive
    where: Mapping[str, Any] = field(default_factory=dict)  # column: a value, or a list of values

    def condition(self) -> tuple[str, dict[str, Any]]:
        """SQL text, and the parameters that it names."""
        terms, parameters = ["universe = $universe"], dict[str, Any](universe=self.universe)
        for name, operator, day in (("since", ">=", self.since), ("until", "<=", self.until)):
            if day is not None:
                terms.append(f"date {operator} ${name}")
                parameters[name] = day
        for column, value in self.where.items():
            is_list = isinstance(value, list)
            terms.append(f'"{column}" in (select unnest(${column}))' if is_list else f'"{column}" = ${column}')
            parameters[column] = value
        return " and ".join(terms), parameters


@dataclass(frozen=True)
class RowCounts:
    added: int = 0
    retired: int = 0

    def __add__(self, other: "RowCounts") -> "RowCounts":
        return RowCounts(self.added + other.added, self.retired + other.retired)

    def __bool__(self) -> bool:
        return bool(self.added or self.retired)


@dataclass(frozen=True)
class Store:
    """One run's access to its private copy of the warehouse. Use it from one thread at a time."""

    connection: DuckDBPyConnection
    run_id: int
    written: dict[str, date] = field(default_factory=dict)  # by table, the earliest day that a change may have touched

    def query(self, name: str, **parameters: Any) -> pl.DataFrame:
        """The result of `sql/queries/<name>.sql`."""
        return self._select(read_sql(f"queries/{name}"), parameters)

    def read(self, table: str, scope: Scope, columns: Sequence[str] = ()) -> pl.DataFrame:
        """The current rows in scope, in key order, without the universe column."""
        relation = catalog.tables()[table]
        names = columns or [column.name for column in relation.columns if column.name != "universe"]
        current = read_sql("versions/current_rows").format(table=table, columns=_quoted(names))
        condition, parameters = scope.condition()
        ordered = f"{current} and {condition} order by {_quoted(relation.key)}"
        return self._select(ordered, parameters)

    def replace(self, table: str, rows: pl.DataFrame | None, scope: Scope) -> RowCounts:
        """Make `rows` the current rows in scope. Rows outside it are ignored, and None means no rows.

        `rows` needs every declared column but `universe`. NaN and infinity are stored as null.
        """
        relation = catalog.tables()[table]
        condition, parameters = scope.condition()
        parts = sql_parts(relation) | {"scope": condition, "run_id": str(self.run_id)}
        parts["incoming"] = read_sql("versions/incoming").format(**parts)

        def execute(statement: str) -> int:
            sql = read_sql(f"versions/{statement}").format(**parts)
            return int(self.connection.execute(sql, parameters).fetchall()[0][0])

        has_current, retired = execute("any_current"), 0
        if not has_current and (rows is None or rows.is_empty()):
            return RowCounts()
        self.connection.register("new_rows", _declared_columns(relation, rows).to_arrow())
        try:
            if has_current:
                retired = execute("retire")
                parts["incoming"] = read_sql("versions/not_stored").format(**parts)
            change = RowCounts(execute("add"), retired)
        finally:
            self.connection.unregister("new_rows")
        if change:
            since = scope.since or date.min
            self.written[table] = min(since, self.written.get(table, since))
        return change

    def first_changed_day(self, table: str, universe: str) -> date:
        """The earliest date among the rows that this run has added or retired."""
        return self.changed_parts(table, "universe", universe)[universe]

    def changed_parts(self, table: str, column: str, universe: str) -> dict[str, date]:
        """The same for each value of a column. A row with no date holds from `date.min`."""
        if table not in self.written:
            return {}
        day = "date" if "date" in catalog.tables()[table].key else f"date '{date.min}'"
        query = read_sql("versions/first_changed_days").format(table=table, column=column, day=day, run_id=self.run_id)
        return dict(self._select(query, {"universe": universe}).iter_rows())

    def undo(self, universe: str) -> None:
        """Take back this run's writes to a universe. A transaction would have to hold them all until it ended."""
        for table in catalog.tables():
            for statement in ("undo_add", "undo_retire"):
                sql = read_sql(f"versions/{statement}").format(table=table, run_id=self.run_id)
                self.connection.execute(sql, {"universe": universe}).fetchall()

    def append(self, log: str, row: Mapping[str, Any]) -> None:
        """Add one row to a log table."""
        placeholders = ", ".join("?" for _ in row)
        statement = f"insert into {log} ({_quoted(list(row))}) values ({placeholders})"
        self.connection.execute(statement, list(row.values()))

    def _select(self, query: str, parameters: Mapping[str, Any]) -> pl.DataFrame:
        rows: pl.DataFrame = self.connection.sql(query, params=parameters).pl()
        return rows


def _declared_columns(relation: Relation, rows: pl.DataFrame | None) -> pl.DataFrame:
    schema = {c.name: _POLARS_TYPES[c.type] for c in relation.columns if c.name != "universe"}
    if rows is None or rows.is_empty():
        return pl.DataFrame(schema=schema)
    return rows.select(pl.col(name).cast(dtype) for name, dtype in schema.items())


def sql_parts(relation: Relation) -> dict[str, str]:
    values = [column for column in relation.columns if column.name not in relation.key]
    return {
        "table": relation.name,
        "columns": relation.column_list,
        "typed_columns": ", ".join(f'{_as_stored(column)} as "{column.name}"' for column in relation.columns),
        "same_key": " and ".join(f'stored."{name}" = incoming."{name}"' for name in relation.key),
        "same_values": " and ".join(_is_unchanged(column) for column in values) or "true",
    }


def _as_stored(column: Column) -> str:
    if column.name == "universe":
        return "$universe::varchar"
    name = f'"{column.name}"'
    return f"case when isfinite({name}) then {name} end" if column.type == "double" else name


def _is_unchanged(column: Column) -> str:
    old, new = f'stored."{column.name}"', f'incoming."{column.name}"'
    if column.type != "double":
        return f"{old} is not distinct from {new}"
    size = f"abs({old})" if column.comment.endswith(_ANY_SCALE) else f"(1 + abs({old}))"
    return f"coalesce(abs({old} - {new}) <= {TOLERANCE} * {size}, {old} is null and {new} is null)"


def _quoted(names: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)
