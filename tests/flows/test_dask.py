"""The same flow on a real Dask cluster."""

import os
from functools import partial

import pytest
from cluster import ADDRESSES, SCHEDULER, WORKERS, open_cluster, why_not
from distributed import LocalCluster
from homes import Home, assert_same_tables, wait_for
from postgres import free_port

from eigenmart.errors import TransientError, UserError
from eigenmart.flows import dask_cluster
from eigenmart.simulation import simulate_market

pytestmark = pytest.mark.slow

SETTINGS = """
    [universes.sim]
    prices = "prices.parquet"
    sectors = "sectors.csv"
    signals = "../signals.py"
    indicator_studies = ["FIN1"]
"""
SIGNALS = """
import polars as pl
from eigenmart import signal
from helpers import doubled

@signal(lookback=5)
def week():
    return pl.col("level").pct_change(5).map_batches(doubled, pl.Float64)
"""
UNRULY = """
import os, time

@signal(lookback=0)
def hangs():
    return pl.col("level").map_batches(lambda _: time.sleep(3600), pl.Float64)

@signal(lookback=0)
def exits():
    return pl.col("level").map_batches(lambda _: os._exit(0), pl.Float64)
"""
# A worker says what it can see, and holds its batch for long enough to be cut off.
HELPERS = """
import os, sys, time

def doubled(values, file=__file__):
    if os.environ.pop("IS_WORKER", None):
        print(f"Sees the disk: {os.path.exists(file)}. Has Prefect: {'prefect' in sys.modules}.", flush=True)
        time.sleep(2)
    return 2 * values
"""


def prepare(path, compute=""):
    market = simulate_market(n_sectors=3, per_sector=5, n_days=700)
    home = Home(path).write("prices.parquet", market.bars).write("sectors.csv", market.sectors)
    return home.write("../signals.py", SIGNALS).write("../helpers.py", HELPERS).settings(SETTINGS + compute)


def test_hosts_with_no_shared_disk_give_a_local_runs_tables_though_a_link_is_cut_midway(tmp_path):
    if reason := why_not():
        pytest.skip(reason)
    with open_cluster(tmp_path) as cluster:
        # The least that Dask allows. By default it gives up on a silent link after 30 s.
        cluster.start_dask(IS_WORKER="1", DASK_DISTRIBUTED__COMM__TIMEOUTS__TCP="11s")
        remote = prepare(cluster.disk / "home", f'[compute]\ndask_scheduler = "{SCHEDULER}"')
        wait_for(lambda: all("Registered to" in cluster.log(host) for host in WORKERS))
        run = cluster.start_run(remote.path)
        wait_for(lambda: run.poll() is not None or any("Sees" in cluster.log(host) for host in WORKERS))
        assert run.poll() is None, cluster.log("flow")
        cluster.cut(victim := next(host for host in WORKERS if "Sees" in cluster.log(host)))
        (local := prepare(cluster.disk / "local")).run()
        assert run.wait(180) == 0, cluster.log("flow")
        assert f"Remove worker addr: tcp://{ADDRESSES[victim]}" in cluster.log("scheduler")

    assert_same_tables(remote.tables(), local.tables(), tolerance=1e-9)
    assert set(remote.sql("from signals")["signal"]) == {"week"}
    for host in WORKERS:  # so the other has taken the batch over
        assert "Sees the disk: False. Has Prefect: False." in cluster.log(host)
    secret = (remote.path / ".prefect/secret").read_text().strip().removeprefix("eigenmart:")
    assert not [host for host in ADDRESSES if secret in cluster.log(host)]


@pytest.fixture
def loopback(monkeypatch):
    """A scheduler and a worker in this process."""
    monkeypatch.setattr(dask_cluster, "WAIT_SECONDS", 1)
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0", "processes": False}
    with LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        yield cluster


def test_workers_with_other_code_are_refused_also_after_the_start(loopback, monkeypatch):
    with dask_cluster.connect(loopback.scheduler_address) as (run_batch, _):
        versions = iter(["9.9.9"])
        with monkeypatch.context() as patch:
            patch.setattr(dask_cluster, "code_version", lambda: next(versions, "0.0.1"))
            with pytest.raises(UserError, match=r"joined during the run does not have Eigenmart 9\.9\.9"):
                run_batch(partial(abs, -1))

    monkeypatch.setattr(dask_cluster, "code_version", lambda: str(os.urandom(4)))
    with pytest.raises(UserError, match="workers do not have Eigenmart"):
        dask_cluster.connect(loopback.scheduler_address).__enter__()


def test_a_cluster_that_has_lost_its_workers_ends_the_wait_and_is_then_refused(loopback):
    with dask_cluster.connect(loopback.scheduler_address) as (run_batch, _):
        with pytest.raises(ZeroDivisionError):
            run_batch(partial(divmod, 1, 0))
        loopback.scale(0)
        wait_for(lambda: not loopback.scheduler.workers)
        for _ in range(2):
            with pytest.raises(TransientError, match="The Dask cluster was lost"):
                run_batch(partial(abs, -1))
    with pytest.raises(UserError, match="No Dask worker answered"):
        dask_cluster.connect(loopback.scheduler_address).__enter__()


def test_a_signal_that_hangs_or_exits_on_a_worker_fails_alone(loopback, tmp_path, monkeypatch):
    monkeypatch.setattr(dask_cluster, "WAIT_SECONDS", 30)
    home = prepare(
        tmp_path / "home", f'signal_time_limit = 5\n[compute]\ndask_scheduler = "{loopback.scheduler_address}"'
    )
    night = home.write("../signals.py", SIGNALS + UNRULY).night()
    assert night.status == "partial"
    assert "the signal hangs is left out. It was stopped at the time limit of 5 s." in night.error
    assert "the signal exits is left out. It exited with code 0." in night.error
    assert set(home.sql("from signals")["signal"]) == {"week"}


def test_a_scheduler_that_does_not_answer_is_a_clear_error(tmp_path, monkeypatch):
    monkeypatch.setattr(dask_cluster, "WAIT_SECONDS", 0.2)
    with pytest.raises(UserError, match="No Dask scheduler answered"):
        prepare(tmp_path, f'[compute]\ndask_scheduler = "tcp://127.0.0.1:{free_port()}"').run()
