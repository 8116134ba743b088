"""One universe's part of a night: ingest, the analyses that its changes or an edit call for, and the checks."""

import time
import traceback
from datetime import UTC, date, datetime
from functools import partial
from typing import Any, TypeVar

from prefect import get_run_logger

from eigenmart.errors import TransientError
from eigenmart.flows import plan
from eigenmart.flows.failures import ends_the_run, explain_step_failure
from eigenmart.flows.late_closes import last_due_day
from eigenmart.flows.run_record import Run
from eigenmart.prices.calendar import count_closes, trading_week
from eigenmart.progress import progress
from eigenmart.settings.universe import UniverseSettings
from eigenmart.tasks.book_files import BookFiles
from eigenmart.tasks.changes import CODE, FIRST_BUILD, SETTINGS, Causes, Changes, merged
from eigenmart.tasks.code_digest import code_digest
from eigenmart.tasks.context import AnalysisContext, StepContext, Workers
from eigenmart.tasks.ingest import INGEST
from eigenmart.tasks.ingest.context import IngestContext, Lateness
from eigenmart.tasks.ingest.fingerprints import forget_fingerprints
from eigenmart.tasks.market import Market
from eigenmart.tasks.positions import POSITIONS
from eigenmart.tasks.positions.context import PositionsContext
from eigenmart.tasks.prefect_tasks import Opaque, run_task
from eigenmart.tasks.step import Step
from eigenmart.version import code_version
from eigenmart.warehouse.checks import require_sound
from eigenmart.warehouse.store import Scope, Store

Context = TypeVar("Context", bound=StepContext)

# On a usual night no step starts before the last month's start.
_DAYS_REDONE = 45


