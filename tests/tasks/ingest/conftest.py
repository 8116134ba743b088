"""Runs ingest alone on a real warehouse in memory, which is a hundred times quicker than the whole flow."""

from datetime import date

import duckdb
import pytest
from fake_yahoo import fake_yahoo
from homes import Home

from tasks.ingest import ingest
from tasks.settings import UniverseSettings
from tasks.step import Step
from warehouse import catalog, schema
from warehouse.store import Scope, Store


class Desk(Home):
    """One universe. `night` treats settings and errors as the flow does."""

    def __init__(self, path, connection):
        super().__init__(path)
        self.connection, self.options = connection, {"prices": "prices.parquet"}
        self.built_with, self.run_id = None, 0

    def configure(self, **options):
        self.options |= options
        return self

    def prices(self, bars):
        return self.write("prices.parquet", bars)

    def night(self, as_of=None):
        settings = UniverseSettings(**self.options)
        self.run_id += 1
        self.step = Step(
            universe=self.path.name,
            settings=settings,
            home=self.path,
            store=Store(self.connection, self.run_id),
            workers=None,
            show_progress=lambda done, total: None,
        )
        self.connection.begin()
        try:
            as_of = date.fromisoformat(as_of) if isinstance(as_of, str) else as_of
            changes = ingest(self.step, as_of, rebuild=settings != self.built_with)
        except BaseException:
            self.connection.rollback()
            raise
        self.step.store.append("runs", {"run_id": self.run_id})
        build = {"universe": self.path.name, "status": "completed", "settings": settings.model_dump_json()}
        self.step.store.append("run_universes", {"run_id": self.run_id, **build})
        self.connection.commit()
        self.built_with = settings
        return changes

    def read(self, table, *columns, **where):
        return self.step.store.read(table, Scope(self.path.name, where=where), columns)

    def tables(self):
        return {name: self.read(name) for name, table in catalog.tables().items() if table.topic == "prices"}

    def twin(self, name="twin"):
        """A universe with the same files and settings, and no past."""
        twin = Desk(self.path.with_name(f"{self.path.name}-{name}"), self.connection)
        for file in filter(lambda file: file.is_file(), self.path.iterdir()):
            (twin.path / file.name).write_bytes(file.read_bytes())
        return twin.configure(**self.options)


@pytest.fixture(scope="session")
def shared_warehouse():
    with duckdb.connect(config={"threads": 1}) as connection:
        schema.install(connection)
        yield connection


@pytest.fixture
def desk(tmp_path, shared_warehouse):
    return Desk(tmp_path / tmp_path.name, shared_warehouse)


@pytest.fixture
def yahoo():
    with fake_yahoo() as stand_in:
        yield stand_in
