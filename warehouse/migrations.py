"""The warehouse's format version, and the way up from an older one."""

import duckdb
from duckdb import DuckDBPyConnection

from eigenmart.errors import UserError
from eigenmart.warehouse.sql_files import read_sql, sql_names


def format_version() -> int:
    """The format that this code writes."""
    return len(sql_names("migrations"))


def stored_format(connection: DuckDBPyConnection) -> int:
    """0 for an empty file. A format newer than this code is refused."""
    try:
        found: int = connection.sql("select version from warehouse_format").fetchall()[0][0]
    except duckdb.CatalogException:
        return 0
    if found > format_version():
        raise UserError(
            f"The warehouse has format {found}, and this Eigenmart knows formats up to {format_version()}. "
            "Upgrade Eigenmart."
        )
    return found


def pending_migrations(connection: DuckDBPyConnection) -> list[str]:
    return [read_sql(f"migrations/{n + 1}") for n in range(stored_format(connection), format_version())]