class UniverseNight:
    def __init__(
        self, run: Run, workers: Workers, name: str, settings: UniverseSettings, book_files: BookFiles
    ) -> None:
        self._book_files = book_files
        self._run, self._workers, self._name, self._settings = run, workers, name, settings
        self._store = Store(run.store.connection, run.store.run_id)
        self._stored_days: list[date] = self._store.read("trading_days", Scope(name))["date"].to_list()
        self._last_steps = {row["step"]: row for row in self._store.query("last_steps", universe=name).to_dicts()}
        self._working_on = INGEST.name
        self._tasks: dict[Step, Opaque[None]] = {}
        self._causes: dict[Step, Causes] = {}
        self._step_rows: list[dict[str, Any]] = []
        self._warnings: list[str] = []

    def update(self) -> None:
        """If anything fails, the universe stays as it was and the run's errors say why."""
        try:
            self._compute()
        except Exception as failure:
            if ends_the_run(failure):
                raise
            error = explain_step_failure(self._working_on, failure)
            # Prefect keeps the exception, and with it the step's arrays, which the next universe needs room for.
            traceback.clear_frames(failure.__traceback__)
            self._store.undo(self._name)
            forget_fingerprints(self._store, self._name)
            self._run.errors[self._name] = error
            self._run.is_worth_retrying |= isinstance(failure, TransientError)
            self._log("run_universes", status="failed", error=error)

    def _compute(self) -> None:
        own = self._own_causes(INGEST)
        run = self._run
        ingest = self._run_step(
            INGEST,
            IngestContext,
            as_of=run.as_of,
            accepts_losses=run.accepts_losses,
            book_files=self._book_files,
            own_causes=own,
            changes=Changes(),
            lateness_by_the_clock=self._lateness_by_the_clock,
        )
        changes = Changes() if FIRST_BUILD in own else ingest.changes
        self._causes[INGEST] = found = merged([own, changes.causes])

        steps = list(filter(self._is_needed, plan.ordered_analyses()))
        longest = max((step.lookback(self._settings) for step in steps), default=0)
        market = Market(self._store, self._name, longest + _DAYS_REDONE)
        # Some rows are kept for the latest two days only, so a step that runs at all goes back that far.
        latest = min(self._stored_days[-2:] + market.calendar.days[-2:])
        for step in steps:
            own = self._own_causes(step)
            found = merged([found, own])
            causes = {cause: min(day, latest) for cause, day in merged([own, changes.seen_by(step)]).items()}
            if causes or step.reads_files:
                since = min(causes.values(), default=latest)
                particulars = {"market": market, "workers": self._workers, "own_causes": own, "changes": changes}
                kind, more = (
                    (PositionsContext, {"ingested": ingest.handover}) if step is POSITIONS else (AnalysisContext, {})
                )
                context = self._run_step(step, kind, since=since, recent=latest, **particulars, **more)
                self._causes[step] = causes = merged([causes, context.found_causes])
                found = merged([found, changes.seen_by(step), context.found_causes])
                for table in filter(plan.is_read_later, context.rows_by_table):
                    changes.pass_on(table, causes, self._store.first_changed_day(table, self._name))

        self._start("checks")
        with progress(f"{self._name}: checks"):
            run_task(
                "checks",
                partial(require_sound, self._store, self._name),
                subject=self._name,
                after=self._tasks.values(),
            )
        self._log_success(found, market.calendar.days[0], ingest.lateness)
        run.warnings += [f"{self._name}: {warning}" for warning in self._warnings]
        run.is_worth_retrying |= ingest.is_unfinished or ingest.lateness.may_catch_up

    def _lateness_by_the_clock(self, days: list[date], holidays: set[date]) -> Lateness:
        if self._settings.simulated:
            return Lateness(None, 0)
        week = trading_week(days)
        due = last_due_day(datetime.now(UTC), self._run.settings.schedule.timezone, week)
        due = min(filter(None, (due, self._run.as_of, self._settings.end)))
        return Lateness(due, count_closes(days[-1], due, week, holidays))

    def _is_needed(self, step: Step) -> bool:
        if step.is_wanted(self._settings) or self._is_edited(step):
            return True
        # An upgrade may have given stored tables to a step that has never run here, which must then retire them.
        is_new = CODE in self._causes[INGEST] and step.name not in self._last_steps
        return is_new and any(self._store.read(table, Scope(self._name)).height for table in step.writes)

    def _is_edited(self, step: Step) -> bool:
        last_settings = self._last_steps.get(step.name, {}).get("settings")
        return last_settings not in (None, step.settings_json(self._settings))

    def _own_causes(self, step: Step) -> Causes:
        """Why all of its history must be computed, whatever has happened to its inputs."""
        if not self._stored_days:
            return {FIRST_BUILD: date.min}
        last = self._last_steps.get(step.name, {})
        is_same_code = self._last_steps.get(INGEST.name, {}).get("code_version") == code_version()
        if not last and (is_same_code or SETTINGS in self._causes.get(INGEST, {})):  # an edit has turned it on
            return {SETTINGS: date.min}
        has_changed = {
            SETTINGS: self._is_edited(step),
            CODE: last.get("code_digest") != self._code_digest(step),
        }
        return {cause: date.min for cause, changed in has_changed.items() if changed}

    def _code_digest(self, step: Step) -> str:
        """Parsing all the code would take a tenth of a night."""
        last = self._last_steps.get(step.name, {})
        return (last.get("code_version") == code_version() and last["code_digest"]) or code_digest(step)

    def _start(self, step: str) -> None:
        self._working_on = step
        self._run.record_progress(f"the step {step} of {self._name}")

    def _run_step(self, step: Step, kind: type[Context], **particulars: Any) -> Context:
        self._start(step.name)
        started = time.perf_counter()
        with progress(f"{self._name}: {step.name}") as show_progress:
            context = kind(
                declaration=step,
                universe=self._name,
                settings=self._settings,
                home=self._run.home,
                store=self._store,
                show_progress=show_progress,
                **particulars,
            )
            after = [self._tasks[other] for other in plan.upstream_of(step) if other in self._tasks]
            self._tasks[step] = run_task(step.name, partial(run_step, context), subject=self._name, after=after)
        self._warnings += context.warnings
        self._step_rows.append(
            {
                "step": step.name,
                "seconds": time.perf_counter() - started,
                "rows_added": context.row_counts.added,
                "rows_retired": context.row_counts.retired,
                "note": "\n".join(context.notes) or None,
                "settings": step.settings_json(self._settings),
                "code_digest": self._code_digest(step),
            }
        )
        return context

    def _log_success(self, found: Causes, first_day: date, lateness: Lateness) -> None:
        self._log(
            "run_universes",
            status="completed",
            dirty_from=max(first_day, min(found.values())) if found else None,
            causes=", ".join(found) or None,
            settings=self._settings.model_dump_json(),
            checked_through=lateness.checked_through,
            n_closes_behind=lateness.n_closes,
        )
        for row in self._step_rows:
            self._log("run_steps", **row)
        for step, causes in self._causes.items():
            for cause, day in causes.items():
                self._log("run_causes", step=step.name, cause=cause, recomputed_from=max(day, first_day))

    def _log(self, table: str, **values: object) -> None:
        self._store.append(table, {"run_id": self._store.run_id, "universe": self._name, **values})


def run_step(context: StepContext) -> None:
    """Read the warehouse, call the mathematics and write rows."""
    context.declaration.work(context)
    log = get_run_logger()
    for note in context.notes:
        log.info("%s", note)
    for table, counts in context.rows_by_table.items():
        log.info("%s: %d rows added, %d retired", table, counts.added, counts.retired)
    log.info("In all: %d rows added, %d retired", context.row_counts.added, context.row_counts.retired)
