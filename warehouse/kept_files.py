"""Every distinct positions file as it came, and the nights on which it was seen.

These are inputs that cannot be fetched again. They lie outside the releases, and nothing here ever deletes one.
"""

import hashlib
import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from eigenmart.warehouse.access import Readers, make_folder, readers_of, set_access
from eigenmart.warehouse.book_readers import KEPT_FOLDER, recorded_readers
from eigenmart.warehouse.journal import write_json

MAX_BYTES = 1_000_000_000
# The umask has no say, so that a kept file shows exactly who could read the book's file.
_MODE = 0o644


@dataclass(frozen=True, kw_only=True)
class Sighting:
    """That a run found a book's file with this content."""

    universe: str
    book: str
    seen_at: str  # in UTC, as ISO text
    evening: date  # --as-of, or else the last evening in `timezone`
    is_as_of: bool
    timezone: str
    file: str  # as the settings name it
    copy: str  # from the home folder
    named_on: date  # the last evening on which the settings named this file for this book
    reading: dict[str, Any] | None  # the book's settings; None if they could not be read, or did not name the file
    is_confirmed: bool = False  # by --accept-losses
    # The first run that gets as far as the books fills these in, since later prices could no longer tell.
    filed_on: date | None = None  # the close that an undated file belongs to
    is_beside_history: bool = False  # the prices were no live feed, so it was filed under their last close
    closes: dict[str, float] = field(default_factory=dict)  # that its lines were valued and checked at


_AS_JSON = TypeAdapter(Sighting)


def why_not_kept(file: Path) -> str | None:
    try:
        with file.open("rb") as stream:
            size = os.fstat(stream.fileno()).st_size
    except OSError as error:
        return f"{file} cannot be read: {error.strerror}. Check the book's `file`, and the file's permissions."
    return f"{file} is over the limit of {MAX_BYTES // 10**9} GB for a file of positions." if size > MAX_BYTES else None


def keep(home: Path, sighting: Sighting, earlier: list[Sighting]) -> Sighting:
    """Copy the file that `copy` names, and record the sighting unless the last of `earlier` says the same."""
    source, files = home / sighting.copy, home / KEPT_FOLDER / "files"
    readers = readers_of(source, home)
    make_folder(files, home)
    (unfinished := files / "unfinished").unlink(missing_ok=True)
    # The copy is what gets its digest, because the broker's tool may be rewriting the original.
    with source.open("rb") as original, open(unfinished, "w+b", opener=_private) as copy:
        shutil.copyfileobj(original, copy)
        copy.seek(0)
        digest = hashlib.file_digest(copy, "sha256").hexdigest()[:16]
        os.fsync(copy.fileno())
    set_access(unfinished, home, readers, _MODE)
    make_folder(files / digest, home)
    kept = unfinished.replace(files / digest / Path(sighting.file).name)
    sighting = replace(sighting, copy=kept.relative_to(home).as_posix())
    have_changed = bool(earlier) and recorded_readers(_record_path(home, sighting).parent) != readers
    # Root also hands over the files that it had to keep while the home's owner could not read the book.
    if have_changed or os.geteuid() == 0:
        _change_readers(home, earlier, readers)
    if earlier and not have_changed and replace(earlier[-1], seen_at=sighting.seen_at) == sighting:
        return earlier[-1]
    _record(home, sighting, readers)
    return sighting


def _change_readers(home: Path, sightings: list[Sighting], readers: Readers) -> None:
    """A book's earlier files follow a change to the permissions of its file."""
    for sighting in sightings:
        for path in (home / sighting.copy, _record_path(home, sighting)):
            with suppress(FileNotFoundError, PermissionError):  # Only its owner can change another account's file.
                set_access(path, home, readers, _MODE)


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def has_content_of(file: Path, sighting: Sighting) -> bool:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest().startswith(Path(sighting.copy).parent.name)


def record(home: Path, sighting: Sighting) -> None:
    """Stores a change to a sighting that has been kept."""
    _record(home, sighting, recorded_readers(_record_path(home, sighting).parent))


def _record(home: Path, sighting: Sighting, readers: Readers) -> None:
    write_json(_record_path(home, sighting), _AS_JSON.dump_python(sighting, mode="json"), home, readers, _MODE)


def _record_path(home: Path, sighting: Sighting) -> Path:
    folder = home / KEPT_FOLDER / f"universe-{_as_folder(sighting.universe)}" / f"book-{_as_folder(sighting.book)}"
    time = sighting.seen_at.replace(" ", "T").replace(":", "-")
    return folder / f"{time}-{Path(sighting.copy).parent.name[:8]}.json"


def _as_folder(name: str) -> str:
    """Returns a short name that is safe on every file system. The digest keeps similar names apart."""
    readable = re.sub(r"[^A-Za-z0-9_-]+", "_", name)[:40]
    return f"{readable}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def read_sightings(home: Path) -> tuple[dict[tuple[str, str], list[Sighting]], list[Path]]:
    """By universe and book, oldest first. Also returns the records that are damaged."""
    by_book: dict[tuple[str, str], list[Sighting]] = {}
    damaged = []
    for path in sorted((home / KEPT_FOLDER).glob("universe-*/book-*/*.json")):
        try:
            sighting = _AS_JSON.validate_json(path.read_bytes())
        except (OSError, ValueError):
            damaged.append(path)
        else:
            by_book.setdefault((sighting.universe, sighting.book), []).append(sighting)
    return by_book, damaged
