import copy
import shutil
import socket
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

import loop_reader
import polars as pl
import psycopg
import pytest
from postgres import PASSWORD, assert_mirrored, free_port, postgres_fixture  # noqa: F401
from toy_warehouse import TABLES, VIEWS, Toy, names, readings, toy_fixture  # noqa: F401

from eigenmart.errors import UserError
from eigenmart.warehouse import postgres as connection_module
from eigenmart.warehouse.mirror import sync_mirror

SCHEMA = "mart"


@pytest.fixture
def sync(toy, postgres):
    """Syncs, and checks that the mirror then equals the release."""
    postgres.sql(f"drop schema if exists {SCHEMA}, theirs cascade")
    toy.publish(readings=readings([1, 2], [3, 4]), names=names("Acme", "O'Brien \\ Søn"))

    def sync(source=toy, **options):
        n_changed = sync_mirror(source.path, postgres.url, SCHEMA, **options)
        assert_mirrored(source.path, postgres, SCHEMA)
        return n_changed

    return sync


def row_versions(postgres, table):
    """PostgreSQL's own record of which transaction wrote each row."""
    return set(postgres.sql(f"select xmin::text, ctid::text from {SCHEMA}.{table}"))


def test_only_changes_are_sent(toy, postgres, sync):
    assert sync() == 4 + 2 + 2 + 1  # readings, names, totals, runs
    assert sync() == 0
    stored, totals = row_versions(postgres, "readings_stored"), row_versions(postgres, "totals")
    toy.publish(readings=readings([1, 2], [3, 5], [6, 7]))
    assert sync() == (1 + 3) + (1 + 2) + 1
    assert len(stored & row_versions(postgres, "readings_stored")) == 3
    assert len(totals & row_versions(postgres, "totals")) == 1


def test_a_derived_column_changes_without_its_rows_being_sent(toy, postgres, sync):
    sync()
    stored = row_versions(postgres, "readings_stored")
    toy.publish(names=names("Acme", "Other", scale=10.0))
    sync()
    assert postgres.sql("select sum(scaled) from mart.readings") == [(100,)]
    assert row_versions(postgres, "readings_stored") == stored


def test_a_server_that_was_down_is_caught_up(toy, postgres, sync):
    sync()
    toy.publish(readings=readings([9, 2], [3, 4], [5, 6]))
    postgres.stop()
    try:
        with pytest.raises(UserError, match="nothing is listening"):
            sync()
    finally:
        postgres.start()
    toy.publish(readings=readings([1], [3, 4], [8, 6]))  # one row is back as it was, one is gone, one changed twice
    sync()
    toy.publish(readings=None)
    sync()


def test_reloads_when_the_run_it_saw_was_pruned(toy, sync):
    sync()
    toy.publish(readings=readings([7]))
    toy.publish("delete from history.readings where retired_run <= 2; update runs set is_kept = false where run_id = 1")
    sync()


def test_another_warehouse_with_the_same_run_numbers_must_ask_to_replace_it(toy, postgres, sync, tmp_path):
    sync()
    other = Toy(tmp_path / "other", toy.sql_folder).publish(readings=readings([5, 6], [7, 8]), names=names("X", "Y"))
    with pytest.raises(UserError, match=f"mirrors another warehouse, in {toy.path}.*--replace-mirror"):
        sync(other)
    assert_mirrored(toy.path, postgres, SCHEMA)
    sync(other, may_replace=True)
    sync(other.publish())
    shutil.rmtree(other.path)  # as if it were on another machine
    with pytest.raises(UserError, match="mirrors another warehouse"):
        sync(toy)


def test_a_home_that_was_moved_keeps_its_mirror_and_a_copy_does_not_get_it(toy, sync, tmp_path):
    sync()
    twin = copy.copy(toy)
    twin.path = shutil.copytree(toy.path, tmp_path / "twin", symlinks=True)
    with pytest.raises(UserError, match="mirrors another warehouse"):
        sync(twin.publish(readings=readings([9])))
    shutil.rmtree(toy.path)
    sync(twin)


def new_database(postgres, name, options=""):
    with postgres.connect(autocommit=True) as connection:
        connection.execute(f"create database {name} template template0 {options}")
    server = copy.copy(postgres)
    server.url = f"{postgres.url.removesuffix('postgres')}{name}"
    return server


