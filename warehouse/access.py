"""Decides who may read and write the files that Eigenmart makes.

Two rules apply on top of the umask:

- A file that can hold a book is no more readable than any book's file.
- What a run makes in the home folder belongs to that folder. If the home's group may write to the home, it may write
  to the run's folders too, and root hands its files to the owner of a private book, or else of the home.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import reduce
from operator import and_
from pathlib import Path
from tempfile import mkstemp
from typing import BinaryIO

KEPT_FOLDER = Path("kept", "positions")


@dataclass(frozen=True)
class Readers:
    """Who may read a file besides its owner: everyone, one group, or nobody. `a & b` is those who may read both."""

    is_everyone: bool = False
    group: int | None = None
    sole_reader: int = field(default=0, compare=False)  # The owner of a file that nobody else may read, or 0 for root.

    def __and__(self, other: "Readers") -> "Readers":
        if self.is_everyone or other.is_everyone:
            return other if self.is_everyone else self
        return (
            self
            if self.group is not None and self == other
            else Readers(sole_reader=self.sole_reader or other.sole_reader)
        )


EVERYONE = Readers(is_everyone=True)


def readers_of(file: Path, home: Path) -> Readers:
    """Returns who can read a user's file. A private folder above it counts, unless the home lies in that folder too."""
    file, home = file.resolve(), home.resolve()
    folders = [folder for folder in file.parents if not home.is_relative_to(folder)]
    return reduce(and_, map(_admitted, folders), _admitted(file))


def book_readers(home: Path) -> Readers:
    """Returns who may read every book, those that have left the settings included, since past runs still show them."""
    return reduce(and_, map(recorded_readers, (home / KEPT_FOLDER).glob("universe-*/book-*")), EVERYONE)


def book_readers_elsewhere(home: Path, release: Path, folder: Path) -> Readers:
    """Returns the same for a file in another folder, which the private folders above the home do not protect."""
    has_books = any((home / KEPT_FOLDER).glob("universe-*/book-*"))
    return book_readers(home) & readers_of(release, folder) if has_books else EVERYONE


def recorded_readers(book_folder: Path) -> Readers:
    """Returns who could read a book's file when it was last seen. The book's latest record has those permissions."""
    latest = max(book_folder.glob("*.json"), key=lambda record: record.name, default=None)
    return _admitted(latest) if latest else EVERYONE


def make_folder(folder: Path, home: Path) -> None:
    """Makes a folder below the home, with any that are missing between them."""
    for part in reversed([folder, *folder.parents[: len(folder.relative_to(home).parts) - 1]]):
        part.mkdir(exist_ok=True)
        set_access(part, home, EVERYONE, is_writable=True)


@contextmanager
def replacing(path: Path, home: Path, readers: Readers, mode: int | None = None) -> Iterator[BinaryIO]:
    """Writes all of a file or none of it, also in a power cut. Both rules apply to `mode`, or to the umask's."""
    descriptor, name = mkstemp(prefix=".unfinished-", dir=path.parent)
    unfinished = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        set_access(unfinished, home, readers, _default_mode() if mode is None else mode)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def _default_mode() -> int:
    """Returns the mode that the umask gives a new file."""
    umask = os.umask(0o077)
    os.umask(umask)
    return 0o666 & ~umask


def set_access(path: Path, home: Path, readers: Readers, mode: int | None = None, *, is_writable: bool = False) -> None:
    """Applies both rules to `mode`, or to the present mode. The home's group may write only what `is_writable`."""
    top, is_root = home.stat(), os.geteuid() == 0
    is_shared = bool(top.st_mode & stat.S_IWGRP)
    if is_shared or is_root:
        owner = (readers.sole_reader or top.st_uid or None) if is_root else None
        _try_chown(path, owner, top.st_gid if readers.group is None else readers.group)
    found = path.stat()
    mode = stat.S_IMODE(found.st_mode) if mode is None else mode
    if is_shared and found.st_gid == top.st_gid:
        mode |= (mode & (0o700 if is_writable else 0o500)) >> 3
    restrict(path, readers, mode)


def restrict(path: Path, readers: Readers, mode: int | None = None) -> None:
    """Takes from `mode`, or from the present mode, the permissions of all but the owner and the `readers`."""
    _try_chown(path, None, readers.group)
    found = path.stat()
    mode = stat.S_IMODE(found.st_mode) if mode is None else mode
    if not readers.is_everyone:
        mode &= ~(0o007 if found.st_gid == readers.group else 0o077)
    if mode != stat.S_IMODE(found.st_mode):
        try:
            path.chmod(mode)
        except OSError:
            # The path is another account's, or its volume has fixed modes. That matters only if a book is at stake.
            if not readers.is_everyone:
                raise


def restrict_earlier_files(home: Path) -> list[Path]:
    """Brings what earlier runs wrote under today's rules, and returns the files that this account cannot restrict."""
    readers, too_open = book_readers(home), []
    for pattern in ("releases/*/", "releases/*/*", "report.html", "report-[0-9]*.html"):
        for path in home.glob(pattern):
            if path.is_symlink() or path.is_relative_to(home / "releases" / "draft"):
                continue
            own = _admitted(path)
            allowed = EVERYONE if path.is_dir() else readers & own
            try:
                set_access(path, home, allowed, is_writable=path.is_dir())
            except PermissionError:
                too_open += [path] if path.is_file() and allowed != own else []
    return too_open


def _try_chown(path: Path, owner: int | None, group: int | None) -> None:
    found = path.stat()
    if owner not in (None, found.st_uid) or group not in (None, found.st_gid):
        with suppress(OSError):  # An account cannot give a file to a group that it is not in.
            os.chown(path, -1 if owner is None else owner, -1 if group is None else group, follow_symlinks=False)


def _admitted(path: Path) -> Readers:
    """Returns who may read a file, or pass through a folder."""
    found = path.stat()
    group, others = (stat.S_IXGRP, stat.S_IXOTH) if stat.S_ISDIR(found.st_mode) else (stat.S_IRGRP, stat.S_IROTH)
    if not found.st_mode & group:
        return Readers(sole_reader=found.st_uid)
    if found.st_mode & others:
        return EVERYONE
    # With an access control list, the group's bits only limit the list, and the group itself may have no access.
    with suppress(AttributeError, OSError):
        os.getxattr(path, "system.posix_acl_access")
        return Readers()
    return Readers(group=found.st_gid)
