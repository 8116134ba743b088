"""Keeps the file of a release that has been dropped, so that the next copy writes only the blocks that differ.

A client may read a dropped release for days, and a backup may be a hard link to it. So the file is written over only
where the system vouches that nothing else has it. Any other is deleted, which leaves it whole for those that do.
"""

import fcntl
import os
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path

REUSABLE = "reusable"
_BLOCK = 2**18  # as DuckDB's
# Each read waits its turn for the interpreter, so there are few.
_BYTES_READ = 32 * _BLOCK


def keep_for_reuse(database: Path) -> None:
    """Call it before that release's folder is deleted."""
    with suppress(OSError):
        if _is_unshared(database):
            database.replace(database.parent.with_name(REUSABLE))


def copy_release(database: Path, copy: Path) -> None:
    if _take_over(database.parent.with_name(REUSABLE), copy):
        _write_differences(database, copy)
    else:
        shutil.copyfile(database, copy)


def _take_over(kept: Path, copy: Path) -> bool:
    copy.write_bytes(b"")
    with suppress(OSError):
        # Whoever may not read a new file must not get tonight's results through an old one.
        if _is_unshared(kept) and _readers(kept) == _readers(copy):
            kept.chmod(copy.stat().st_mode)
            kept.replace(copy)
            return True
    kept.unlink(missing_ok=True)
    return False


def _is_unshared(file: Path) -> bool:
    """Linux grants a lease only on a file that is not open elsewhere. It knows that only of its own disks."""
    found = file.lstat()
    if sys.platform != "linux" or file.is_symlink() or found.st_nlink > 1 or os.major(found.st_dev) == 0:
        return False
    with file.open("rb") as opened:
        fcntl.fcntl(opened, fcntl.F_SETSIG, signal.SIGURG)  # the usual signal of a broken lease would end the run
        try:
            fcntl.fcntl(opened, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        except BlockingIOError:
            return False
    return True


def _readers(file: Path) -> tuple[object, ...]:
    found, attributes = file.stat(), {name: os.getxattr(file, name) for name in os.listxattr(file)}
    return found.st_uid, found.st_gid, found.st_mode & 0o444, attributes


def _write_differences(database: Path, copy: Path) -> None:
    new, old = bytearray(_BYTES_READ), bytearray(_BYTES_READ)
    with database.open("rb") as source, copy.open("r+b") as target:
        size = target.truncate(database.stat().st_size)
        for offset in range(0, size, _BYTES_READ):
            target.seek(offset)
            n_bytes = min(source.readinto(new), target.readinto(old))
            for start in range(0, n_bytes, _BLOCK) if new != old else ():
                block = slice(start, min(start + _BLOCK, n_bytes))
                if new[block] != old[block]:
                    target.seek(offset + start)
                    target.write(new[block])