def test_names_are_whole_in_a_latin1_database_or_the_cause_is_named(toy, postgres):
    latin = new_database(postgres, "latin", "encoding 'LATIN1'")
    sync_mirror(toy.publish(names=names("Nestlé", "Ørsted")).path, latin.url, SCHEMA)
    assert latin.sql("select name, length(name) from mart.names order by symbol") == [("Nestlé", 6), ("Ørsted", 6)]
    # As format 1 left it.
    latin.sql("update mart.names set name = 'garbled'; delete from mart.eigenmart_mirror where relation ~ 'mirror'")
    sync_mirror(toy.path, latin.url, SCHEMA)
    assert latin.sql("select min(name) from mart.names") == [("Nestlé",)]
    with pytest.raises(UserError, match=r"no equivalent in encoding.*encoding UTF8"):
        sync_mirror(toy.publish(names=names("贵州茅台")).path, latin.url, SCHEMA)


@pytest.mark.parametrize("is_published_first", [True, False])
def test_works_under_a_publication_of_all_tables_and_without_temporary_ones(toy, postgres, is_published_first):
    name = f"strict_{is_published_first}".lower()
    strict, publish = new_database(postgres, name), "create publication everything for all tables"
    strict.sql(f"revoke temp on database {name} from public; create role {name} login password 'p'")
    strict.sql(f"create schema mart authorization {name}; {publish if is_published_first else ''}")
    url = f"postgresql://{name}:p@127.0.0.1:{postgres.port}/{name}"
    sync_mirror(toy.publish(readings=readings([1, 2], [3, 4])).path, url, SCHEMA)
    strict.sql("select 1" if is_published_first else publish)
    sync_mirror(toy.publish(readings=readings([1, 5])).path, url, SCHEMA)
    toy.declare(TABLES.replace("    value double,", "    n integer, -- New.\n    value double,"))
    sync_mirror(toy.publish("alter table history.readings add column n integer").path, url, SCHEMA)
    assert_mirrored(toy.path, strict, SCHEMA)


def test_repairs_what_was_emptied_or_dropped(postgres, sync):
    sync()
    postgres.sql("delete from mart.names; drop table mart.totals; drop view mart.readings; delete from mart.runs")
    sync()


def test_a_table_too_long_to_count_is_sent_again_only_if_it_was_emptied(toy, postgres, sync, monkeypatch):
    monkeypatch.setattr("eigenmart.warehouse.mirror._ROWS_COUNTED", 2)
    sync()
    assert sync(toy.publish(readings=readings([1, 2], [3, 4], [5, 6]))) == 2 + 1 + 1  # readings, totals, runs
    assert postgres.sql("select n_rows from mart.eigenmart_mirror where relation = 'readings_stored'") == [(6,)]
    postgres.sql("truncate mart.readings_stored")
    assert sync() == 6


def test_follows_a_schema_change_and_keeps_what_users_built_on_it(toy, postgres, sync):
    sync()
    postgres.sql("create schema theirs; create view theirs.report as select name from mart.names")
    tables = TABLES.replace("    value double,", "    n integer, -- New.\n    value double,")
    tables = tables.replace("    scale double,", "    is_big boolean, -- Also new.\n    scale double,")
    toy.declare(tables.replace("In words.", "Reworded."), VIEWS.replace("view totals", "view sums"))
    toy.publish(
        "alter table history.readings add column n integer; alter table history.names add column is_big boolean",
        readings=readings([1, 2]).with_columns(n=pl.Series([5, 6])),
    )
    sync()
    assert postgres.sql("select to_regclass('mart.totals'), col_description('mart.names'::regclass, 3)") == [
        (None, "Reworded.")
    ]
    assert len(postgres.sql("select * from theirs.report")) == 2
    toy.declare(tables, VIEWS.replace("view totals", "view sums").replace("value * scale", "value + scale"))
    toy.publish()
    sync()


@pytest.mark.parametrize(
    "statement",
    [
        "create table mart.names as select 1 as mine",
        "create table mart.eigenmart_mirror as select 1 as mine",
        "create function mart.mine() returns integer return 1",
    ],
)
def test_refuses_a_schema_that_is_in_use(postgres, sync, statement):
    postgres.sql(f"create schema mart; {statement}")
    with pytest.raises(UserError, match="did not make"):
        sync()
    assert postgres.sql("select to_regclass('mart.runs')") == [(None,)]


def test_refuses_when_someone_has_moved_in_but_allows_their_indexes(toy, postgres, sync):
    sync()
    postgres.sql("create index on mart.totals (date)")
    sync(toy.publish())
    postgres.sql("create view mart.mine as select 1")
    with pytest.raises(UserError, match="view mine"):
        sync(toy.publish())
    assert postgres.sql("select max(run_id) from mart.runs") == [(2,)]


