"""A run works on a private copy of the last release, and publishes it by a rename and by switching one link.

So readers never block a run or see half of one, and a crash loses only the work in hand.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import mkdtemp

import duckdb
from duckdb import DuckDBPyConnection

from eigenmart.warehouse.connections import open_file
from eigenmart.warehouse.early_copy import sync
from eigenmart.warehouse.quoting import quote_text
from eigenmart.warehouse.recovery import CHECKSUM, Base, checksum, copy_base
from eigenmart.warehouse.releases import DATABASE, linked_folder, release_folders
from eigenmart.warehouse.reuse import keep_for_reuse
from eigenmart.warehouse.sql_files import read_sql
from eigenmart.warehouse.store import ROWS_WORTH_THREADS

_DRAFT = "draft"

RunIdentity = tuple[int, datetime]  # its start tells one warehouse's run 7 from another's


@dataclass(frozen=True)
class Draft:
    """The private copy, open for writing."""

    home: Path
    name: str
    connection: DuckDBPyConnection
    base: Base
    base_runs: set[RunIdentity]

    def publish(self, *, compact: bool = False, replaces: Path | None = None) -> list[str]:
        """Returns a line for each release that was set aside.

        Deleted rows free no space unless the file is made `compact`.
        The release that it `replaces` is deleted even if it shows runs that this one does not.
        """
        draft = self.home / "releases" / _DRAFT
        database, smaller = draft / DATABASE, draft / "compact"
        self.connection.execute("checkpoint")
        if compact:
            _attach(self.connection, smaller, "compact")
            self.connection.execute("copy from database warehouse to compact; checkpoint compact")
        self.connection.close()
        if compact:
            smaller.replace(database)
        (draft / CHECKSUM).write_text(checksum(database))
        database.chmod(database.stat().st_mode & 0o444)
        for path in (database, draft / CHECKSUM, draft):
            sync(path)
        folder = draft.rename(draft.with_name(self.name))
        sync(folder.parent)
        _link(self.home, folder)
        if replaces:
            shutil.rmtree(replaces)
        others = [old for old in release_folders(self.home) if old not in (folder, self.base.folder)]
        return [line for old in others if (line := self._remove(old))]

    def _remove(self, old: Path) -> str | None:
        """Delete it if the spare release, which was verified, holds all of its history. Else only the user may."""
        fault = self.base.unsound.get(old)
        if not fault:
            try:
                with open_file(old / DATABASE) as connection:
                    if not _kept_runs(connection) <= self.base_runs:
                        fault = "shows runs that the newer ones do not"
            except duckdb.Error:
                fault = "cannot be read"
        if not fault:
            keep_for_reuse(old / DATABASE)
            shutil.rmtree(old)
            return None
        aside = old.replace(mkdtemp(prefix=f"altered-{old.name}-", dir=old.parent))
        return f"Release {old.name} {fault}. It is set aside in {aside}"


@contextmanager
def open_draft(home: Path, run_id: int, revision: int = 0) -> Iterator[Draft]:
    """Copy the newest sound release. Hold the writer's lock; a draft that is not published is deleted."""
    folder = home / "releases" / _DRAFT
    _discard(folder)
    try:
        folder.mkdir()
        base = copy_base(home, folder / DATABASE)
        if base.folder and base.folder != (linked := linked_folder(home)):
            _link(home, base.folder)
            was = f"pointed to release {linked.name}" if linked else "was missing"
            base.repairs.append(f"The link {DATABASE} {was}. The newest sound release was {base.folder.name}.")
        with duckdb.connect(config={"temp_directory": str(folder / "spill")}) as connection:
            connection.execute(read_sql("versions/open_draft"))
            _attach(connection, folder / DATABASE, "warehouse")
            connection.execute("use warehouse")
            _spare_threads(connection)
            name = f"{run_id}.{revision}" if revision else str(run_id)
            yield Draft(home, name, connection, base, _kept_runs(connection) if base.folder else set())
    finally:
        _discard(folder)


def _spare_threads(connection: DuckDBPyConnection) -> None:
    """In a small warehouse, waking threads costs more than they save. A large write calls them back."""
    if connection.execute(read_sql("versions/largest_table")).fetchall()[0][0] < ROWS_WORTH_THREADS:
        connection.execute("set threads = 1")


def _kept_runs(connection: DuckDBPyConnection) -> set[RunIdentity]:
    return set(connection.sql("select run_id, started_at from runs where is_kept").fetchall())


def _attach(connection: DuckDBPyConnection, file: Path, name: str) -> None:
    connection.execute(read_sql("versions/attach").format(file=quote_text(str(file)), name=name))


def _link(home: Path, folder: Path) -> None:
    new = home / f"{DATABASE}.new"
    new.unlink(missing_ok=True)
    new.symlink_to((folder / DATABASE).relative_to(home))
    # A client that opened the link for writing may have left a log, which belongs to no other release.
    (home / f"{DATABASE}.wal").unlink(missing_ok=True)
    new.replace(home / DATABASE)
    sync(home)


def _discard(draft: Path) -> None:
    if draft.exists():
        shutil.rmtree(draft)
