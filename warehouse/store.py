"""Versioned reads and writes: a write compares new rows with the current ones and stores the difference."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from duckdb import DuckDBPyConnection

from eigenmart.warehouse import catalog
from eigenmart.warehouse.catalog import Column, Relation
from eigenmart.warehouse.comparison import Row, compare, is_unchanged_sql
from eigenmart.warehouse.sql_files import read_sql

# Python compares this many rows in less time than DuckDB takes to plan the comparison.
FEW_ROWS = 1000
ROWS_WORTH_THREADS = 50_000
_ROWS_PER_PART = 500_000
_ROW_GROUP = 122_880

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
    may_repeat: set[str] = field(default_factory=set)  # the tables in which a write may have left a key twice

    def query(self, name: str, **parameters: Any) -> pl.DataFrame:
        """The result of `sql/queries/<name>.sql`."""
        return self._select(read_sql(f"queries/{name}"), parameters)

    def query_in_parts(self, name: str, **parameters: Any) -> Iterator[pl.DataFrame]:
        """The same, for a result too large to hold. Ask nothing else of the store until it has ended."""
        result = self.connection.sql(read_sql(f"queries/{name}"), params=parameters)
        for part in result.to_arrow_reader(_ROWS_PER_PART):
            yield pl.DataFrame(part)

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
        if rows is None or rows.is_empty():
            change = RowCounts(retired=self._count("retire_all", relation, scope))
        else:
            rows = _declared_columns(relation, rows)
            if table not in self.may_repeat and _may_repeat_a_key(relation, rows, scope):
                self.may_repeat.add(table)
            if len(rows) <= FEW_ROWS and len(stored := self._first_rows(relation, rows.columns, scope)) <= FEW_ROWS:
                change = self._replace_few(relation, rows, stored, scope)
            else:
                change = self._replace_many(relation, rows, scope)
        if change:
            since = scope.since or date.min
            self.written[table] = min(since, self.written.get(table, since))
        return change

    def first_changed_day(self, table: str, universe: str) -> date:
        """The earliest date among the rows that this run has added or retired."""
        return self._first_changed_days(table, "universe", universe)[universe]

    def changed_parts(self, table: str, column: str, universe: str) -> dict[str, date]:
        """The same for each value of a column. A row with no date holds from `date.min`."""
        return self._first_changed_days(table, column, universe) if table in self.written else {}

    def _first_changed_days(self, table: str, column: str, universe: str) -> dict[str, date]:
        day = "date" if "date" in catalog.tables()[table].key else f"date '{date.min}'"
        query = read_sql("versions/first_changed_days").format(table=table, column=column, day=day, run_id=self.run_id)
        return dict(self.connection.execute(query, {"universe": universe}).fetchall())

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

    def _first_rows(self, relation: Relation, columns: Sequence[str], scope: Scope) -> dict[int, Row]:
        """The current rows in scope by their ids: all of them, or one more than a few."""
        condition, parameters = scope.condition()
        query = read_sql("versions/current_with_ids")
        query = query.format(table=relation.name, columns=_quoted(columns), scope=condition, limit=FEW_ROWS + 1)
        return {row[0]: row[1:] for row in self.connection.execute(query, parameters).fetchall()}

    def _replace_few(self, relation: Relation, rows: pl.DataFrame, stored: dict[int, Row], scope: Scope) -> RowCounts:
        added = retired = 0
        if stored:
            columns = [column for name in rows.columns for column in relation.columns if column.name == name]
            outdated, is_new = compare(stored, rows.rows(), columns, key_length=len(relation.key) - 1)
            rows = rows if all(is_new) else rows.filter(is_new)
            if outdated:
                retired = self._count("retire_by_id", relation, scope, ids=", ".join(map(str, outdated)))
        if not rows.is_empty():
            with self._incoming(relation, rows, scope) as incoming:
                added = self._count("add", relation, scope, incoming=incoming)
        return RowCounts(added, retired)

    def _replace_many(self, relation: Relation, rows: pl.DataFrame, scope: Scope) -> RowCounts:
        if len(rows) >= ROWS_WORTH_THREADS:
            self.connection.execute("reset threads")  # the draft of a small warehouse has only one
        retired = 0
        with self._incoming(relation, rows, scope) as incoming:
            if self._count("any_current", relation, scope):
                retired = self._count("retire", relation, scope, incoming=incoming)
                incoming = self._sql("not_stored", relation, scope, incoming=incoming)
            return RowCounts(self._count("add", relation, scope, incoming=incoming), retired)

    @contextmanager
    def _incoming(self, relation: Relation, rows: pl.DataFrame, scope: Scope) -> Iterator[str]:
        """A query for those of `rows` that are in scope, as they would be stored."""
        self.connection.register("new_rows", _in_row_groups(rows))
        try:
            yield self._sql("incoming", relation, scope)
        finally:
            self.connection.unregister("new_rows")

    def _sql(self, name: str, relation: Relation, scope: Scope, **more: str) -> str:
        parts = sql_parts(relation) | more
        return read_sql(f"versions/{name}").format(**parts, scope=scope.condition()[0], run_id=self.run_id)

    def _count(self, name: str, relation: Relation, scope: Scope, **more: str) -> int:
        """The one number that `sql/versions/<name>.sql` gives."""
        result = self.connection.execute(self._sql(name, relation, scope, **more), scope.condition()[1])
        return int(result.fetchall()[0][0])


def _declared_columns(relation: Relation, rows: pl.DataFrame) -> pl.DataFrame:
    """The key comes first."""
    columns = sorted(relation.columns, key=lambda column: column.name not in relation.key)
    types = {column.name: _POLARS_TYPES[column.type] for column in columns if column.name != "universe"}
    return pl.DataFrame([rows[name].cast(dtype) for name, dtype in types.items()])


def _in_row_groups(rows: pl.DataFrame) -> pa.Table:
    """DuckDB ends a row group with each chunk that it is given, and later nights would have to join the short ones."""
    return pa.concat_tables(part.rechunk().to_arrow() for part in rows.iter_slices(_ROW_GROUP))


def _may_repeat_a_key(relation: Relation, rows: pl.DataFrame, scope: Scope) -> bool:
    """Else the write cannot: any stored row with one of these keys is in its scope, and is kept or replaced."""
    if not {*scope.where, *(["date"] if scope.since or scope.until else [])} <= set(relation.key):
        return True
    keys = rows[[name for name in relation.key if name != "universe"]]
    hashes = np.sort(keys.hash_rows().to_numpy() if keys.width else np.zeros(len(rows)))
    return bool((hashes[1:] == hashes[:-1]).any())


def sql_parts(relation: Relation) -> dict[str, str]:
    values = [column for column in relation.columns if column.name not in relation.key]
    return {
        "table": relation.name,
        "columns": relation.column_list,
        "typed_columns": ", ".join(f'{_as_stored(column)} as "{column.name}"' for column in relation.columns),
        "same_key": " and ".join(f'stored."{name}" = incoming."{name}"' for name in relation.key),
        "same_values": " and ".join(is_unchanged_sql(column) for column in values) or "true",
    }


def _as_stored(column: Column) -> str:
    if column.name == "universe":
        return "$universe::varchar"
    name = f'"{column.name}"'
    return f"case when isfinite({name}) then {name} end" if column.type == "double" else name


def _quoted(names: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)
