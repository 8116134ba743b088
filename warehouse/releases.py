"""A run works on a private copy of the last release and publishes it by switching one link.

So readers never block a run or see half of one, and a crash loses only the work in hand.
"""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection
from filelock import FileLock, Timeout

from warehouse.errors import UserError

DATABASE = "warehouse.duckdb"
KEPT_RELEASES = 2
_NEW_LINK = f"{DATABASE}.new"
_OFFLINE = {"autoinstall_known_extensions": False}


@dataclass(frozen=True)
class Draft:
    """The private copy, open for writing."""

    home: Path
    folder: Path
    connection: DuckDBPyConnection

    def publish(self) -> None:
        self.connection.execute("checkpoint")
        self.connection.close()
        database, checksum = self.folder / DATABASE, self.folder / "checksum"
        checksum.write_text(_checksum(database))
        database.chmod(database.stat().st_mode & 0o444)
        for path in (database, checksum, self.folder, self.folder.parent):
            _sync(path)
        (self.home / _NEW_LINK).symlink_to(database.relative_to(self.home))
        (self.home / _NEW_LINK).replace(self.home / DATABASE)
        _sync(self.home)
        for old in _release_folders(self.home)[:-KEPT_RELEASES]:
            shutil.rmtree(old)


def current_release(home: Path) -> Path | None:
    """The file that the link points to. Opening it, not the link, keeps DuckDB from reusing an older one."""
    link = home / DATABASE
    return link.resolve() if link.exists() else None


def open_release(home: Path) -> DuckDBPyConnection:
    """A read-only connection to the last release."""
    release = current_release(home)
    if release is None:
        raise UserError(f"There is no warehouse in {home} yet. Build it with `eigenmart run`.")
    return duckdb.connect(release, read_only=True, config={**_OFFLINE})


@contextmanager
def writer_lock(home: Path) -> Iterator[None]:
    (home / "releases").mkdir(exist_ok=True)
    try:
        lock = FileLock(home / "releases" / "lock").acquire(blocking=False)
    except Timeout:
        raise UserError(f"Another run is working in {home}. This one changed nothing.") from None
    with lock:
        yield


@contextmanager
def open_draft(home: Path, run_id: int) -> Iterator[Draft]:
    """Copy the last release. Hold `writer_lock`; a draft that is not published is deleted."""
    _discard_unpublished(home)
    folder = home / "releases" / str(run_id)
    folder.mkdir()
    try:
        if release := current_release(home):
            if _checksum(release) != release.with_name("checksum").read_text():
                raise UserError(f"{release} was altered after it was published, so no run builds on it.")
            # Only the database file: a write-ahead log beside it would replay a client's writes.
            shutil.copyfile(release, folder / DATABASE)
        # BI drivers still bundle DuckDB 1.x, which cannot open the default format of 2.0.
        config = {**_OFFLINE, "storage_compatibility_version": "v1.0.0", "memory_limit": "1GB"}
        with duckdb.connect(folder / DATABASE, config=config) as connection:  # type: ignore[arg-type]
            connection.execute("set enable_progress_bar = false")
            yield Draft(home, folder, connection)
    finally:
        _discard_unpublished(home)


def _discard_unpublished(home: Path) -> None:
    release = current_release(home)
    last_published = int(release.parent.name) if release else 0
    for folder in _release_folders(home):
        if int(folder.name) > last_published:
            shutil.rmtree(folder)
    for leftover in (home / _NEW_LINK, home / f"{DATABASE}.wal"):
        leftover.unlink(missing_ok=True)


def _release_folders(home: Path) -> list[Path]:
    numbered = [path for path in (home / "releases").iterdir() if path.name.isdigit()]
    return sorted(numbered, key=lambda path: int(path.name))


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
