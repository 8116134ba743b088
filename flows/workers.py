"""Runs a step's batches as Prefect tasks, on this machine's threads or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any, TypeVar

import polars as pl
from prefect.futures import PrefectFuture
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner
from threadpoolctl import threadpool_limits

from eigenmart.errors import UserError
from eigenmart.settings.operations import ComputeSettings
from eigenmart.tasks.prefect_tasks import task_for

Result = TypeVar("Result")


@dataclass(frozen=True)
class PrefectWorkers:
    runner: TaskRunner[Any]
    n_threads: int

    def map(self, function: Callable[..., Result], arguments: Iterator[tuple[Any, ...]]) -> Iterator[Result]:
        task = task_for(function, function.__name__)
        # One batch more than there are threads keeps them busy and bounds the memory.
        pending: deque[PrefectFuture[Any]] = deque()
        for each in arguments:
            pending.append(self.runner.submit(task, {"work": partial(function, *each)}))
            if len(pending) > self.n_threads:
                yield pending.popleft().result().value
        while pending:
            yield pending.popleft().result().value


@contextmanager
def start_workers(settings: ComputeSettings) -> Iterator[PrefectWorkers]:
    with _runner(settings) as (runner, n_threads), threadpool_limits(limits=1, user_api="blas"):
        # The batches already fill the cores, and BLAS threads on top of them would fight.
        yield PrefectWorkers(runner, n_threads)


@contextmanager
def _runner(settings: ComputeSettings) -> Iterator[tuple[TaskRunner[Any], int]]:
    if settings.dask_scheduler is None:
        # Unlike os.cpu_count(), polars heeds a container's quota and the process's affinity.
        n_threads = settings.threads or pl.thread_pool_size()
        runner: TaskRunner[Any] = ThreadPoolTaskRunner(max_workers=n_threads)
        with runner:
            yield runner, n_threads
    elif find_spec("prefect_dask") is None:
        raise UserError("compute.dask_scheduler needs the dask extra. Install Eigenmart again with [dask].")
    else:
        from eigenmart.flows.dask_cluster import connect

        with connect(settings.dask_scheduler) as cluster:
            yield cluster
