"""Keeps the text of errors from Prefect, which sends it to its server. Any error may name positions or money."""

import traceback
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

from eigenmart.errors import UserError

Result = TypeVar("Result")

# The flow sets this once it knows its server. Whatever runs outside the flow, or in another thread, sends no details.
may_send_details: ContextVar[bool] = ContextVar("may_send_details", default=False)


class WithheldError(UserError):
    """Stands in for `failure` while Prefect handles it. Raise it `from None`, or the traceback has the text."""

    def __init__(self, message: str, failure: BaseException) -> None:
        super().__init__(message)
        self.failure = failure

    def __reduce__(self) -> tuple[type[UserError], tuple[str]]:
        """Prefect pickles a flow's error into its result storage, which may be remote too."""
        return UserError, (str(self),)


def with_real_errors(call: Callable[[], Result]) -> Result:
    """Call a task or the flow, and raise the failure itself if Prefect was given a stand-in."""
    try:
        return call()
    except WithheldError as stand_in:
        failure = stand_in.failure
        # Prefect keeps the stand-in, whose frames would keep a step's arrays in memory.
        traceback.clear_frames(stand_in.__traceback__)
    raise failure
