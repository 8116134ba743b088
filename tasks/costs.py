"""The settings for costs, on a panel's days."""

from functools import partial

import numpy as np

from eigenmart.numerics.arrays import Floats
from eigenmart.portfolios.costs import IMPACT_DAYS, Costs, impact_coefficients
from eigenmart.prices.panel import Panel
from eigenmart.risk.styles import liquidity
from eigenmart.tasks.context import AnalysisContext

COST_SETTINGS = tuple(f"portfolios.{name}" for name in ("account_value", "borrow_rate", "cost_bps", "impact"))


def volumes_at(panel: Panel, row: int) -> Floats:
    """The mean daily value traded. A symbol that has none gets the least of any, or infinity if none has."""
    volumes = liquidity(panel.dollar_volumes[: row + 1])
    return np.where(np.isnan(volumes), np.fmin.reduce(volumes, initial=np.inf), volumes)


def impact_at(panel: Panel, strength: float, account_value: float, row: int) -> Floats:
    returns = panel.returns[max(0, row + 1 - IMPACT_DAYS) : row + 1]
    return strength * impact_coefficients(returns, volumes_at(panel, row), account_value)


def backtest_costs(step: AnalysisContext, panel: Panel) -> Costs:
    settings, years = step.settings.portfolios, step.days_per_year
    impact = partial(impact_at, panel, settings.impact, settings.account_value or 0) if settings.impact else None
    borrow = settings.borrow_rate / np.array([years[day] for day in panel.days]) if settings.borrow_rate else None
    # An account must have a value on every day, so no interest is booked where the rate is unknown.
    known = dict(step.read("cash_rates", ["date", "rate"], since=panel.days[0]).drop_nulls().iter_rows())
    cash = np.array([known.get(day, 0) for day in panel.days]) if known else None
    return Costs(settings.cost_bps / 10_000, impact, borrow, cash)
