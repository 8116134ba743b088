"""Keeps a URL from being taken for a path, which would name a local folder such as `s3:`."""

import os
import re
from pathlib import Path

from eigenmart.errors import UserError

# `Path` has already reduced s3://fund to s3:/fund, and s3:// to s3:. A single letter is a drive, not a scheme.
_URL = re.compile(r"^\s*[a-z][a-z0-9+.:-]+:(/|$)|://", re.IGNORECASE)
# No message repeats the URL, because it may hold a password.
NO_URL = "takes no URL, only a path on this machine. Mount the storage, or copy the files with another program"


def is_url(path: str | os.PathLike[str]) -> bool:
    return bool(_URL.search(os.fspath(path)))


def local_path(path: str | os.PathLike[str], name: str) -> Path:
    """Returns the path, or refuses a URL by the argument's `name`. Call it before the path is made absolute."""
    if is_url(path):
        raise UserError(f"{name} {NO_URL}.")
    return Path(path)
