"""The morning report: one self-contained page, drawn from the published warehouse alone."""

import os
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from tasks.report.blocks import Row
from tasks.report.page import render_page
from tasks.report.reader import Reader
from warehouse.errors import UserError
from warehouse.releases import open_release


def write_report(home: Path, run_id: int | None = None) -> Path:
    """Write `report.html` for the latest run, or `report-<run_id>.html` for an earlier one, and return its path."""
    with open_release(home) as connection:
        run, is_latest = _find_run(connection, run_id)
        try:
            page = render_page(Reader(connection, None if is_latest else run["run_id"]), run)
        except duckdb.CatalogException as error:
            raise UserError(
                f"The warehouse in {home} was built by another version of Eigenmart. "
                "`eigenmart run` brings it up to date."
            ) from error
    path = home / ("report.html" if is_latest else f"report-{run_id}.html")
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_text(page, encoding="utf-8")
        draft.replace(path)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        draft.unlink(missing_ok=True)
    return path


def _find_run(connection: DuckDBPyConnection, run_id: int | None) -> tuple[Row, bool]:
    """The run, and whether it is the latest."""
    kept = {run["run_id"]: run for run in Reader(connection, None).rows("runs")}
    latest = max(kept)
    if run_id is not None and run_id not in kept:
        raise UserError(
            f"Run {run_id} is unknown, failed or pruned. The latest is {latest}, and "
            '`eigenmart sql "select run_id from runs where is_kept"` lists all that can be shown.'
        )
    return kept[run_id or latest], run_id in (None, latest)
