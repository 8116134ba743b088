"""A view's `_at` macro shows the past however the view's query is written."""

import shutil

import duckdb
import pytest
from toy_warehouse import VIEWS, names, readings, toy_fixture  # noqa: F401

import eigenmart
from eigenmart.warehouse.releases import open_release


def declare(toy, query):
    toy.declare(views=f"{VIEWS}\n-- Under test.\ncreate view probe (\n    total -- A sum.\n) as\n{query};\n")


@pytest.mark.parametrize(
    "query",
    [
        "select sum(value * scale) from readings, names",
        "SELECT SUM(value * scale) FROM Readings CROSS JOIN NAMES",
        'select sum(value * scale) from "readings" join /* a comment */ "names" using (symbol)',
        "select sum(value * scale) from (readings natural join names) where 'from totals' is not null",
        "select (from totals select total) * (select scale from range(1), names)",
    ],
)
def test_a_views_past_reads_the_past_of_all_its_sources(toy, query):
    declare(toy, query)
    toy.publish(readings=readings([2]), names=names("A", scale=3)).publish(
        readings=readings([5]), names=names("A", scale=7)
    )
    with open_release(toy.path) as connection:
        assert [connection.sql(f"from {source}").fetchall() for source in ("probe_at(1)", "probe")] == [[(6,)], [(35,)]]


@pytest.mark.parametrize("source", ["main.readings", "history.readings", "query_table('readings')"])
def test_a_view_whose_past_cannot_be_derived_is_refused(toy, source):
    declare(toy, f"select sum(value) from {source}")
    with pytest.raises(ValueError, match="probe must read tables by their plain names"):
        toy.publish()


def test_every_way_of_naming_a_table_shows_the_run_that_was_opened(toy):
    toy.publish(readings=readings([2]), names=names("A", scale=3)).publish(readings=readings([5]))
    with eigenmart.open(toy.path, run=1) as past, eigenmart.open(toy.path) as present:
        for query in (
            "select value * scale FROM Readings, main.names;",
            "select scaled from readings -- a comment",
            "select 3 * A from (pivot readings on symbol using sum(value) group by date)",
        ):
            assert (past.sql(query).item(), present.sql(query).item()) == (6, 15)
        assert past.sql("select run_id from runs").item() == 1
        with duckdb.connect(toy.path / "warehouse.duckdb", read_only=True) as users_own:
            assert users_own.sql("select value from readings").fetchall() == [(5,)]


@pytest.mark.parametrize("alias", ["other", "warehouse", '"last year"'])
def test_the_macros_of_an_attached_warehouse_never_read_the_current_one(toy, tmp_path, alias):
    # Two copies of one home are the hardest to tell apart: they share a first run, and each has a second.
    toy.publish(readings=readings([1]), names=names("A"))
    copy = shutil.copytree(toy.path, tmp_path / "copy", symlinks=True)
    first = toy.publish(readings=readings([2])).path
    toy.path, toy.run_id = copy, 1
    toy.publish(readings=readings([3]))
    with duckdb.connect() as connection:
        connection.execute(f"attach '{first}/warehouse.duckdb' as first (read_only); use first")
        connection.execute(f"attach '{copy}/warehouse.duckdb' as {alias} (read_only)")
        macros = "select distinct function_name from duckdb_functions() where parameters = ['at_run']"
        found = [name for (name,) in connection.sql(macros).fetchall()]
        assert {"readings_at", "totals_at", "runs_at"} <= set(found)
        queries = [f"select count(*) from {alias}.main.{name}(2)" for name in found]
        queries += [f"from {alias}.totals_at(2) where total > 0", f"select {alias}.main.kept_run(2)"]
        for query in queries:
            with pytest.raises(duckdb.InvalidInputException, match="Run USE"):
                connection.sql(query).fetchall()
        assert connection.sql(f"select total from {alias}.totals").fetchall() == [(3,)]
        assert connection.sql("select total from totals_at(2)").fetchall() == [(2,)]
        connection.execute(f"use {alias}")
        assert connection.sql("select total from totals_at(2)").fetchall() == [(3,)]
