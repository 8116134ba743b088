"""Lets a caller hear of every price file that is refused, where a run stops at the first."""

from collections.abc import Iterator
from contextlib import contextmanager
from textwrap import shorten

import polars as pl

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


@contextmanager
def failing_alone(file: str, columns: str = "symbol and value") -> Iterator[None]:
    """A layout that trips the reader must not cost the universe its night."""
    try:
        yield
    except (pl.exceptions.PolarsError, ArithmeticError, ValueError, LookupError, TypeError) as error:
        cause = shorten(f"{type(error).__name__}: {error}", 160)
        raise UserError(f"{file} is not understood ({cause}). Save it with plain columns of {columns}.") from error
