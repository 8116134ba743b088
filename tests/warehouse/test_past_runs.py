"""A view's `_at` macro shows the past however the view's query is written."""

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
