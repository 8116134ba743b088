"""One lock admits one writer. The system releases it when its process dies."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from warehouse.errors import UserError


class BusyError(UserError):
    """Another process holds the lock."""


@contextmanager
def writer_lock(home: Path) -> Iterator[None]:
    """A thread that holds the lock may take it again."""
    (home / "releases").mkdir(exist_ok=True)
    try:
        # Long enough to outwait `is_locked`, which holds the lock for a moment.
        held = _lock(home).acquire(timeout=0.25)
    except Timeout:
        raise BusyError(f"Another run is working in {home}. This one changed nothing.") from None
    with held:
        yield


def is_locked(home: Path) -> bool:
    try:
        with _lock(home).acquire(blocking=False):
            return False
    except Timeout:
        return True


def _lock(home: Path) -> BaseFileLock:
    return FileLock(home / "releases" / "lock", is_singleton=True)
