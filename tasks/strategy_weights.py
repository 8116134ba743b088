"""Loads what the backtests hold at every close."""

from datetime import timedelta

import polars as pl

from eigenmart.numerics.arrays import Floats
from eigenmart.portfolios.drift import drifted_weights
from eigenmart.prices.panel import Panel
from eigenmart.tasks.context import AnalysisContext


def strategy_weights(step: AnalysisContext, panel: Panel) -> dict[str, Floats]:
    """The panel's first day must be a month's start."""
    first_day = panel.days[0]
    opening = step.read("portfolio_positions", since=first_day, until=first_day)
    fills = step.read("portfolio_fills", since=first_day + timedelta(days=1), until=panel.days[-1])
    snapshots = pl.concat([opening, fills])
    return {
        strategy: drifted_weights(panel.weights_by_row(own), panel.total_returns)
        for (strategy,), own in snapshots.group_by("strategy", maintain_order=True)
    }
