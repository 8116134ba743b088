"""What follows a release: the report, the mirror and the summary. None of it can undo the release."""

import textwrap
from functools import partial

from prefect.artifacts import create_markdown_artifact

from eigenmart.flows.failures import explain, is_stop
from eigenmart.flows.privacy import outline
from eigenmart.flows.run_record import Run
from eigenmart.progress import progress
from eigenmart.report.summary import summarize
from eigenmart.tasks.outputs import draw_report, update_mirror
from eigenmart.tasks.prefect_tasks import DELIVERY_RETRY_SECONDS, run_task
from eigenmart.tasks.withholding import may_send_details


def deliver(run: Run, replace_mirror: bool) -> None:
    """What fails here is added to the run's entry."""
    settings = run.settings
    lines = [summarize(run.home), *run.notes]
    jobs: dict[str, partial[str]] = {}
    if settings.report.enabled:
        jobs["report"] = partial(draw_report, run.home)
    if settings.mirror:
        jobs["mirror"] = partial(update_mirror, run.home, settings.mirror, replace_mirror)
    for name, job in jobs.items():
        try:
            with progress(name):
                lines.append(run_task(name, job, retry_seconds=DELIVERY_RETRY_SECONDS).value)
        except Exception as failure:
            if is_stop(failure):
                raise
            lines.append(f"The {name} FAILED, but the release stands. {explain(failure)}")
            run.entry.add_error(lines[-1])
    if n_failed := len(run.errors.keys() & settings.universes.keys()):
        lines.append(f"The run was PARTIAL: {n_failed} of {len(settings.universes)} universes not updated.")
    lines += [f"The run was PARTIAL: {warning}" for warning in run.warnings]
    summary = "\n".join(lines)
    print(summary, flush=True)
    leave_summary(summary if may_send_details.get() else outline(run.home, run.entry))


def leave_summary(text: str) -> None:
    # As an indented block, users' names cannot be taken for Markdown.
    create_markdown_artifact(textwrap.indent(text, "    "), key="eigenmart-summary", description="Summary of the run")
