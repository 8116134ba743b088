"""The folder that holds the settings and all results."""

from pathlib import Path

from warehouse.errors import UserError

SETTINGS_FILE = "eigenmart.toml"


def require_settings(home: Path) -> Path:
    path = home / SETTINGS_FILE
    if not path.is_file():
        raise UserError(f"There is no {path}. Write one with `eigenmart init`, or name its folder with --home.")
    return path
