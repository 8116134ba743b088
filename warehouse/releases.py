"""Finds and opens what has been published.

A release is a folder with the whole warehouse in it, named after its run. A prune publishes that run again,
as `7.1`, `7.2`, ... Readers follow one link to the latest.
"""

import errno
import os
import re
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from eigenmart.errors import UserError
from eigenmart.warehouse.connections import open_file
from eigenmart.warehouse.migrations import stored_format

DATABASE = "warehouse.duckdb"
_NUMBERED = re.compile(r"\d+(\.\d+)?")


def current_release(home: Path) -> Path | None:
    """The file that the link points to."""
    link = home / DATABASE
    return link.resolve() if link.exists() else None


def require_release(home: Path) -> Path:
    if release := current_release(home):
        return release
    if linked_folder(home) or release_folders(home):
        raise UserError(
            f"There is no warehouse at {home / DATABASE}: the link, or the file that it points to, is gone. "
            "`eigenmart run` recovers from the newest sound release."
        )
    raise UserError(f"There is no warehouse in {home} yet. Build it with `eigenmart run`.")


def open_release(home: Path) -> DuckDBPyConnection:
    """A read-only connection to the last release. Close it, or use it in a `with`."""
    try:
        connection = open_file(require_release(home))
        stored_format(connection)
    except duckdb.Error as error:
        raise unreadable(error) from None
    return connection


def unreadable(error: duckdb.Error) -> UserError:
    cause = str(error).splitlines()[0]
    # DuckDB gives the system's error only as text.
    if os.strerror(errno.EACCES) in cause:
        return UserError(
            "This account may not read the warehouse, which is no more readable than the books' files. Use the account "
            f"that runs Eigenmart, or let this one read every book's file before the next run.\n{cause}"
        )
    return UserError(
        "Cannot read the warehouse. Clients must open it read-only. If the file is damaged, "
        f"`eigenmart run` recovers from the newest sound release.\n{cause}"
    )


def release_folders(home: Path) -> list[Path]:
    """Oldest first."""
    numbered = [path for path in home.glob("releases/*") if _NUMBERED.fullmatch(path.name)]
    return sorted(numbered, key=release_number)


def release_number(folder: Path) -> tuple[int, int]:
    """The run, and how often it has been published again."""
    run_id, _, revision = folder.name.partition(".")
    return int(run_id), int(revision or 0)


def linked_folder(home: Path) -> Path | None:
    """The release that the link names, whether or not it is still there."""
    link = home / DATABASE
    name = link.readlink().parent.name if link.is_symlink() else ""
    return home / "releases" / name if _NUMBERED.fullmatch(name) else None


def last_published_run(home: Path) -> int:
    """0 if there is no sign of one."""
    folders = filter(None, [*release_folders(home), linked_folder(home)])
    return max((release_number(folder)[0] for folder in folders), default=0)
