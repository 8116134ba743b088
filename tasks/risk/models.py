"""The risk model of any day: fitted at its month's start, and carried forward from there."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from itertools import groupby

import numpy as np

from eigenmart.arrays import Bools, Ints
from eigenmart.risk_fit import daily_models
from eigenmart.risk_model import RiskModel
from tasks.panel import Panel, Window
from tasks.settings.risk import RiskSettings
from tasks.step import Analysis

# A shorter history than the window is used whole, once it is this long.
MIN_DAYS = 252


@dataclass(frozen=True)
class MonthModels:
    """`models` is a stack with a model for each of `days`, over all of the panel's symbols."""

    days: list[date]
    rows: Ints  # those days in the panel
    models: RiskModel
    fitted_on: date
    window_days: int
    is_fitted: Bools

    @property
    def factor_names(self) -> list[str]:
        n_components = self.models.factor_variances.shape[1] - 1
        return ["market", *(f"component {number}" for number in range(2, n_components + 1)), "low beta"]


def panel_for(step: Analysis, first_day: date) -> Panel:
    """The returns that the models of `first_day` and all later days need."""
    return step.panel(step.settings.risk.window, first_day.replace(day=1))


def part_for(panel: Panel, days: list[date], settings: RiskSettings) -> Panel:
    """No more of the panel than the models of `days` need."""
    if not days:
        return panel.part(slice(0))
    first_row = max(0, panel.row(days[0].replace(day=1)) - settings.window)
    return panel.part(slice(first_row, panel.row(days[-1]) + 1))


def month_sample(panel: Panel, day: date, settings: RiskSettings) -> Window | str:
    """The window that ends at the start of `day`'s month, or why it is not enough."""
    start = panel.row(day.replace(day=1))
    return panel.sample(panel.days[start], min(settings.window, max(start, MIN_DAYS)))


def models_of(panel: Panel, days: list[date], settings: RiskSettings) -> Iterator[MonthModels]:
    """The models of those `days` that have one, month by month."""
    for month, grouped in groupby(days, key=lambda day: day.replace(day=1)):
        sample = month_sample(panel, month, settings)
        if isinstance(sample, str):
            continue
        month_days = list(grouped)
        rows = np.array([panel.row(day) for day in month_days])
        start, length = panel.row(month), len(sample.returns)
        is_fitted = np.isin(np.arange(len(panel.symbols)), sample.columns)
        returns = panel.returns[start - length + 1 : rows[-1] + 1]
        models = daily_models(returns, length, is_fitted, half_life=settings.half_life)
        yield MonthModels(month_days, rows, models[rows - start], sample.day, length, is_fitted)
