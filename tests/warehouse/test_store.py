import random
import shutil
from datetime import date

import duckdb
import polars as pl
import pytest
from homes import empty_warehouse
from next_night import next_night
from polars.testing import assert_frame_equal
from toy_warehouse import readings, toy_fixture  # noqa: F401

from eigenmart.warehouse import catalog
from eigenmart.warehouse.drafts import open_draft
from eigenmart.warehouse.releases import open_release
from eigenmart.warehouse.store import ROWS_WORTH_THREADS, RowCounts, Scope, Store

DAYS = [date(2024, 1, day) for day in (2, 3, 4)]


@pytest.fixture
def connection(tmp_path):
    with duckdb.connect(shutil.copyfile(empty_warehouse(), tmp_path / "copy.duckdb")) as connection:
        yield connection


def write(connection, run_id, values, scope=None, symbol="A"):
    store = Store(connection, run_id)
    store.append("runs", {"run_id": run_id, "is_kept": True})
    rows = pl.DataFrame({"symbol": symbol, "horizon_days": 1, "date": DAYS[: len(values)], "forward_return": values})
    return store.replace("targets", rows, scope or Scope("u"))


def values(connection, source="targets"):
    return [value for (value,) in connection.sql(f"select forward_return from {source} order by date").fetchall()]


def test_only_the_difference_is_written_and_every_run_stays_readable(connection):
    assert write(connection, 1, [1.0, 2.0, 3.0]) == RowCounts(added=3)
    assert write(connection, 2, [1 + 1e-9, 2 + 1e-8]) == RowCounts(added=1, retired=2)
    assert values(connection) == values(connection, "targets_at(2)") == [1.0, 2 + 1e-8]
    assert values(connection, "targets_at(1)") == [1.0, 2.0, 3.0]


def test_nan_and_infinity_are_null_and_equal_to_themselves(connection):
    write(connection, 1, [float("nan"), float("inf"), 0.0])
    assert write(connection, 2, [None, float("nan"), None]) == RowCounts(added=1, retired=1)
    assert values(connection, "targets_at(1)") == [None, None, 0.0]


def test_a_write_touches_only_its_scope(connection):
    write(connection, 1, [1.0, 2.0, 3.0])
    write(connection, 2, [7.0, 8.0, 9.0], Scope("u", since=DAYS[1], until=DAYS[1]))
    assert not write(connection, 3, [0.0], Scope("u", where={"symbol": ["B"]}))
    assert values(connection) == [1.0, 8.0, 3.0]


def test_few_rows_and_many_are_compared_alike(connection, monkeypatch):
    chance = random.Random(0)
    numbers = [None, float("nan"), float("inf"), 0.0, 5e-10, 2e-9, 1e6, 1e6 + 5e-4, 1e6 + 2e-3]
    keys = [(symbol, 1, day) for symbol in "AB" for day in DAYS]
    for run_id in range(1, 26):
        picked = [(*key, chance.choice(numbers)) for key in chance.choices(keys, k=chance.randrange(9))]
        rows = pl.DataFrame(picked, schema=["symbol", "horizon_days", "date", "forward_return"], orient="row")
        part = chance.choice([{}, {"since": DAYS[1]}, {"until": DAYS[1]}, {"where": {"symbol": ["A"]}}])
        counts = set()
        for limit in (0, 3, 100):
            monkeypatch.setattr("eigenmart.warehouse.store.FEW_ROWS", limit)
            counts.add(Store(connection, run_id).replace("targets", rows, Scope(str(limit), **part)))
        assert len(counts) == 1
    query = "select * exclude universe from history.targets where universe = ? order by all"
    many, mixed, few = (connection.execute(query, [name]).fetchall() for name in ("0", "3", "100"))
    assert many == mixed == few


def test_a_draft_has_one_thread_until_it_is_large(toy):
    def threads(connection):
        return connection.sql("select current_setting('threads')").fetchall()[0][0]

    with open_draft(toy.publish().path, 2) as draft:
        assert threads(draft.connection) == 1
        Store(draft.connection, 2).replace("readings", readings(*[[1, 2]] * (ROWS_WORTH_THREADS // 2)), Scope("toy"))
        assert threads(draft.connection) == threads(duckdb)
        draft.publish()
    with open_draft(toy.path, 3) as draft:
        assert threads(draft.connection) == threads(duckdb)


@pytest.mark.slow
def test_rows_that_come_in_odd_parts_fill_their_row_groups(connection):
    part = pl.DataFrame({"horizon_days": range(130_000), "date": DAYS[0], "forward_return": 1.0})
    rows = pl.concat([part.with_columns(symbol=pl.lit(symbol)) for symbol in "ABCD"], rechunk=False)
    Store(connection, 1).replace("targets", rows, Scope("u"))
    groups = "select count(distinct row_group_id) from pragma_storage_info('history.targets')"
    assert connection.sql(groups).fetchall() == [(5,)]


def test_users_text_stays_text(connection):
    text = "'); drop table runs; -- {table} $universe"
    write(connection, 1, [1.0], Scope(text, where={"symbol": text}), symbol=text)
    assert connection.sql("select universe, symbol from targets").fetchall() == [(text, text)]


def test_every_relation_has_its_declared_columns_and_comments_and_refuses_an_unknown_run(connection):
    write(connection, 1, [1.0])
    for name, relation in catalog.published().items():
        query = "select column_name, comment from duckdb_columns() where schema_name = 'main' and table_name = ?"
        found = connection.sql(f"{query} order by column_index", params=[name]).fetchall()
        assert found == [(column.name, column.comment) for column in relation.columns]
        with pytest.raises(duckdb.Error, match="Run 2 is unknown"):
            connection.sql(f"from {name}_at(2)").fetchall()


@pytest.mark.slow
def test_every_relations_past_is_what_it_showed_then(demo_home):
    empty = set()
    with open_release(demo_home.path) as then, open_release(next_night(demo_home).path) as later:
        for name in catalog.published():
            shown = then.sql(f"from {name} order by all").pl()
            assert_frame_equal(later.sql(f"from {name}_at(1) order by all").pl(), shown)
            empty |= {name} if shown.is_empty() else set()
    # The demo has nothing wrong with its data, a quiet last day, one market, no renaming and no breach.
    quiet = {"daily_events", "data_issues", "new_factors", "overrides", "symbol_problems"}
    quiet |= {"cash_rates", "orders", "order_summaries", "portfolio_conflicts", "open_rebalances", "overdue_rebalances"}
    quiet |= {"upcoming_holidays", "asset_classes", "strategy_benchmarks"}
    assert empty <= quiet | {"fx_rates", "holidays", "renames", "book_alerts", "limit_breaches", "stale_positions"}


def test_undo_takes_back_one_run_of_one_universe(connection):
    write(connection, 1, [1.0, 2.0])
    write(connection, 2, [1.0, 7.0, 8.0])
    store = Store(connection, 2)
    store.replace("trading_days", pl.DataFrame({"date": DAYS}), Scope("other"))
    assert store.first_changed_day("targets", "u") == DAYS[1]
    store.undo("u")
    assert values(connection) == values(connection, "history.targets") == [1.0, 2.0]
    assert len(store.read("trading_days", Scope("other"))) == 3
