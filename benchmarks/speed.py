"""Time Eigenmart and its peers in one run, on the same data and cores, and check that they agree."""

import argparse
import os
import platform
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

from benchmarks import cluster, kernels, mirror, nights, rebalance, signals
from benchmarks.timing import HEADER, in_new_process

KERNELS = ["coherence", "features", "factor_study", "min_variance"]
PROCESSES = [
    "computing",
    "judging",
    "long_only",
    "wide_solve",
    "builds",
    "daily_files",
    "storage",
    "scale",
    "mirror_sync",
    "dask",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds us/")
    parser.add_argument("--only", nargs="+", choices=KERNELS + PROCESSES, default=KERNELS + PROCESSES)
    arguments = parser.parse_args()
    data = arguments.data.resolve()
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n\n{HEADER}", flush=True)
    for name in arguments.only:
        in_new_process(_measure, name, data)


def _measure(name: str, data: Path) -> None:
    if name in KERNELS:
        with threadpool_limits(1, user_api="blas"):
            getattr(kernels, name)(data)
    else:
        with TemporaryDirectory() as scratch:
            module = next(own for own in (signals, rebalance, nights, mirror, cluster) if hasattr(own, name))
            getattr(module, name)(data, Path(scratch))


if __name__ == "__main__":
    main()
