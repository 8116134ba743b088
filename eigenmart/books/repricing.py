"""What portfolios return in a scenario when their options are repriced.

A portfolio's weights already count each option as its delta's worth of the underlying. Repricing replaces the return
of that exposure with the change in the option's value. The move is instant, and the volatility stays as it is.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from eigenmart.books.options import MOST_STRIKE_RATIO, black_scholes_price, implied_volatility
from eigenmart.numerics.arrays import Bools, Floats, Ints
from eigenmart.risk.model import RiskModel
from eigenmart.risk.stress import Outcome


@dataclass(frozen=True)
class HeldOptions:
    """The options of some portfolios at one close. Every array has the shape (n_options,)."""

    names: list[str]
    owners: Ints  # the place of each option's portfolio
    underlyings: Ints  # the place of its underlying among the symbols
    exposures: Floats  # what the portfolio's weight in the underlying includes for it
    exercise_weights: Floats  # its strike times its shares, as a fraction of the account; negative if it is written
    moneyness: Floats
    years: Floats
    volatilities: Floats  # NaN for an option that cannot be repriced
    is_call: Bools

    @property
    def keeps_delta(self) -> Bools:
        return np.isnan(self.volatilities)

    def scaled(self, multiple: float) -> Self:
        """Returns the same options, with their fractions of the account multiplied."""
        return replace(self, exposures=self.exposures * multiple, exercise_weights=self.exercise_weights * multiple)

    def gains_beyond_delta(self, moves: Floats) -> Floats:
        """Returns what repricing adds to each option's gain, if its underlying has that return."""
        before, after = (
            black_scholes_price(moneyness, self.years, self.volatilities, self.is_call)
            for moneyness in (self.moneyness, self.moneyness * (1 + moves).clip(min=0))
        )
        return np.where(self.keeps_delta, 0, self.exercise_weights * (after - before) - self.exposures * moves)


def with_implied_volatilities(options: pl.DataFrame) -> pl.DataFrame:
    """Adds `has_terms` and `implied_volatility`, which is NaN if unknown, to rows of the query `held_options`."""
    is_plausible = pl.col("snapshot_moneyness").is_between(1 / MOST_STRIKE_RATIO, MOST_STRIKE_RATIO)
    has_terms = (is_plausible & pl.col("is_call").is_not_null() & (pl.col("years") >= 0)).fill_null(False)
    terms = options.select(pl.when(has_terms).then(pl.col("snapshot_price", "snapshot_moneyness", "snapshot_years")))
    price, moneyness, years = (column.to_numpy() for column in terms)
    implied = implied_volatility(price, moneyness, years, options["is_call"].fill_null(False).to_numpy())
    return options.with_columns(has_terms=has_terms, implied_volatility=implied)


def held_options(
    options: pl.DataFrame, portfolios: Sequence[str], symbols: Sequence[str], model: RiskModel, days_per_year: int
) -> HeldOptions:
    """Lays out one day's rows of `with_implied_volatilities`. An option that has none gets the model's volatility.

    `days_per_year` annualises the model's variances, so it is 1 for a model that is annual already.
    """
    underlyings = np.array([symbols.index(symbol) for symbol in options["underlying"]], dtype=int)
    modelled = np.sqrt(np.where(model.is_covered, model.variances, np.nan)[underlyings] * days_per_year)
    implied, has_terms = options["implied_volatility"].to_numpy(), options["has_terms"].to_numpy()
    return HeldOptions(
        names=options["symbol"].to_list(),
        owners=np.array([portfolios.index(name) for name in options["portfolio"]], dtype=int),
        underlyings=underlyings,
        exposures=options["exposure"].to_numpy(),
        exercise_weights=options["exercise_weight"].to_numpy(),
        moneyness=np.where(has_terms, options["moneyness"].to_numpy(), np.nan),
        years=options["years"].to_numpy(),
        volatilities=np.where(has_terms, np.where(np.isnan(implied), modelled, implied), np.nan),
        is_call=options["is_call"].fill_null(False).to_numpy(),
    )


def scenario_figures(outcome: Outcome, weights: Floats, options: HeldOptions) -> dict[str, Floats]:
    """Returns the figures of `stress_results` for `weights` of the shape (n_portfolios, n_lines).

    An option that keeps its delta counts as estimated, unless its underlying's weight already counts as estimated or
    as uncovered.
    """
    figures = outcome.of(weights)
    if options.names:
        moves = outcome.returns[options.underlyings]
        is_estimated = options.keeps_delta & np.isfinite(moves) & ~outcome.is_estimated[options.underlyings]
        np.add.at(figures["total_return"], options.owners, options.gains_beyond_delta(np.nan_to_num(moves)))
        np.add.at(figures["estimated_weight"], options.owners, np.abs(options.exposures) * is_estimated)
    return figures
