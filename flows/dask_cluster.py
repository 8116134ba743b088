"""Runs batches on a Dask cluster whose workers compute what this machine would.

A batch is no Prefect task. That would take Prefect's settings along, password and all, and each worker would have to
reach a server that listens only on this machine's loopback.
"""

import pickle
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import dask
from distributed import Client, KilledWorker

from eigenmart.errors import TransientError, UserError
from eigenmart.version import code_version

WAIT_SECONDS = 30
# Sent with its task, a batch can be given to another worker. Data scattered ahead, as Dask advises, is lost with one.
_LARGE_BATCHES_ARE_MEANT = {"distributed.admin.large-graph-warning-threshold": "1TB"}


@contextmanager
def connect(address: str) -> Iterator[tuple[Callable[["partial[Any]"], Any], int]]:
    """A function that runs one batch on the cluster, and how many batches keep its workers busy."""
    try:
        client = Client(address, timeout=WAIT_SECONDS, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise UserError(
            f"No Dask scheduler answered at compute.dask_scheduler ({type(error).__name__}). "
            "Start it, or correct the address."
        ) from None
    with client, dask.config.set(_LARGE_BATCHES_ARE_MEANT):
        n_threads = _require_workers(client)
        has_ended = threading.Event()
        threading.Thread(target=_close_when_deserted, args=(client, has_ended), daemon=True).start()
        try:
            yield partial(_send, client), n_threads + 1  # one is on its way
        finally:
            has_ended.set()


def _require_workers(client: Client) -> int:
    """Returns the number of their threads."""
    try:
        client.wait_for_workers(1, timeout=WAIT_SECONDS)
    except OSError:
        raise UserError(f"No Dask worker answered at compute.dask_scheduler within {WAIT_SECONDS} s.") from None
    answers = client.run(code_version, on_error="return")
    # A worker that has just lost its link is still listed. The scheduler will drop it.
    versions = {worker: answer for worker, answer in answers.items() if not isinstance(answer, OSError)}
    if others := sorted(worker for worker, version in versions.items() if version != code_version()):
        raise UserError(
            f"These Dask workers do not have Eigenmart {code_version()}: {', '.join(others)}. "
            "Install it there, and restart them."
        )
    return sum(client.nthreads().values())


def _close_when_deserted(client: Client, has_ended: threading.Event) -> None:
    """Dask would keep the batches waiting for a worker for good, and the run would hold the home's lock."""
    with suppress(Exception):  # a client that has lost its scheduler raises errors of many kinds
        while not has_ended.wait(1):
            client.wait_for_workers(1, timeout=WAIT_SECONDS)
    if not has_ended.is_set():
        client.close()


def _send(client: Client, batch: "partial[Any]") -> Any:
    # As bytes, which the scheduler passes on unread.
    payload = pickle.dumps(batch, pickle.HIGHEST_PROTOCOL)
    try:
        return client.submit(_compute, payload, code_version(), pure=False).result()
    except KilledWorker:
        raise UserError(
            f"Several Dask workers died on one batch of {batch.func.__name__}. "
            "Read their logs: they may need more memory for each thread."
        ) from None
    except Exception as error:
        if client.status == "running" and not isinstance(error, CancelledError | OSError):
            raise
        raise TransientError(
            f"The Dask cluster was lost: its scheduler stopped answering, or it had no worker for {WAIT_SECONDS} s. "
            "Start it again, or remove compute.dask_scheduler to run on this machine."
        ) from None


def _compute(payload: bytes, version: str) -> Any:
    if version != code_version():
        raise UserError(f"A Dask worker that joined during the run does not have Eigenmart {version}.")
    return pickle.loads(payload)()
