"""One transaction in one PostgreSQL schema. No error from here repeats any part of the URL."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Any

from warehouse.catalog import Column, Relation
from warehouse.errors import UserError
from warehouse.quoting import quote_name
from warehouse.sql_files import quote_text, read_sql

if TYPE_CHECKING:
    from adbc_driver_manager.dbapi import Cursor
    from pyarrow import RecordBatchReader

LOCK_SECONDS = 20
# A server that is down, or that vanishes in the middle, must not hold up the night.
_PATIENCE = "connect_timeout=5&keepalives_idle=30&keepalives_interval=10&keepalives_count=3&tcp_user_timeout=60000"
# libpq quotes a URL that it cannot parse, and takes the tail of a password with an @ in it for the host.
_CONNECTION_FAULTS = {
    "Connection refused|No such file": "nothing is listening there. Start the server, or check the host and port",
    "timeout expired|timed out": "the server did not answer. Check that it is up, and the host and port",
    "authentication failed|no password|role .* does not exist": "it refused the login. Check the user and password",
    "database .* does not exist": "that database does not exist. Create it, or check its name",
    "pg_hba.conf": "the server's pg_hba.conf does not admit this user from this machine",
    "SSL|certificate": "no secure connection could be agreed. Check sslmode and the certificates",
    "too many|slots are reserved|system is": "the server is not taking connections now",
}
_URL_CURE = "write it as postgresql://user:password@host:port/database, with any @ / : % in the password %-encoded"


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

    def append(self, table: str, rows: "RecordBatchReader") -> int:
        return self.cursor.adbc_ingest(table, rows, mode="append", db_schema_name=self.name)

    def delete_keys(self, table: Relation, keys: "RecordBatchReader") -> int:
        self.cursor.adbc_ingest("retired_keys", keys, mode="create", temporary=True)
        self.execute("analyze retired_keys")
        names = ", ".join(map(quote_name, table.key))
        n_deleted = self.execute(f"delete from {table.name} where ({names}) in (select {names} from retired_keys)")
        self.execute("drop table retired_keys")
        return n_deleted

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
            return
        old, new = _definitions(found), _definitions(wanted)
        changes = [f"drop constraint if exists {wanted.name}_pkey"]
        changes += [f"alter column {quote_name(name)} drop not null" for name in found.key]
        changes += [f"drop column {quote_name(name)}" for definition, name in old.items() if definition not in new]
        changes += [f"add column {definition}" for definition in new if definition not in old]
        self.execute(f"delete from {wanted.name}")
        for change in changes:
            self.execute(f"alter table {wanted.name} {change}")

    def add_key(self, table: Relation) -> None:
        if table.key:
            names = ", ".join(map(quote_name, table.key))
            self.execute(f"alter table {table.name} add constraint {table.name}_pkey primary key ({names})")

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
    try:
        from adbc_driver_postgresql import dbapi  # type: ignore[import-untyped]
    except ImportError:
        raise UserError(
            'The mirror needs the postgres extra. In a clone of Eigenmart: uv tool install --force ".[postgres]"'
        ) from None
    if not 0 < len(name.encode()) <= 63 or name.startswith("pg_") or "\0" in name:
        raise UserError(f"{name!r} cannot be the mirror's schema. Use 1 to 63 bytes that do not start with pg_.")
    try:
        connection = dbapi.connect(_with_patience(url))
    except (dbapi.Error, ValueError) as error:
        faults = [words for pattern, words in _CONNECTION_FAULTS.items() if re.search(pattern, str(error))]
        fault = faults[0] if faults else f"its URL leads to no server. Check the host, and {_URL_CURE}"
        raise UserError(f"Cannot connect to the PostgreSQL mirror: {fault}.") from None
    try:
        with connection, connection.cursor() as cursor:
            yield _enter(Schema(name, cursor))
            connection.commit()
    except dbapi.Error as error:
        raise UserError(f"The PostgreSQL mirror was left as it was. {_server_fault(str(error))}") from None


def _with_patience(url: str) -> str:
    start = re.match(r"postgres(ql)?://([^@/]*@)?", url)
    if not start:
        raise UserError(f"The mirror's URL is not one that PostgreSQL takes: {_URL_CURE}.")
    address, _, options = url[start.end() :].partition("?")
    # The user's own options come last, and so win.
    return f"{start[0]}{address}?{_PATIENCE}&{options}".removesuffix("&")


def _enter(schema: Schema) -> Schema:
    schema.execute("set transaction isolation level read committed")
    schema.execute("set local standard_conforming_strings = on")
    schema.execute("set local client_min_messages = error")
    schema.execute(f"set local lock_timeout = '{LOCK_SECONDS}s'")
    schema.execute(f"set local search_path = {quote_name(schema.name)}")
    schema.fetch("select 1 from pg_advisory_xact_lock(hashtext('eigenmart'), hashtext($1))", schema.name)
    # "if not exists" would need the right to create schemas, which the owner of one may lack.
    if not schema.fetch("select 1 from pg_namespace where nspname = $1", schema.name):
        schema.execute(f"create schema {quote_name(schema.name)}")
    return schema


def _server_fault(message: str) -> str:
    if "lock timeout" in message:
        return f"Another session held a lock on it for {LOCK_SECONDS} s. End that session's transaction."
    said = re.findall(r"(?:ERROR|FATAL|DETAIL): +(.+)", message) or ["the connection was lost"]
    cure = " Make the mirror's user the owner of its schema." if "permission denied" in message else ""
    return f"PostgreSQL said: {'; '.join(said).rstrip('.')}.{cure}"
