"""What is known of the market at a close on which something is decided."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np

from eigenmart.numerics.arrays import Bools, Floats
from eigenmart.portfolios.problem import Risk
from eigenmart.prices.panel import Panel
from eigenmart.risk.model import RiskModel
from eigenmart.tasks.batches import batched
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.step import PRICES
from eigenmart.tasks.stored_models import MODEL_TABLES, StoredModels

MARKET_READS = (
    *PRICES, *MODEL_TABLES, "clusters", "memberships", "renames", "sector_history", "trading_weeks",
    "universes.benchmark",
)  # fmt: skip
_DAYS_AT_ONCE = 48


@dataclass(frozen=True)
class MarketDay:
    """Arrays and lists are over the panel's symbols."""

    panel: Panel
    row: int
    model: RiskModel  # daily
    days_per_year: int
    styles: dict[str, Floats]
    sectors: list[str | None]
    clusters: list[str | None]
    benchmark: Floats  # all zeros if there is none that the model covers

    @property
    def day(self) -> date:
        return self.panel.days[self.row]

    @cached_property
    def risk(self) -> Risk:
        """A year's."""
        common, own = self.model.roots()
        return Risk(common * self.days_per_year**0.5, own * self.days_per_year**0.5)

    @cached_property
    def can_trade(self) -> Bools:
        panel, row = self.panel, self.row
        can_trade: Bools = (panel.is_observed[row] | panel.is_on_holiday[row]) & ~panel.is_gone[row]
        return can_trade

    @cached_property
    def is_eligible(self) -> Bools:
        """Whether a strategy may hold it."""
        is_eligible: Bools = self.can_trade & self.panel.is_member[self.row] & self.model.is_covered
        return is_eligible


def market_days(step: AnalysisContext, panel: Panel, days: list[date], has_clusters: bool) -> Iterator[MarketDay]:
    """Those of `days` that have a risk model, in order."""
    benchmark = np.equal(panel.symbols, step.benchmark or "").astype(float)
    for some in batched(days, _DAYS_AT_ONCE):
        for month in StoredModels.load(step.read, some).by_month(panel.symbols, step.days_per_year):
            themes = month.themes
            styles = {
                name: own
                for kind, name, own in zip(themes.kinds, themes.names, themes.exposures.T, strict=True)
                if kind == "style"
            }
            clusters = _clusters(step, month.days[0]) if has_clusters else {}
            for number, day in enumerate(month.days):
                model, sectors = month.models[number], step.groups_on(day, "sector")
                in_sector, in_cluster = (list(map(own.get, panel.symbols)) for own in (sectors, clusters))
                yield MarketDay(
                    panel,
                    panel.row(day),
                    model,
                    step.days_per_year[day],
                    styles,
                    in_sector,
                    in_cluster,
                    benchmark * model.is_covered,
                )


def _clusters(step: AnalysisContext, day: date) -> dict[str, str]:
    """As of the month's start."""
    start = step.calendar.days[step.calendar.position(day.replace(day=1))]
    rows = step.read("clusters", ["variable", "cluster_id"], since=start, until=start, study="returns")
    return {symbol: f"cluster {number}" for symbol, number in rows.iter_rows()}
