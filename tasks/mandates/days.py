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
from eigenmart.risk.themes import Themes
from eigenmart.risk.timing import TimedModel
from eigenmart.settings.strategies import CustomStrategy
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
    beta_shrinkage: float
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
        return Risk(self.model.common_root() * self.days_per_year**0.5, self.model.own_root() * self.days_per_year**0.5)

    @property
    def timed(self) -> TimedModel:
        return TimedModel(self.model, self.panel.returns[: self.row + 1], self.panel.closing_hours)

    @property
    def raw_risk(self) -> Risk:
        return Risk(
            self.model.with_raw_betas(self.beta_shrinkage).common_root() * self.days_per_year**0.5, self.risk.own
        )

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


def market_days(
    step: AnalysisContext, panel: Panel, days: list[date], strategy: CustomStrategy | None, has_sectors: bool = False
) -> Iterator[MarketDay]:
    """Those of `days` that have a risk model, in order. Styles and groups are loaded only if they are limited."""
    benchmark = np.equal(panel.symbols, step.benchmark or "").astype(float)
    has_styles, has_clusters = bool(strategy and strategy.styles), strategy and strategy.max_cluster
    has_sectors |= bool(strategy and strategy.max_sector)
    for some in batched(days, _DAYS_AT_ONCE):
        for month in StoredModels.load(step.read, some, has_styles).by_month(panel.symbols, step.days_per_year):
            styles = _styles(month.themes) if has_styles else {}
            clusters = _clusters(step, month.days[0]) if has_clusters else {}
            for number, day in enumerate(month.days):
                model, sectors = month.models[number], step.groups_on(day, "sector") if has_sectors else {}
                yield MarketDay(
                    panel=panel,
                    row=panel.row(day),
                    model=model,
                    beta_shrinkage=month.beta_shrinkages[number],
                    days_per_year=step.days_per_year[day],
                    styles=styles,
                    sectors=list(map(sectors.get, panel.symbols)),
                    clusters=list(map(clusters.get, panel.symbols)),
                    benchmark=benchmark * model.is_covered,
                )


def _styles(themes: Themes) -> dict[str, Floats]:
    return {
        name: own
        for kind, name, own in zip(themes.kinds, themes.names, themes.exposures.T, strict=True)
        if kind == "style"
    }


def _clusters(step: AnalysisContext, day: date) -> dict[str, str]:
    """As of the month's start."""
    start = step.calendar.days[step.calendar.position(day.replace(day=1))]
    rows = step.read("clusters", ["variable", "cluster_id"], since=start, until=start, study="returns")
    return {symbol: f"cluster {number}" for symbol, number in rows.iter_rows()}
