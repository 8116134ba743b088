"""Writes the morning report: one self-contained page, drawn from the published warehouse and the journal."""

from pathlib import Path

import duckdb

from eigenmart.errors import UserError, cure_for
from eigenmart.report.blocks import Row
from eigenmart.report.page import render_page
from eigenmart.report.queries import ReportQueries
from eigenmart.warehouse import journal
from eigenmart.warehouse.access import readers_of, replacing
from eigenmart.warehouse.book_readers import book_readers
from eigenmart.warehouse.journal import Entry
from eigenmart.warehouse.older_releases import open_in_this_format
from eigenmart.warehouse.past_runs import kept_runs, show_run


def write_report(home: Path, run_id: int | None = None) -> Path:
    """Write `report.html` for the latest run, or `report-<run_id>.html` for an earlier one, and return its path."""
    with open_in_this_format(home) as connection:
        readers = book_readers(home, connection)
        is_latest = run_id in (None, kept_runs(connection)[-1])
        run_id = show_run(connection, run_id)
        queries = ReportQueries(connection)
        last = journal.read(home, max(journal.run_ids(home), default=0)) if is_latest else None
        try:
            [run] = queries.rows("run", run=run_id)
            page = render_page(queries, run | _late_errors(last, run_id), is_latest, _later_failure(last, run_id))
        except duckdb.CatalogException as error:
            raise UserError(
                f"The warehouse in {home} was built by another version of Eigenmart. "
                "`eigenmart run` brings it up to date."
            ) from error
    path = home / ("report.html" if is_latest else f"report-{run_id}.html")
    # A user's chmod or chgrp of the report holds for the reports that follow.
    mode = None
    if earlier := next((file for file in (path, home / "report.html") if file.is_file()), None):
        readers, mode = readers & readers_of(earlier, home), earlier.stat().st_mode & 0o666
    try:
        with replacing(path, home, readers, mode) as file:
            file.write(page.encode())
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}. {cure_for(error)}") from None
    return path


def _late_errors(last: Entry | None, run_id: int) -> Row:
    """What failed after the run had published, such as the mirror, is only in the journal until the next release."""
    if last and (last.run_id, last.status) == (run_id, "partial"):
        return {"status": last.status, "error": last.error}
    return {}


def _later_failure(last: Entry | None, run_id: int) -> Entry | None:
    """Only the journal knows of a run that published nothing."""
    return last if last and last.run_id > run_id and last.status == "failed" else None
