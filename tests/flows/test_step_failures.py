"""An error in a step stays in its universe."""

import os
import signal
import threading
from functools import partial

import httpx
import numpy as np
import polars as pl
import pytest
import small
from homes import assert_same_tables
from small import LAST_DAY, NIGHTS, corrected, prepare

from eigenmart.cli.status import read_status
from eigenmart.flows import plan
from eigenmart.flows.failures import explain_step_failure
from eigenmart.tasks.features import FEATURES

pytestmark = pytest.mark.slow

OTHER = '[universes.v]\nprices = "prices.csv"'


def panic(*_):
    pl.Series([2**31 - 1], dtype=pl.Int32).cast(pl.Date).to_list()


def panic_in_a_batch(step):
    list(step.map(panic, range(4), lambda item: (item,)))


def exhaust_numpy(step):
    np.empty(2**57)


def exhaust_duckdb(step):
    connection = step.store.connection
    connection.execute("set memory_limit = '100MB'")
    try:
        connection.sql("select len(list(range)) from range(100000000)").fetchall()
    finally:
        connection.execute("set memory_limit = '1GB'")


def break_a_rule(step):
    step.write("portfolio_returns", step.read("portfolio_returns").with_columns(nav=-1.0))


def fail_in_u(monkeypatch, fault, analyses=(FEATURES,)):
    """After ingest and the features have added and retired rows."""

    def work(step):
        if step.universe == "u":
            fault(step)

    planted = small.step(work, reads=("features",), writes=("portfolio_returns",) * (fault is break_a_rule))
    monkeypatch.setattr(plan, "ANALYSES", [planted, *analyses])


def of_u(tables):
    return {name: rows.filter(universe="u") for name, rows in tables.items()}


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (
            lambda step: step.read("coherence"),
            "The step planted failed at line .* of eigenmart/tasks/step.py: LookupError",
        ),
        pytest.param(panic, "The step planted failed at .*: PanicError", marks=pytest.mark.slow),
        (panic_in_a_batch, "The step planted failed at .*: PanicError"),
        (exhaust_numpy, "The step planted ran out of memory"),
        pytest.param(exhaust_duckdb, "The step planted ran out of memory", marks=pytest.mark.slow),
        (break_a_rule, "Its results break these rules"),
    ],
    ids=["bug", "panic", "panic in a batch", "numpy's memory", "DuckDB's memory", "check"],
)
def test_the_universe_stays_as_it_was_and_the_others_publish(built, monkeypatch, fault, message):
    before = built.tables()
    fail_in_u(monkeypatch, fault)
    entry = prepare(built, corrected("B", NIGHTS[0], 1.02), OTHER).night()

    assert entry.status == "partial"
    assert pl.Series([entry.error]).str.contains(f"^u: {message}").item(), entry.error
    assert entry.error.splitlines()[0] in read_status(built.path, LAST_DAY)[0]
    assert_same_tables(of_u(built.tables()), before, tolerance=0)
    assert built.sql("select max(date) from features where universe = 'v'").item() == LAST_DAY
    assert built.sql("select distinct universe from run_steps where run_id = 4").item() == "v"


def test_the_next_night_finds_the_changes_that_were_undone(built, monkeypatch):
    bars = corrected("B", NIGHTS[0], 1.02)
    fail_in_u(monkeypatch, exhaust_numpy)
    prepare(built, bars, OTHER).run(NIGHTS[-1])
    monkeypatch.setattr(plan, "ANALYSES", [FEATURES])
    built.run(NIGHTS[-1])
    for table in ("prices", "features"):
        u, v = built.sql(f"from {table} order by all").partition_by("universe", include_key=False)
        assert_same_tables({table: u}, {table: v})


def test_ctrl_c_during_a_query_stops_the_whole_run(built, monkeypatch, request):
    def wait_for_ctrl_c(step):
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        for _ in range(200):
            step.store.connection.sql("select sum(hash(range)) from range(20000000)").fetchall()

    # A process that was started in the background ignores Ctrl-C.
    request.addfinalizer(
        partial(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
    )
    fail_in_u(monkeypatch, wait_for_ctrl_c)
    with pytest.raises((RuntimeError, KeyboardInterrupt)):
        prepare(built, more=OTHER).run()
    assert "The run was stopped." in read_status(built.path, LAST_DAY)[0]
    assert built.sql("select max(run_id) from runs").item() == 3


def test_a_password_in_prefects_url_is_not_repeated():
    assert "hunter2" not in explain_step_failure("risk", httpx.HTTPError("502 for http://me:hunter2@127.0.0.1/api"))
