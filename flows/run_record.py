"""Opens a run's draft, and publishes it with `runs` brought up to date from the journal."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from pathlib import Path

from eigenmart.flows.failures import full_disk_named
from eigenmart.flows.journaling import alerts_name, breaches_name, orders_name
from eigenmart.report.blocks import Row
from eigenmart.report.breaches import alert_line, recent_alerts, untold
from eigenmart.report.open_orders import newly_due, open_rebalances, orders_line
from eigenmart.report.summary import new_alerts
from eigenmart.settings.loading import Settings
from eigenmart.tasks import notify
from eigenmart.warehouse import journal, schema
from eigenmart.warehouse.book_readers import restrict_earlier_files
from eigenmart.warehouse.drafts import open_draft
from eigenmart.warehouse.journal import Entry
from eigenmart.warehouse.recovery import Base
from eigenmart.warehouse.sql_files import read_sql
from eigenmart.warehouse.store import Store
from eigenmart.words import count, some


@dataclass
class Run:
    home: Path
    settings: Settings
    as_of: date | None
    accepts_losses: bool
    store: Store
    entry: Entry
    last_days: dict[str, date]  # where each universe stood before it
    errors: dict[str, str] = field(default_factory=dict)  # why each of these universes was not updated
    warnings: list[str] = field(default_factory=list)  # these make the run partial too
    notes: list[str] = field(default_factory=list)  # for the summary alone
    is_worth_retrying: bool = False  # a close is late, or a source failed in a way that may pass

    @property
    def problems(self) -> list[str]:
        return [*(f"{name}: {error}" for name, error in self.errors.items()), *self.warnings]

    def record_progress(self, work: str) -> None:
        """A process that the system kills for lack of memory can say nothing afterwards."""
        journal.record(self.home, replace(self.entry, error=f"{journal.KILLED} It had reached {work}."))


@contextmanager
def open_run(home: Path, settings: Settings, as_of: date | None, accepts_losses: bool, entry: Entry) -> Iterator[Run]:
    """Publish what the block wrote if it ends well."""
    # The disk is looked at before the draft is deleted, which frees the room that the run lacked.
    with open_draft(home, entry.run_id) as draft, full_disk_named(home):
        schema.install(draft.connection)
        store = Store(draft.connection, entry.run_id)
        last_days = dict(store.query("stored_universes").iter_rows())
        run = Run(home, settings, as_of, accepts_losses, store, entry, last_days, notes=draft.base.repairs)
        _log_earlier_runs(run, draft.base)
        if too_open := restrict_earlier_files(home, draft.connection):
            run.warnings.append(
                f"More accounts can read {some(list(map(str, too_open)), 3)} than can read the books' files. "
                "A run by the owner of those files, or by root, restricts them all."
            )
        known_breaches = recent_alerts(draft.connection, last_days)
        known_rebalances = open_rebalances(draft.connection)
        yield run
        # Warned of here and not in the orders step, which is skipped on a night with nothing new.
        rebalances = open_rebalances(draft.connection)
        run.warnings += [
            f"{row['universe']}: The book {row['portfolio']} has no orders: {row['problem']}."
            for row in rebalances
            if row["problem"]
        ]
        entry.status, entry.error = ("partial", "\n".join(run.problems)) if run.problems else ("completed", None)
        entry.finished_at = journal.now()
        store.append("runs", asdict(entry) | {"is_kept": True})
        # Posted first, since no later run would find them new.
        if settings.notify.alerts and (alerts := new_alerts(draft.connection, last_days)):
            message = notify.Message(f"Eigenmart: {count(len(alerts), 'coherence alert')}", "\n".join(alerts))
            notify.post(home, alerts_name(entry.run_id), message)
        if breaches := untold(recent_alerts(draft.connection, last_days), known_breaches, last_days):
            title = f"Eigenmart: breach in {some(list(dict.fromkeys(row['portfolio'] for row in breaches)), 3)}"
            notify.post(home, breaches_name(entry.run_id), notify.Message(title, "\n".join(map(alert_line, breaches))))
        if past := [alert_line(row) for row in breaches if not row["is_open"]]:
            run.notes.append(f"Breaches that are over, but new to this run: {some(past, 5, '; ')}.")
        if due := newly_due(rebalances, known_rebalances):
            notify.post(home, orders_name(entry.run_id), _orders_message(due))
        cleanup = draft.publish()
        run.notes += cleanup.set_aside
        run.warnings += cleanup.failures
        for failure in cleanup.failures:
            entry.add_error(failure)


def _orders_message(due: list[Row]) -> notify.Message:
    lines = [f"Book {row['portfolio']} in {row['universe']}, {row['date']}: {orders_line(row)}" for row in due]
    return notify.Message(f"Eigenmart: orders due for {some([row['portfolio'] for row in due], 3)}", "\n".join(lines))


def _log_earlier_runs(run: Run, base: Base) -> None:
    """Add what has happened since the base was published: to its own run, and to those that it does not hold."""
    last_logged: int = run.store.query("last_run").item()
    if last_logged:
        _complete_last_run(run, last_logged)
    lost = []
    for run_id in journal.run_ids(run.home):
        if last_logged < run_id < run.entry.run_id:
            if earlier := journal.read(run.home, run_id):
                lost += [str(run_id)] if earlier.status in journal.PUBLISHED else []
                if earlier.status == "running":
                    earlier.end_as_killed(has_published=False)
                run.store.append("runs", asdict(earlier) | {"is_kept": False})
            else:
                error = "Its file in the journal is empty or damaged, as after a full disk."
                run.store.append("runs", {"run_id": run_id, "status": "failed", "error": error, "is_kept": False})
                run.notes.append(f"The journal's file of run {run_id} is damaged, so `runs` lists it as failed.")
    if base.unsound or lost:
        faults = [f"Release {folder.name} {fault}." for folder, fault in base.unsound.items()]
        start = f"built on release {base.folder.name} and caught up" if base.folder else "built everything again"
        unshown = f" Run {some(lost)} can no longer be shown." if lost else ""
        run.warnings.append(f"{' '.join(faults) or 'The newest release is gone.'} This run {start}.{unshown}")


def _complete_last_run(run: Run, run_id: int) -> None:
    """Its report, mirror or messages may have failed after it had published."""
    logged = Entry(**run.store.query("run_entry", run_id=run_id).row(0, named=True))
    recorded = journal.read(run.home, run_id)
    if not recorded:
        journal.record(run.home, logged)
        run.notes.append(f"The journal's file of run {run_id} was missing or damaged, and is restored from `runs`.")
    elif recorded.error and (recorded.status, recorded.started_at[:19]) == ("partial", logged.started_at[:19]):
        for line in recorded.error.splitlines():
            logged.add_error(line)
        run.store.connection.execute(read_sql("versions/amend_run"), [logged.status, logged.error, run_id])
