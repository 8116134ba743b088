"""A first build and a night on a Dask cluster of network namespaces, against the same on this machine's threads."""

import time
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from benchmarks.timing import compare
from eigenmart.simulation import simulate_market
from tests.support.cluster import ADDRESSES, SCHEDULER, WORKERS, Cluster, open_cluster, why_not
from tests.support.homes import Home, assert_same_tables, wait_for

N_SECTORS, PER_SECTOR, N_DAYS = 10, 20, 5 * 252
SETTINGS = '[universes.sim]\nprices = "prices.parquet"\nsectors = "sectors.csv"\n[compute]\n'
ON_DASK = f'dask_scheduler = "{SCHEDULER}"'


@dataclass(frozen=True)
class Run:
    seconds: float
    sent: dict[str, int]  # bytes, by host
    received: int  # by the flow


def dask(data: Path, scratch: Path) -> None:
    if reason := why_not():
        print(f"Dask is not measured: {reason}")
        return
    market = simulate_market(N_SECTORS, PER_SECTOR, N_DAYS)
    eve, last_day = market.bars["date"].unique().sort().tail(2)
    with open_cluster(scratch) as cluster:
        cluster.start_dask()
        local, remote, disturbed = (
            Home(cluster.disk / name)
            .write("prices.parquet", market.bars)
            .write("sectors.csv", market.sectors)
            .settings(SETTINGS + compute)
            for name, compute in (("local", f"threads = {len(WORKERS)}"), ("remote", ON_DASK), ("cut", ON_DASK))
        )
        wait_for(lambda: all("Registered to" in cluster.log(host) for host in WORKERS))
        here, there = _run(cluster, local, eve), _run(cluster, remote, eve)
        _print("First build on Dask", there, here)
        night_here = _run(cluster, local, last_day)
        _print("One more night on Dask", _run(cluster, remote, last_day), night_here)
        assert_same_tables(remote.tables(), local.tables(), tolerance=1e-9)

        cut = _run(cluster, disturbed, eve, cut_after=there.sent["flow"] // 2)
        _print("First build on Dask, a link cut halfway", cut, here)
        assert f"Remove worker addr: tcp://{ADDRESSES[WORKERS[0]]}" in cluster.log("scheduler")
        assert_same_tables(disturbed.tables(), local.tables(run=1), tolerance=1e-9)


def _run(cluster: Cluster, home: Home, as_of: date, cut_after: int = 0) -> Run:
    """The whole process. A worker's link is cut once the flow has sent `cut_after` bytes."""
    before, started = {host: cluster.traffic(host) for host in ADDRESSES}, time.perf_counter()
    process = cluster.start_run(home.path, "--as-of", str(as_of))
    if cut_after:
        while process.poll() is None and cluster.traffic("flow")[0] - before["flow"][0] < cut_after:
            time.sleep(0.2)
        cluster.cut(WORKERS[0])
    assert process.wait() == 0, cluster.log("flow")
    seconds = time.perf_counter() - started
    sent = {host: cluster.traffic(host)[0] - before[host][0] for host in ADDRESSES}
    return Run(seconds, sent, cluster.traffic("flow")[1] - before["flow"][1])


def _print(work: str, there: Run, here: Run) -> None:
    traffic = f"the flow sends {there.sent['flow'] / 1e6:.1f} MB and gets {there.received / 1e6:.1f} MB"
    traffic += f", all hosts send {sum(there.sent.values()) / 1e6:.1f} MB"
    compare(f"{work}: {traffic}", "a local run", there.seconds, here.seconds)
