"""Starts Prefect for the commands that run the flow. Its server boots while the heavy imports go on."""

import sys
from contextlib import ExitStack
from dataclasses import replace
from datetime import date
from pathlib import Path

from flows.home import require_settings
from flows.prefect_server import require_server, start_server
from flows.prefect_setup import configure_prefect, quick_imports
from flows.progress import progress
from warehouse import journal
from warehouse.errors import UserError
from warehouse.journal import Entry
from warehouse.lock import writer_lock
from warehouse.releases import copied_ahead, last_published_run


def run_night(home: Path, as_of: date | None) -> Entry:
    require_settings(home)
    # The flow takes the lock too. Taken here, a second run is refused before it starts a second server.
    with writer_lock(home), ExitStack() as stack:
        try:
            with progress("starting Prefect"), quick_imports():
                configure_prefect(home)
                start_server()
                from flows.settings import load_settings

                load_settings(home)  # a typo should not have to wait for Prefect
                import flows.nightly  # noqa: F401

                stack.enter_context(copied_ahead(home))
                require_server()
        except (UserError, OSError):
            from flows.run_record import journaled

            with journaled(home, as_of):  # under cron, only `status` and the notification would tell
                raise
        return _run_flow(home, as_of)


def _run_flow(home: Path, as_of: date | None) -> Entry:
    """Prefect raises if it cannot record how the run ended, even after the run has published."""
    from httpx import HTTPError

    from flows.nightly import nightly
    from flows.run_record import explain

    before = last_published_run(home)
    try:
        entry: Entry = nightly(home, as_of)  # type: ignore[assignment]
    except HTTPError as error:
        if (run_id := last_published_run(home)) == before:
            raise UserError(explain(error)) from None
        print(f"{explain(error)} The release stands.", file=sys.stderr)
        return replace(journal.read(home, run_id), error=explain(error))
    return entry


def run_schedule(home: Path) -> None:
    from flows.settings import load_settings

    settings = load_settings(home).schedule
    with progress("starting Prefect"):
        configure_prefect(home)
        start_server(settings.port, is_full=True)
        from flows.schedule import serve

        require_server()
    serve(home, settings)
