"""What a failure means for the run, and how it is put to the user."""

import errno
import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from eigenmart.errors import UserError, describe_file_error
from eigenmart.version import PACKAGE_FOLDER
from eigenmart.warehouse.disk import DISK_IS_FULL, lack_of_room


def explain(failure: BaseException) -> str:
    if isinstance(failure, UserError):
        return str(failure)
    if is_disk_full(failure):
        return f"{DISK_IS_FULL}. A run needs room for one more copy of the warehouse."
    if is_stop(failure):
        return "The run was stopped."
    if isinstance(failure, OSError):
        return describe_file_error(failure)
    return _prefect_fault(failure) or f"{failure!r}{_place_of(failure)}"


def explain_step_failure(step: str, failure: Exception) -> str:
    if isinstance(failure, UserError):
        return str(failure)
    if isinstance(failure, MemoryError | duckdb.OutOfMemoryException):
        return (
            f"The step {step} ran out of memory. "
            "Lower compute.threads, or give the universe fewer symbols or a later start."
        )
    if isinstance(failure, OSError) and failure.filename:
        return f"The step {step} failed. {describe_file_error(failure)}"
    return f"The step {step} failed{_place_of(failure)}: {_prefect_fault(failure) or repr(failure)}"


@contextmanager
def full_disk_named(home: Path) -> Iterator[None]:
    """Puts a failure down to the disk if that is nearly full, since Prefect and DuckDB often report something else."""
    try:
        yield
    except Exception as failure:
        if is_stop(failure) or not (lack := lack_of_room(home)) or str(failure).startswith(DISK_IS_FULL):
            raise
        symptom = "" if is_disk_full(failure) else f" The run ended with this error: {explain(failure)}"
        raise UserError(f"{lack}{symptom}") from failure


def ends_the_run(failure: Exception) -> bool:
    """Whether the other universes must not go on, or cannot, because the warehouse takes no more writes."""
    return is_stop(failure) or is_disk_full(failure) or isinstance(failure, duckdb.FatalException)


def is_disk_full(failure: BaseException) -> bool:
    # DuckDB gives the system's error only as text.
    return any(os.strerror(number) in str(failure) for number in (errno.ENOSPC, errno.EDQUOT))


def is_stop(failure: BaseException) -> bool:
    # DuckDB replaces a Ctrl-C or SIGTERM that comes during a query with this error.
    return not isinstance(failure, Exception) or (type(failure) is RuntimeError and str(failure) == "Query interrupted")


def _prefect_fault(failure: BaseException | None) -> str | None:
    """In words of its own, since the error's may have a password in the URL."""
    from httpx import HTTPError, HTTPStatusError

    while failure and not isinstance(failure, HTTPError):
        failure = failure.__cause__
    if not isinstance(failure, HTTPStatusError):
        return f"Prefect's server stopped answering ({type(failure).__name__})." if failure else None
    if (status := failure.response.status_code) in (401, 403):
        return (
            f"Prefect's server refused the login (HTTP {status}). "
            "Set PREFECT_API_AUTH_STRING, or PREFECT_API_KEY for Prefect Cloud."
        )
    return f"Prefect's server answered with HTTP {status}. Check PREFECT_API_URL, and the server's log."


def _place_of(failure: BaseException) -> str:
    """The last line of Eigenmart that it passed through. Prefect's log has the whole traceback."""
    for frame in reversed(traceback.extract_tb(failure.__traceback__)):
        if (file := Path(frame.filename)).is_relative_to(PACKAGE_FOLDER) and file.stem != "prefect_tasks":
            return f" at line {frame.lineno} of {file.relative_to(PACKAGE_FOLDER.parent)}"
    return ""
