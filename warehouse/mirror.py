"""Keeps the last release's tables and views in a PostgreSQL schema, by sending only what changed.

A versioned table's changes are read off its history. A view is computed here and kept there as a table,
since its SQL is DuckDB's; like a log it has no history, so it is compared by one digest for each date or run.
The views of the training set are too large for that, and are written in SQL that PostgreSQL runs too.
Rows go by DELETE, never TRUNCATE or a swap of tables, which an open reader would block.
"""

import json
import os
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from graphlib import TopologicalSorter
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection
from pyarrow import RecordBatchReader

from eigenmart.errors import UserError
from eigenmart.warehouse import catalog
from eigenmart.warehouse.catalog import Column, Relation
from eigenmart.warehouse.postgres import Schema, open_schema, same_shape
from eigenmart.warehouse.quoting import quote_name, quote_text
from eigenmart.warehouse.releases import DATABASE, open_release
from eigenmart.warehouse.sql_files import read_sql

LEDGER = Relation(
    "eigenmart_mirror",
    "What Eigenmart's mirror made in this schema, and what it last sent.",
    (
        Column("relation", "text", "Name of a table or view."),
        Column("run_id", "integer", "The run that it shows."),
        Column("run_started_at", "text", "When that run started, which tells one warehouse's runs from another's."),
        Column("n_rows", "bigint", "Rows in a table."),
        Column("fingerprint", "text", "A view's query, a computed table's digests as JSON, or for this one the home."),
    ),
    key=("relation",),
    query="",
    topic="",
)
# Enough to tell that a table was emptied. PostgreSQL reads all that it counts, and all of the mirror takes too long.
_ROWS_COUNTED = 10_000
_TYPES = {
    "VARCHAR": "text",
    "DOUBLE": "double precision",
    "TIMESTAMP": "timestamp without time zone",
    "HUGEINT": "bigint",  # what DuckDB sums integers to
}


@dataclass(frozen=True)
class _Sent:
    """A row of the ledger."""

    run_id: int
    run_started_at: str
    n_rows: int
    fingerprint: str

    @property
    def run(self) -> tuple[int, str]:
        return self.run_id, self.run_started_at


def sync_mirror(home: Path, url: str, schema: str, *, may_replace: bool = False) -> int:
    """Bring `schema` up to the last release in one transaction. Returns the rows deleted plus those inserted."""
    # The release is opened once the lock is held, so that a sync which had to wait cannot send an older one.
    with open_schema(url, schema) as target, open_release(home) as source:
        try:
            sent = _read_ledger(target)
            if not may_replace:
                _require_own(home, source, target, sent)
            return _Sync(home, source, target, sent).run()
        except duckdb.Error as error:
            raise UserError(f"The mirror cannot read the last release; `eigenmart run` renews it. {error}") from None


