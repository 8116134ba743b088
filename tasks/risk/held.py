"""What the portfolios hold on the days of one month's models."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Held:
    """Arrays are (n_portfolios, n_days, n_symbols)."""

    portfolios: list[str]
    is_book: Bools  # (n_portfolios,)
    symbols: pl.Series  # the panel's, then those with no prices
    currencies: pl.Series  # of each of those, unless it is the universe's
    rows: Ints  # the days in the panel
    weights: Floats  # NaN where unknown
    is_covered: Bools
    priced: Floats  # the known weights of the panel's symbols
    benchmarks: Floats  # the same for each portfolio's benchmark
    is_against_cash: Bools  # (n_portfolios, n_days): the benchmark is cash, or a strategy that holds only cash
    beta_bases: Floats  # the benchmarks, with the universe's in place of cash, to which nothing has a beta

    @property
    def has_positions(self) -> Bools:
        """(n_portfolios, n_days)."""
        return np.asarray(self.weights.any(axis=-1))

    def daily_rows(self, dates: list[date], figures: dict[str, Floats], is_shown: Bools) -> pl.DataFrame:
        """Returns a row for each portfolio and day that `is_shown`. `dates` label the month's days, from its first."""
        portfolios, days = np.nonzero(is_shown[:, : len(dates)])
        keys = {"portfolio": pl.Series(self.portfolios)[portfolios], "date": pl.Series(dates)[days]}
        return pl.DataFrame(keys | {name: values[portfolios, days] for name, values in figures.items()})

    def part_rows(
        self, dates: list[date], labels: pl.DataFrame, is_shown: Bools, figures: dict[str, Floats]
    ) -> pl.DataFrame:
        """The same for figures that have a third axis, with a row of `labels` for each place on it."""
        is_held = self.has_positions[:, : len(dates), None]
        portfolios, days, places = cells = np.nonzero(is_shown[:, : len(dates)] & is_held)
        keys = {"portfolio": pl.Series(self.portfolios)[portfolios], "date": pl.Series(dates)[days]}
        return pl.DataFrame(keys | labels[places].to_dict() | {name: own[cells] for name, own in figures.items()})
