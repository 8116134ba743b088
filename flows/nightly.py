"""The nightly flow: ingest and analyse each universe, publish all of it as one release, and pass that on."""

import shutil
import sys
from datetime import date
from functools import partial
from pathlib import Path

from prefect import flow
from prefect.client.schemas.objects import FlowRun, State

from eigenmart.errors import PartialRunError, UserError
from eigenmart.flows.delivery import deliver, leave_summary
from eigenmart.flows.failures import explain
from eigenmart.flows.journaling import journaled
from eigenmart.flows.keeping import load_settings_and_keep_books
from eigenmart.flows.late_closes import schedule_retry
from eigenmart.flows.prefect_server import end_with_schedule
from eigenmart.flows.privacy import limited_disclosure, outline
from eigenmart.flows.run_record import Run, open_run
from eigenmart.flows.universe_night import UniverseNight
from eigenmart.flows.workers import start_workers
from eigenmart.paths import local_path
from eigenmart.settings.home import cache_folder
from eigenmart.tasks.positions.stored import kept_nights
from eigenmart.tasks.withholding import WithheldError
from eigenmart.warehouse import catalog, journal
from eigenmart.warehouse.journal import Entry
from eigenmart.warehouse.store import Scope


# With log_prints, which a profile can turn on, the summary would go to the log in place of the terminal.
@flow(name="eigenmart", persist_result=False, log_prints=False)
def nightly(
    home: Path, as_of: date | None = None, accept_losses: bool = False, replace_mirror: bool = False, retry: int = 0
) -> Entry:
    """Bring the warehouse in `home` up to date. The result is the run's entry in the journal.

    A run that published, but of which a part failed, raises `PartialRunError`, so that Prefect shows it as failed.
    Where the server may not have the details, any other failure is raised as the `failure` of a `WithheldError`.
    `retry` counts how often the schedule has tried again tonight.
    """
    end_with_schedule()
    home = local_path(home, "home").resolve()
    with limited_disclosure(home) as disclosure, journaled(home, as_of) as entry:
        disclosure.entry = entry
        entry.started_at = journal.now()
        settings, books = load_settings_and_keep_books(home, as_of, accept_losses)
        entry.settings = settings.model_dump_json(by_alias=True)
        with open_run(home, settings, as_of, accept_losses, entry) as run:
            _refuse_going_back(run)
            with start_workers(settings.compute) as workers:
                for name, universe in settings.universes.items():
                    UniverseNight(run, workers, name, universe, books[name]).update()
            if run.is_worth_retrying and not as_of and (line := schedule_retry(home, settings.schedule, retry)):
                run.notes.append(line)
            if len(run.errors) == len(settings.universes):
                raise UserError("\n".join([*(f"{name}: {error}" for name, error in run.errors.items()), *run.notes]))
            _retire_removed_universes(run)
        deliver(run, replace_mirror)
    if entry.error:
        details = f"Run {entry.run_id} was PARTIAL. {entry.error}"
        raise PartialRunError(details if disclosure.is_full else outline(home, entry))
    return entry


@nightly.on_failure
def _leave_the_cause(flow: object, flow_run: FlowRun, state: State[Entry]) -> None:
    cause = (state.message or "").removeprefix("Flow run encountered an exception: ").removeprefix("UserError: ")
    if cause.startswith(PartialRunError.__name__):  # it has left its summary
        return
    summary = for_server = f"The run FAILED. {cause}"
    error = getattr(state.data, "result", state.data)  # Prefect may have put it in a record.
    if isinstance(error, WithheldError):
        summary, for_server = f"The run FAILED. {explain(error.failure)}", str(error)
    if flow_run.deployment_id:  # no command is there to print the error
        print(summary, file=sys.stderr, flush=True)
    leave_summary(for_server)


def _refuse_going_back(run: Run) -> None:
    for name, last_day in run.last_days.items():
        if name in run.settings.universes and run.as_of and run.as_of < last_day:
            raise UserError(
                f"--as-of {run.as_of} is before {last_day}, the last stored day of {name}. "
                "Read an earlier run with <table>_at(run_id), or build in another --home."
            )


def _retire_removed_universes(run: Run) -> None:
    """Not while a new universe fails, which may be one of them under another name."""
    unbuilt = [name for name in run.errors if name not in run.last_days]
    for name in sorted(run.last_days.keys() - run.settings.universes.keys()):
        row = {"run_id": run.store.run_id, "universe": name}
        if unbuilt:
            run.errors[name] = f"It is no longer in the settings, but stays until {unbuilt[0]} has been built."
            run.store.append("run_universes", row | {"status": "failed", "error": run.errors[name]})
        else:
            kept = kept_nights(partial(run.store.read, scope=Scope(name)))
            for table in catalog.tables():
                run.store.replace(table, kept.get(table), Scope(name))
            run.store.append("run_universes", row | {"status": "removed"})
            shutil.rmtree(cache_folder(run.home, "prices", name), ignore_errors=True)
