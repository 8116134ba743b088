"""One small file for each run, outside the releases, so that a run which never publishes leaves a trace."""

import json
import os
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

KILLED = "The run was killed."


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
    error: str | None = None  # also what failed after the run had published, which `runs` cannot hold


def now() -> str:
    return datetime.now(UTC).replace(tzinfo=None).isoformat(sep=" ", timespec="milliseconds")


def record(home: Path, entry: Entry) -> None:
    path = _folder(home) / f"{entry.run_id}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".part")
    with unfinished.open("w") as file:
        json.dump(asdict(entry), file)
        file.flush()
        os.fsync(file.fileno())  # or a power cut could leave an empty entry, which no later run could read
    unfinished.replace(path)


def run_ids(home: Path) -> list[int]:
    """Oldest first."""
    return sorted(int(path.stem) for path in _folder(home).glob("*.json") if path.stem.isdecimal())


def read(home: Path, run_id: int) -> Entry:
    return Entry(**json.loads((_folder(home) / f"{run_id}.json").read_bytes()))


def _folder(home: Path) -> Path:
    return home / "releases" / "journal"
