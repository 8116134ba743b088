"""A run works on a private copy of the last release, and publishes it by a rename and by switching one link.

So readers never block a run or see half of one, and a crash loses only the work in hand.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from eigenmart.warehouse.access import EVERYONE, set_access
from eigenmart.warehouse.book_readers import book_readers
from eigenmart.warehouse.disk import discard, require_symbolic_links, sync
from eigenmart.warehouse.old_releases import Cleanup, RunIdentity, clean_up, shown_runs
from eigenmart.warehouse.quoting import quote_text
from eigenmart.warehouse.recovery import CHECKSUM, Base, checksum, copy_base
from eigenmart.warehouse.releases import DATABASE, linked_folder, release_number
from eigenmart.warehouse.row_digests import RowDigests, digest_rows
from eigenmart.warehouse.sql_files import read_sql
from eigenmart.warehouse.store import ROWS_WORTH_THREADS

_DRAFT = "draft"


@dataclass(frozen=True)
class Draft:
    """The private copy, open for writing."""

    home: Path
    name: str
    connection: DuckDBPyConnection
    base: Base
    base_runs: set[RunIdentity]

    def publish(self, *, compact: bool = False) -> Cleanup:
        """Publishes the draft and removes the older releases. Deleted rows free no space unless it is `compact`."""
        draft = self.home / "releases" / _DRAFT
        database, smaller = draft / DATABASE, draft / "compact"
        self.connection.execute("checkpoint")
        digests, readers = self._digests().write(draft), book_readers(self.home, self.connection)
        if compact:
            _attach(self.connection, smaller, "compact")
            self.connection.execute("copy from database warehouse to compact; checkpoint compact")
        self.connection.close()
        if compact:
            smaller.replace(database)
        (draft / CHECKSUM).write_text(checksum(database))
        for path in (database, digests, draft / CHECKSUM):
            set_access(path, self.home, readers, path.stat().st_mode & (0o444 if path == database else 0o666))
            sync(path)
        # From here on each file's own mode protects the books.
        shutil.copymode(draft.parent, draft)
        set_access(draft, self.home, EVERYONE, is_writable=True)
        sync(draft)
        folder = draft.rename(draft.with_name(self.name))
        sync(folder.parent)
        try:
            _link(self.home, folder)
        except OSError:
            if linked_folder(self.home) != folder:  # No reader can reach the release, so the run has failed.
                folder.rename(draft)
            raise
        return clean_up(self.home, folder, self.base, self.base_runs)

    def _digests(self) -> RowDigests:
        base_run = release_number(self.base.folder)[0] if self.base.folder else 0
        # A prune publishes the base's run again with fewer rows, so it cannot extend the base's digests.
        is_later_run = release_number(Path(self.name))[0] > base_run
        earlier = RowDigests.read(self.base.folder) if self.base.folder and is_later_run else None
        return digest_rows(self.connection, earlier, base_run)


@contextmanager
def open_draft(home: Path, run_id: int, revision: int = 0) -> Iterator[Draft]:
    """Copy the newest sound release. Hold the writer's lock; a draft that is not published is deleted."""
    require_symbolic_links(home)
    folder = home / "releases" / _DRAFT
    discard(folder)
    try:
        folder.mkdir()
        set_access(folder, home, book_readers(home), is_writable=True)
        base = copy_base(home, folder / DATABASE)
        if base.folder and base.folder != (linked := linked_folder(home)):
            _link(home, base.folder)
            was = f"pointed to release {linked.name}" if linked else "was missing"
            base.repairs.append(f"The link {DATABASE} {was}. The newest sound release was {base.folder.name}.")
        with duckdb.connect(config={"temp_directory": str(folder / "spill")}) as connection:
            connection.execute(read_sql("versions/open_draft"))
            if base.salvaged:
                _attach_published_tables(connection, folder / DATABASE, base.salvaged)
            else:
                _attach(connection, folder / DATABASE, "warehouse")
            connection.execute("use warehouse")
            _spare_threads(connection)
            name = f"{run_id}.{revision}" if revision else str(run_id)
            yield Draft(home, name, connection, base, shown_runs(connection) if base.folder else set())
    finally:
        with suppress(OSError):  # The next run tries again, and an error here would hide the one that ended this run.
            discard(folder)


def _attach_published_tables(connection: DuckDBPyConnection, file: Path, published: RowDigests) -> None:
    """Copies the published tables into a new file, so that nothing else that a client did reaches later releases."""
    altered = file.rename(file.with_name("altered"))
    _attach(connection, file, "warehouse")
    connection.execute(f"attach {quote_text(str(altered))} as altered (read_only)")
    for table in published.layouts:
        connection.execute(read_sql("versions/salvage_table").format(schema=table.partition(".")[0], table=table))
    # Without a digest of the declarations, the run installs the views, macros and comments again.
    connection.execute("detach altered; update warehouse.warehouse_format set declarations = null")
    altered.unlink()


def _spare_threads(connection: DuckDBPyConnection) -> None:
    """In a small warehouse, waking threads costs more than they save. A large write calls them back."""
    if connection.execute(read_sql("versions/largest_table")).fetchall()[0][0] < ROWS_WORTH_THREADS:
        connection.execute("set threads = 1")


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
