"""One universe's part of a night: ingest, then every analysis from the first day that changed."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import TypeVar

from flows.progress import progress
from flows.run_record import Run, code_version
from flows.workers import run_here
from tasks.clusters import compute_clusters
from tasks.coherence import compute_coherence
from tasks.factors import compute_factors
from tasks.features import compute_features
from tasks.ingest import Changes, ingest
from tasks.panel import Market
from tasks.portfolios.rebalance import compute_portfolios
from tasks.residuals import compute_residuals
from tasks.risk import fit_risk_model, report_risk
from tasks.settings import UniverseSettings
from tasks.step import Analysis, Step, Workers
from warehouse.errors import UserError
from warehouse.store import Scope

ANALYSES: dict[str, Callable[[Analysis], None]] = {
    "features": compute_features,
    "factors": compute_factors,
    "clusters": compute_clusters,
    "coherence": compute_coherence,
    "risk_model": fit_risk_model,
    "residuals": compute_residuals,
    "portfolios": compute_portfolios,
    "risk": report_risk,
}

AnyStep = TypeVar("AnyStep", bound=Step)
Result = TypeVar("Result")


@dataclass(frozen=True)
class UniverseNight:
    run: Run
    workers: Workers
    name: str
    settings: UniverseSettings

    def update(self) -> None:
        store = self.run.store
        last_days = store.read("trading_days", Scope(self.name))["date"].tail(2).to_list()
        rebuild_causes = self._rebuild_causes()
        changes = self._ingest(rebuild=bool(rebuild_causes))
        if changes is None:
            return
        market = Market(store, self.name)
        if rebuild_causes or changes.dirty_from:
            latest_days = last_days + market.calendar.days[-2:]
            since = date.min if rebuild_causes else min(changes.dirty_from or date.max, *latest_days)
            for step, analysis in ANALYSES.items():
                self._run_step(step, analysis, partial(Analysis, market=market, since=since))
        dirty_from = date.min if rebuild_causes else changes.dirty_from
        self._log(
            "run_universes",
            status="completed",
            dirty_from=dirty_from and max(dirty_from, market.calendar.days[0]),
            causes=", ".join(rebuild_causes + (changes.causes if last_days else [])) or None,
            settings=self.settings.model_dump_json(),
        )

    def _rebuild_causes(self) -> list[str]:
        store = self.run.store
        if store.read("universes", Scope(self.name)).is_empty():
            return ["first build"]
        settings, code = store.query("last_build", universe=self.name).row(0)
        has_changed = {
            "settings": settings != self.settings.model_dump_json(),
            "code": code != code_version(),
        }
        return [cause for cause, changed in has_changed.items() if changed]

    def _ingest(self, rebuild: bool) -> Changes | None:
        """None if the source cannot be read. The universe then stays as it was, and the others go on."""
        connection = self.run.store.connection
        connection.begin()
        try:
            changes = self._run_step("ingest", partial(ingest, as_of=self.run.as_of, rebuild=rebuild), Step)
        except UserError as error:
            connection.rollback()
            self.run.errors.append(f"{self.name}: {error}")
            self._log("run_universes", status="failed", error=str(error))
            return None
        connection.commit()
        return changes

    def _run_step(self, name: str, work: Callable[[AnyStep], Result], make_step: Callable[..., AnyStep]) -> Result:
        started = time.perf_counter()
        with progress(f"{self.name}: {name}") as show_progress:
            step = make_step(
                universe=self.name,
                settings=self.settings,
                home=self.run.home,
                store=self.run.store,
                workers=self.workers,
                show_progress=show_progress,
            )
            result = run_here(name, partial(work, step), title=self.name)
        self._log(
            "run_steps",
            step=name,
            seconds=time.perf_counter() - started,
            rows_added=step.change.added,
            rows_retired=step.change.retired,
            note="\n".join(step.notes) or None,
        )
        return result

    def _log(self, table: str, **values: object) -> None:
        self.run.store.append(table, {"run_id": self.run.store.run_id, "universe": self.name, **values})
