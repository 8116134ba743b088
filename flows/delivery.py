"""What follows a release: the report, the mirror, alerts and the summary. None of it can undo the release."""

import os
import textwrap
from collections.abc import Callable
from datetime import date
from functools import partial
from pathlib import Path

from prefect.artifacts import create_markdown_artifact

from flows.notify import notify
from flows.progress import progress
from flows.run_record import Run, explain
from flows.settings import Settings
from flows.summary import new_alerts, summarize
from flows.workers import run_here
from tasks.settings.operations import MirrorSettings
from tasks.words import count
from warehouse.errors import UserError
from warehouse.journal import Entry


def deliver(run: Run, settings: Settings, entry: Entry, last_days: dict[str, date]) -> None:
    """`last_days` says where each universe stood before the run. What fails here is added to `entry.error`."""
    lines = [summarize(run.home)]
    lines += [f"A client had written to an earlier release. It is set aside in {path}" for path in run.set_aside]
    jobs: dict[str, Callable[[], str | None]] = {}
    if settings.report.enabled:
        jobs["report"] = partial(_report, run.home)
    if settings.mirror:
        jobs["mirror"] = partial(_mirror, run.home, settings.mirror)
    if settings.notify.alerts:
        jobs["alerts"] = partial(_alert, run.home, last_days)
    for name, job in jobs.items():
        try:
            with progress(name):
                line = run_here(name, job)
        except Exception as failure:
            line = f"The {name} FAILED, but the release stands. {explain(failure)}"
            entry.error = "\n".join(filter(None, (entry.error, line)))
        lines += [line] if line else []
    if entry.status == "partial":
        lines.append(f"The run was PARTIAL: {len(run.errors)} of {len(settings.universes)} universes not updated.")
    summary = "\n".join(lines)
    print(summary, flush=True)
    leave_summary(summary)


def leave_summary(text: str) -> None:
    # As an indented block, users' names cannot be taken for Markdown.
    create_markdown_artifact(textwrap.indent(text, "    "), key="eigenmart-summary", description="Summary of the run")


def _report(home: Path) -> str:
    from tasks.report import write_report

    return f"The report is {write_report(home)}"


def _mirror(home: Path, settings: MirrorSettings) -> str:
    from warehouse.mirror import sync_mirror

    if not (url := os.environ.get(settings.url_env)):
        raise UserError(f"Set the environment variable {settings.url_env} to PostgreSQL's URL.")
    return f"The mirror is up to date: {count(sync_mirror(home, url, settings.schema_name), 'row')} changed"


def _alert(home: Path, last_days: dict[str, date]) -> None:
    if alerts := new_alerts(home, last_days):
        notify(f"Eigenmart: {count(len(alerts), 'coherence alert')}", "\n".join(alerts))
