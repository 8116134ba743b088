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
    result: object  # what the function returned, or raised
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


_declared: ContextVar[list[Declaration]] = ContextVar("declared")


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
        if (declared := _declared.get(None)) is not None:
            # At once, while a loop's variables still have their values.
            try:
                result: object = function()
            except Exception as failure:
                result = failure
            declared.append(
                Declaration(function, result, name or getattr(function, "__name__", ""), lookback, rank, neutral)
            )
        return function

    # Without brackets it has no lookback, which is then reported as any other mistake is.
    return declare(function) if callable(function) else declare  # type: ignore[return-value]


@contextmanager
def collecting() -> Iterator[list[Declaration]]:
    """Gathers the signals that are declared inside the block."""
    token = _declared.set([])
    try:
        yield _declared.get()
    finally:
        _declared.reset(token)
