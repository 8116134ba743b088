"""Copies the last release for the next draft while Prefect starts. This imports little, since it comes first."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread

from eigenmart.warehouse.disk import copy_file, sync
from eigenmart.warehouse.recovery import EARLY_COPY
from eigenmart.warehouse.releases import current_release, linked_folder, release_folders


@contextmanager
def copied_ahead(home: Path) -> Iterator[Thread]:
    """Hold the writer's lock, and join the thread before the draft is opened."""
    copy = home / "releases" / EARLY_COPY
    copying = Thread(target=_copy, args=(home, copy), daemon=True)
    copying.start()
    try:
        yield copying
    finally:
        copy.unlink(missing_ok=True)


def _copy(home: Path, copy: Path) -> None:
    with suppress(OSError):  # the draft checks the copy, and meets the same error if it has to make its own
        if (release := current_release(home)) and [linked_folder(home)] == release_folders(home)[-1:]:
            copy_file(release, copy)
            sync(copy)
