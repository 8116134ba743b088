"""One transaction in one PostgreSQL schema."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Any

from eigenmart.errors import TransientError, UserError
from eigenmart.warehouse.catalog import Column, Relation
from eigenmart.warehouse.postgres_login import connect, server_words
from eigenmart.warehouse.quoting import quote_name, quote_text
from eigenmart.warehouse.sql_files import read_sql

if TYPE_CHECKING:
    from adbc_driver_manager.dbapi import Cursor
    from pyarrow import RecordBatchReader

LOCK_SECONDS = 20
_CURES = {
    "permission denied": "Make the mirror's user the owner of its schema.",
    "has no equivalent in encoding": "Give the mirror a database with the encoding UTF8.",
}


@dataclass(frozen=True)
class Schema:
    """Names without a schema resolve to this one and to no other."""

    name: str
    cursor: "Cursor"

    def execute(self, statement: str, *parameters: object) -> int:
        """The number of rows that the statement changed."""
        self.cursor.execute(statement, parameters or None)
        return self.cursor.rowcount

    def fetch(self, query: str, *parameters: object) -> list[tuple[Any, ...]]:
        self.cursor.execute(query, parameters or None)
        return self.cursor.fetchall()

    def count(self, table: str, at_most: int | None = None) -> int:
        [(n_rows,)] = self.fetch(f"select count(*) from (select from {table} limit {at_most or 'all'}) as counted")
        return int(n_rows)

    def append(self, table: str, rows: "RecordBatchReader") -> int:
        return self.cursor.adbc_ingest(table, rows, mode="append", db_schema_name=self.name)

    def delete_keys(self, table: Relation, keys: "RecordBatchReader") -> int:
        # Unlogged, so that no publication sends it. A temporary table would need a privilege of its own.
        names = ", ".join(map(quote_name, table.key))
        self.execute(f"create unlogged table retired_keys as select {names} from {table.name} with no data")
        self.append("retired_keys", keys)
        self.execute("analyze retired_keys")
        n_deleted = self.execute(f"delete from {table.name} where ({names}) in (select {names} from retired_keys)")
        self.execute("drop table retired_keys")
        return n_deleted

    def allow_published_deletes(self) -> None:
        """Under a publication, PostgreSQL deletes from a table with no key only if whole rows identify its rows."""
        for (name,) in self.fetch(read_sql("mirror/published_without_key"), self.name):
            self.execute(f"alter table {quote_name(name)} replica identity full")

    def objects(self) -> list[tuple[str, str]]:
        """The kind and name of everything in the schema."""
        return [(kind, name) for kind, name in self.fetch(read_sql("mirror/objects"), self.name)]

    def relations(self) -> dict[str, Relation]:
        """The tables and views as they stand."""
        found = {}
        for (name, comment), group in groupby(self.fetch(read_sql("mirror/columns"), self.name), lambda row: row[:2]):
            rows = list(group)
            columns = tuple(Column(*row[2:5]) for row in rows)
            key = tuple(column for _, column in sorted((row[5], row[2]) for row in rows if row[5]))
            found[name] = Relation(name, comment, columns, key, query="", topic="")
        return found

    def reshape(self, wanted: Relation, found: Relation | None) -> None:
        """Leave an empty table with the wanted columns and no key. Altering keeps its grants and what depends on it."""
        if found is None:
            self.execute(f"create table {wanted.name} ({', '.join(_definitions(wanted))})")
            self.allow_published_deletes()
            return
        old, new = _definitions(found), _definitions(wanted)
        changes = [f"drop constraint if exists {wanted.name}_pkey"]
        changes += [f"alter column {quote_name(name)} drop not null" for name in found.key]
        changes += [f"drop column {quote_name(name)}" for definition, name in old.items() if definition not in new]
        changes += [f"add column {definition}" for definition in new if definition not in old]
        self.execute(f"delete from {wanted.name}")
        for change in changes:
            self.execute(f"alter table {wanted.name} {change}")
        self.allow_published_deletes()

    def add_key(self, table: Relation) -> None:
        if table.key:
            names = ", ".join(map(quote_name, table.key))
            self.execute(f"alter table {table.name} add constraint {table.name}_pkey primary key ({names})")
            self.execute(f"alter table {table.name} replica identity default")

    def comment(self, wanted: Relation, found: Relation) -> None:
        if wanted.comment != found.comment:
            kind = "view" if wanted.query else "table"
            self.execute(f"comment on {kind} {wanted.name} is {quote_text(wanted.comment)}")
        comments = {column.name: column.comment for column in found.columns}
        for column in wanted.columns:
            if column.comment != comments[column.name]:
                name = f"{wanted.name}.{quote_name(column.name)}"
                self.execute(f"comment on column {name} is {quote_text(column.comment)}")


def same_shape(wanted: Relation, found: Relation | None) -> bool:
    return found is not None and found.key == wanted.key and _definitions(found) == _definitions(wanted)


def _definitions(relation: Relation) -> dict[str, str]:
    """Each column's definition, and its name."""
    return {f"{quote_name(column.name)} {column.type}": column.name for column in relation.columns}


@contextmanager
def open_schema(url: str, name: str) -> Iterator[Schema]:
    """Create the schema if need be. Commit if the block ends well; one such block runs at a time."""
    if not 0 < len(name.encode()) <= 63 or name.startswith("pg_") or "\0" in name:
        raise UserError(f"{name!r} cannot be the mirror's schema. Use 1 to 63 bytes that do not start with pg_.")
    connection = connect(url, "the PostgreSQL mirror")
    try:
        with connection, connection.cursor() as cursor:
            yield _enter(Schema(name, cursor))
            connection.commit()
    except connection.Error as error:
        raise _server_fault(str(error)) from None


def _enter(schema: Schema) -> Schema:
    schema.execute("set transaction isolation level read committed")
    schema.execute("set local client_encoding = 'UTF8'")
    schema.execute("set local standard_conforming_strings = on")
    schema.execute("set local client_min_messages = error")
    schema.execute(f"set local lock_timeout = '{LOCK_SECONDS}s'")
    schema.execute(f"set local search_path = {quote_name(schema.name)}")
    schema.fetch("select 1 from pg_advisory_xact_lock(hashtext('eigenmart'), hashtext($1))", schema.name)
    # "if not exists" would need the right to create schemas, which the owner of one may lack.
    if not schema.fetch("select 1 from pg_namespace where nspname = $1", schema.name):
        schema.execute(f"create schema {quote_name(schema.name)}")
    return schema


def _server_fault(message: str) -> UserError:
    outcome = "The PostgreSQL mirror was left as it was."
    if "lock timeout" in message:
        return TransientError(
            f"{outcome} Another session held a lock on it for {LOCK_SECONDS} s. End that session's transaction."
        )
    cure = "".join(f" {words}" for sign, words in _CURES.items() if sign in message)
    # ERROR is a refused statement, which would be refused again. Anything else has ended the connection.
    kind = UserError if "ERROR:" in message and "deadlock" not in message else TransientError
    return kind(f"{outcome} PostgreSQL said: {server_words(message)}.{cure}")
