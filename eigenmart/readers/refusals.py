"""Lets a caller hear of every price file that is refused, where a run stops at the first."""

from collections.abc import Iterator
from contextlib import contextmanager

from eigenmart.errors import UserError

# A list collects the messages, and reading goes on with the next file. With None, the first refusal is raised.
Refusals = list[str] | None


@contextmanager
def collecting(refusals: Refusals) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        if refusals is None:
            raise
        refusals.append(str(error))
