"""Finds the newest release that can be built on, whatever has happened to the home folder since it was published."""

import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
import xxhash

from eigenmart.errors import UserError
from eigenmart.warehouse import journal
from eigenmart.warehouse.connections import open_file
from eigenmart.warehouse.disk import copy_file
from eigenmart.warehouse.quoting import quote_name
from eigenmart.warehouse.releases import DATABASE, current_release, linked_folder, release_folders, release_number
from eigenmart.warehouse.row_digests import RowDigests
from eigenmart.warehouse.sql_files import read_sql

CHECKSUM = "checksum"


@dataclass
class Base:
    """What a draft starts from."""

    folder: Path | None = None  # None in a first build
    unsound: dict[Path, str] = field(default_factory=dict)  # newer releases, and what is wrong with each
    repairs: list[str] = field(default_factory=list)  # what was amiss, and cost nothing
    salvaged: RowDigests | None = None  # the published tables, if a client has written to the file but left them whole


def copy_base(home: Path, copy: Path) -> Base:
    """Copy the newest sound release. The link has no say, since an unpacked backup brings an older one."""
    _require_own_link(home)
    base, folders, linked = Base(), release_folders(home), linked_folder(home)
    if linked and all(release_number(linked) > release_number(folder) for folder in folders):
        base.unsound[linked] = "is gone"
    for folder in reversed(folders):
        if not (folder / DATABASE).is_file():
            base.unsound[folder] = "has no database file"
        elif _copy_if_sound(folder, copy):
            base.folder = folder
            if not _recorded_checksum(folder):
                base.repairs.append(f"Release {folder.name} had lost its checksum. It reads in full, so it was used.")
            return base
        elif published := _published_rows_in(copy, folder):
            base.folder, base.salvaged = folder, published
            base.repairs.append(
                f"A client has written to release {folder.name}. Every published row is still there, so this run built "
                f"on those rows, and left out whatever the client added. Clients must open {home / DATABASE} read-only."
            )
            return base
        else:
            copy.unlink()
            base.unsound[folder] = "is damaged, or a client has changed its rows"
    _require_nothing_to_lose(home, base)
    return base


def is_intact(folder: Path, copy: Path | None = None) -> bool:
    """Whether the release, or a copy of it, is as it was published. Root ignores read-only modes."""
    file = copy or folder / DATABASE
    if recorded := _recorded_checksum(folder):
        return file.is_file() and checksum(file) == recorded
    return _reads_in_full(file, release_number(folder)[0])


def has_been_written_to(folder: Path) -> bool:
    """Whether a client has changed the release. The file is read only if it is newer than its checksum."""
    database, recorded = folder / DATABASE, folder / CHECKSUM
    if (log := folder / f"{DATABASE}.wal").exists() and log.stat().st_size:
        return True
    is_newer = recorded.exists() and database.stat().st_mtime_ns > recorded.stat().st_mtime_ns
    return is_newer and not is_intact(folder)


def checksum(path: Path) -> str:
    """It guards against accidents, not attackers, and reads the whole file twice a night. So it is a fast hash."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def _recorded_checksum(folder: Path) -> str | None:
    file = folder / CHECKSUM
    found = re.fullmatch(rb"\s*([0-9a-f]{32})\s*", file.read_bytes()) if file.is_file() else None
    return found[1].decode() if found else None


def _copy_if_sound(folder: Path, copy: Path) -> bool:
    # Only the database file: a write-ahead log beside it would replay a client's writes.
    copy_file(folder / DATABASE, copy)
    return is_intact(folder, copy)


def _published_rows_in(copy: Path, folder: Path) -> RowDigests | None:
    """Returns the digests of the release in `folder`, if the copy still has all of those rows."""
    if published := RowDigests.read(folder):
        with suppress(duckdb.Error), open_file(copy) as connection:
            return published if published.are_found_in(connection) else None
    return None


def _reads_in_full(file: Path, run_id: int) -> bool:
    """DuckDB checks each block as it reads it. A run's row in `runs` is the last thing that it writes."""
    try:
        with open_file(file) as connection:
            for names in connection.sql("select schema_name, table_name from duckdb_tables()").fetchall():
                connection.sql(f"select max(hash(columns(*))) from {'.'.join(map(quote_name, names))}").fetchall()
            return connection.sql(read_sql("queries/last_run")).fetchall() == [(run_id,)]
    except duckdb.Error:
        return False


def _require_own_link(home: Path) -> None:
    release = current_release(home)
    if release and not (linked_folder(home) and release.parent.parent == (home / "releases").resolve()):
        raise UserError(
            f"{home / DATABASE} should be a link into {home / 'releases'}, and a run would replace it. "
            "Move it away: the next run links to the newest release again."
        )


def _require_nothing_to_lose(home: Path, base: Base) -> None:
    """A first release can be built again. Starting afresh after later ones would drop their versions."""
    entries = filter(None, (journal.read(home, run_id) for run_id in journal.run_ids(home)))
    has_published = {entry.run_id: entry.status in journal.PUBLISHED for entry in entries}
    has_published |= {release_number(folder)[0]: True for folder in base.unsound}
    last = max((run_id for run_id, published in has_published.items() if published), default=0)
    if any(has_published.get(run_id, True) for run_id in range(1, last)):
        faults = "; ".join(f"release {folder.name} {fault}" for folder, fault in base.unsound.items())
        raise UserError(
            f"Runs up to {last} were published, but no sound release is left in {home / 'releases'}: "
            f"{faults or 'all are gone'}. Restore that folder from a backup. "
            f"To build anew without the past runs, move both it and {DATABASE} away."
        )
