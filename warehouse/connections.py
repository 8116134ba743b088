"""Opens a warehouse file to read, in a DuckDB instance that no other connection shares.

`duckdb.connect(path)` reuses the instance that the process already has for that path, even if the file has since been
replaced, as it is by a fresh start or a restored backup. An instance in memory is always new, and attaches the file
that is there now. Its settings do not reach the user's own connections either.
"""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import duckdb
from duckdb import DuckDBPyConnection

from eigenmart.warehouse.quoting import quote_text
from eigenmart.warehouse.sql_files import read_sql


def open_file(file: Path) -> DuckDBPyConnection:
    """Returns a read-only connection whose only database is that file. Close it, or use it in a `with`."""
    connection = open_in_memory()
    try:
        connection.execute(read_sql("versions/open_file").format(file=quote_text(str(file))))
    except duckdb.Error:
        connection.close()
        raise
    return connection


def open_in_memory() -> DuckDBPyConnection:
    """Returns a connection to a new and empty database."""
    return duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": _spill_folder()})


def _spill_folder() -> str:
    """By default, a query that outgrows the memory would write into the current folder, where a reader may not."""
    try:
        return f"{_private_folder().name}/{uuid4().hex}"
    except OSError:
        return ""  # There is no writable temporary folder, and this tells DuckDB to work in memory alone.


@cache
def _private_folder() -> "TemporaryDirectory[str]":
    """Only this account can read the folder, and it is deleted when the process ends."""
    return TemporaryDirectory(prefix="eigenmart-")
