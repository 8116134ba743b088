"""Rate limits, server errors, late closes and a damaged cache."""

import sqlite3
from contextlib import closing
from datetime import date

import pytest
from homes import assert_same_tables, random_walks

from eigenmart.errors import TransientError
from eigenmart.tasks.ingest import yahoo_client
from eigenmart.tasks.ingest.context import Lateness

pytestmark = pytest.mark.slow

SYMBOLS = [f"S{n}" for n in range(8)]
BARS = random_walks(SYMBOLS, 60)
DAYS = BARS["date"].unique().sort().to_list()


@pytest.fixture
def desk(desk, yahoo):
    yahoo.list(BARS)
    yahoo.evening_of(DAYS[40])
    return desk.configure(prices="yahoo", symbols=SYMBOLS, yahoo={"attempts": 2})


def limited_night(desk, yahoo, n_allowed):
    """The error, if it could not update the universe."""
    yahoo.requests.clear()
    yahoo.n_allowed = n_allowed
    try:
        desk.night()
    except TransientError as error:
        return str(error)
    finally:
        yahoo.n_allowed = None


def assert_equals_fresh_load(desk):
    fresh = desk.twin()
    fresh.night()
    assert_same_tables(desk.tables(), fresh.tables(), 5e-6)


def test_a_rate_limit_stops_the_asking_and_the_next_run_goes_on(desk, yahoo):
    assert "3 of 8 symbols have arrived and are kept" in limited_night(desk, yahoo, 3)
    assert {symbol for symbol, _ in yahoo.requests} <= set(SYMBOLS[:5])
    assert limited_night(desk, yahoo, 5) is None
    assert [symbol for symbol, _ in yahoo.requests] == SYMBOLS[3:]
    assert desk.step.warnings == []
    assert_equals_fresh_load(desk)
    desk.night()
    assert not list(desk.path.glob(".cache/downloads/*"))


def test_a_universe_too_large_for_one_night_builds_and_moves_on_in_whole_days(desk, yahoo):
    yahoo.listings["S0"].split(DAYS[42], 2)
    yahoo.listings["S7"].dividends[DAYS[41]] = 0.5
    last_days = []
    for day in DAYS[40:48]:
        yahoo.evening_of(day)
        if not limited_night(desk, yahoo, 3):
            assert desk.read("prices")["date"].value_counts()["count"].min() >= 7
            assert desk.step.is_unfinished
            last_days.append(desk.read("trading_days")["date"][-1])
    assert last_days[0] == DAYS[40]
    assert last_days[-1] >= DAYS[44]
    assert limited_night(desk, yahoo, 100) is None
    assert_equals_fresh_load(desk)


@pytest.mark.parametrize("change", ["damaged", "start"])
def test_kept_downloads_that_no_longer_serve_are_made_again(desk, yahoo, change):
    limited_night(desk, yahoo, 3)
    [file] = desk.path.glob(".cache/downloads/*")
    file.write_bytes(file.read_bytes()[:500]) if change == "damaged" else desk.configure(start=date(2004, 1, 1))
    assert limited_night(desk, yahoo, 8) is None
    assert [symbol for symbol, _ in yahoo.requests] == SYMBOLS


@pytest.mark.parametrize("is_cached", [True, False])
def test_a_server_error_is_not_taken_for_a_forgotten_symbol(desk, yahoo, is_cached):
    symbol = "S7" if is_cached else "UNCACHED"
    desk.write("members.csv", f"symbol,start,end\nS0,2020-01-01,\nS1,2020-01-01,\n{symbol},2020-01-01,2020-02-03\n")
    desk.configure(symbols=None, members="members.csv").night()
    yahoo.fail(symbol, 503)
    desk.night()
    assert desk.read("symbol_problems").rows() == [(symbol, "failed", "Yahoo's server failed (HTTP 503).")]


@pytest.mark.parametrize("n_null", [0, 5, 8])
def test_a_null_last_bar_is_a_close_behind(desk, yahoo, n_null):
    for symbol in SYMBOLS[:n_null]:
        yahoo.listings[symbol].closes[DAYS[40]] = None
    desk.night()
    assert desk.step.lateness == Lateness(DAYS[40], 1 if n_null else 0)
    assert desk.read("trading_days")["date"][-1] == DAYS[39 if n_null else 40]


def test_a_weekend_is_no_close_behind(desk, yahoo):
    yahoo.evening_of(date(2020, 3, 1))
    desk.night()
    assert desk.step.lateness == Lateness(date(2020, 3, 1), 0)


@pytest.mark.parametrize("damage", [lambda content: b"not a database" * 99, lambda content: content[:5000]])
def test_a_damaged_cache_is_deleted_and_a_sound_one_kept(tmp_path, damage):
    for name in ("tkr-tz.db", "cookies.db"):
        with closing(sqlite3.connect(tmp_path / name)) as cache:
            cache.executescript("create table t (a); insert into t values (zeroblob(50000))")
    (tmp_path / "tkr-tz.db").write_bytes(damage((tmp_path / "tkr-tz.db").read_bytes()))
    yahoo_client._delete_damaged_caches(tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["cookies.db"]
