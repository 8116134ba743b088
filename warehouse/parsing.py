"""What a query reads, according to DuckDB's own parser."""

import json
from dataclasses import dataclass
from functools import cache
from typing import Any

import duckdb


@dataclass(frozen=True)
class References:
    """Names are in lower case."""

    tables: frozenset[str]  # also views, and the query's own common table expressions
    qualified: frozenset[str]  # those of them that are named with a schema, as `history.prices` is
    table_functions: frozenset[str]


@cache
def references(query: str) -> References:
    """Of one SELECT, whose tables need not exist."""
    nodes: list[dict[str, Any]] = []

    def keep(node: dict[str, Any]) -> dict[str, Any]:
        nodes.append(node)
        return node

    [(tree,)] = _parser().execute("select json_serialize_sql(?, skip_empty := true)", [query]).fetchall()
    parsed = json.loads(tree, object_hook=keep)
    if parsed["error"]:
        raise ValueError(f"Cannot tell what this query reads: {parsed['error_message']}\n{query}")
    tables = [node for node in nodes if node.get("type") == "BASE_TABLE"]
    calls = [node["function"] for node in nodes if node.get("type") == "TABLE_FUNCTION"]
    return References(
        frozenset(table["table_name"].lower() for table in tables),
        frozenset(table["table_name"].lower() for table in tables if table.get("schema_name")),
        frozenset(call["function_name"].lower() for call in calls),
    )


def parameter_names(query: str) -> set[str]:
    return set(_parser().extract_statements(query)[0].named_parameters)


@cache
def _parser() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"threads": 1})
