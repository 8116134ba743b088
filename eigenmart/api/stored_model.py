"""One day's stored risk model, by symbol."""

import datetime
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import duckdb
import numpy as np
import polars as pl

from eigenmart.errors import UserError
from eigenmart.numerics.weights import WeightsLike, aligned_weights
from eigenmart.risk.from_rows import models_from_rows
from eigenmart.risk.model import RiskModel
from eigenmart.words import some


@dataclass(frozen=True)
class StoredRiskModel:
    """The forecast made at the close of `date`. Variances and volatilities are annualised."""

    universe: str
    date: datetime.date
    symbols: list[str] = field(repr=False)  # those that it covers
    factors: list[str] = field(repr=False)
    _annual: RiskModel = field(repr=False)

    def volatility(self, weights: WeightsLike, horizon: int = 1) -> float:
        """Of a portfolio whose weights are fractions of the account, over the next `horizon` trading days."""
        if horizon != 1:
            raise ValueError(f"The model forecasts the next trading day, so horizon must be 1, not {horizon!r}")
        return float(np.sqrt(self._annual.variance(aligned_weights(weights, self.symbols, lacking=self._uncovered))))

    def covariance(self, symbols: Sequence[str] | None = None) -> pl.DataFrame:
        """A `symbol` column and a column for each symbol, in the order given. By default, all that it covers."""
        wanted = (
            self.symbols if symbols is None else list(dict.fromkeys([symbols] if isinstance(symbols, str) else symbols))
        )
        row_of = {symbol: row for row, symbol in enumerate(self.symbols)}
        if unknown := [symbol for symbol in wanted if symbol not in row_of]:
            raise ValueError(f"{self._uncovered}: {some(unknown)}")
        rows, model = [row_of[symbol] for symbol in wanted], self._annual
        scaled = model.exposures[rows] * np.sqrt(model.factor_variances)
        matrix = scaled @ scaled.T + np.diag(model.specific_variances[rows])
        return pl.DataFrame([pl.Series("symbol", wanted), *map(pl.Series, wanted, matrix)])

    @property
    def exposures(self) -> pl.DataFrame:
        """A `symbol` column, and a column for each factor."""
        return pl.DataFrame({"symbol": self.symbols, **dict(zip(self.factors, self._annual.exposures.T, strict=True))})

    @property
    def factor_variances(self) -> pl.DataFrame:
        """The factors are uncorrelated."""
        return pl.DataFrame({"factor": self.factors, "variance": self._annual.factor_variances})

    @property
    def specific_variances(self) -> pl.DataFrame:
        return pl.DataFrame({"symbol": self.symbols, "specific_variance": self._annual.specific_variances})

    @property
    def _uncovered(self) -> str:
        return f"The risk model of {self.universe} on {self.date} does not cover these symbols"


def load_risk_model(query: Callable[..., pl.DataFrame], universe: str, wanted: datetime.date) -> StoredRiskModel:
    """`query` runs a file of `sql/queries/api`."""
    day, full_day, first_day = query("risk_days", universe=universe, day=wanted).row(0)
    if full_day is None:
        since = f"The first is of {first_day}." if first_day else "The run's summary says why there is none."
        raise UserError(f"{universe} has no risk model{f' on {day}' if day else ' that early'}. {since}")
    in_full = {"universe": universe, "day": full_day}
    factors, specifics, shrinkage = query("risk_factors", **in_full), query("risk_symbols", **in_full), np.zeros(1)
    symbols, names = specifics["symbol"].to_list(), factors["name"].to_list()
    if day != full_day:
        daily = {"universe": universe, "day": day}
        try:
            shrinkage = query("risk_shrinkage", **daily, full_day=full_day)["shrinkage"].to_numpy()
        except duckdb.CatalogException:  # a warehouse of format 1
            shrinkage = np.zeros(0)
        if not len(shrinkage):
            raise UserError(
                f"This run stored the risk model of {full_day}, but not of {day}. Later runs store every day's."
            )
        factors, specifics = query("risk_daily_factors", **daily), query("risk_daily_symbols", **daily)
    # A year of 1 day leaves the variances annualised.
    models = models_from_rows(symbols, query("risk_exposures", **in_full), shrinkage, factors, specifics, 1)
    return StoredRiskModel(universe, day, symbols, names, models[0])
