"""The same flow on a real Dask scheduler with two worker processes, on loopback."""

import os
import signal
import subprocess
import sys
import threading
import time

import pytest
from distributed import Client, LocalCluster
from homes import Home, assert_same_tables

from eigenmart.errors import UserError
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

def doubled(values):
    return 2 * values

@signal(lookback=5)
def week():
    return pl.col("level").pct_change(5).map_batches(doubled, pl.Float64)
"""


def prepare(path, scheduler=None):
    market = simulate_market(n_sectors=3, per_sector=5, n_days=700)
    compute = f'[compute]\ndask_scheduler = "{scheduler}"' if scheduler else ""
    return (
        Home(path)
        .write("prices.parquet", market.bars)
        .write("sectors.csv", market.sectors)
        .write("../signals.py", SIGNALS)
        .settings(SETTINGS + compute)
    )


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A client, and the worker processes, which know nothing of any home folder."""
    folder = tmp_path_factory.mktemp("workers")
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0", "processes": False}
    with LocalCluster(n_workers=0, **options) as scheduler, Client(scheduler, set_as_default=False) as client:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        command += ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--nthreads", "1", "--no-nanny"]
        environment = os.environ | {"PREFECT_HOME": str(folder), "OPENBLAS_NUM_THREADS": "1"}
        workers = [subprocess.Popen(command, cwd=folder, env=environment) for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=120)
            yield client, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_the_tables_equal_a_local_runs_also_when_a_worker_is_killed_midway(cluster, tmp_path):
    client, workers = cluster
    local, whole = prepare(tmp_path / "local"), prepare(tmp_path / "whole", client.scheduler.address)
    local.run()
    whole.run()
    assert_same_tables(whole.tables(), local.tables(), tolerance=1e-9)
    assert set(whole.sql("from signals")["signal"]) == {"week"}
    n_executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert min(n_executed.values()) > 0

    victim, pid = next(iter(client.run(os.getpid).items()))
    has_ended = threading.Event()

    def kill_while_it_works():
        while not has_ended.is_set() and not client.processing()[victim]:
            time.sleep(0.005)
        if not has_ended.is_set():
            os.kill(pid, signal.SIGKILL)

    disturbed = prepare(tmp_path / "disturbed", client.scheduler.address)
    killer = threading.Thread(target=kill_while_it_works)
    killer.start()
    try:
        disturbed.run()
    finally:
        has_ended.set()
        killer.join()
    assert {worker.poll() for worker in workers} == {None, -signal.SIGKILL}
    assert_same_tables(disturbed.tables(), local.tables(), tolerance=1e-9)


def test_workers_with_other_code_are_refused(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(dask_cluster, "code_version", lambda: "9.9.9")
    with pytest.raises(UserError, match=r"workers do not have Eigenmart 9\.9\.9"):
        prepare(tmp_path, cluster[0].scheduler.address).run()


def test_a_cluster_without_workers_is_a_clear_error(tmp_path, monkeypatch):
    monkeypatch.setattr(dask_cluster, "CONNECT_SECONDS", 1)
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as empty,
        pytest.raises(UserError, match="No Dask worker answered"),
    ):
        prepare(tmp_path, empty.scheduler_address).run()
