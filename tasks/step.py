"""What a step is handed: one universe's settings, its part of the warehouse, and a way to run batches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from pathlib import Path
from typing import Any, Protocol, TypeVar

import polars as pl

from tasks.panel import Market, Panel
from tasks.settings import UniverseSettings
from warehouse.store import Change, Scope, Store

Item = TypeVar("Item")
Result = TypeVar("Result")
Rows = dict[str, list[pl.DataFrame]]  # by table


class Workers(Protocol):
    def map(self, function: Callable[..., Result], arguments: Iterator[tuple[Any, ...]]) -> Iterator[Result]:
        """Call `function` on each tuple, side by side, and yield the results in order."""


@dataclass(kw_only=True)
class Step:
    universe: str
    settings: UniverseSettings
    home: Path
    store: Store
    workers: Workers
    show_progress: Callable[[int, int], None]  # done, total
    change: Change = field(default_factory=Change)
    notes: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        """Say what was skipped or capped, and why. It reaches `run_steps` and the summary."""
        self.notes.append(text)

    def query(self, name: str, **parameters: Any) -> pl.DataFrame:
        """The result of `sql/queries/<name>.sql`, which is also given `$universe`."""
        return self.store.query(name, universe=self.universe, **parameters)

    def read(
        self,
        table: str,
        columns: Sequence[str] = (),
        *,
        since: date | None = None,
        until: date | None = None,
        **where: Any,
    ) -> pl.DataFrame:
        """Current rows in key order. Each keyword gives a column's value, or a list of values."""
        return self.store.read(table, Scope(self.universe, since, until, where), columns)

    def write(
        self,
        table: str,
        rows: pl.DataFrame | Sequence[pl.DataFrame],
        *,
        since: date | None = None,
        until: date | None = None,
        **where: Any,
    ) -> Change:
        """Make `rows` the current rows of that part of the table. No rows retires the whole part."""
        frames = [rows] if isinstance(rows, pl.DataFrame) else rows
        joined = pl.concat(frames, how="vertical_relaxed") if frames else None
        change = self.store.replace(table, joined, Scope(self.universe, since, until, where))
        self.change += change
        return change

    def write_batch(self, batch: "DateBatch", rows: Rows, tables: Sequence[str]) -> None:
        """Write each of `tables` over the batch's range, also those for which `rows` has nothing."""
        for table in tables:
            self.write(table, rows.get(table, []), since=batch.since, until=batch.until)

    def map(
        self,
        function: Callable[..., Result],
        items: Sequence[Item],
        arguments: Callable[[Item], tuple[Any, ...]],
    ) -> Iterator[tuple[Item, Result]]:
        """Yield `item, function(*arguments(item))` in order, each call being a Prefect task.

        `function` may run on another machine: it is a module-level function that gets all it needs as
        arguments and never opens the warehouse. Arguments are built only as workers fall free.
        """
        results = self.workers.map(function, (arguments(item) for item in items))
        for done, pair in enumerate(zip(items, results, strict=True), start=1):
            yield pair
            self.show_progress(done, len(items))


@dataclass(kw_only=True)
class Analysis(Step):
    """A step after ingest. It rewrites its rows dated `since` or later, and leaves earlier ones alone.

    `since` is `date.min` in a full recompute. Otherwise it is no later than the last run's second-latest
    day, so that rows kept only for the latest two days are retired.
    """

    market: Market
    since: date

    def panel(self, lookback: int, since: date | None = None) -> Panel:
        """Returns from `lookback` trading days before `since` (by default the step's) to the latest day."""
        return self.market.panel(max(0, self.market.calendar.position(since or self.since) - lookback))

    def study_days(self) -> list[date]:
        """The days from `since` that get studies and targets: month starts, rebalances and the latest two."""
        days = self.market.calendar.study_days(self.settings.portfolios.rebalance)
        return [day for day in days if day >= self.since]

    def date_batches(self, days: Sequence[date], size: int) -> list["DateBatch"]:
        return batches_from(self.since, days, size)


@dataclass(frozen=True)
class DateBatch:
    """Days to compute, and the range to write them to, which also takes in days whose rows must go."""

    days: list[date]
    since: date
    until: date | None


def batched(items: Sequence[Item], size: int) -> list[list[Item]]:
    return [list(items[start : start + size]) for start in range(0, len(items), size)]


def batches_from(since: date, days: Sequence[date], size: int) -> list[DateBatch]:
    """Split days so that the batches' ranges cover all from `since`, with no hole, even for no days."""
    groups = batched(days, size) or [[]]
    starts = [since, *(group[0] for group in groups[1:])]
    ends = [*(start - timedelta(days=1) for start in starts[1:]), None]
    return [DateBatch(*batch) for batch in zip(groups, starts, ends, strict=True)]
