"""Rows that a test plants: in an empty warehouse in memory, or in the release of a home of its own."""

from datetime import date, timedelta

import duckdb
import polars as pl
import pytest

from eigenmart.warehouse import catalog, schema

DAYS = [date(2023, 1, 1) + timedelta(n) for n in range(300)]
TODAY, YESTERDAY = DAYS[-1], DAYS[-2]


class Planted:
    def __init__(self, connection):
        self.connection = connection

    def add(self, table, **columns):
        """Scalars repeat along the lists, and columns that are not given stay null."""
        is_versioned = table in catalog.tables()
        common = {"universe": "u"} if table != "runs" else {}
        rows = pl.DataFrame(common | columns | ({"added_run": 1} if is_versioned else {}))
        self.connection.register("planted", rows.to_arrow())
        self.connection.execute(f"insert into {'history.' * is_versioned}{table} by name from planted")

    def add_returns(self, symbol, returns, start_date=DAYS[0], end_date=None):
        self.add("symbols", symbol=symbol)
        self.add("memberships", symbol=symbol, start_date=start_date, end_date=end_date)
        days = DAYS[-len(returns) :]
        self.add("prices", symbol=symbol, date=days, total_return=returns, spans_gap=False, is_observed=True)

    def sql(self, query):
        return self.connection.sql(query).pl()


@pytest.fixture(scope="module", name="connection")
def connection_fixture():
    with duckdb.connect() as connection:
        schema.install(connection)
        yield connection


@pytest.fixture(name="planted")
def planted_fixture(connection):
    connection.begin()
    planted = Planted(connection)
    planted.add("trading_days", date=DAYS)
    yield planted
    connection.rollback()


def plant(home, statements):
    """Changes the home's release with SQL. No run can build on it afterwards."""
    (release := (home.path / "warehouse.duckdb").resolve()).parent.chmod(0o755)
    release.chmod(0o644)
    with duckdb.connect(release) as connection:
        connection.execute(statements)
    return home
