"""Starts Prefect for the commands that run the flow. Its server boots while the imports go on."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path

from eigenmart.errors import PartialRunError, UserError
from eigenmart.flows.failures import explain, is_stop
from eigenmart.flows.journaling import journaled
from eigenmart.flows.prefect_server import require_server, start_server
from eigenmart.flows.prefect_setup import configure_prefect, quick_imports
from eigenmart.progress import progress
from eigenmart.settings.home import require_settings
from eigenmart.tasks.withholding import with_real_errors
from eigenmart.warehouse import journal
from eigenmart.warehouse.journal import Entry


def run_night(home: Path, as_of: date | None, *, accept_losses: bool = False, replace_mirror: bool = False) -> Entry:
    """Raises `UserError` if nothing was published."""
    # Around the flow as well as in it, so that a failure of Prefect itself is recorded too.
    with journaled(home, as_of) as entry:
        try:
            require_settings(home)
            with progress("starting"):
                with quick_imports(), _stops_held_back():
                    configure_prefect()
                    start_server(home)
                    from eigenmart.flows.keeping import load_settings_and_keep_books

                    # Neither a typo nor tonight's positions should have to wait for Prefect.
                    load_settings_and_keep_books(home, as_of, accept_losses)
                    from eigenmart.flows.nightly import nightly

                require_server()
            with_real_errors(lambda: nightly(home, as_of, accept_losses, replace_mirror))
        except PartialRunError:
            pass
        except Exception as failure:
            if entry.status not in journal.PUBLISHED:
                raise UserError(explain(failure)) from None
            # Prefect raises if it cannot record how the run ended.
            entry.add_error(explain(failure))
            print(f"{explain(failure)} The release stands.", file=sys.stderr)
    return entry


@contextmanager
def _stops_held_back() -> Iterator[None]:
    """An interrupt in the middle of an import can leave its lock held, and the notification then waits for good."""
    arrived: list[int] = []
    stops = (signal.SIGINT, signal.SIGTERM)
    handlers = [signal.signal(stop, lambda number, _: arrived.append(number)) for stop in stops]
    try:
        yield
    finally:
        for stop, handler in zip(stops, handlers, strict=True):
            signal.signal(stop, handler)
    for number in arrived[:1]:
        signal.raise_signal(number)


def run_schedule(home: Path) -> None:
    try:
        from eigenmart.settings.loading import load_settings

        settings = load_settings(home).schedule
        with progress("starting Prefect"):
            configure_prefect()
            secret_file = start_server(home, settings.port, is_full=True)
            from eigenmart.flows.schedule import serve

            require_server()
        serve(home, settings, secret_file)
    except Exception as failure:
        if is_stop(failure):
            raise
        error = f"The schedule has stopped. {explain(failure)}"
        last = journal.read(home, max(journal.run_ids(home), default=0))
        # A service manager starts it again every minute, and once is enough to hear why it fails.
        if last and (last.error or "").startswith(error):
            raise UserError(error) from None
        with journaled(home, None):
            raise UserError(error) from None
