"""The folder that holds the settings and all results."""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

from eigenmart.errors import UserError

SETTINGS_FILE = "eigenmart.toml"


def require_usable_path(home: Path) -> None:
    """DuckDB and Prefect read a database's path as a URL, and would write outside such a home."""
    if found := re.search(r"\?|%[0-9A-Fa-f]{2}", str(home)):
        raise UserError(f'The path of a home folder cannot have "{found[0]}" in it. Rename or move {home}')


def require_settings(home: Path) -> Path:
    require_usable_path(home)
    path = home / SETTINGS_FILE
    if not path.is_file():
        raise UserError(f"There is no {path}. Write one with `eigenmart init`, or name its folder with --home.")
    return path


def private_folder(home: Path, name: str) -> Path:
    """Returns a folder in the home that only this account can enter. If `name` is another's, it has a suffix.

    Whoever can write a pickle there, or read Prefect's password, can run code as this account.
    """
    folder = home / name
    with suppress(OSError):  # Whoever then writes there meets the same error, and knows whether it matters.
        if folder.exists() and folder.stat().st_uid != os.geteuid():
            folder = home / f"{name}-{os.geteuid()}"
        folder.mkdir(mode=0o700, exist_ok=True)
        folder.chmod(0o700)
    return folder


def cache_folder(home: Path, kind: str, universe: str) -> Path:
    """The universe's own place for that. Its name may be no name for a file."""
    return private_folder(home, ".cache") / kind / hashlib.sha256(universe.encode()).hexdigest()[:16]
