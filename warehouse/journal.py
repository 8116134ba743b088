"""One small file for each run, outside the releases, so that a run which never publishes leaves a trace."""

import json
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path


@dataclass(frozen=True)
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


def now() -> str:
    return datetime.now(UTC).replace(tzinfo=None).isoformat(sep=" ", timespec="milliseconds")


def record(home: Path, entry: Entry) -> None:
    path = _folder(home) / f"{entry.run_id}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".part")
    unfinished.write_text(json.dumps(asdict(entry)))
    unfinished.replace(path)


def entries(home: Path) -> list[Entry]:
    """Oldest first."""
    found = [Entry(**json.loads(path.read_text())) for path in _folder(home).glob("*.json")]
    return sorted(found, key=lambda entry: entry.run_id)


def _folder(home: Path) -> Path:
    return home / "releases" / "journal"
