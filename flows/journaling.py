"""However a run ends, the journal and the user hear of it. This imports little, since it comes before Prefect."""

import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from eigenmart.errors import UserError
from eigenmart.flows.failures import explain, full_disk_named, is_disk_full, is_stop
from eigenmart.settings.home import require_settings, require_usable_path
from eigenmart.tasks import notify
from eigenmart.tasks.notify import Message
from eigenmart.version import code_version
from eigenmart.warehouse import journal
from eigenmart.warehouse.journal import Entry
from eigenmart.warehouse.lock import writer_lock
from eigenmart.warehouse.releases import last_published_run


@dataclass
class _OpenRun:
    home: Path
    entry: Entry
    is_told: bool = False
    is_page_outdated: bool = False


_open_run: ContextVar[_OpenRun | None] = ContextVar("open_run", default=None)


@contextmanager
def journaled(home: Path, as_of: date | None) -> Iterator[Entry]:
    """Take the lock and the next run's number. The command and the flow within it share one entry."""
    with ExitStack() as stack:
        if not (run := _open_run.get()):
            run = _begin(stack, home, as_of)
            stack.callback(_open_run.reset, _open_run.set(run))
            stack.callback(_show_failure, run)
        entry = run.entry
        try:
            with full_disk_named(home):
                journal.record(home, entry)
                yield entry
        except BaseException as failure:
            entry.add_error(explain(failure))
            entry.finished_at = journal.now()
            if last_published_run(home) != entry.run_id:
                entry.status, run.is_page_outdated = "failed", not is_stop(failure)
            if is_disk_full(failure):
                raise UserError(explain(failure)) from None
            raise
        finally:
            _close(run)


def alerts_name(run_id: int) -> str:
    return f"{run_id}-alerts"


def breaches_name(run_id: int) -> str:
    return f"{run_id}-breaches"


def orders_name(run_id: int) -> str:
    return f"{run_id}-orders"


def _begin(stack: ExitStack, home: Path, as_of: date | None) -> _OpenRun:
    try:
        require_usable_path(home)
        if not (home / "releases").is_dir():  # a folder that is no home gets no journal
            require_settings(home)
        stack.enter_context(writer_lock(home))
        last_run, last_published = max(journal.run_ids(home), default=0), last_published_run(home)
        last = journal.read(home, last_run)
    except (UserError, OSError) as failure:
        if unreached := notify.send(Message("Eigenmart: a run could not start", f"{home}\n{explain(failure)}")):
            print(notify.describe_failure(unreached), file=sys.stderr)
        raise
    if last and last.status == "running":
        last.end_as_killed(has_published=last_published == last_run)
        with suppress(OSError):  # this run is about to meet the same error
            _post_outcome(home, last)
            journal.record(home, last)
    run_id = max(last_run, last_published) + 1
    return _OpenRun(home, Entry(run_id, journal.now(), as_of.isoformat() if as_of else None, code_version()))


def _close(run: _OpenRun) -> None:
    home, entry = run.home, run.entry
    with suppress(OSError):  # on a full disk, the message still has to go out
        journal.record(home, entry)
    if run.is_told:
        return
    try:
        if entry.error:
            run.is_told = True
            _post_outcome(home, entry)
        unreached = notify.send_outbox(home)
    except OSError:
        unreached = notify.send(_outcome(home, entry))
    if unreached:
        entry.add_error(line := notify.describe_failure(unreached))
        print(line, file=sys.stderr)
        with suppress(OSError):
            journal.record(home, entry)
        if not run.is_told:  # only now: it would be no news to those URLs once they work again
            notify.send(_outcome(home, entry), skipped=unreached)
        run.is_told = True


def _show_failure(run: _OpenRun) -> None:
    """The last night's page would else go on calling the data whole."""
    is_wanted = not run.entry.settings or json.loads(run.entry.settings)["report"]["enabled"]
    if run.is_page_outdated and is_wanted and (run.home / "report.html").exists():
        with suppress(Exception):  # the run's own error says more, and may be the cause
            from eigenmart.report.writing import write_report

            write_report(run.home)


def _post_outcome(home: Path, entry: Entry) -> None:
    if entry.status == "failed":  # the run that publishes those days finds their alerts again
        notify.withdraw(home, alerts_name(entry.run_id))
        notify.withdraw(home, breaches_name(entry.run_id))
        notify.withdraw(home, orders_name(entry.run_id))
    notify.post(home, f"{entry.run_id}-outcome", _outcome(home, entry))


def _outcome(home: Path, entry: Entry) -> Message:
    outcome = "failed" if entry.status == "failed" else "was partial"
    return Message(f"Eigenmart: run {entry.run_id} {outcome}", f"{home}\n{entry.error}")
