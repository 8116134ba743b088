"""Removes the releases that are older than the spare. Nothing that fails here undoes or delays the new release."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from uuid import uuid4

import duckdb
from duckdb import DuckDBPyConnection

from eigenmart.errors import describe_file_error
from eigenmart.warehouse.connections import open_file
from eigenmart.warehouse.disk import delete_discarded, discard
from eigenmart.warehouse.recovery import Base
from eigenmart.warehouse.releases import DATABASE, release_folders
from eigenmart.warehouse.row_digests import RowDigests, table_layouts

# A prune leaves this file in each release whose runs it drops on purpose, in case it is killed before it deletes them.
PRUNED = "pruned"
# A home in format 2 may have these files in `releases`. Each is a whole warehouse that nothing reads.
_COPIES_OF_FORMAT_2 = ("reusable", "copy")

RunIdentity = tuple[int, datetime]  # Its start tells one warehouse's run 7 from another's.


@dataclass
class Cleanup:
    """A message for each release that was set aside, and for each folder that could not be removed."""

    set_aside: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def clean_up(home: Path, newest: Path, base: Base, base_runs: set[RunIdentity]) -> Cleanup:
    """Deletes each old release whose history is all in `base`, which was verified. Any other is set aside."""
    cleanup = Cleanup()
    for old in release_folders(home):
        if old in (newest, base.folder):
            continue
        try:
            if fault := base.unsound.get(old) or why_not_deleted(old, base_runs):
                aside = old.rename(old.with_name(f"altered-{old.name}-{uuid4().hex[:8]}"))
                cleanup.set_aside.append(f"Release {old.name} {fault}. It is set aside in {aside}")
            else:
                discard(old)
        except OSError as error:
            cleanup.failures.append(f"Release {old.name} could not be removed. {describe_file_error(error)}")
    for name in _COPIES_OF_FORMAT_2:
        with suppress(OSError):  # Whoever could publish in that folder can also delete a file in it.
            (home / "releases" / name).unlink()
    cleanup.failures += delete_discarded(home / "releases")
    return cleanup


def why_not_deleted(old: Path, base_runs: set[RunIdentity]) -> str | None:
    """Returns what the release `old` may hold that a release with `base_runs` does not."""
    try:
        with open_file(old / DATABASE) as connection:
            if not (old / PRUNED).exists() and not shown_runs(connection) <= base_runs:
                return "shows runs that the newer ones do not"
            if (published := RowDigests.read(old)) and table_layouts(connection).keys() - published.layouts.keys():
                return "has tables that a client made"
    except duckdb.Error:
        return "cannot be read"
    return None


def shown_runs(connection: DuckDBPyConnection) -> set[RunIdentity]:
    return set(connection.sql("select run_id, started_at from runs where is_kept").fetchall())
