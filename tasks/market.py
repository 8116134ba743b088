"""Loads a universe's stored prices as a panel."""

from bisect import bisect_left
from datetime import date

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Bools, Floats, Ints
from eigenmart.numerics.windows import carry_forward
from eigenmart.prices.calendar import Calendar
from eigenmart.prices.currencies import foreign_unit
from eigenmart.prices.delistings import GONE_AFTER_DAYS
from eigenmart.prices.exchanges import closing_hour
from eigenmart.prices.panel import Panel
from eigenmart.prices.staleness import STALE_LOOKBACK, has_stale_close
from eigenmart.warehouse.store import Scope, Store

_WITHOUT_A_BAR: dict[str, float | bool | np.float32] = {
    "total_return": np.nan,
    "return_index": np.nan,
    "dollar_volume": np.float32("nan"),
    "has_bar": False,
    "is_observed": False,
    "spans_gap": False,
}


class Market:
    """One universe as ingest left it. Prices are loaded once, as far back as a step has asked."""

    def __init__(self, store: Store, universe: str, n_days: int = 0) -> None:
        """At least the last `n_days` are loaded, if a later step is known to need them."""
        self._store, self._scope, self._n_days = store, Scope(universe), n_days
        self._loaded: Panel | None = None
        symbols = store.read("symbols", self._scope)
        self.calendar = Calendar(store.read("trading_days", self._scope)["date"].to_list())
        self.symbols: list[str] = symbols["symbol"].to_list()
        self._time_zones: list[str | None] = symbols["time_zone"].to_list()
        self._column_of = {symbol: column for column, symbol in enumerate(self.symbols)}
        self._holidays = store.read("holidays", self._scope)
        years = store.read("trading_weeks", self._scope, ["date", "days_per_year"])
        self.days_per_year: dict[date, int] = dict(years.iter_rows())
        facts = store.read("universes", self._scope).row(0, named=True)
        self.benchmark: str | None = facts["benchmark"]
        self.currency: str | None = facts["currency"]
        self.foreign_currencies = [foreign_unit(unit, facts["currency"]) for unit in symbols["currency"]]

    def panel(self, first_position: int) -> Panel:
        # A holiday is judged by the session before it, which may lie before the panel.
        first = first_position - GONE_AFTER_DAYS * bool(len(self._holidays))
        if self._loaded is None or len(self._loaded.days) < len(self.calendar.days) - max(0, first):
            self._loaded = None  # or two would be held at once
            self._loaded = self._load(self.calendar.days[max(0, min(first, len(self.calendar.days) - self._n_days)) :])
        return self._loaded.part(slice(first_position + len(self._loaded.days) - len(self.calendar.days), None))

    def is_stale(self, first_position: int) -> Bools:
        """Returns where a symbol has had no close for five days, holidays apart: shape (n_days, n_symbols)."""
        first = max(0, first_position - STALE_LOOKBACK)
        panel = self.panel(first)
        is_due = ~np.isnan(panel.levels)
        for (zone,), holidays in self._holidays.filter(pl.col("date") >= panel.days[0]).group_by("time_zone"):
            rows = np.array([panel.row(day) for day in holidays["date"]])
            is_due[np.ix_(rows, self._columns_in(zone))] = False
        return has_stale_close(panel.is_observed, is_due)[first_position - first :]

    def _columns_in(self, time_zone: str) -> Ints:
        return np.flatnonzero([zone == time_zone for zone in self._time_zones])

    def _load(self, days: list[date]) -> Panel:
        universe = self._scope.universe
        dense = {name: np.full((len(days), len(self.symbols)), empty) for name, empty in _WITHOUT_A_BAR.items()}
        for bars in self._store.query_in_parts("panel", universe=universe, since=days[0]):
            cells = bars["day_number"].to_numpy() * np.int64(len(self.symbols)) + bars["symbol_number"].to_numpy()
            for name, array in dense.items():
                array.put(cells, bars[name].to_numpy())
        total_returns, levels = dense["total_return"], dense.pop("return_index")
        # A gap on the first day carries a level from before the panel.
        if len(days) < len(self.calendar.days) and (gaps := np.flatnonzero(np.isnan(levels[0]))).size:
            symbols = [self.symbols[i] for i in gaps]
            earlier = self._store.query("last_levels", universe=universe, before=days[0], symbols=symbols)
            last_level = dict(earlier.iter_rows())
            levels[0, gaps] = [last_level.get(symbol, np.nan) for symbol in symbols]
        levels, is_observed = carry_forward(levels), dense["is_observed"]
        returns = np.where(dense["spans_gap"], np.nan, total_returns)
        is_on_holiday = self._on_holiday(days, is_observed)
        returns[is_on_holiday] = 0
        return Panel(
            days,
            self.symbols,
            returns,
            total_returns,
            levels,
            has_bar=dense["has_bar"],
            is_observed=is_observed,
            # Before its first price, a night cannot know that a member will ever have one.
            is_member=self.membership(days) & ~np.isnan(levels),
            is_on_holiday=is_on_holiday,
            is_gone=self._apply_delistings(days, total_returns, levels),
            dollar_volumes=dense["dollar_volume"],
            closing_hours=np.array([closing_hour(zone) for zone in self._time_zones], dtype=float),
        )

    def membership(self, days: list[date]) -> Bools:
        is_member = np.zeros((len(days), len(self.symbols)), dtype=bool)
        spells = self._store.read("memberships", self._scope, ["symbol", "start_date", "end_date"])
        for symbol, start, end in spells.iter_rows():
            if symbol in self._column_of:
                is_member[_rows(days, start, end), self._column_of[symbol]] = True
        return is_member

    def _on_holiday(self, days: list[date], is_observed: Bools) -> Bools:
        is_on_holiday = np.zeros_like(is_observed)
        for (zone,), holidays in self._holidays.filter(pl.col("date") > days[0]).group_by("time_zone"):
            columns = self._columns_in(zone)
            for row in sorted(bisect_left(days, day) for day in holidays["date"]):
                was_current = is_observed[row - 1, columns] | is_on_holiday[row - 1, columns]
                is_on_holiday[row, columns] = was_current & ~is_observed[row, columns]
        return is_on_holiday

    def _apply_delistings(self, days: list[date], total_returns: Floats, levels: Floats) -> Bools:
        """Books the final returns, and says when each symbol is gone."""
        is_gone = np.zeros(levels.shape, dtype=bool)
        delistings = self._store.read("delistings", self._scope, ["symbol", "gone_on", "back_on", "final_return"])
        for symbol, gone_on, back_on, final_return in delistings.iter_rows():
            rows, column = _rows(days, gone_on, back_on), self._column_of[symbol]
            is_gone[rows, column] = True
            if final_return is not None:
                levels[rows, column] *= 1 + final_return
                if gone_on >= days[0]:
                    total_returns[rows.start, column] = final_return
        return is_gone


def _rows(days: list[date], first: date, first_out: date | None) -> slice:
    return slice(bisect_left(days, first), bisect_left(days, first_out or date.max))