class _Sync:
    def __init__(self, home: Path, source: DuckDBPyConnection, target: Schema, sent: dict[str, _Sent]) -> None:
        self.home, self.source, self.target, self.sent = home, source, target, sent
        # A ledger with no row of its own is from format 1, which garbled text unless the database was UTF-8.
        self.is_garbled = LEDGER.name not in sent and target.fetch("select getdatabaseencoding()::text") != [("UTF8",)]
        self.found = target.relations()
        kept = source.execute("select run_id, started_at::varchar from runs where is_kept order by run_id")
        self.kept_runs: list[tuple[int, str]] = kept.fetchall()
        self.ledger: dict[str, _Sent] = {}

    def run(self) -> int:
        tables, views = self._plan()
        self._drop_outdated(tables, views)
        self.target.allow_published_deletes()
        # DuckDB computes the views while PostgreSQL takes the tables' rows.
        with self.source.cursor() as cursor, ThreadPoolExecutor(1) as thread:
            computed = thread.submit(_compute_views, cursor, tables.keys() - catalog.tables().keys())
            n_changed = sum(self._sync_table(name, table, computed) for name, table in tables.items())
        for view in views:
            if view.name not in self.found:
                self.target.execute(f"create view {view.name} ({view.column_list}) as {view.query}")
            self._record(view.name, 0, view.query)
        self._write_ledger()
        found = self.target.relations()
        for relation in (LEDGER, *tables.values(), *views):
            self.target.comment(relation, found[relation.name])
        return n_changed

    def _plan(self) -> tuple[dict[str, Relation], list[Relation]]:
        """The tables to keep there, by their names here, and the views to leave to PostgreSQL."""
        tables, views = {}, []
        for name, relation in catalog.published().items():
            typed = self._typed(relation)
            if stored := relation.query and catalog.tables().get(name):
                # A derived column stays derived, or one dividend would send a symbol's whole history again.
                comment = f"The stored columns of {name}."
                tables[name] = replace(self._typed(stored), name=f"{name}_stored", comment=comment)
                query = f"with {name} as (select {stored.column_list} from {name}_stored) {relation.query}"
                views.append(replace(typed, key=(), query=query))
            elif relation.is_copied:
                tables[name] = replace(typed, query="")
            else:
                views.append(typed)
        return tables, sorted(views, key=lambda view: not view.is_copied)

    def _typed(self, relation: Relation) -> Relation:
        types = map(str, self.source.sql(f"select {relation.column_list} from {relation.name}").types)
        columns = zip(relation.columns, types, strict=True)
        return replace(relation, columns=tuple(replace(c, type=_TYPES.get(kind, kind.lower())) for c, kind in columns))

    def _drop_outdated(self, tables: dict[str, Relation], views: list[Relation]) -> None:
        """Never with CASCADE: what users built on the mirror is theirs."""
        kept, names = {("table", table.name) for table in (LEDGER, *tables.values())}, {view.name for view in views}
        for view in views:
            sources = [table for table in tables.values() if table.name in view.query]
            is_same = view.name in self.sent and self.sent[view.name].fingerprint == view.query
            is_same &= all(("view", name) in kept for name in catalog.sources(view.query) & names - {view.name})
            if is_same and all(same_shape(table, self.found.get(table.name)) for table in sources):
                kept.add(("view", view.name))
        readers_first = {view.name: -place for place, view in enumerate(views)}
        outdated = set(self.target.objects()) - kept
        for kind, name in sorted(outdated, key=lambda own: (own[0] != "view", readers_first.get(own[1], 1), own)):
            self.target.execute(f"drop {kind} {quote_name(name)}")
            self.found.pop(name, None)

    def _sync_table(self, name: str, table: Relation, views: Future[DuckDBPyConnection]) -> int:
        found, sent = self.found.get(table.name), self.sent.get(table.name)
        is_reshaped = not same_shape(table, found)
        if is_reshaped or self.is_garbled or (sent and not self._has_rows(table, sent.n_rows)):
            sent = None
        n_rows = sent.n_rows if sent else self.target.count(table.name) if found else 0
        if is_reshaped:
            self.target.reshape(table, found)
        if name in catalog.tables():
            (n_deleted, n_added), fingerprint = self._send_versions(name, table, sent), ""
        else:
            n_deleted, n_added, fingerprint = self._send_parts(table, sent, views)
        if is_reshaped:
            n_deleted = n_rows
            self.target.add_key(table)  # after the rows, which is much faster
        if n_added > n_rows - n_deleted:
            self.target.execute(f"analyze {table.name}")
        self._record(table.name, n_rows - n_deleted + n_added, fingerprint)
        return n_deleted + n_added

    def _has_rows(self, table: Relation, n_rows: int) -> bool:
        return self.target.count(table.name, _ROWS_COUNTED) == min(n_rows, _ROWS_COUNTED)

    def _send_versions(self, name: str, table: Relation, sent: _Sent | None) -> tuple[int, int]:
        seen_run = sent.run_id if sent and sent.run in self.kept_runs else 0
        key = [column for column in table.columns if column.name in table.key]
        parts = {"table": name, "columns": _casts(table.columns), "key": _casts(tuple(key)), "seen_run": seen_run}
        retired = read_sql("mirror/retired_keys").format(**parts)
        n_deleted = 0
        if not seen_run:
            n_deleted = self.target.execute(f"delete from {table.name}")
        elif self.source.sql(retired).limit(1).fetchall():
            n_deleted = self.target.delete_keys(table, _stream(self.source, retired))
        added = _stream(self.source, read_sql("mirror/added_rows").format(**parts))
        return n_deleted, self.target.append(table.name, added)

    def _send_parts(
        self, table: Relation, sent: _Sent | None, views: Future[DuckDBPyConnection]
    ) -> tuple[int, int, str]:
        # A log can change without a run, by a prune. A view cannot, though the last digits of its sums may.
        if sent and sent.run == self.kept_runs[-1] and table.name not in catalog.logs():
            return 0, 0, sent.fingerprint
        source = self.source if table.name in catalog.logs() else views.result()
        part = _part(table)
        new = dict(source.sql(read_sql("mirror/digests").format(part=part, name=table.name)).fetchall())
        old = {int(number): digest for number, digest in json.loads(sent.fingerprint).items()} if sent else {}
        changed = [str(number) for number in old.keys() | new.keys() if old.get(number) != new.get(number)]
        if sent and not changed:
            return 0, 0, sent.fingerprint
        condition = f"{part} in ({', '.join(changed)})" if sent else "true"
        n_deleted = self.target.execute(f"delete from {table.name} where {condition}")
        rows = _stream(source, f"select {_casts(table.columns)} from {table.name} where {condition}")
        return n_deleted, self.target.append(table.name, rows), json.dumps(new)

    def _record(self, name: str, n_rows: int, fingerprint: str) -> None:
        self.ledger[name] = _Sent(*self.kept_runs[-1], n_rows, fingerprint)

    def _write_ledger(self) -> None:
        if LEDGER.name not in self.found:
            self.target.reshape(LEDGER, None)
            self.target.add_key(LEDGER)
        self._record(LEDGER.name, len(self.ledger) + 1, str(self.home.resolve()))
        rows = [
            f"({quote_text(name)}, {sent.run_id}, {quote_text(sent.run_started_at)}, "
            f"{sent.n_rows}, {quote_text(sent.fingerprint)})"
            for name, sent in self.ledger.items()
        ]
        self.target.execute(f"delete from {LEDGER.name}")
        self.target.execute(f"insert into {LEDGER.name} ({LEDGER.column_list}) values {', '.join(rows)}")


