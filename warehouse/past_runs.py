"""Makes a connection show the warehouse as an earlier run left it."""

from duckdb import DuckDBPyConnection

from eigenmart.errors import UserError
from eigenmart.warehouse.sql_files import read_sql


def kept_runs(connection: DuckDBPyConnection) -> list[int]:
    """Oldest first."""
    return [run_id for (run_id,) in connection.sql(read_sql("versions/kept_runs")).fetchall()]


def show_run(connection: DuckDBPyConnection, run_id: int | None) -> int:
    """From now on, plain names give that run's rows on this connection. Returns the run, by default the latest."""
    kept = kept_runs(connection)
    if run_id is None or run_id == kept[-1]:
        return kept[-1]
    if run_id not in kept:
        raise UserError(
            f"Run {run_id!r} is unknown, failed or pruned. The latest is {kept[-1]}, and "
            '`eigenmart sql "select run_id from runs where is_kept"` lists all that can be shown.'
        )
    for (statement,) in connection.sql(read_sql("versions/shadow_views"), params={"run": int(run_id)}).fetchall():
        connection.execute(statement)
    return run_id
