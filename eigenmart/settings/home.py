"""The folder that holds the settings and all results."""

import hashlib
import re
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


def cache_folder(home: Path, kind: str, universe: str) -> Path:
    """The universe's own place for that. Its name may be no name for a file."""
    return home / ".cache" / kind / hashlib.sha256(universe.encode()).hexdigest()[:16]