def _compute_views(connection: DuckDBPyConnection, names: set[str]) -> DuckDBPyConnection:
    """Each once, so that its digests are of the very rows that are sent, and other views can start from them."""
    views = {name: view for name, view in catalog.views().items() if name in names}
    sources = {name: catalog.sources(view.query) & views.keys() - {name} for name, view in views.items()}
    for name in TopologicalSorter(sources).static_order():
        view = views[name]
        connection.execute(read_sql("mirror/compute").format(name=name, query=view.query, columns=view.column_list))
    return connection


def _stream(connection: DuckDBPyConnection, query: str) -> RecordBatchReader:
    return connection.sql(query).to_arrow_reader(100_000)


def _read_ledger(target: Schema) -> dict[str, _Sent]:
    """Refuses a schema that holds anything which the ledger does not list."""
    objects, sent, own = target.objects(), {}, set()
    if same_shape(LEDGER, target.relations().get(LEDGER.name)):
        sent = {name: _Sent(*row) for name, *row in target.fetch(f"select {LEDGER.column_list} from {LEDGER.name}")}
        own = {(kind, name) for kind in ("table", "view") for name in (LEDGER.name, *sent)}
    if foreign := [f"{kind} {name}" for kind, name in objects if (kind, name) not in own]:
        raise UserError(
            f"The PostgreSQL schema {target.name} holds things that the mirror did not make, such as "
            f"{', '.join(foreign[:3])}. Nothing was changed. Move them, or give the mirror a schema of its own."
        )
    return sent


def _require_own(home: Path, source: DuckDBPyConnection, target: Schema, sent: dict[str, _Sent]) -> None:
    """The run that it shows must be this warehouse's. A copy of the home has that run too, so the folder counts."""
    own_runs = source.sql("select run_id, started_at::varchar from runs").fetchall()
    owner = Path(sent[LEDGER.name].fingerprint) if LEDGER.name in sent else None
    is_copy = owner and owner != home.resolve() and os.path.lexists(owner / DATABASE)
    if is_copy or any(row.run not in own_runs for row in sent.values()):
        where = f", in {owner}" if owner and owner != home.resolve() else ""
        raise UserError(
            f"The PostgreSQL schema {target.name} mirrors another warehouse{where}. Nothing was changed. "
            "Give this home its own mirror.schema, or take that one over with `eigenmart run --replace-mirror`."
        )


def _casts(columns: tuple[Column, ...]) -> str:
    """Arrow must carry exactly the column's type, and PostgreSQL's text cannot hold a NUL."""
    casts = []
    for column in columns:
        name = quote_name(column.name)
        value = f"replace({name}, chr(0), '')" if column.type == "text" else f"{name}::{column.type}"
        casts.append(f"{value} as {name}")
    return ", ".join(casts)


def _part(table: Relation) -> str:
    """An integer, in SQL that both databases read, that splits a table into parts of which a night changes few."""
    names = {column.name for column in table.columns}
    if "date" in names:
        return "coalesce(\"date\" - date '1970-01-01', 0)"
    return "coalesce(run_id, 0)" if "run_id" in names else "0"
