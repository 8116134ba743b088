"""A run works on a private copy of the last release and publishes it by switching one link.

So readers never block a run or see half of one, and a crash loses only the work in hand.
A release's folder is named after its run. A prune publishes that run again, as `7.1`, `7.2`, ...
"""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import duckdb
import xxhash
from duckdb import DuckDBPyConnection

from warehouse.errors import UserError
from warehouse.migrations import stored_format
from warehouse.sql_files import quote_text, read_sql

DATABASE = "warehouse.duckdb"
KEPT_RELEASES = 2
_NEW_LINK = f"{DATABASE}.new"
_EARLY_COPY = "copy"
_OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False}


@dataclass(frozen=True)
class Draft:
    """The private copy, open for writing."""

    home: Path
    folder: Path
    connection: DuckDBPyConnection
    altered: list[Path]  # releases that a client wrote to, and that this draft therefore skips

    def publish(self, *, compact: bool = False) -> list[Path]:
        """Returns where the altered releases went. Deleted rows free no space unless the file is made `compact`."""
        database, checksum, smaller = self.folder / DATABASE, self.folder / "checksum", self.folder / "compact"
        self.connection.execute("checkpoint")
        if compact:
            _attach(self.connection, smaller, "compact")
            self.connection.execute("copy from database warehouse to compact; checkpoint compact")
        self.connection.close()
        if compact:
            smaller.replace(database)
        checksum.write_text(_checksum(database))
        database.chmod(database.stat().st_mode & 0o444)
        for path in (database, checksum, self.folder, self.folder.parent):
            _sync(path)
        _link(self.home, self.folder)
        # They may hold a user's own tables, so only the user deletes them.
        aside = [old.replace(mkdtemp(prefix=f"altered-{old.name}-", dir=old.parent)) for old in self.altered]
        for old in _release_folders(self.home)[:-KEPT_RELEASES]:
            shutil.rmtree(old)
        return aside


def current_release(home: Path) -> Path | None:
    """The file that the link points to. Opening it, not the link, keeps DuckDB from reusing an older one."""
    link = home / DATABASE
    return link.resolve() if link.exists() else None


def require_release(home: Path) -> Path:
    if release := current_release(home):
        return release
    raise UserError(f"There is no warehouse in {home} yet. Build it with `eigenmart run`.")


def release_number(folder: Path) -> tuple[int, int]:
    """The run, and how often it has been published again."""
    run_id, _, revision = folder.name.partition(".")
    return int(run_id), int(revision or 0)


def last_published_run(home: Path) -> int:
    release = current_release(home)
    return release_number(release.parent)[0] if release and (home / DATABASE).is_symlink() else 0


def highest_run(home: Path) -> int:
    """Among the folders, link or no link. A release numbered below the others would be deleted as the oldest."""
    return max((release_number(folder)[0] for folder in _release_folders(home)), default=0)


@contextmanager
def open_release(home: Path) -> Iterator[DuckDBPyConnection]:
    """A read-only connection to the last release."""
    try:
        connection = duckdb.connect(require_release(home), read_only=True, config=_OFFLINE)
    except duckdb.IOException as error:
        raise UserError(
            "Cannot open the warehouse. Clients must open it read-only. "
            f"If the file is damaged, `eigenmart run` builds it again.\n{error}"
        ) from None
    with connection:
        stored_format(connection)
        yield connection


@contextmanager
def open_draft(home: Path, run_id: int, revision: int = 0) -> Iterator[Draft]:
    """Copy the last release. Hold the writer's lock; a draft that is not published is deleted."""
    restore_link(home)
    _discard_unpublished(home)
    published = _release_folders(home)
    folder = home / "releases" / (f"{run_id}.{revision}" if revision else str(run_id))
    try:
        folder.mkdir()
        altered = _copy_newest_intact(published, folder / DATABASE)
        with duckdb.connect(config=_OFFLINE | {"temp_directory": str(folder / "spill")}) as connection:
            connection.execute(read_sql("versions/open_draft"))
            _attach(connection, folder / DATABASE, "warehouse")
            connection.execute("use warehouse")
            yield Draft(home, folder, connection, altered)
    finally:
        _discard_unpublished(home)


@contextmanager
def copied_ahead(home: Path) -> Iterator[None]:
    """Make the next draft's copy now, when there is time to spare. Hold the writer's lock."""
    copy = home / "releases" / _EARLY_COPY
    try:
        with suppress(OSError):  # the draft checks the copy, and meets the same error if it has to make its own
            if release := current_release(home):
                shutil.copyfile(release, copy)
                _sync(copy)
        yield
    finally:
        copy.unlink(missing_ok=True)


def restore_link(home: Path) -> None:
    """Without its link, every release would pass for an unpublished one."""
    link, release = home / DATABASE, current_release(home)
    if release and release.parent.parent == (home / "releases").resolve():
        return
    if release:
        raise UserError(
            f"{link} should be a link into {home / 'releases'}, and a run would replace it. "
            "Move it away: the next run links to the newest release again."
        )
    if complete := [folder for folder in _release_folders(home) if (folder / "checksum").exists()]:
        _link(home, complete[-1])


def is_intact(folder: Path, copy: Path | None = None) -> bool:
    """Whether the release, or a copy of it, is as it was published. Root ignores read-only modes."""
    return _checksum(copy or folder / DATABASE) == (folder / "checksum").read_text()


def _copy_newest_intact(published: list[Path], copy: Path) -> list[Path]:
    """Returns the altered releases that were passed over."""
    if published and (early := published[-1].with_name(_EARLY_COPY)).exists():
        early.replace(copy)
        if is_intact(published[-1], copy):
            return []
    altered: list[Path] = []
    for folder in reversed(published):
        # Only the database file: a write-ahead log beside it would replay a client's writes.
        shutil.copyfile(folder / DATABASE, copy)
        if is_intact(folder, copy):
            return altered
        copy.unlink()
        altered.append(folder)
    # A first release can be built again. Starting afresh after later ones would drop their versions.
    if len(altered) > 1:
        raise UserError(
            f"Every release in {published[0].parent} was altered after it was published, so no run builds on them. "
            "Restore that folder from a backup, or move it away to build anew."
        )
    return altered


def _attach(connection: DuckDBPyConnection, file: Path, name: str) -> None:
    connection.execute(read_sql("versions/attach").format(file=quote_text(str(file)), name=name))


def _link(home: Path, folder: Path) -> None:
    (home / _NEW_LINK).unlink(missing_ok=True)
    (home / _NEW_LINK).symlink_to((folder / DATABASE).relative_to(home))
    (home / _NEW_LINK).replace(home / DATABASE)
    _sync(home)


def _discard_unpublished(home: Path) -> None:
    release = current_release(home)
    for folder in _release_folders(home):
        if release is None or release_number(folder) > release_number(release.parent):
            shutil.rmtree(folder)
    (home / f"{DATABASE}.wal").unlink(missing_ok=True)


def _release_folders(home: Path) -> list[Path]:
    numbered = [path for path in (home / "releases").iterdir() if re.fullmatch(r"\d+(\.\d+)?", path.name)]
    return sorted(numbered, key=release_number)


def _checksum(path: Path) -> str:
    """A guard against accidents that reads the whole file twice a night, so speed counts most."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
