"""Loads what the backtests hold at every close."""

from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Floats
from eigenmart.portfolios.drift import drifted_weights
from eigenmart.prices.panel import Panel
from eigenmart.tasks.context import AnalysisContext


def weights_of_strategy(step: AnalysisContext, panel: Panel, name: str) -> Floats:
    """Reads no other strategy, whose stored rows may be from before tonight's edits and hold symbols that are gone."""
    return strategy_weights(step, panel, strategy=name).get(name, np.zeros_like(panel.levels))


def strategy_weights(step: AnalysisContext, panel: Panel, **where: Any) -> dict[str, Floats]:
    """Returns each strategy's weights on the panel's days, the first of which must be a month's start."""
    first_day = panel.days[0]
    opening = step.read("portfolio_positions", since=first_day, until=first_day, **where)
    fills = step.read("portfolio_fills", since=first_day + timedelta(days=1), until=panel.days[-1], **where)
    snapshots = pl.concat([opening, fills])
    return {
        strategy: drifted_weights(panel.weights_by_row(own), panel.total_returns)
        for (strategy,), own in snapshots.group_by("strategy", maintain_order=True)
    }
