"""Loads the books' limits at the last close. It imports little, since monitors call `status` often."""

from typing import Any

from duckdb import DuckDBPyConnection

from eigenmart.warehouse.sql_files import read_sql


def latest_limits(connection: DuckDBPyConnection) -> list[dict[str, Any]]:
    """Returns the rows of `books/limits.sql` for the last day of every universe.

    The day is passed as a value, because DuckDB would work out the limits of every day before it applied a join.
    """
    limits = []
    for universe, day in connection.sql(read_sql("queries/books/last_days")).fetchall():
        result = connection.execute(read_sql("queries/books/limits"), {"universe": universe, "day": day})
        columns = [column[0] for column in result.description]
        limits += [dict(zip(columns, row, strict=True)) for row in result.fetchall()]
    return limits
