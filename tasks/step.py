"""A step's declaration. The order of a night, Prefect's graph and what an edit recomputes all follow from these."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from types import SimpleNamespace
from typing import Any, cast

from pydantic_core import to_json

from eigenmart.settings.universe import WITHOUT_EFFECT_ON_RESULTS, UniverseSettings

PRICES = ("prices", "trading_days", "holidays", "delistings", "symbols.time_zone")


@dataclass(frozen=True, kw_only=True)
class Step:
    """A step can reach only what it declares, so that a missing declaration is an error and never a stale result."""

    name: str
    work: Callable[[Any], object]  # is given its context
    settings: tuple[str, ...]  # such as "coherence" or "portfolios.rebalance"
    reads: tuple[str, ...] = ()  # tables, or single columns such as "symbols.sector". It may also read its own
    writes: tuple[str, ...]
    lookback: Callable[[UniverseSettings], int] = lambda _: 0  # trading days of prices before the first that it writes
    reads_files: bool = False  # it then runs every night, to see whether they have changed
    is_wanted: Callable[[UniverseSettings], bool] = lambda _: True  # if not, it runs only to retire what it wrote

    def own_settings(self, settings: UniverseSettings) -> UniverseSettings:
        """`settings` without the ones that it does not declare."""
        return cast(UniverseSettings, _only(settings, [*self.settings, *WITHOUT_EFFECT_ON_RESULTS]))

    def settings_json(self, settings: UniverseSettings) -> str:
        return to_json({path: reduce(getattr, path.split("."), settings) for path in sorted(self.settings)}).decode()

    def is_reader_of(self, source: str) -> bool:
        """`source` is a table, or one column of it."""
        return any(source in (own, _table_of(own)) or own == _table_of(source) for own in self.reads)

    def require_read(self, source: str) -> None:
        if not {source, _table_of(source)} & {*self.reads, *self.writes}:
            raise LookupError(f"The step {self.name} does not declare that it reads {source}")

    def require_write(self, table: str) -> None:
        if table not in self.writes:
            raise LookupError(f"The step {self.name} does not declare that it writes {table}")


def _table_of(source: str) -> str:
    return source.partition(".")[0]


def _only(section: object, paths: Iterable[str]) -> object:
    inner: dict[str, list[str]] = {}
    for name, _, rest in (path.partition(".") for path in paths):
        inner.setdefault(name, []).append(rest)
    if "" in inner:
        return section
    return SimpleNamespace(**{name: _only(getattr(section, name), rest) for name, rest in inner.items()})
