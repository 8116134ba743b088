"""Opens a run, and records how it ended whether or not it publishes."""

import errno
import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from functools import cache
from importlib.metadata import version
from pathlib import Path

from httpx import HTTPError

from flows.notify import notify
from warehouse import journal, schema
from warehouse.errors import UserError
from warehouse.journal import Entry
from warehouse.lock import writer_lock
from warehouse.releases import highest_run, last_published_run, open_draft
from warehouse.store import Store


@dataclass
class Run:
    home: Path
    as_of: date | None
    store: Store
    errors: list[str] = field(default_factory=list)  # any of these makes the run partial
    set_aside: list[Path] = field(default_factory=list)  # releases that a client had altered


@cache
def code_version() -> str:
    """The package's version and a digest of its code, since an install from git keeps one version for long."""
    root = Path(__file__).resolve().parent.parent
    digest = hashlib.sha256()
    for folder in ("eigenmart", "flows", "sql", "tasks", "warehouse"):
        for path in sorted((root / folder).rglob("*")):
            if path.suffix in (".py", ".sql"):
                digest.update(path.read_bytes())
    return f"{version('eigenmart')}+{digest.hexdigest()[:10]}"


@contextmanager
def journaled(home: Path, as_of: date | None) -> Iterator[Entry]:
    """Take the lock and the next run's number. However the block ends, the journal and the user hear of it."""
    with writer_lock(home):
        run_id = max([*journal.run_ids(home), highest_run(home)]) + 1
        entry = Entry(run_id, journal.now(), as_of.isoformat() if as_of else None, code_version())
        try:
            journal.record(home, entry)
            yield entry
        except BaseException as failure:
            entry.error, entry.finished_at = explain(failure), journal.now()
            if last_published_run(home) != run_id:
                entry.status = "failed"
            if _is_disk_full(failure):
                raise UserError(entry.error) from None
            raise
        finally:
            _close(home, entry)


@contextmanager
def open_run(home: Path, as_of: date | None, entry: Entry) -> Iterator[Run]:
    """Publish what the block wrote if it ends well."""
    with open_draft(home, entry.run_id) as draft:
        schema.install(draft.connection)
        run = Run(home, as_of, Store(draft.connection, entry.run_id))
        yield run
        entry.status, entry.error = ("partial", "\n".join(run.errors)) if run.errors else ("completed", None)
        entry.finished_at = journal.now()
        _log_runs(run, entry)
        run.set_aside = draft.publish()


def explain(failure: BaseException) -> str:
    if isinstance(failure, UserError):
        return str(failure)
    if _is_disk_full(failure):
        return "The disk is full. A run needs room for one more copy of the warehouse."
    if isinstance(failure, HTTPError):  # its own text may have a password in the URL
        return f"Prefect's server stopped answering ({type(failure).__name__})."
    return repr(failure) if isinstance(failure, Exception) else "The run was stopped."


def _is_disk_full(failure: BaseException) -> bool:
    # DuckDB gives the system's error only as text.
    return any(os.strerror(number) in str(failure) for number in (errno.ENOSPC, errno.EDQUOT))


def _close(home: Path, entry: Entry) -> None:
    with suppress(OSError):  # on a full disk, the message still has to go out
        journal.record(home, entry)
    if entry.error:
        try:
            outcome = "failed" if entry.status == "failed" else "was partial"
            notify(f"Eigenmart: run {entry.run_id} {outcome}", f"{home}\n{entry.error}")
        except UserError as error:
            print(error, file=sys.stderr)


def _log_runs(run: Run, entry: Entry) -> None:
    """Add this run to `runs`, and those since the release that it builds on, whose results it does not have."""
    last_logged = run.store.query("last_run").item()
    for run_id in journal.run_ids(run.home):
        if last_logged < run_id < entry.run_id:
            earlier = journal.read(run.home, run_id)
            if earlier.status == "running":
                earlier = replace(earlier, status="failed", error=journal.KILLED)
            run.store.append("runs", asdict(earlier) | {"is_kept": False})
    run.store.append("runs", asdict(entry) | {"is_kept": True})
