"""The clients that BI tools are built on, against the demo and its mirror."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from datetime import date, datetime
from pathlib import Path

import duckdb
import loop_reader
import pytest
import sqlalchemy
from next_night import next_night
from postgres import PASSWORD, assert_mirrored, postgres_fixture, require  # noqa: F401
from toy_warehouse import names, readings, toy_fixture  # noqa: F401

from eigenmart.warehouse import catalog
from eigenmart.warehouse.mirror import sync_mirror
from eigenmart.warehouse.releases import open_release
from eigenmart.warehouse.sql_files import read_sql, sql_names

ROOT = Path(__file__).parents[2]
DUCKDB_1_4 = ROOT / ".duckdb14_cache"
# DuckDB's type: what SQLAlchemy and JDBC should make of it.
TYPES = {
    "VARCHAR": (str, "VARCHAR"),
    "DATE": (date, "DATE"),
    "TIMESTAMP": (datetime, "TIMESTAMP"),
    "DOUBLE": (float, "DOUBLE"),
    "INTEGER": (int, "INTEGER"),
    "BIGINT": (int, "BIGINT"),
    "BOOLEAN": (bool, "BIT"),
}
READ_EVERYTHING = """
import duckdb, json, sys
connection = duckdb.connect(sys.argv[1], read_only=True)
counts = {source: connection.sql(f"select count(columns(*)) from {source}").fetchall()[0] for source in sys.argv[2:]}
print(json.dumps([duckdb.__version__, counts]))
"""


@pytest.fixture(scope="module")
def declared(demo_home):
    """For each table and view, its columns with their DuckDB types."""
    with open_release(demo_home.path) as connection:
        return {
            name: list(zip(relation.columns, map(str, connection.table(name).types), strict=True))
            for name, relation in catalog.published().items()
        }


@pytest.fixture(scope="module")
def mirrored(demo_home, postgres):
    """The rows that the demo's first and second night sent to the schema `eigenmart`."""
    homes = demo_home, next_night(demo_home)
    return [sync_mirror(home.path, postgres.url, "eigenmart", may_replace=True) for home in homes]


def test_a_real_night_sends_little_and_leaves_the_mirror_equal(demo_home, postgres, mirrored):
    first_load, night = mirrored
    assert 0 < night < first_load / 20
    assert_mirrored(next_night(demo_home).path, postgres, "eigenmart")
    # TEC1's dividend changed every adj_close, and none of its old rows was written again.
    query = "select count(*) from eigenmart.prices_stored where symbol = 'TEC1' group by xmin::text order by 1"
    assert postgres.sql(query) == [(1,), (1040,)]


@pytest.mark.usefixtures("mirrored")
def test_the_examples_give_as_many_rows_on_postgresql(demo_home, postgres):
    with postgres.connect(options="-c search_path=eigenmart") as connection:
        for query in map(read_sql, sql_names("examples")):
            if "DuckDB only" not in query:
                assert connection.execute(query).rowcount == len(next_night(demo_home).sql(query)), query


def assert_reflected(engine, schema, declared):
    inspector = sqlalchemy.inspect(engine)
    assert set(declared) <= {*inspector.get_table_names(schema), *inspector.get_view_names(schema)}
    for name, columns in declared.items():
        found = [(c["name"], c["type"].python_type, c["comment"]) for c in inspector.get_columns(name, schema)]
        assert found == [(column.name, TYPES[kind][0], column.comment) for column, kind in columns]
    coherence = sqlalchemy.Table("coherence", sqlalchemy.MetaData(), schema=schema, autoload_with=engine)
    with engine.connect() as connection:
        assert connection.scalar(sqlalchemy.func.min(coherence.c.date).select()) == date(2021, 3, 29)
    engine.dispose()


def test_sqlalchemy_reflects_duckdb(demo_home, declared, tmp_path):
    # A copy, because one process cannot open a file twice with different options.
    file = shutil.copy(demo_home.path / "warehouse.duckdb", tmp_path)
    assert_reflected(sqlalchemy.create_engine(f"duckdb:///{file}?access_mode=read_only"), "main", declared)


@pytest.mark.usefixtures("mirrored")
def test_sqlalchemy_reflects_postgresql(postgres, declared):
    engine = sqlalchemy.create_engine(postgres.url.replace("postgresql:", "postgresql+psycopg:"))
    assert_reflected(engine, "eigenmart", declared)


@pytest.mark.usefixtures("mirrored")
def test_jdbc_lists_types_keys_and_comments(postgres, declared):
    driver = Path("/usr/share/java/postgresql.jar")
    require(shutil.which("javac") and driver.exists(), "A JDK with PostgreSQL's JDBC driver")
    url = f"jdbc:postgresql://127.0.0.1:{postgres.port}/postgres"
    command = ["java", "-cp", driver, ROOT / "tests/support/ListTables.java", url, "postgres", PASSWORD, "eigenmart"]
    listed = {tuple(line.split("\t")) for line in subprocess.check_output(command, text=True).splitlines()}
    keys = {name: () if relation.query else relation.key for name, relation in catalog.published().items()}
    assert {row for row in listed if row[0] in declared} == {
        (name, column.name, TYPES[kind][1], str(column.name in keys[name]).lower(), column.comment)
        for name, columns in declared.items()
        for column, kind in columns
    }
    assert [row[1] for row in sorted(listed) if row[0] == "prices_stored" and row[3] == "true"] == [
        "date",
        "symbol",
        "universe",
    ]


@pytest.mark.slow
def test_duckdb_1_4_reads_every_table_view_and_macro(demo_home):
    require(DUCKDB_1_4.exists(), "DuckDB 1.4")
    home = next_night(demo_home)
    sources = [source for name in catalog.published() for source in (name, f"{name}_at(1)")]
    sources += [f"history.{name}" for name in catalog.tables()]
    command = [sys.executable, "-c", READ_EVERYTHING, home.path / "warehouse.duckdb", *sources]
    version, counts = json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(DUCKDB_1_4)}))
    assert version.startswith("1.4.")
    with open_release(home.path) as connection:
        for source in sources:
            assert tuple(counts[source]) == connection.sql(f"select count(columns(*)) from {source}").fetchall()[0]


@pytest.mark.slow
def test_duckdb_readers_loop_through_ten_releases(toy):
    require(DUCKDB_1_4.exists(), "DuckDB 1.4")
    toy.publish(readings=readings([1, 1]), names=names("A", "B"))
    command = [sys.executable, loop_reader.__file__, toy.path / "warehouse.duckdb", "11"]
    with ExitStack() as stack:
        readers = []
        for environment in (os.environ, os.environ | {"PYTHONPATH": str(DUCKDB_1_4)}):
            readers.append(stack.enter_context(subprocess.Popen(command, env=environment, stdout=subprocess.PIPE)))
            stack.callback(readers[-1].kill)
        assert [reader.stdout.readline()[:3].decode() for reader in readers] == [duckdb.__version__[:3], "1.4"]
        idle = stack.enter_context(open_release(toy.path))
        for n in range(1, 12):
            if n > 1:
                toy.publish(readings=readings(*[[n, n]] * n))
            assert [reader.stdout.readline() for reader in readers] == [b"%d\n" % n] * 2
        assert [reader.wait(60) for reader in readers] == [0, 0]
        # Its release has long been deleted.
        assert [idle.sql(query).fetchall() for query in loop_reader.QUERIES] == [[(1,)]] * 4
