"""What a strategy hands to the walk-forward."""

from dataclasses import dataclass

import polars as pl

from tasks.settings import Interval

WEIGHT_SCHEMA = pl.Schema({"date": pl.Date, "symbol": pl.String, "weight": pl.Float64})


@dataclass(frozen=True)
class Targets:
    weights: pl.DataFrame  # as WEIGHT_SCHEMA: the targets decided at each close from the step's `since`
    rebalance: Interval  # a target is traded if its day starts such a period

    @classmethod
    def none(cls, rebalance: Interval) -> "Targets":
        return cls(pl.DataFrame(schema=WEIGHT_SCHEMA), rebalance)
