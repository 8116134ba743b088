"""The tasks that follow a release. Each returns its line for the summary."""

import os
from pathlib import Path

from eigenmart.errors import UserError
from eigenmart.settings.operations import MirrorSettings
from eigenmart.words import count


def draw_report(home: Path) -> str:
    """Write the morning report."""
    from eigenmart.report.writing import write_report

    return f"The report is {write_report(home)}"


def update_mirror(home: Path, settings: MirrorSettings, may_replace: bool) -> str:
    """Bring the PostgreSQL mirror up to the release."""
    from eigenmart.warehouse.mirror import sync_mirror

    if not (url := os.environ.get(settings.url_env)):
        raise UserError(f"Set the environment variable {settings.url_env} to PostgreSQL's URL.")
    n_changed = sync_mirror(home, url, settings.schema_name, may_replace=may_replace)
    return f"The mirror is up to date: {count(n_changed, 'row')} changed"
