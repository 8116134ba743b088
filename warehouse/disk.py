"""What publishing needs of the file system: room, symbolic links, quick copies, and deletion that cannot fail a run."""

import errno
import os
import shutil
from pathlib import Path
from uuid import uuid4

from eigenmart.errors import UserError

DISK_IS_FULL = "The disk is full"
# Prefect's database and the journal alone can need this much, so a failure with less room is put down to the disk.
_LEAST_FREE_BYTES = 32_000_000
_CANNOT_COPY_RANGES = (errno.EXDEV, errno.ENOSYS, errno.EINVAL, errno.EOPNOTSUPP, errno.EPERM)
_DISCARDED = "discarded-"


def lack_of_room(home: Path) -> str | None:
    """Returns a message if the home's disk is full or nearly so."""
    disk = os.statvfs(home)
    free = 0 if disk.f_files and not disk.f_favail else disk.f_bavail * disk.f_frsize
    if free >= _LEAST_FREE_BYTES:
        return None
    return (
        f"{DISK_IS_FULL}: {home} has {free / 1e6:.1f} MB free. "
        "Make room for one more copy of the warehouse, or move the home folder."
    )


def require_symbolic_links(home: Path) -> None:
    probe = home / ".link-test"
    probe.unlink(missing_ok=True)
    try:
        probe.symlink_to("releases")
    except OSError as error:
        if error.errno not in (errno.EPERM, errno.EOPNOTSUPP, errno.ENOSYS, errno.EINVAL, errno.EIO):
            raise
        raise UserError(
            f"The volume of {home} does not allow symbolic links ({error.strerror}), and a run publishes by switching "
            "one. Move the home folder to a local disk that has them, such as ext4, XFS or APFS."
        ) from None
    probe.unlink()


def copy_file(source: Path, target: Path) -> None:
    """Copies with `copy_file_range`, which shares the blocks on file systems that can, such as XFS and Btrfs."""
    with source.open("rb") as original, target.open("wb") as copy:
        try:
            while hasattr(os, "copy_file_range") and os.copy_file_range(original.fileno(), copy.fileno(), 2**30):
                pass
        except OSError as error:
            if error.errno not in _CANNOT_COPY_RANGES:
                raise
    if target.stat().st_size != source.stat().st_size:
        shutil.copyfile(source, target)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def discard(folder: Path) -> None:
    """Deletes a folder. Renaming comes first, so that the name is free even if another account's files remain."""
    if folder.exists():
        shutil.rmtree(folder.rename(folder.with_name(f"{_DISCARDED}{folder.name}-{uuid4().hex[:8]}")), True)


def delete_discarded(parent: Path) -> list[str]:
    """Tries again on what `discard` has left in `parent`, and returns a message for each folder that remains."""
    for folder in parent.glob(f"{_DISCARDED}*"):
        shutil.rmtree(folder, ignore_errors=True)
    return [
        f"This account cannot delete {folder}, which is no longer needed. Delete that folder as its owner or as root."
        for folder in sorted(parent.glob(f"{_DISCARDED}*"))
    ]
