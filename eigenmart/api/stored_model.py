"""One day's stored risk model, by symbol."""

import datetime
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from eigenmart.errors import UserError
from eigenmart.numerics.lags import are_apart
from eigenmart.numerics.long_form import as_matrix
from eigenmart.numerics.weights import WeightsLike, aligned_weights
from eigenmart.prices.exchanges import closing_hour
from eigenmart.risk.from_rows import FitRows, models_from_rows
from eigenmart.risk.model import RiskModel
from eigenmart.risk.timing import TIMING_DAYS, TimedModel
from eigenmart.words import some

LONGEST_HORIZON = 21
_REPLICA_COLUMNS = {"symbol": pl.String, "member": pl.String, "weight": pl.Float64}


@dataclass(frozen=True)
class StoredRiskModel:
    """The forecast made at the close of `date`. Variances and volatilities are annualised."""

    universe: str
    date: datetime.date
    symbols: list[str] = field(repr=False)  # those that it covers
    factors: list[str] = field(repr=False)
    timed: TimedModel = field(repr=False)

    @property
    def annual(self) -> RiskModel:
        return self.timed.model

    def volatility(self, weights: WeightsLike, horizon: int = 1) -> float:
        """Of a portfolio whose weights are fractions of the account, over the next `horizon` trading days.

        Risk grows with the root of time, so the annualised figure is the same for every horizon. The exception is
        the gap between closes in different time zones, which counts once, as in `risk_horizons`.
        """
        if horizon not in range(1, LONGEST_HORIZON + 1):
            raise ValueError(f"horizon must be from 1 to {LONGEST_HORIZON} trading days, not {horizon!r}")
        return self.timed.volatility(aligned_weights(weights, self.symbols, lacking=self._uncovered), horizon)

    def covariance(self, symbols: Sequence[str] | None = None) -> pl.DataFrame:
        """A `symbol` column and a column for each symbol, in the order given. By default, all that it covers."""
        wanted = (
            self.symbols if symbols is None else list(dict.fromkeys([symbols] if isinstance(symbols, str) else symbols))
        )
        row_of = {symbol: row for row, symbol in enumerate(self.symbols)}
        if unknown := [symbol for symbol in wanted if symbol not in row_of]:
            raise ValueError(f"{self._uncovered}: {some(unknown)}")
        rows = [row_of[symbol] for symbol in wanted]
        matrix = self.annual.covariances_with(np.equal.outer(rows, range(len(row_of))).astype(float))[:, rows]
        return pl.DataFrame([pl.Series("symbol", wanted), *map(pl.Series, wanted, (matrix + matrix.T) / 2)])

    @property
    def exposures(self) -> pl.DataFrame:
        """A `symbol` column, and a column for each factor."""
        columns = [*self.annual.exposures.T, *self.annual.ties.all_links.T.toarray()]
        return pl.DataFrame({"symbol": self.symbols, **dict(zip(self.factors, columns, strict=True))})

    @property
    def factor_variances(self) -> pl.DataFrame:
        """The factors are uncorrelated."""
        return pl.DataFrame({"factor": self.factors, "variance": self.annual.shared_variances})

    @property
    def specific_variances(self) -> pl.DataFrame:
        """They are independent, but for those of a symbol and the members that `risk_replicas` gives it."""
        return pl.DataFrame({"symbol": self.symbols, "specific_variance": self.annual.all_specific_variances})

    @property
    def _uncovered(self) -> str:
        return f"The risk model of {self.universe} on {self.date} does not cover these symbols"


def load_risk_model(
    query: Callable[..., pl.DataFrame], universe: str, wanted: datetime.date, symbols: list[str] | None = None
) -> StoredRiskModel:
    """`query` runs a file of `sql/queries`. The model is over the sorted `symbols`, or else those that it covers."""
    day, full_day, first_day = query("api/risk_days", universe=universe, day=wanted).row(0)
    if full_day is None:
        since = f"The first is of {first_day}." if first_day else "The run's summary says why there is none."
        raise UserError(f"{universe} has no risk model{f' on {day}' if day else ' that early'}. {since}")
    in_full, daily = {"universe": universe, "day": full_day}, {"universe": universe, "day": day}
    factors, specifics = query("api/risk_factors", **in_full), query("api/risk_symbols", **in_full)
    symbols, names, shrinkage = symbols or specifics["symbol"].to_list(), factors["name"].to_list(), np.zeros(1)
    # A warehouse of format 1 has neither links, replicas nor daily models.
    is_current = "kind" in factors.columns
    n_common = factors.filter(pl.col("kind") != "link").height if is_current else factors.height
    replicas = query("api/risk_replicas", **in_full) if is_current else pl.DataFrame(schema=_REPLICA_COLUMNS)
    if day != full_day:
        moved = query("api/risk_shrinkage", **daily, full_day=full_day) if is_current else pl.DataFrame()
        if moved.is_empty():
            raise UserError(
                f"This run stored the risk model of {full_day}, but not of {day}. Later runs store every day's."
            )
        shrinkage = moved["shrinkage"].to_numpy()
        factors, specifics = query("api/risk_daily_factors", **daily), query("api/risk_daily_symbols", **daily)
    fit = FitRows(n_common, query("api/risk_exposures", **in_full), replicas)
    # A year of 1 day leaves the variances annualised.
    models = models_from_rows(symbols, fit, shrinkage, factors, specifics, 1)
    return StoredRiskModel(universe, day, symbols, names, _timed(query, universe, day, symbols, models[0]))


def _timed(
    query: Callable[..., pl.DataFrame], universe: str, day: datetime.date, symbols: list[str], annual: RiskModel
) -> TimedModel:
    """Reads the recent returns only where the symbols close at different hours, since nothing needs them otherwise."""
    is_wanted = pl.col("symbol").is_in(symbols)
    zones = query("api/time_zones", universe=universe, day=day).filter(is_wanted).sort("symbol")
    hours = np.array(list(map(closing_hour, zones["time_zone"])))
    if not are_apart(hours):
        return TimedModel.in_one_zone(annual)
    rows = query("api/recent_returns", universe=universe, day=day, n_days=TIMING_DAYS).filter(is_wanted)
    returns = as_matrix(rows, "date", "symbol", "total_return")[2]
    return TimedModel(annual, returns * np.sqrt(zones["days_per_year"][0]), hours)
