"""Lets a user's query read, and keeps it from changing anything."""

import re

import duckdb
from duckdb import DuckDBPyConnection, StatementType

from eigenmart.errors import UserError


def sandbox(connection: DuckDBPyConnection) -> None:
    """A read-only connection alone still reads and writes other files."""
    connection.execute("set enable_progress_bar = false")
    connection.execute("set enable_external_access = false")
    connection.execute("set lock_configuration = true")


def require_one_read(connection: DuckDBPyConnection, query: str) -> None:
    """The sandbox leaves the release's own file open to COPY, so only queries may run."""
    statements = connection.extract_statements(re.sub(r"(?i)^\s*explain\s+(analyze\s+)?", " ", query))
    if len(statements) != 1:
        raise UserError(f"Give one query, not {len(statements)}. `show tables` lists what there is to read.")
    statement = statements[0]
    # A PIVOT counts as several statements, also inside a COPY.
    is_pivot = statement.type == StatementType.MULTI and not re.search(r"(?i)\b(copy|create)\b", query)
    if statement.type != StatementType.SELECT and not is_pivot:
        raise UserError("The warehouse is read-only: give a SELECT, PIVOT, DESCRIBE, SHOW, SUMMARIZE or EXPLAIN.")


def without_ending(query: str) -> str:
    """DuckDB cannot select from a query that has a comment after its semicolon."""
    text = query.encode()
    for start, kind in reversed(duckdb.tokenize(query)):
        if kind != duckdb.token_type.comment and not text.startswith(b";", start):
            break
        text = text[:start]
    return text.decode()
