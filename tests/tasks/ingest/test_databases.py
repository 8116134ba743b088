"""Prices from a table or a query give what a file of them gives."""

import subprocess
import sys

import duckdb
import pytest
from homes import assert_same_tables, random_walks
from postgres import PASSWORD, postgres_fixture  # noqa: F401

from eigenmart.errors import TransientError, UserError
from eigenmart.readers import databases, scratch
from eigenmart.readers.databases import query_duckdb, query_postgres
from eigenmart.readers.scratch import Scratch
from eigenmart.settings.loading import load_settings

BARS = random_walks(["000001", "AAA", "NA"], 30).select("symbol", "date", "close")
BARS = BARS.with_columns(BARS["close"].round(3))
QUERY = 'select ric as symbol, day as date, px as close from eod."My Bars"; -- all of them'


@pytest.fixture
def expected(desk):
    twin = desk.twin("file").prices(BARS)
    twin.night()
    return twin.tables()


@pytest.fixture
def market(desk):
    with duckdb.connect(desk.path / "it's.duckdb") as connection:
        connection.register("given", BARS)
        connection.execute("create table bars as from given; create schema eod")
        connection.execute('create table eod."My Bars" (ric text, day timestamp, px decimal(9, 3))')
        connection.execute('insert into eod."My Bars" from given')
    return desk.path / "it's.duckdb"


@pytest.mark.parametrize("source", [{"table": "bars"}, {"query": QUERY}], ids=["table", "query"])
def test_duckdb(desk, market, expected, source):
    before = market.read_bytes()
    desk.configure(prices={"database": market.name, **source}).night()
    assert_same_tables(desk.tables(), expected)
    assert market.read_bytes() == before


def test_a_large_result_goes_through_scratch_files(desk, market, expected, monkeypatch):
    monkeypatch.setattr(scratch, "MOST_BARS_HELD", 20)
    monkeypatch.setattr(databases, "ROWS_PER_PART", 8)
    query = """select ric::enum('000001', 'AAA', 'NA') as symbol, day::timestamptz as date, px as close
        from eod."My Bars" order by day"""
    desk.configure(prices={"database": market.name, "query": query}).night()
    assert_same_tables(desk.tables(), expected)


def test_an_error_late_in_a_result_names_its_cause(market, monkeypatch):
    monkeypatch.setattr(databases, "ROWS_PER_PART", 1000)
    query = "select (case when range > 2000000 then 'x' else '1' end)::double as close from range(2500000)"
    with pytest.raises(UserError, match=r"DuckDB said: .*Could not convert string 'x'"):
        query_duckdb(market, query, 10**7, Scratch(None))


def test_a_table_merges_with_files(desk, market, expected):
    desk.prices(BARS.filter(symbol="AAA"))
    query = "from bars where symbol <> 'AAA'"
    desk.configure(prices=["prices.parquet", {"database": market.name, "query": query}]).night()
    assert_same_tables(desk.tables(), expected)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ({"table": "bars; drop table bars"}, "bars; drop table bars does not exist"),
        ({"query": "delete from bars"}, "DuckDB said"),
        ({"query": "from bars where false"}, "no usable price in the query in it's.duckdb"),
        ({"table": "bars", "database": "none.duckdb"}, "none.duckdb does not exist"),
    ],
)
def test_a_mistake_names_its_cause(desk, market, source, cause):
    with pytest.raises(UserError, match=cause):
        desk.configure(prices={"database": market.name, **source}).night()
    assert query_duckdb(market, "from bars", 90, Scratch(None)).height == 90


def test_too_many_rows_are_refused_without_being_made(market):
    with pytest.raises(UserError, match="over the limit of 100 rows"):
        query_duckdb(market, "from range(1000000000000)", 100, Scratch(None))


@pytest.mark.slow
def test_a_file_that_another_program_writes_is_worth_another_try(market):
    script = "import duckdb, sys; file = duckdb.connect(sys.argv[1]); print(flush=True); sys.stdin.read()"
    with subprocess.Popen(
        [sys.executable, "-c", script, market], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as writer:
        writer.stdout.readline()
        with pytest.raises(TransientError, match="Another program is writing"):
            query_duckdb(market, "from bars", 90, Scratch(None))


def test_postgres(desk, postgres, expected, monkeypatch):
    postgres.sql('create schema eod; create table eod."My Bars" (ric varchar(9), day timestamptz, px numeric(9, 3))')
    with postgres.connect(options="-c timezone=UTC") as connection, connection.cursor() as cursor:
        cursor.executemany('insert into eod."My Bars" values (%s, %s, %s)', BARS.rows())
    postgres.sql("create function wipe() returns int language sql as 'delete from eod.\"My Bars\"; select 1'")
    desk.configure(prices={"url_env": "PRICES_URL", "query": QUERY})
    with pytest.raises(UserError, match="Set the environment variable PRICES_URL"):
        desk.night()

    monkeypatch.setenv("PRICES_URL", postgres.url)
    for query, cause in [
        ("select wipe() where wipe() = 1", "read-only"),
        ("select 1 / (3 - n) from generate_series(1, 5) as n", "division by zero"),
        ("select * from none", '"none" does not exist'),
    ]:
        with pytest.raises(UserError, match=cause):
            query_postgres("PRICES_URL", query, 90, Scratch(None))
    desk.night()
    assert_same_tables(desk.tables(), expected)
    columns = {"symbol": "ric", "date": "day", "close": "px"}
    desk.configure(prices={"url_env": "PRICES_URL", "table": "eod.My Bars"}, columns=columns).night()
    assert_same_tables(desk.tables(), expected)

    monkeypatch.setenv("PRICES_URL", postgres.url.replace(PASSWORD, f"{PASSWORD}x"))
    with pytest.raises(UserError, match="the database in PRICES_URL: it refused the login") as caught:
        desk.night()
    assert PASSWORD not in str(caught.value)


@pytest.mark.parametrize(
    ("prices", "cause"),
    [
        ('"postgresql://me:SECRET@db/x"', "takes no URL"),
        ('{ database = "postgresql://me:SECRET@db/x", table = "t" }', "takes no URL"),
        ('{ url_env = "postgresql://me:SECRET@db/x", table = "t" }', "not the URL itself"),
        ('{ url = "postgresql://me:SECRET@db/x", table = "t" }', "Did you mean url_env"),
        ('{ database = "a.duckdb" }', "either table or query"),
        ("[3]", "should be a path"),
    ],
)
def test_a_mistake_in_the_settings_repeats_no_secret(home, prices, cause):
    with pytest.raises(UserError, match=cause) as caught:
        load_settings(home.settings(f"[universes.us]\nprices = {prices}").path)
    assert "SECRET" not in str(caught.value)
