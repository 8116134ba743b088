"""How the tables differ between two kept runs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date

from duckdb import DuckDBPyConnection

from eigenmart.warehouse import catalog
from eigenmart.warehouse.catalog import Relation
from eigenmart.warehouse.sql_files import read_sql
from eigenmart.warehouse.store import sql_parts


@dataclass(frozen=True)
class TableDiff:
    table: str
    universe: str
    n_added: int
    n_removed: int
    n_changed: int
    first_day: date | None
    last_day: date | None
    largest_change: float | None  # among the changed rows' numbers, as an absolute difference
    largest_column: str | None


def diff_tables(connection: DuckDBPyConnection, run_a: int, run_b: int) -> Iterator[TableDiff]:
    """Rows are matched by key. One that changed in between and came back counts as the same."""
    stored = dict(connection.sql(read_sql("versions/history_columns")).fetchall())
    for name, declared in catalog.tables().items():
        if name in stored:  # a release of an older format lacks some tables and columns
            columns = tuple(column for column in declared.columns if column.name in stored[name])
            table = replace(declared, columns=columns, key=tuple(key for key in declared.key if key in stored[name]))
            query = read_sql("versions/diff").format(**sql_parts(table), **_diff_parts(table))
            for row in connection.sql(query, params={"a": run_a, "b": run_b}).fetchall():
                yield TableDiff(name, *row)


def _diff_parts(table: Relation) -> dict[str, str]:
    # The money traded changes with every close, by far more, and would hide which price was corrected.
    numbers = [column.name for column in table.columns if column.type == "double" and column.name != "traded_value"]
    gaps = [f'max(abs(stored."{name}" - incoming."{name}"))' for name in numbers]
    return {
        "date": "coalesce(stored.date, incoming.date)" if "date" in table.key else "null::date",
        "gaps": f"[{', '.join(gaps)}]::double[]",
        "numbers": f"{numbers}::varchar[]",
    }
