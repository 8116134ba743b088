"""Runs a step's batches as Prefect tasks, on this machine's threads or on a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner
from prefect.utilities.annotations import opaque
from threadpoolctl import threadpool_limits

from flows.settings import ComputeSettings

Result = TypeVar("Result")


def as_task(function: Callable[..., Result], name: str) -> Task[..., Result]:
    # Prefect's default cache would hash every frame that a task is given.
    return Task(function, name=name, cache_policy=NO_CACHE, persist_result=False)


def _call(function: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
    return function(*arguments)


@dataclass(frozen=True)
class PrefectWorkers:
    runner: TaskRunner[Any]
    n_threads: int

    def map(self, function: Callable[..., Result], arguments: Iterator[tuple[Any, ...]]) -> Iterator[Result]:
        task = as_task(_call, function.__name__)
        # One batch more than there are threads keeps them busy and bounds the memory.
        pending: deque[PrefectFuture[Result]] = deque()
        for each in arguments:
            pending.append(self.runner.submit(task, {"function": function, "arguments": opaque(each)}))
            if len(pending) > self.n_threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@contextmanager
def start_workers(settings: ComputeSettings) -> Iterator[PrefectWorkers]:
    n_threads = settings.threads or os.cpu_count() or 1
    runner: TaskRunner[Any] = ThreadPoolTaskRunner(max_workers=n_threads)
    # The batches already fill the cores, and BLAS threads on top of them would fight.
    with threadpool_limits(limits=1, user_api="blas"), runner:
        yield PrefectWorkers(runner, n_threads)
