"""The decorator that marks a function in the user's file as a signal, and what it records."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import polars as pl

Formula = Callable[[], pl.Expr]


@dataclass(frozen=True)
class Declaration:
    """As the user wrote it, and so not yet checked."""

    function: Formula
    name: object
    lookback: object
    rank: object
    neutral: object


@dataclass(frozen=True, eq=False)
class Signal:
    name: str
    expression: pl.Expr
    lookback: int
    is_ranked: bool = False
    neutral: tuple[str, ...] = ()  # "sector", "styles", or the names of styles

    @property
    def columns(self) -> list[str]:
        return sorted(set(self.expression.meta.root_names()))


@dataclass(frozen=True, eq=False)
class SealedSignal:
    """A signal outside the child process. Its expression stays serialised, since loading it can run the user's code."""

    name: str
    formula: bytes
    calls_python: bool
    columns: list[str]
    lookback: int
    is_ranked: bool
    neutral: tuple[str, ...]


_collect: ContextVar[Callable[[Declaration], None]] = ContextVar("collect")


def signal(
    function: Formula | None = None,
    /,
    *,
    lookback: int | None = None,
    rank: bool = False,
    neutral: str | Sequence[str] = (),
    name: str | None = None,
) -> Callable[[Formula], Formula]:
    """Marks a function that returns a polars expression on one symbol's rows, in date order.

    `lookback` is how many rows before today's it needs. `rank` turns each day's values into percentiles among the
    members, and `neutral` then takes out what "sector", "styles" or single styles such as "size" explain of them.
    `name` stands in for the function's, as in a loop.
    """

    def declare(function: Formula) -> Formula:
        if collect := _collect.get(None):
            collect(Declaration(function, name or getattr(function, "__name__", ""), lookback, rank, neutral))
        return function

    # Without brackets it has no lookback, which is then reported as any other mistake is.
    return declare(function) if callable(function) else declare  # type: ignore[return-value]


@contextmanager
def collecting(collect: Callable[[Declaration], None]) -> Iterator[None]:
    """Calls `collect` for each signal that is declared inside the block, as soon as it is declared."""
    token = _collect.set(collect)
    try:
        yield
    finally:
        _collect.reset(token)
