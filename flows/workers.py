"""Runs a step's batches as Prefect tasks, on this machine's threads or on a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from importlib.util import find_spec
from typing import Any, TypeVar

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner
from threadpoolctl import threadpool_limits

from tasks.settings.operations import ComputeSettings
from warehouse.errors import UserError

Result = TypeVar("Result")


@cache
def _task(name: str, run_name: str | None = None) -> "Task[..., _Sealed]":
    # Prefect's default cache would hash every frame that a task is given.
    return Task(_call, name=name, task_run_name=run_name, cache_policy=NO_CACHE, persist_result=False)


def run_here(name: str, work: Callable[[], Result], title: str = "") -> Result:
    """Run a task in this thread, where it may use the warehouse."""
    # Prefect takes a run's name for a format string.
    run_name = f"{name} {title}".strip().replace("{", "{{").replace("}", "}}")
    result: Result = _task(name, run_name)(_StaysHere(work)).value
    return result


@dataclass(frozen=True)
class PrefectWorkers:
    runner: TaskRunner[Any]
    n_threads: int

    def map(self, function: Callable[..., Result], arguments: Iterator[tuple[Any, ...]]) -> Iterator[Result]:
        task = _task(function.__name__)
        # One batch more than there are threads keeps them busy and bounds the memory.
        pending: deque[PrefectFuture[Any]] = deque()
        for each in arguments:
            pending.append(self.runner.submit(task, {"batch": partial(function, *each)}))
            if len(pending) > self.n_threads:
                yield pending.popleft().result().value
        while pending:
            yield pending.popleft().result().value


class _Sealed:
    """Prefect searches lists and dataclasses for futures, item by item. It leaves this, and a partial, alone."""

    def __init__(self, value: Any) -> None:
        self.value = value


class _StaysHere:
    """Prefect sends a task's arguments to Dask with each batch that it submits. This arrives as None."""

    def __init__(self, work: Callable[[], Any]) -> None:
        self._work = work

    def __call__(self) -> Any:
        return self._work()

    def __reduce__(self) -> tuple[type[None], tuple[()]]:
        return type(None), ()


def _call(batch: Callable[[], Any]) -> _Sealed:
    return _Sealed(batch())


@contextmanager
def start_workers(settings: ComputeSettings) -> Iterator[PrefectWorkers]:
    with _runner(settings) as (runner, n_threads), threadpool_limits(limits=1, user_api="blas"):
        # The batches already fill the cores, and BLAS threads on top of them would fight.
        yield PrefectWorkers(runner, n_threads)


@contextmanager
def _runner(settings: ComputeSettings) -> Iterator[tuple[TaskRunner[Any], int]]:
    if settings.dask_scheduler is None:
        n_threads = settings.threads or os.cpu_count() or 1
        runner: TaskRunner[Any] = ThreadPoolTaskRunner(max_workers=n_threads)
        with runner:
            yield runner, n_threads
    elif find_spec("prefect_dask") is None:
        raise UserError("compute.dask_scheduler needs the dask extra. Install Eigenmart again with [dask].")
    else:
        from flows.dask_cluster import connect

        with connect(settings.dask_scheduler) as cluster:
            yield cluster
