"""Loads a universe's stored prices as a panel."""

from bisect import bisect_left
from datetime import date

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Bools
from eigenmart.numerics.windows import carry_forward
from eigenmart.prices.calendar import Calendar
from eigenmart.prices.panel import Panel
from eigenmart.warehouse.store import Scope, Store


class Market:
    """One universe as ingest left it. Prices are loaded once, as far back as a step has asked."""

    def __init__(self, store: Store, universe: str) -> None:
        self._store, self._scope = store, Scope(universe)
        self._loaded: Panel | None = None
        symbols = store.read("symbols", self._scope)
        self.calendar = Calendar(store.read("trading_days", self._scope)["date"].to_list())
        self.symbols: list[str] = symbols["symbol"].to_list()
        self.sectors: dict[str, str] = dict(symbols.select("symbol", "sector").drop_nulls().iter_rows())
        years = store.read("trading_weeks", self._scope, ["date", "days_per_year"])
        self.days_per_year: dict[date, int] = dict(years.iter_rows())
        self.benchmark: str | None = store.read("universes", self._scope)["benchmark"].item()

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
        levels = carry_forward(levels)
        return Panel(
            days,
            self.symbols,
            returns=np.where(dense(bars["spans_gap"], False), np.nan, total_returns),
            total_returns=total_returns,
            levels=levels,
            has_bar=dense(pl.repeat(True, len(bars), eager=True), False),
            is_observed=dense(bars["is_observed"], False),
            # Before its first price, a night cannot know that a member will ever have one.
            is_member=self._membership(days) & ~np.isnan(levels),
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
