"""What a strategy hands to the backtest, and the strategies whose targets an earlier step has stored."""

import polars as pl

from eigenmart.tasks.context import AnalysisContext

# The targets that are decided at each close from the step's `since`. Only those of rebalance days are traded.
WEIGHT_SCHEMA = pl.Schema({"date": pl.Date, "symbol": pl.String, "weight": pl.Float64})


def min_variance_targets(step: AnalysisContext) -> pl.DataFrame:
    stored = step.read("risk_symbols", ["date", "symbol", "min_variance_weight"], since=step.since)
    return stored.drop_nulls().rename({"min_variance_weight": "weight"})


def cap_weighted_targets(step: AnalysisContext) -> pl.DataFrame:
    caps, cap = step.read("market_caps", since=step.since), pl.col("market_cap")
    return caps.select("date", "symbol", weight=cap / cap.sum().over("date"))


def stat_arb_targets(step: AnalysisContext) -> pl.DataFrame:
    stored = step.read("s_scores", ["date", "symbol", "hedged_weight"], since=step.since)
    return stored.rename({"hedged_weight": "weight"})
