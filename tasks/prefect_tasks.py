"""Makes Prefect tasks of functions whose arguments are large, secret, or bound to this process."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Generic, TypeVar

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State

from eigenmart.errors import TransientError
from eigenmart.tasks.withholding import WithheldError, may_send_details, with_real_errors

Result = TypeVar("Result")

# Long enough for a server to restart, and short enough that a run is not held up for one that stays down.
DELIVERY_RETRY_SECONDS = (2, 10)


class PanicError(Exception):
    """A Rust library panicked. Its own exception is no `Exception`, and Prefect would end the whole flow on it."""


class Opaque(Generic[Result]):
    """Prefect searches lists and dataclasses for futures, item by item. It does not look inside this."""

    def __init__(self, value: Result) -> None:
        self.value = value


def _task_for(function: Callable[..., object], name: str, **options: Any) -> "Task[..., Any]":
    """The task's one argument, `work`, is `function` with its arguments bound."""
    # Prefect's default cache would hash every frame that a task is given.
    task = Task(_call, name=name, description=function.__doc__, cache_policy=NO_CACHE, persist_result=False, **options)
    # Prefect tells tasks apart by their key, which would otherwise be that of `_call` for all of them.
    task.task_key = f"{function.__module__}.{name}"
    return task


def run_task(
    name: str,
    work: "partial[Result]",
    *,
    subject: str = "",
    after: Iterable[Opaque[Any]] = (),
    retry_seconds: Iterable[float] = (),
) -> Opaque[Result]:
    """Run a task in this thread, where it may use the warehouse.

    `after` are the results of the tasks that it depends on. A `TransientError` is retried after each of the delays.
    Any server sees `subject`, so it may name a symbol or a book only if `may_send_details`.
    """
    delays = list(retry_seconds)
    task = _task_for(
        work.func,
        name,
        task_run_name=lambda: f"{name} {subject}".strip(),
        retries=len(delays),
        retry_delay_seconds=delays or 0,
        retry_condition_fn=_is_transient if delays else None,
    )
    result: Opaque[Result] = with_real_errors(lambda: task(work, wait_for=list(after)))
    return result


def is_panic(error: BaseException) -> bool:
    """Each Rust library has its own class of this name."""
    return type(error).__name__ == "PanicException"


def _is_transient(task: object, task_run: object, state: State[Any]) -> bool:
    return isinstance(state.data.failure if isinstance(state.data, WithheldError) else state.data, TransientError)


def _call(work: Callable[[], Result]) -> Opaque[Result]:
    try:
        return _without_panics(work)
    except Exception as error:
        if may_send_details.get():
            raise
        message = f"The text of this {type(error).__name__} is sent only with prefect.send_details = true."
        # The lines of the traceback hold no data, and Prefect can still show them on the console.
        raise WithheldError(message, error).with_traceback(error.__traceback__) from None


def _without_panics(work: Callable[[], Result]) -> Opaque[Result]:
    try:
        return Opaque(work())
    except BaseException as error:
        if is_panic(error):
            raise PanicError(str(error)).with_traceback(error.__traceback__) from None
        raise
