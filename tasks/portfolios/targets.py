"""What a strategy hands to the backtest, and the strategies whose targets an earlier step has stored."""

from dataclasses import dataclass

import polars as pl

from eigenmart.prices.calendar import Interval
from eigenmart.tasks.context import AnalysisContext

WEIGHT_SCHEMA = pl.Schema({"date": pl.Date, "symbol": pl.String, "weight": pl.Float64})


@dataclass(frozen=True)
class Targets:
    weights: pl.DataFrame  # as WEIGHT_SCHEMA: the targets decided at each close from the step's `since`
    rebalance: Interval  # a target is traded if its day starts such a period


def min_variance_targets(step: AnalysisContext) -> Targets:
    """Decided on study days, and traded at month starts."""
    stored = step.read("risk_symbols", ["date", "symbol", "min_variance_weight"], since=step.since)
    return Targets(stored.drop_nulls().rename({"min_variance_weight": "weight"}), "monthly")


def cap_weighted_targets(step: AnalysisContext) -> Targets:
    """Traded at month starts, like an index that takes in its new members."""
    caps, cap = step.read("market_caps", since=step.since), pl.col("market_cap")
    return Targets(caps.select("date", "symbol", weight=cap / cap.sum().over("date")), "monthly")


def stat_arb_targets(step: AnalysisContext) -> Targets:
    stored = step.read("s_scores", ["date", "symbol", "hedged_weight"], since=step.since)
    return Targets(stored.rename({"hedged_weight": "weight"}), "daily")
