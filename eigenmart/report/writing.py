"""Writes the morning report: one self-contained page, drawn from the published warehouse alone."""

import os
from pathlib import Path

import duckdb

from eigenmart.errors import UserError
from eigenmart.report.page import render_page
from eigenmart.report.queries import ReportQueries
from eigenmart.warehouse.past_runs import kept_runs, show_run
from eigenmart.warehouse.releases import open_release


def write_report(home: Path, run_id: int | None = None) -> Path:
    """Write `report.html` for the latest run, or `report-<run_id>.html` for an earlier one, and return its path."""
    with open_release(home) as connection:
        is_latest = run_id in (None, kept_runs(connection)[-1])
        run_id = show_run(connection, run_id)
        try:
            page = render_page(ReportQueries(connection), run_id, is_latest)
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
