"""Stored prices as dense arrays of days by symbols, which is how the analyses want them."""

from bisect import bisect_left
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from eigenmart.arrays import Bools, Floats, Ints
from eigenmart.windows import carry_forward, exclusion_reasons
from tasks.calendar import Calendar
from warehouse.store import Scope, Store

MIN_SYMBOLS = 3


@dataclass(frozen=True)
class Window:
    """The symbols that may enter one day's analysis, with their returns. Or the same for indicators."""

    day: date
    columns: Ints  # their positions in the panel
    symbols: list[str]
    returns: Floats  # (n_days, n_symbols)
    left_out: dict[str, str]  # the other members, each with the reason


def usable_window(day: date, values: Floats, candidates: Ints, names: list[str]) -> Window:
    """Those `candidates` among the columns of `values` that vary and have few enough gaps."""
    reasons = exclusion_reasons(values[:, candidates])
    columns = np.delete(candidates, list(reasons))
    left_out = {names[candidates[position]]: reason for position, reason in reasons.items()}
    return Window(day, columns, [names[i] for i in columns], values[:, columns], left_out)


def too_few_days(found: int, needed: int, what: str) -> str:
    return f"it needs {needed} {what}, and has {found}"


@dataclass(frozen=True)
class Panel:
    """Arrays of shape (n_days, n_symbols), with NaN for what is missing. Symbols are sorted."""

    days: list[date]
    symbols: list[str]
    returns: Floats  # one-day returns: what analyses use
    total_returns: Floats  # with the moves across gaps too: what a holder earns
    levels: Floats  # the total-return index, carried across gaps
    has_bar: Bools
    is_observed: Bools
    is_member: Bools

    def row(self, day: date) -> int:
        """Index of the first trading day on or after `day`."""
        return bisect_left(self.days, day)

    def window(self, day: date, length: int) -> Window | None:
        """The `length` returns up to and including `day`; None while the panel has fewer behind it."""
        row = self.row(day)
        if row < length:
            return None
        members = np.flatnonzero(self.is_member[row])
        return usable_window(day, self.returns[row - length + 1 : row + 1], members, self.symbols)

    def sample(self, day: date, length: int) -> Window | str:
        """The same window if it is enough for an analysis, or else why it is not."""
        window = self.window(day, length)
        if window is None:
            return too_few_days(self.row(day), length, "days of returns")
        if len(window.symbols) < MIN_SYMBOLS:
            return f"it needs {MIN_SYMBOLS} members with 90% of {length} returns, and has {len(window.symbols)}"
        return window

    def part(self, rows: slice, columns: slice = slice(None)) -> "Panel":
        arrays = {name: value[rows, columns] for name, value in vars(self).items() if name not in ("days", "symbols")}
        return Panel(self.days[rows], self.symbols[columns], **arrays)


class Market:
    """One universe as ingest left it. Prices are loaded once, as far back as a step has asked."""

    def __init__(self, store: Store, universe: str) -> None:
        self._store, self._scope = store, Scope(universe)
        self._loaded: Panel | None = None
        symbols = store.read("symbols", self._scope)
        self.calendar = Calendar(store.read("trading_days", self._scope)["date"].to_list())
        self.symbols: list[str] = symbols["symbol"].to_list()
        self.sectors: dict[str, str] = dict(symbols.select("symbol", "sector").drop_nulls().iter_rows())
        facts = store.read("universes", self._scope).row(0, named=True)
        self.days_per_year: int = facts["days_per_year"]
        self.uses_survivors: bool = facts["uses_survivors"]
        self.benchmark: str | None = facts["benchmark"]

    def panel(self, first_position: int) -> Panel:
        days = self.calendar.days[first_position:]
        if self._loaded is None or len(self._loaded.days) < len(days):
            self._loaded = self._load(days)
        return self._loaded.part(slice(len(self._loaded.days) - len(days), None))

    def _load(self, days: list[date]) -> Panel:
        universe = self._scope.universe
        bars = self._store.query("panel", universe=universe, since=days[0])
        cells = bars["day_number"].to_numpy(), bars["symbol_number"].to_numpy()

        def dense(values: pl.Series, empty: float | bool) -> np.ndarray:
            array = np.full((len(days), len(self.symbols)), empty)
            array[cells] = values.to_numpy()
            return array

        total_returns = dense(bars["total_return"], np.nan)
        levels = dense(bars["return_index"], np.nan)
        # A gap on the first day carries a level from before the panel.
        if len(days) < len(self.calendar.days) and (gaps := np.flatnonzero(np.isnan(levels[0]))).size:
            symbols = [self.symbols[i] for i in gaps]
            earlier = self._store.query("last_levels", universe=universe, before=days[0], symbols=symbols)
            last_level = dict(earlier.iter_rows())
            levels[0, gaps] = [last_level.get(symbol, np.nan) for symbol in symbols]
        return Panel(
            days,
            self.symbols,
            returns=np.where(dense(bars["spans_gap"], False), np.nan, total_returns),
            total_returns=total_returns,
            levels=carry_forward(levels),
            has_bar=dense(pl.repeat(True, len(bars), eager=True), False),
            is_observed=dense(bars["is_observed"], False),
            is_member=self._membership(days),
        )

    def _membership(self, days: list[date]) -> Bools:
        is_member = np.zeros((len(days), len(self.symbols)), dtype=bool)
        column_of = {symbol: column for column, symbol in enumerate(self.symbols)}
        spells = self._store.read("memberships", self._scope, ["symbol", "start_date", "end_date"])
        for symbol, start, end in spells.iter_rows():
            if symbol in column_of:
                rows = slice(bisect_left(days, start), bisect_left(days, end or date.max))
                is_member[rows, column_of[symbol]] = True
        return is_member
