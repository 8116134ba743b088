"""Decides who may read and write the files that Eigenmart makes.

Two rules apply on top of the umask:

- A file that can hold a book is no more readable than any book's file.
- What a run makes in the home folder belongs to that folder. If the home's group may write to the home, it may write
  to the run's folders too, and root hands its files to the home's owner if that account may read the books.
"""

import os
import pwd
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import reduce
from operator import and_
from pathlib import Path
from tempfile import mkstemp
from typing import BinaryIO


@dataclass(frozen=True)
class Readers:
    """Who may read a file besides its owner: everyone, one group, or nobody. `a & b` is those who may read both."""

    is_everyone: bool = False
    group: int | None = None
    owner: int = field(default=0, compare=False)  # An account that is known to be able to read the file, or else root.

    def __and__(self, other: "Readers") -> "Readers":
        if self.is_everyone or other.is_everyone:
            return other if self.is_everyone else self
        owners = [own for own in (self.owner, other.owner) if self.includes(own) and other.includes(own)]
        return Readers(group=self.group if self.group == other.group else None, owner=max(owners, default=0))

    def includes(self, account: int) -> bool:
        if self.is_everyone or account in (0, self.owner):
            return True
        with suppress(KeyError):  # In a container, an account may have only a number.
            entry = pwd.getpwuid(account)
            return self.group in os.getgrouplist(entry.pw_name, entry.pw_gid)
        return False


EVERYONE = Readers(is_everyone=True)


def readers_of(file: Path, home: Path) -> Readers:
    """Returns who can read a user's file. A private folder above it counts, unless the home lies in that folder too."""
    file, home = file.resolve(), home.resolve()
    folders = [folder for folder in file.parents if not home.is_relative_to(folder)]
    return reduce(and_, map(admitted, folders), admitted(file))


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
    hand_over(path, home, readers)
    if is_shared or is_root:
        _try_chown(path, None, top.st_gid if readers.group is None else readers.group)
    found = path.stat()
    mode = stat.S_IMODE(found.st_mode) if mode is None else mode
    if is_shared and found.st_gid == top.st_gid:
        mode |= (mode & (0o700 if is_writable else 0o500)) >> 3
    restrict(path, readers, mode)


def hand_over(path: Path, home: Path, readers: Readers) -> None:
    """Gives a file of root's to the home's owner, or in root's home to the books' owner. Either must be a reader."""
    if os.geteuid() == path.stat().st_uid == 0 and readers.includes(heir := home.stat().st_uid or readers.owner):
        _try_chown(path, heir, None)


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


def _try_chown(path: Path, owner: int | None, group: int | None) -> None:
    found = path.stat()
    if owner not in (None, found.st_uid) or group not in (None, found.st_gid):
        with suppress(OSError):  # An account cannot give a file to a group that it is not in.
            os.chown(path, -1 if owner is None else owner, -1 if group is None else group, follow_symlinks=False)


def admitted(path: Path) -> Readers:
    """Returns who may read a file, or pass through a folder."""
    found = path.stat()
    group, others = (stat.S_IXGRP, stat.S_IXOTH) if stat.S_ISDIR(found.st_mode) else (stat.S_IRGRP, stat.S_IROTH)
    if not found.st_mode & group:
        return Readers(owner=found.st_uid)
    if found.st_mode & others:
        return EVERYONE
    # With an access control list, the group's bits only limit the list, and the group itself may have no access.
    with suppress(AttributeError, OSError):
        os.getxattr(path, "system.posix_acl_access")
        return Readers(owner=found.st_uid)
    return Readers(group=found.st_gid, owner=found.st_uid)
