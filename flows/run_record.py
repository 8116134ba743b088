"""Opens a run, and records how it ended whether or not it publishes."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from functools import cache
from importlib.metadata import version
from pathlib import Path

from warehouse import journal, schema
from warehouse.errors import UserError
from warehouse.releases import current_release, open_draft, writer_lock
from warehouse.store import Store


@dataclass
class Run:
    home: Path
    as_of: date | None
    store: Store
    errors: list[str] = field(default_factory=list)  # any of these makes the run partial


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
def open_run(home: Path, as_of: date | None, settings_json: str) -> Iterator[Run]:
    """Publish what the block wrote if it ends well. Otherwise only the journal changes."""
    with writer_lock(home):
        entry = journal.Entry(
            _next_run_id(home),
            journal.now(),
            as_of.isoformat() if as_of else None,
            code_version(),
            settings=settings_json,
        )
        journal.record(home, entry)
        try:
            with open_draft(home, entry.run_id) as draft:
                schema.install(draft.connection)
                run = Run(home, as_of, Store(draft.connection, entry.run_id))
                yield run
                status, error = ("partial", "\n".join(run.errors)) if run.errors else ("completed", None)
                entry = replace(entry, status=status, error=error, finished_at=journal.now())
                _log_runs(run, entry)
                draft.publish()
        except BaseException as failure:
            reason = str(failure) if isinstance(failure, UserError) else repr(failure)
            entry = replace(entry, status="failed", error=reason, finished_at=journal.now())
            raise
        finally:
            journal.record(home, entry)


def _next_run_id(home: Path) -> int:
    release = current_release(home)
    known = [entry.run_id for entry in journal.entries(home)]
    return max([*known, int(release.parent.name) if release else 0]) + 1


def _log_runs(run: Run, entry: journal.Entry) -> None:
    """Add this run to `runs`, and the ones since the last release, none of which published."""
    last_logged = run.store.query("last_run").item()
    for earlier in journal.entries(run.home):
        if last_logged < earlier.run_id < entry.run_id:
            reason = earlier.error or "The run was killed."
            run.store.append("runs", asdict(replace(earlier, status="failed", error=reason)) | {"is_kept": False})
    run.store.append("runs", asdict(entry) | {"is_kept": True})
