"""One lock admits one writer. The system releases it when its process dies."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from eigenmart.errors import UserError
from eigenmart.warehouse.access import EVERYONE, make_folder, set_access


@contextmanager
def writer_lock(home: Path) -> Iterator[None]:
    """A thread that holds the lock may take it again."""
    make_folder(home / "releases", home)
    try:
        # Long enough to outwait `is_locked`, which holds the lock for a moment.
        held = FileLock(_path(home), is_singleton=True).acquire(timeout=0.25)
    except Timeout:
        raise UserError(f"Another run is working in {home}. This one changed nothing.") from None
    with held:
        set_access(_path(home), home, EVERYONE, is_writable=True)
        yield


def is_locked(home: Path) -> bool:
    """FileLock would open the file for writing, which a monitor's account may not do."""
    try:
        with _path(home).open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (BlockingIOError, FileNotFoundError) as error:
        return isinstance(error, BlockingIOError)
    return False


def _path(home: Path) -> Path:
    return home / "releases" / "lock"
