"""Starts Prefect for the commands that run the flow. Its server boots while the heavy imports go on."""

from contextlib import ExitStack
from datetime import date
from pathlib import Path

from flows.home import require_settings
from flows.prefect_server import require_server, start_server
from flows.prefect_setup import configure_prefect, quick_imports
from flows.progress import progress
from warehouse.errors import UserError
from warehouse.journal import Entry
from warehouse.lock import writer_lock
from warehouse.releases import copied_ahead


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
                from flows.nightly import nightly

                stack.enter_context(copied_ahead(home))
                require_server()
        except UserError:
            from flows.run_record import journaled

            with journaled(home, as_of):  # under cron, only `status` and the notification would tell
                raise
        entry: Entry = nightly(home, as_of)  # type: ignore[assignment]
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
