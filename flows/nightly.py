"""The nightly flow: ingest and analyse each universe, publish all of it as one release, and pass that on."""

import sys
from datetime import date
from functools import partial
from pathlib import Path

from prefect import flow
from prefect.client.schemas.objects import FlowRun, State
from prefect.states import Completed

from flows.delivery import deliver, leave_summary
from flows.home import require_settings
from flows.prefect_server import end_with_schedule
from flows.progress import progress
from flows.run_record import Run, journaled, open_run
from flows.settings import Settings, load_settings
from flows.universe import UniverseNight
from flows.workers import run_here, start_workers
from warehouse import catalog
from warehouse.checks import require_sound
from warehouse.errors import UserError
from warehouse.journal import Entry
from warehouse.store import Scope


@flow(name="eigenmart", persist_result=False)
def nightly(home: Path, as_of: date | None = None) -> State[Entry]:
    """Bring the warehouse in `home` up to date. The result is the run's entry in the journal."""
    end_with_schedule()
    home = require_settings(home).parent.resolve()
    with journaled(home, as_of) as entry:
        settings = load_settings(home)
        entry.settings = settings.model_dump_json(by_alias=True)
        with open_run(home, as_of, entry) as run, start_workers(settings.compute) as workers:
            last_days: dict[str, date] = dict(run.store.query("stored_universes").iter_rows())
            _review_stored_universes(run, settings, last_days)
            for name, universe in settings.universes.items():
                UniverseNight(run, workers, name, universe).update()
            if len(run.errors) == len(settings.universes):
                raise UserError("\n".join(run.errors))
            with progress("checks"):
                run_here("checks", partial(require_sound, run.store))
        deliver(run, settings, entry, last_days)
    return Completed(name="Partial" if entry.error else "Completed", message=entry.error, data=entry)


@nightly.on_failure
def _leave_the_cause(flow: object, flow_run: FlowRun, state: State[Entry]) -> None:
    cause = (state.message or "").removeprefix("Flow run encountered an exception: ").removeprefix("UserError: ")
    summary = f"The run FAILED. {cause}"
    if flow_run.deployment_id:  # no command is there to print the error
        print(summary, file=sys.stderr, flush=True)
    leave_summary(summary)


def _review_stored_universes(run: Run, settings: Settings, last_days: dict[str, date]) -> None:
    """Refuse to go back in time, and retire the universes that the settings no longer name."""
    for name, last_day in last_days.items():
        if name not in settings.universes:
            for table in catalog.tables():
                run.store.replace(table, None, Scope(name))
            run.store.append("run_universes", {"run_id": run.store.run_id, "universe": name, "status": "removed"})
        elif run.as_of and run.as_of < last_day:
            raise UserError(
                f"--as-of {run.as_of} is before {last_day}, the last stored day of {name}. "
                "Read an earlier run with <table>_at(run_id), or build in another --home."
            )
