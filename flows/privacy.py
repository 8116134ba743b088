"""Decides what Prefect's server may hear of a run. A foreign server gets only the run's number and its outcome."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from prefect.settings import PREFECT_LOGGING_TO_API_ENABLED, get_current_settings, temporary_settings

from eigenmart.flows.prefect_setup import OWN_SERVER_VARIABLE
from eigenmart.settings.loading import load_settings
from eigenmart.tasks.prefect_tasks import is_panic
from eigenmart.tasks.withholding import WithheldError, may_send_details
from eigenmart.warehouse.journal import Entry

_OUTCOMES = {"completed": "completed", "partial": "was PARTIAL"}


@dataclass
class Disclosure:
    is_full: bool
    entry: Entry | None = None  # A run has no entry until it holds the lock.


@contextmanager
def limited_disclosure(home: Path) -> Iterator[Disclosure]:
    """Unless the server may have the details, no log and no error's text reaches it from this block."""
    disclosure = Disclosure(is_full=_is_own_server() or _is_allowed(home))
    with ExitStack() as stack:
        stack.callback(may_send_details.reset, may_send_details.set(disclosure.is_full))
        if disclosure.is_full:
            yield disclosure
            return
        # Prefect can be set to forward other libraries' logs as well, so the whole log stays here.
        stack.enter_context(temporary_settings({PREFECT_LOGGING_TO_API_ENABLED: False}))
        try:
            yield disclosure
        except BaseException as failure:
            if isinstance(failure, Exception) or is_panic(failure):
                raise WithheldError(outline(home, disclosure.entry), failure) from None
            # Prefect must see a stop as it is, but would log any error that the stop interrupted.
            raise failure from None


def outline(home: Path, entry: Entry | None) -> str:
    """Returns all that a foreign server is told of a run."""
    if not entry:
        return f"A run in {home} could not start. The output of its process and the notification say why."
    return (
        f"Run {entry.run_id} {_OUTCOMES.get(entry.status, 'FAILED')}. "
        f"Read more with `eigenmart status --home {home}`, or in the output of the run's process. "
        "To send the details here, positions and money included, set prefect.send_details = true."
    )


def _is_own_server() -> bool:
    """The address must match, since a process that inherits the variable may be pointed at another server."""
    url = get_current_settings().api.url
    return bool(url) and url == os.environ.get(OWN_SERVER_VARIABLE)


def _is_allowed(home: Path) -> bool:
    # Settings that cannot be read allow nothing. The run reads them again, and reports the mistake.
    with suppress(Exception):
        return load_settings(home).prefect.send_details
    return False
