"""What a step is handed: the settings and tables that it declares, for one universe, and a way to run batches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Bools
from eigenmart.prices.calendar import Calendar
from eigenmart.prices.panel import Panel
from eigenmart.settings.universe import UniverseSettings
from eigenmart.tasks.batches import DateBatch, batches_from
from eigenmart.tasks.changes import Causes, Changes, merged
from eigenmart.tasks.market import Market
from eigenmart.tasks.step import PRICES, Step
from eigenmart.warehouse import catalog
from eigenmart.warehouse.sql_files import read_sql
from eigenmart.warehouse.store import RowCounts, Scope, Store

Item = TypeVar("Item")
Result = TypeVar("Result")
RowsByTable = dict[str, list[pl.DataFrame]]


class Workers(Protocol):
    def map(self, function: Callable[..., Result], arguments: Iterator[tuple[Any, ...]]) -> Iterator[Result]:
        """Call `function` on each tuple, side by side, and yield the results in order."""


@dataclass(kw_only=True)
class StepContext:
    declaration: Step
    universe: str
    settings: UniverseSettings
    home: Path
    store: Store
    own_causes: Causes  # why all of its history must be computed: a first build, or a change to its settings or code
    changes: Changes  # tonight's so far. Ingest fills in its own
    show_progress: Callable[[int, int], None]  # done, total
    rows_by_table: dict[str, RowCounts] = field(default_factory=dict)  # what it has written
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.settings = self.declaration.own_settings(self.settings)

    @property
    def row_counts(self) -> RowCounts:
        return sum(self.rows_by_table.values(), RowCounts())

    def note(self, text: str) -> None:
        """Say what was skipped or capped, and why. It reaches `run_steps`, Prefect's log and the summary."""
        self.notes.append(text)

    def warn(self, text: str) -> None:
        """Say what is wrong with the user's files. The universe is updated, but the run is partial."""
        self.warnings.append(text)

    def note_about(self, file: str) -> Callable[[str], None]:
        return lambda text: self.note(f"{file}: {text}")

    def query(self, name: str, **parameters: Any) -> pl.DataFrame:
        """The result of `sql/queries/<name>.sql`, which is also given `$universe`."""
        for table in catalog.sources(read_sql(f"queries/{name}")) - catalog.logs().keys():
            self.declaration.require_read(table)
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
        self.declaration.require_read(table)
        return self.store.read(table, Scope(self.universe, since, until, where), columns)

    def write(
        self,
        table: str,
        rows: pl.DataFrame | Sequence[pl.DataFrame],
        *,
        since: date | None = None,
        until: date | None = None,
        **where: Any,
    ) -> RowCounts:
        """Make `rows` the current rows of that part of the table. With no rows, the whole part is retired."""
        self.declaration.require_write(table)
        frames = [rows] if isinstance(rows, pl.DataFrame) else rows
        joined = pl.concat(frames, how="vertical_relaxed") if frames else None
        if counts := self.store.replace(table, joined, Scope(self.universe, since, until, where)):
            self.rows_by_table[table] = self.rows_by_table.get(table, RowCounts()) + counts
        return counts


