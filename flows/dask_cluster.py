"""Connects to a Dask cluster, and makes sure that its workers will compute what this machine would."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from prefect.settings import get_current_settings
from prefect.task_runners import TaskRunner
from prefect_dask.task_runners import DaskTaskRunner

from eigenmart.errors import UserError
from eigenmart.flows.prefect_setup import NO_USAGE_REPORTING
from eigenmart.version import code_version

CONNECT_SECONDS = 30
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


@contextmanager
def connect(address: str) -> Iterator[tuple[TaskRunner[Any], int]]:
    """A task runner on the cluster, and how many threads its workers have."""
    api_url = str(get_current_settings().api.url)
    runner = DaskTaskRunner(address=address, client_kwargs={"timeout": CONNECT_SECONDS})
    with runner:
        try:
            runner.client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise UserError(f"No Dask worker answered at compute.dask_scheduler: {type(error).__name__}.") from None
        threads: dict[str, int] = runner.client.nthreads()  # type: ignore[no-untyped-call]
        if urlsplit(api_url).hostname in _LOOPBACK and any(urlsplit(w).hostname not in _LOOPBACK for w in threads):
            raise UserError("Dask workers that are not on loopback need a PREFECT_API_URL that they can reach.")
        versions = runner.client.run(_prepare_worker, on_error="return")
        if others := sorted(worker for worker, version in versions.items() if version != code_version()):
            raise UserError(f"These Dask workers do not have Eigenmart {code_version()}: {', '.join(others)}")
        yield runner, sum(threads.values())


def _prepare_worker() -> str:
    os.environ.update({**NO_USAGE_REPORTING, **os.environ})
    return code_version()
