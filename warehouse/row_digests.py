"""A digest of each table's rows, stored beside a release.

A client that opens a release for writing changes the file's checksum even if it changes no row. The digests tell
whether every published row is still there. They guard against accidents, not attackers.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from eigenmart.warehouse.sql_files import read_sql

_FILE = "rows.json"
_FORMAT_TABLE = '"main"."warehouse_format"'


@dataclass(frozen=True)
class RowDigests:
    duckdb_version: str  # Another version may hash the same rows differently.
    layouts: dict[str, str]  # By quoted table name, the columns and their types.
    sums: dict[str, int]

    def write(self, folder: Path) -> Path:
        (folder / _FILE).write_text(json.dumps(asdict(self)))
        return folder / _FILE

    @classmethod
    def read(cls, folder: Path) -> "RowDigests | None":
        """Returns None if the file is missing or damaged. Releases of formats 1 and 2 have none."""
        try:
            return cls(**json.loads((folder / _FILE).read_bytes()))
        except (FileNotFoundError, TypeError, ValueError):
            return None

    def are_found_in(self, connection: DuckDBPyConnection) -> bool:
        """Whether each table has the columns and the rows that it was published with. Other tables do not matter."""
        return self.layouts.items() <= table_layouts(connection).items() and self.sums == _sums(
            connection, dict.fromkeys(self.layouts, 0)
        )


def digest_rows(connection: DuckDBPyConnection, earlier: RowDigests | None, earlier_run: int) -> RowDigests:
    """Returns the draft's digests. Given those of the release that it was copied from, it reads only the new rows."""
    layouts = table_layouts(connection)
    carried: dict[str, int] = {}
    # A migration may have rewritten old rows.
    is_alike = earlier and (earlier.duckdb_version, earlier.layouts) == (duckdb.__version__, layouts)
    if earlier and is_alike and _sums(connection, {_FORMAT_TABLE: 0}).items() <= earlier.sums.items():
        carried = {table: total for table, total in earlier.sums.items() if _is_history(table)}
    sums = _sums(connection, {table: earlier_run if table in carried else 0 for table in layouts})
    return RowDigests(duckdb.__version__, layouts, {table: sums[table] + carried.get(table, 0) for table in layouts})


def table_layouts(connection: DuckDBPyConnection) -> dict[str, str]:
    return dict(connection.sql(read_sql("versions/table_layouts")).fetchall())


def _sums(connection: DuckDBPyConnection, after_runs: Mapping[str, int]) -> dict[str, int]:
    """Returns the sum of each table's row hashes. In a history table, only what happened after the given run counts."""
    parts = [
        read_sql("versions/digest_history" if _is_history(table) else "versions/digest_rows").format(
            table=table, after_run=after_run
        )
        for table, after_run in after_runs.items()
    ]
    sums = dict.fromkeys(after_runs, 0)
    for table, total in connection.execute("\nunion all\n".join(parts)).fetchall():
        sums[table] += total or 0
    return sums


def _is_history(table: str) -> bool:
    return table.startswith('"history".')
