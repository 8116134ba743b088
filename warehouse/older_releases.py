"""Shows a release of an older format in today's format, so that queries need to know only one.

A release is never changed, and the first run after an upgrade may be hours away. Until then, readers get a database in
memory. It has a migrated copy of each table that a migration alters, and reads all other tables from the release.
"""

import re
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from eigenmart.warehouse.connections import open_in_memory
from eigenmart.warehouse.migrations import pending_migrations
from eigenmart.warehouse.quoting import quote_text
from eigenmart.warehouse.releases import open_release, require_release, unreadable
from eigenmart.warehouse.sql_files import read_sql


def open_in_this_format(home: Path) -> DuckDBPyConnection:
    """A connection to the last release, with today's tables, columns and views. Close it, or use it in a `with`.

    `warehouse_format` goes on giving the release's own format.
    """
    connection = open_release(home)
    if not (migrations := pending_migrations(connection)):
        return connection
    connection.close()
    try:
        return _migrated_in_memory(require_release(home), migrations)
    except duckdb.Error as error:
        raise unreadable(error) from None


def _migrated_in_memory(release: Path, migrations: list[str]) -> DuckDBPyConnection:
    from eigenmart.warehouse.schema import declarations, macros  # on other days, `status` does not wait for this

    connection = open_in_memory()
    connection.execute(f"attach {quote_text(str(release))} as released (read_only); create schema history")
    altered = set(re.findall(r"history\.\w+", "\n".join(migrations)))
    stored = [name for (name,) in connection.sql(read_sql("versions/released_tables")).fetchall()]
    linked = {name for name in stored if name.startswith("history.") and name not in altered}
    copies = [f"create {'view' if name in linked else 'table'} {name} as from released.{name}" for name in stored]
    connection.execute(";\n".join([*copies, *migrations, *declarations(without_tables=linked), *macros()]))
    return connection
