"""One small file for each run, outside the releases, so that a run which never publishes leaves a trace."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

from eigenmart.warehouse.access import Readers, make_folder, replacing
from eigenmart.warehouse.book_readers import book_readers

KILLED = "The run was killed."
PUBLISHED = ("completed", "partial")


@dataclass
class Entry:
    """A row of `runs`, with times and dates as ISO text."""

    run_id: int
    started_at: str
    as_of: str | None
    code_version: str
    status: str = "running"
    settings: str | None = None
    finished_at: str | None = None
    error: str | None = None

    def add_error(self, text: str) -> None:
        if text not in (self.error or ""):
            self.error = f"{self.error}\n{text}" if self.error else text
        if self.status == "completed":
            self.status = "partial"

    def end_as_killed(self, has_published: bool) -> None:
        if has_published:
            self.status, self.error = "partial", "It was killed after it had published."
        else:
            self.status, self.error = "failed", self.error or KILLED


def now() -> str:
    return datetime.now(UTC).replace(tzinfo=None).isoformat(sep=" ", timespec="milliseconds")


def record(home: Path, entry: Entry) -> None:
    path = _folder(home) / f"{entry.run_id}.json"
    try:
        write_json(path, asdict(entry), home, book_readers(home))
    except OSError:
        # An empty file needs no room, and tells `status` that a run has been tried.
        with suppress(OSError):
            path.touch(exist_ok=False)
        raise


def write_json(path: Path, content: object, home: Path, readers: Readers, mode: int | None = None) -> None:
    make_folder(path.parent, home)
    with replacing(path, home, readers, mode) as file:
        file.write(json.dumps(content).encode())


def run_ids(home: Path) -> list[int]:
    """Oldest first."""
    return sorted(int(path.stem) for path in _folder(home).glob("*.json") if path.stem.isdecimal())


def read(home: Path, run_id: int) -> Entry | None:
    """None if the file is missing, empty or damaged."""
    try:
        return Entry(**json.loads((_folder(home) / f"{run_id}.json").read_bytes()))
    except (FileNotFoundError, TypeError, ValueError):
        return None


def _folder(home: Path) -> Path:
    return home / "releases" / "journal"
