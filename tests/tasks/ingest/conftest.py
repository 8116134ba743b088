"""Runs ingest and the positions step on a real warehouse in memory, which is far quicker than the whole flow."""

from datetime import date
from types import SimpleNamespace

import duckdb
import pytest
from fake_yahoo import fake_yahoo
from homes import Home
from prefect.context import SyncClientContext

from eigenmart.errors import UserError
from eigenmart.flows.keeping import keep_books
from eigenmart.settings.loading import Settings
from eigenmart.settings.universe import UniverseSettings
from eigenmart.tasks.changes import CODE, SETTINGS, Changes
from eigenmart.tasks.ingest import INGEST
from eigenmart.tasks.ingest.context import IngestContext, Lateness
from eigenmart.tasks.ingest.fingerprints import forget_fingerprints
from eigenmart.tasks.market import Market
from eigenmart.tasks.positions import POSITIONS
from eigenmart.tasks.positions.context import PositionsContext
from eigenmart.warehouse import catalog, journal, schema
from eigenmart.warehouse.store import Scope, Store


class Desk(Home):
    """One universe. `night` treats settings and errors as the flow does."""

    def __init__(self, path, connection):
        super().__init__(path)
        self.connection, self.options = connection, {"prices": "prices.parquet"}
        self.built_with, self.run_id, self.had_books = None, 0, False

    def configure(self, **options):
        self.options |= options
        return self

    def prices(self, bars):
        return self.write("prices.parquet", bars)

    def night(self, as_of=None, is_upgraded=False, accepts_losses=False, lateness=None, **context):
        as_of = date.fromisoformat(as_of) if isinstance(as_of, str) else as_of
        settings = UniverseSettings(**self.options)
        self.run_id += 1
        files, started_at = self.keep(as_of, accepts_losses), journal.now()
        store, has_changed = Store(self.connection, self.run_id), INGEST.settings_json(settings) != self.built_with
        self.step = IngestContext(
            declaration=INGEST,
            universe=self.path.name,
            settings=settings,
            home=self.path,
            store=store,
            show_progress=lambda done, total: None,
            as_of=as_of,
            book_files=files,
            own_causes={cause: date.min for cause, holds in ((SETTINGS, has_changed), (CODE, is_upgraded)) if holds},
            changes=Changes(),
            accepts_losses=accepts_losses,
            lateness_by_the_clock=lambda days, holidays: lateness or Lateness(None, 0),
            **context,
        )
        try:
            INGEST.work(self.step)
            if settings.holdings or self.had_books:
                self._update_positions(settings)
        except UserError:
            store.undo(self.path.name)
            forget_fingerprints(store, self.path.name)
            raise
        build = {"universe": self.path.name, "status": "completed", "settings": settings.model_dump_json()}
        build["checked_through"] = self.step.lateness.checked_through
        store.append("run_universes", {"run_id": self.run_id, **build})
        store.append("runs", {"run_id": self.run_id, "started_at": started_at})
        self.built_with, causes = INGEST.settings_json(settings), self.step.changes.causes
        return SimpleNamespace(dirty_from=min(causes.values(), default=None), causes=list(causes))

    def keep(self, as_of=None, is_confirmed=False):
        """All that a run does if it then fails."""
        settings = Settings(universes={self.path.name: UniverseSettings(**self.options)})
        return keep_books(self.path, settings, as_of, is_confirmed, is_dry=False)[self.path.name]

    def _update_positions(self, settings):
        """Its notes, warnings and causes are added to those of ingest."""
        ingest, self.had_books = self.step, True
        shared = ("universe", "home", "store", "own_causes", "changes", "show_progress", "notes", "warnings")
        step = PositionsContext(
            declaration=POSITIONS,
            settings=settings,
            market=Market(ingest.store, ingest.universe),
            workers=None,
            since=date.min,
            ingested=ingest.handover,
            **{name: getattr(ingest, name) for name in shared},
        )
        POSITIONS.work(step)
        for cause, day in step.found_causes.items():
            ingest.changes.add("book_positions", cause, day)

    def read(self, table, *columns, **where):
        return self.step.store.read(table, Scope(self.path.name, where=where), columns)

    def tables(self):
        """Without the nights' books, which a fresh load cannot know."""
        names = [name for name, table in catalog.tables().items() if table.topic in ("prices", "listings")]
        return {name: self.read(name) for name in (*names, "holdings")}

    def twin(self, name="twin"):
        """A universe with the same files and settings, and no past."""
        twin = Desk(self.path.with_name(f"{self.path.name}-{name}"), self.connection)
        for file in filter(lambda file: file.is_file(), self.path.iterdir()):
            (twin.path / file.name).write_bytes(file.read_bytes())
        return twin.configure(**self.options)


@pytest.fixture(scope="session")
def shared_warehouse():
    # Outside a flow, each download would make its own client for Prefect.
    with duckdb.connect(config={"threads": 1}) as connection, SyncClientContext.get_or_create():
        schema.install(connection)
        yield connection


@pytest.fixture
def desk(tmp_path, shared_warehouse):
    return Desk(tmp_path / tmp_path.name, shared_warehouse)


@pytest.fixture
def yahoo(monkeypatch):
    # A flow asks the server for this once. Outside one, each download would.
    monkeypatch.setattr("prefect.results._read_server_default_result_storage_block_id", lambda: None)
    with fake_yahoo() as stand_in:
        yield stand_in