@dataclass(kw_only=True)
class AnalysisContext(StepContext):
    """An analysis rewrites its rows dated `since` or later, and leaves earlier ones alone.

    `since` is `date.min` after a change to its own settings or code. It is never later than the last run's
    second-latest day, so that rows kept only for the latest two days get retired.
    """

    market: Market
    workers: Workers
    since: date
    recent: date = date.max  # that second-latest day
    found_causes: Causes = field(default_factory=dict)  # for a step that reads files to fill in

    def since_apart_from(self, *tables: str) -> date:
        """Where it would start if those had not changed. That is `date.max` if nothing else has."""
        causes = merged([self.own_causes, self.changes.seen_by(self.declaration, tables)])
        return min([*causes.values(), self.recent]) if causes else date.max

    def changed_parts(self, table: str, column: str) -> dict[str, date]:
        """Each value of that column whose rows have changed tonight, with the first day on which they have."""
        self.declaration.require_read(table)
        return self.store.changed_parts(table, column, self.universe)

    @property
    def calendar(self) -> Calendar:
        return self.market.calendar

    @property
    def lookback(self) -> int:
        return self.declaration.lookback(self.settings)

    def groups_on(self, day: date, grouping: str) -> dict[str, str]:
        """Each symbol's "sector", "industry", "company" or "isin" as of that day."""
        known = self._sector_history.filter(pl.col("start_date") <= day, pl.col("end_date").fill_null(date.max) > day)
        return dict(known.select("symbol", grouping).drop_nulls().iter_rows())

    @cached_property
    def _sector_history(self) -> pl.DataFrame:
        return self.read("sector_history")

    def sector_spells(self) -> pl.DataFrame:
        self.declaration.require_read("sector_history.sector")
        columns = ["symbol", "start_date", "end_date", "sector"]
        return self.store.read("sector_history", Scope(self.universe), columns).drop_nulls("sector")

    def latest_ticker(self, name: str) -> str:
        """For a symbol in the settings, which may go by an old one."""
        renamed = self.read("renames", ["symbol"], old_symbol=name)["symbol"]
        return name if name in self.market.symbols or renamed.is_empty() else str(renamed[-1])

    @property
    def benchmark(self) -> str | None:
        self.declaration.require_read("universes.benchmark")
        return self.market.benchmark

    @property
    def currency(self) -> str | None:
        self.declaration.require_read("universes.currency")
        return self.market.currency

    @property
    def foreign_currencies(self) -> list[str | None]:
        """Each symbol's, or None where it is the universe's own."""
        self.declaration.require_read("symbols.currency")
        return self.market.foreign_currencies

    @property
    def days_per_year(self) -> dict[date, int]:
        """What each trading day's figures are annualised by."""
        self.declaration.require_read("trading_weeks")
        return self.market.days_per_year

    def panel(self, first_day: date | None = None) -> Panel:
        """Prices from the declared lookback before `first_day`, by default `since`, to the latest day."""
        for table in PRICES:
            self.declaration.require_read(table)
        panel = self.market.panel(max(0, self.calendar.position(first_day or self.since) - self.lookback))
        if self.declaration.is_reader_of("memberships"):
            return panel
        return replace(panel, is_member=np.empty((0, 0), dtype=bool))

    def members_on(self, days: list[date]) -> Bools:
        """(n_days, n_symbols), without loading the prices."""
        self.declaration.require_read("memberships")
        return self.market.membership(days)

    def days(self) -> list[date]:
        """The trading days from `since`."""
        return self.calendar.days[self.calendar.position(self.since) :]

    def study_days(self) -> list[date]:
        """The days from `since` that get studies and targets: month starts, rebalances and the latest two."""
        return [day for day in self.calendar.study_days(self.settings.portfolios.rebalance) if day >= self.since]

    def date_batches(self, days: Sequence[date], size: int) -> list[DateBatch]:
        return batches_from(self.since, days, size)

    def write_batch(self, batch: DateBatch, rows: RowsByTable, tables: Sequence[str]) -> None:
        """Write each of `tables` over the batch's range, also those for which `rows` has nothing."""
        for table in tables:
            self.write(table, rows.get(table, []), since=batch.since, until=batch.until)

    def map(
        self,
        function: Callable[..., Result],
        items: Sequence[Item],
        arguments: Callable[[Item], tuple[Any, ...]],
    ) -> Iterator[tuple[Item, Result]]:
        """Yield `item, function(*arguments(item))` in order, from calls that run side by side.

        `function` may run on another machine: it is a module-level function that gets all it needs as
        arguments and never opens the warehouse. Arguments are built only as workers fall free.
        """
        results = self.workers.map(function, (arguments(item) for item in items))
        for done, pair in enumerate(zip(items, results, strict=True), start=1):
            yield pair
            self.show_progress(done, len(items))