def test_needs_and_touches_only_its_own_schema(toy, postgres, sync):
    name = 'Odd "name"; --'
    postgres.sql("create role loader login password 'p?w'; create table public.names as select 1 as mine")
    url = f"postgres://loader:p?w@127.0.0.1:{postgres.port}/postgres?application_name=test"
    with pytest.raises(UserError, match=r"permission denied.*owner of its schema"):
        sync_mirror(toy.path, url, name)
    postgres.sql('create schema "Odd ""name""; --" authorization loader')
    sync_mirror(toy.path, url, name)
    sync_mirror(toy.publish(readings=readings([5])).path, url, name)
    assert_mirrored(toy.path, postgres, name)
    assert postgres.sql("select * from public.names") == [(1,)]
    for bad in ("", "pg_catalog", "x" * 64):
        with pytest.raises(UserError, match="cannot be the mirror's schema"):
            sync_mirror(toy.path, url, bad)


def test_a_failure_half_way_changes_nothing(toy, postgres, sync, monkeypatch):
    sync()
    toy.publish(readings=readings([5, 6]))
    monkeypatch.setattr(connection_module, "LOCK_SECONDS", 0.1)
    with postgres.connect() as other:
        other.execute("lock mart.totals in share mode")
        with pytest.raises(UserError, match=r"left as it was.*held a lock"):
            sync()
    assert postgres.sql("select sum(value), (select max(run_id) from mart.runs) from mart.readings") == [(10, 1)]
    sync()


def test_two_syncs_at_once_take_turns(toy, postgres, sync):
    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(lambda _: sync_mirror(toy.path, postgres.url, SCHEMA), range(2))) == [0, 9]


def test_readers_loop_through_ten_releases(toy, postgres, sync):
    def publish(n):
        toy.publish(readings=readings(*[[n, n]] * n))
        sync_mirror(toy.path, postgres.url, SCHEMA)

    parts = [query.replace("from ", f"from {SCHEMA}.") for query in loop_reader.QUERIES]
    seen, progress, is_done = [set(), set()], threading.Condition(), threading.Event()

    def read(in_one_statement):
        with postgres.connect() as connection:
            if not in_one_statement:
                connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
            queries = ["select " + ", ".join(f"({part})" for part in parts)] if in_one_statement else parts
            while not is_done.is_set():
                (run,) = {value for query in queries for value in connection.execute(query).fetchone()}
                connection.commit()
                with progress:
                    seen[in_one_statement].add(run)
                    progress.notify()

    publish(2)
    with postgres.connect() as idle, ThreadPoolExecutor() as pool:
        idle.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        assert [idle.execute(part).fetchone()[0] for part in parts] == [2] * 4
        readers = [pool.submit(read, mode) for mode in (False, True)]
        try:
            for n in range(3, 13):
                publish(n)
                with progress:
                    assert progress.wait_for(lambda n=n: all(n in runs for runs in seen), timeout=30)
        finally:
            is_done.set()
            for reader in readers:
                reader.result()
        assert [idle.execute(part).fetchone()[0] for part in parts] == [2] * 4


def test_errors_name_the_cause_and_no_secret(toy, postgres, sync, capfd, caplog):
    address = f"127.0.0.1:{postgres.port}"
    for url, cause in {
        f"postgresql://postgres:Secret-wrong@{address}/postgres": "refused the login",
        f"postgresql://{address}/postgres?user=postgres&password=Secret-wrong": "refused the login",
        f"postgresql://postgres:{PASSWORD}@{address}/nothing": "database does not exist",
        f"postgresql://postgres:{PASSWORD}@127.0.0.1:{free_port()}/postgres": "nothing is listening",
        f"postgresql://postgres:Secret%zz@{address}/postgres": "%-encoded",
        f"postgresql://postgres:{PASSWORD}@{address}/postgres?Secret": "%-encoded",
        f"postgresql+psycopg://postgres:{PASSWORD}@{address}/postgres": "write it as postgresql://",
    }.items():
        with pytest.raises(UserError, match=cause) as raised:
            sync_mirror(toy.path, url, SCHEMA)
        assert "Secret" not in "".join(traceback.format_exception(raised.value))
    sync()
    assert "Secret" not in f"{capfd.readouterr()} {caplog.text} {postgres.sql('select * from mart.eigenmart_mirror')}"


def test_gives_up_on_a_server_that_never_answers(toy):
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(UserError, match="did not answer"):
        sync_mirror(toy.path, f"postgresql://127.0.0.1:{silent.getsockname()[1]}/x?connect_timeout=2", SCHEMA)


def test_names_the_missing_extra(toy, monkeypatch):
    monkeypatch.setitem(sys.modules, "adbc_driver_postgresql", None)
    with pytest.raises(UserError, match="postgres extra"):
        sync_mirror(toy.path, f"postgresql://127.0.0.1:{free_port()}/x", SCHEMA)
