"""Runs a night's reading on a temporary copy of the warehouse, so that `eigenmart check` judges as a run would."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from eigenmart.errors import UserError
from eigenmart.settings.universe import UniverseSettings
from eigenmart.tasks.book_files import BookFiles
from eigenmart.tasks.changes import FIRST_BUILD, SETTINGS, Causes, Changes
from eigenmart.tasks.ingest import INGEST
from eigenmart.tasks.ingest.context import IngestContext
from eigenmart.tasks.market import Market
from eigenmart.tasks.positions import POSITIONS, update_positions
from eigenmart.tasks.positions.books import Outcome
from eigenmart.tasks.positions.context import PositionsContext
from eigenmart.tasks.step import Step
from eigenmart.warehouse import schema
from eigenmart.warehouse.disk import copy_file
from eigenmart.warehouse.releases import DATABASE, current_release
from eigenmart.warehouse.sql_files import read_sql
from eigenmart.warehouse.store import Scope, Store


@dataclass(frozen=True)
class Rehearsal:
    home: Path
    scratch: Path  # takes the place of the home for all that is written
    store: Store

    def ingest(self, universe: str, settings: UniverseSettings, files: BookFiles) -> IngestContext:
        """Raises `UserError` if a run would refuse the universe."""
        step = IngestContext(
            **self._shared(INGEST, universe, settings),
            changes=Changes(),
            as_of=None,
            book_files=files,
            cache_home=self.scratch,
            is_offline=True,
        )
        INGEST.work(step)
        return step

    def positions(
        self, ingest: IngestContext, settings: UniverseSettings
    ) -> tuple[PositionsContext, dict[str, Outcome]]:
        shared, market = self._shared(POSITIONS, ingest.universe, settings), Market(self.store, ingest.universe)
        shared["own_causes"] |= ingest.own_causes
        step = PositionsContext(
            **shared,
            changes=ingest.changes,
            market=market,
            workers=None,  # type: ignore[arg-type]
            since=market.calendar.days[-1],
            ingested=ingest.handover,
        )
        return step, update_positions(step)

    def _shared(self, step: Step, universe: str, settings: UniverseSettings) -> dict[str, Any]:
        return {
            "declaration": step,
            "universe": universe,
            "settings": settings,
            "home": self.home,
            "store": self.store,
            "own_causes": self._own_causes(step, universe, settings),
            "show_progress": lambda *_: None,
        }

    def _own_causes(self, step: Step, universe: str, settings: UniverseSettings) -> Causes:
        if self.store.read("trading_days", Scope(universe)).is_empty():
            return {FIRST_BUILD: date.min}
        last = self.store.query("last_steps", universe=universe).filter(step=step.name)["settings"].to_list()
        return {} if last == [step.settings_json(settings)] else {SETTINGS: date.min}


@contextmanager
def rehearse(home: Path) -> Iterator[Rehearsal]:
    with _folder_for_copy(home) as folder:
        copy = Path(folder, DATABASE)
        if release := current_release(home):
            copy_file(release, copy)
        with duckdb.connect(copy) as connection:
            connection.execute(read_sql("versions/open_draft"))
            connection.execute("pragma disable_checkpoint_on_shutdown")
            schema.install(connection)
            last_run: int = Store(connection, 0).query("last_run").item()
            yield Rehearsal(home, Path(folder), Store(connection, last_run + 1))


def _folder_for_copy(home: Path) -> "TemporaryDirectory[str]":
    """The home folder serves only where the system has no writable temporary folder."""
    for parent in (None, home):
        with suppress(OSError):
            return TemporaryDirectory(prefix=".eigenmart-check-", dir=parent)
    raise UserError(
        f"The check works on a copy of the warehouse, and can write neither to a temporary folder nor to {home}. "
        "Set TMPDIR to a folder that it may write to."
    )
