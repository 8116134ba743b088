"""Loads the daily models that the risk_model step has stored."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Bools, Ints
from eigenmart.prices.panel import Panel
from eigenmart.risk.from_rows import models_from_rows
from eigenmart.risk.model import RiskModel


@dataclass(frozen=True)
class MonthModels:
    """`models` is a stack with a model for each of `days`, over all of the panel's symbols."""

    days: list[date]
    rows: Ints  # those days in the panel
    models: RiskModel
    factor_names: list[str]
    is_fitted: Bools


@dataclass(frozen=True)
class StoredModels:
    """The rows of a range of days. They go to the workers as they are, and become arrays a month at a time."""

    days: pl.DataFrame
    factors: pl.DataFrame
    specifics: pl.DataFrame
    # These three are of the months' starts.
    exposures: pl.DataFrame
    factor_names: pl.DataFrame
    fitted_symbols: pl.DataFrame

    @classmethod
    def load(cls, read: Callable[..., pl.DataFrame], first: date, last: date) -> "StoredModels":
        """`read` is a step's."""
        since = first.replace(day=1)
        days = read("risk_daily_models", since=since, until=last)
        starts = {"since": since, "until": last, "date": days["fitted_on"].unique().to_list()}
        return cls(
            days,
            read("risk_daily_factors", since=first, until=last),
            read("risk_daily_symbols", since=first, until=last),
            read("risk_exposures", **starts),
            read("risk_factors", ["date", "name"], **starts),
            read("risk_symbols", ["date", "symbol"], is_fitted=True, **starts),
        )

    def by_month(self, panel: Panel, days: list[date], days_per_year: dict[date, int]) -> Iterator[MonthModels]:
        """The models of those `days` that have one."""
        for (start,), month in self.days.group_by("fitted_on", maintain_order=True):
            wanted = month.filter(pl.col("date").is_in(pl.Series(days, dtype=pl.Date).implode()))
            if wanted.is_empty():
                continue
            is_wanted = pl.col("date").is_in(wanted["date"].implode())
            models = models_from_rows(
                panel.symbols,
                self.exposures.filter(date=start),
                wanted["beta_shrinkage"].to_numpy() - month["beta_shrinkage"][0],
                self.factors.filter(is_wanted),
                self.specifics.filter(is_wanted),
                np.array([[days_per_year[day]] for day in wanted["date"]]),
            )
            yield MonthModels(
                wanted["date"].to_list(),
                np.array([panel.row(day) for day in wanted["date"]]),
                models[:],
                self.factor_names.filter(date=start)["name"].to_list(),
                np.isin(panel.symbols, self.fitted_symbols.filter(date=start)["symbol"].to_list()),
            )
