"""The errors that users see without a traceback."""

import errno

_NEEDS_ROOM = "Make room on that disk."
_NEEDS_ACCESS = (
    "Run as the account that owns it, or give this account access to it and to its folder with chown or chmod."
)
_CURES = {
    errno.EACCES: _NEEDS_ACCESS,
    errno.EPERM: _NEEDS_ACCESS,
    errno.ENOSPC: _NEEDS_ROOM,
    errno.EDQUOT: _NEEDS_ROOM,
    errno.EROFS: "Mount that volume for writing, or use another folder.",
    errno.ENOENT: "Check the path.",
    errno.ENAMETOOLONG: "Use a shorter name or path.",
    errno.EBUSY: "If a container mounts that path, mount the whole home folder instead.",
}


class UserError(Exception):
    """Something the user can put right. The message names the cause and the cure."""


class TransientError(UserError):
    """A remote service failed in a way that may pass, so that another try is worthwhile."""


class PartialRunError(UserError):
    """The run has published, but a part of it failed."""


def describe_file_error(error: OSError) -> str:
    """Returns the path, the cause and a cure. An error that names no file keeps its own words."""
    if not (path := error.filename2 or error.filename):
        return str(error)
    return f"Cannot use {path}: {error.strerror}. {cure_for(error)}"


def cure_for(error: OSError) -> str:
    return _CURES.get(error.errno or 0, "Check that path and its disk, and move away anything that is in its place.")
