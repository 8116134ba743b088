"""Runs a step's batches on this machine's threads, or on a Dask cluster."""

import operator
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any, TypeVar

import polars as pl
from threadpoolctl import threadpool_limits

from eigenmart.errors import UserError
from eigenmart.settings.operations import ComputeSettings

Result = TypeVar("Result")
RunBatch = Callable[["partial[Any]"], Any]


@dataclass(frozen=True)
class BatchWorkers:
    """Each thread computes a batch, or waits while the cluster does."""

    threads: Executor
    n_threads: int
    run_batch: RunBatch

    def map(self, function: Callable[..., Result], arguments: Iterator[tuple[Any, ...]]) -> Iterator[Result]:
        # One batch more than there are threads keeps them busy and bounds the memory.
        pending: deque[Future[Result]] = deque()
        try:
            for each in arguments:
                pending.append(self.threads.submit(self.run_batch, partial(function, *each)))
                if len(pending) > self.n_threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()


@contextmanager
def start_workers(settings: ComputeSettings) -> Iterator[BatchWorkers]:
    with (
        _place_of_work(settings) as (run_batch, n_threads),
        # The batches already fill the cores, and BLAS threads on top of them would fight.
        threadpool_limits(limits=1, user_api="blas"),
    ):
        threads = ThreadPoolExecutor(n_threads, "batch")
        try:
            yield BatchWorkers(threads, n_threads, run_batch)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)  # a stopped run does not wait for the cluster


def _place_of_work(settings: ComputeSettings) -> AbstractContextManager[tuple[RunBatch, int]]:
    if settings.dask_scheduler is None:
        # Unlike os.cpu_count(), polars heeds a container's quota and the process's affinity.
        return nullcontext((operator.call, settings.threads or pl.thread_pool_size()))
    if find_spec("distributed") is None:
        raise UserError("compute.dask_scheduler needs the dask extra. Install Eigenmart again with [dask].")
    from eigenmart.flows.dask_cluster import connect

    return connect(settings.dask_scheduler)
