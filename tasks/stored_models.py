"""Loads the daily models and the themes that the risk_model step has stored."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property, partial

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Bools, Floats
from eigenmart.risk.from_rows import FitRows, models_from_rows, themes_from_rows
from eigenmart.risk.model import RiskModel
from eigenmart.risk.themes import Themes

MODEL_TABLES = (
    "asset_classes",
    "risk_daily_factors",
    "risk_daily_models",
    "risk_daily_symbols",
    "risk_exposures",
    "risk_factors",
    "risk_replicas",
    "risk_symbols",
    "theme_exposures",
)


@dataclass(frozen=True)
class MonthModels:
    """`models` is a stack with a model for each of `days`, over all of the universe's symbols."""

    days: list[date]
    models: RiskModel
    beta_shrinkages: Floats
    factor_names: list[str]
    is_fitted: Bools
    load_themes: Callable[[], Themes]

    @cached_property
    def themes(self) -> Themes:
        return self.load_themes()


@dataclass(frozen=True)
class StoredModels:
    """The rows of some days. They go to the workers as they are, and become arrays a month at a time."""

    days: pl.DataFrame
    factors: pl.DataFrame
    specifics: pl.DataFrame
    # These are of the months' starts.
    exposures: pl.DataFrame
    replicas: pl.DataFrame
    factor_names: pl.DataFrame
    members: pl.DataFrame
    theme_exposures: pl.DataFrame
    asset_classes: pl.DataFrame

    @classmethod
    def load(cls, read: Callable[..., pl.DataFrame], wanted: list[date], has_themes: bool = True) -> "StoredModels":
        """`read` is a step's."""
        since, until = wanted[0].replace(day=1), wanted[-1]
        days = read("risk_daily_models", since=since, until=until)
        daily = {"since": wanted[0], "until": until, "date": wanted}
        starts = {"since": since, "until": until, "date": days["fitted_on"].unique().to_list()}
        theme_starts = starts if has_themes else starts | {"date": []}
        return cls(
            days,
            read("risk_daily_factors", **daily),
            read("risk_daily_symbols", **daily),
            read("risk_exposures", **starts),
            read("risk_replicas", **starts),
            read("risk_factors", ["date", "name", "kind"], **starts),
            read("risk_symbols", ["date", "symbol", "volatility"], is_fitted=True, **starts),
            read("theme_exposures", **theme_starts),
            read("asset_classes", **theme_starts),
        )

    def by_month(self, symbols: list[str], days_per_year: dict[date, int]) -> Iterator[MonthModels]:
        """The models of those of the wanted days that have one."""
        loaded = self.factors["date"].unique().implode()
        for (start,), month in self.days.group_by("fitted_on", maintain_order=True):
            wanted = month.filter(pl.col("date").is_in(loaded))
            if wanted.is_empty():
                continue
            days = wanted["date"]
            members = self.members.filter(date=start)
            classes = self.asset_classes.filter(date=start)
            factors = self.factor_names.filter(date=start)
            n_common = factors.filter(pl.col("kind") != "link").height
            models = models_from_rows(
                symbols,
                FitRows(n_common, self.exposures.filter(date=start), self.replicas.filter(date=start)),
                wanted["beta_shrinkage"].to_numpy() - month["beta_shrinkage"][0],
                self.factors.filter(pl.col("date").is_between(days[0], days[-1])),
                self.specifics.filter(pl.col("date").is_between(days[0], days[-1])),
                np.array([[days_per_year[day]] for day in days]),
            )
            yield MonthModels(
                days.to_list(),
                models[:],
                wanted["beta_shrinkage"].to_numpy(),
                factors["name"].to_list(),
                pl.Series(symbols).is_in(members["symbol"].implode()).to_numpy(),
                partial(themes_from_rows, symbols, self.theme_exposures.filter(date=start), members, classes),
            )
