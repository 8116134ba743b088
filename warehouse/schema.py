"""Turns the declarations into history tables, current views, `_at` macros and comments."""

import hashlib
from collections.abc import Collection, Iterator
from graphlib import TopologicalSorter
from uuid import uuid4

from duckdb import DuckDBPyConnection

from eigenmart.warehouse import catalog
from eigenmart.warehouse.catalog import Column, Relation
from eigenmart.warehouse.migrations import format_version, pending_migrations
from eigenmart.warehouse.parsing import references
from eigenmart.warehouse.quoting import quote_text
from eigenmart.warehouse.sql_files import read_sql

VERSION_COLUMNS = (
    Column("added_run", "integer", "Run that added the row."),
    Column("retired_run", "integer", "Run that replaced or removed the row; null while it is current."),
)
_ROW_GENERATORS = {"generate_series", "range", "unnest"}


def install(connection: DuckDBPyConnection) -> None:
    """Migrate an older format. If the declarations have changed, add missing tables and renew the views.

    The macros are renewed every time, because each release needs an id that no other has, even in a copy of the home.
    """
    migrations, statements = pending_migrations(connection), list(declarations())
    digest = hashlib.sha256("".join(statements).encode()).hexdigest()
    if migrations or connection.sql("select declarations from warehouse_format").fetchall() != [(digest,)]:
        dropped = [drop for (drop,) in connection.sql(read_sql("versions/drop_derived")).fetchall()]
        record = read_sql("versions/format").format(version=format_version(), declarations=digest)
        connection.execute(";\n".join(["begin", *dropped, *migrations, *statements, record, "commit"]))
    connection.execute(";\n".join(["begin", *macros(), "commit"]))


def declarations(without_tables: Collection[str] = ()) -> Iterator[str]:
    """The statements that create every missing table, and all views."""
    for log in catalog.logs().values():
        yield from _create_table(log.name, log.comment, log.columns)
    for table in catalog.tables().values():
        if (stored := f"history.{table.name}") not in without_tables:
            comment = f"Every version of every row of {table.name}."
            yield from _create_table(stored, comment, table.columns + VERSION_COLUMNS)
    for relation in _versioned():
        yield from _create_view(relation)


def macros() -> Iterator[str]:
    """The statements that create or replace all macros, with a new id that ties them to one database."""
    release_id = uuid4().hex
    yield read_sql("versions/require_release").format(release_id=release_id)
    yield read_sql("versions/kept_run").format(release_id=release_id)
    selects = {
        log.name: f"select {log.column_list} from {log.name} where run_id <= kept_run(at_run)"
        for log in catalog.logs().values()
    }
    selects |= {relation.name: _select_past(relation) for relation in _versioned()}
    for name, select in selects.items():
        yield read_sql("versions/at_macro").format(name=name, select=select, release_id=release_id)


def _versioned() -> list[Relation]:
    """The versioned tables and the views, each after all that it reads."""
    versioned = catalog.tables() | catalog.views()
    sources = {name: _sources(relation) for name, relation in versioned.items()}
    return [versioned[name] for name in TopologicalSorter(sources).static_order() if name in versioned]


def _sources(relation: Relation) -> list[str]:
    """Only a plain name can be shadowed. Through any other, a view's `_at` macro would read today's rows."""
    if relation.query:
        found = references(relation.query)
        if hidden := sorted(found.qualified | (found.table_functions - _ROW_GENERATORS)):
            raise ValueError(f"The view {relation.name} must read tables by their plain names, unlike {hidden[0]}")
    return sorted(catalog.sources(relation.query) - {relation.name})


def _create_table(name: str, comment: str, columns: tuple[Column, ...]) -> Iterator[str]:
    # No primary key: it would double the file and still allow two current rows.
    definitions = ", ".join(f'"{column.name}" {column.type}' for column in columns)
    yield f"create table if not exists {name} ({definitions})"
    yield from _comments("table", name, comment, columns)


def _create_view(relation: Relation) -> Iterator[str]:
    yield f"create view {relation.name} as {_select(relation, _stored_rows(relation, 'current_rows'))}"
    yield from _comments("view", relation.name, relation.comment, relation.columns)


def _select_past(relation: Relation) -> str:
    """A view's past is the same query, with each of its sources shadowed by that source's past."""
    past = {source: f"select * from {source}_at(at_run)" for source in _sources(relation)}
    return _select(relation, past | _stored_rows(relation, "rows_at"))


def _stored_rows(relation: Relation, query_name: str) -> dict[str, str]:
    """Returns the relation's name with the query of its history table, or nothing if it is only a view."""
    if not (table := catalog.tables().get(relation.name)):
        return {}
    return {table.name: read_sql(f"versions/{query_name}").format(table=table.name, columns=table.column_list)}


def _select(relation: Relation, shadows: dict[str, str]) -> str:
    if not relation.query:
        return shadows[relation.name]
    columns = relation.column_list
    select = f"select {columns} from (\n{relation.query}\n) as declared ({columns})"
    if not shadows:
        return select
    named = ", ".join(f"{name} as (\n{query}\n)" for name, query in shadows.items())
    return f"with {named} {select}"


def _comments(kind: str, name: str, comment: str, columns: tuple[Column, ...]) -> Iterator[str]:
    yield f"comment on {kind} {name} is {quote_text(comment)}"
    for column in columns:
        yield f'comment on column {name}."{column.name}" is {quote_text(column.comment)}'
