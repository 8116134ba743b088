"""The stored weights of every portfolio, as arrays: the strategies, and the user's books."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Floats, Ints
from eigenmart.prices.panel import Panel
from eigenmart.risk.calibration import Calibration
from eigenmart.tasks.backtests import Benchmark
from eigenmart.tasks.calibrations import stored_calibrations
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.strategy_weights import strategy_weights


@dataclass(frozen=True)
class Portfolios:
    """A row for each day, and a column for each of the panel's symbols. Books have one for each of `unpriced` too."""

    weights: dict[str, Floats]  # NaN for shares that have no price
    benchmarks: dict[str, Floats]  # the weights of the books' benchmarks
    unpriced: list[str]
    strategy_benchmarks: dict[str, Benchmark]  # a strategy that is not in it has the universe's benchmark
    calibrations: dict[tuple[str, date], Calibration]  # by the strategy and the first of the month
    followed: dict[str, str]  # the strategy that a book follows

    def part(self, rows: slice) -> "Portfolios":
        weights, benchmarks = (
            {name: own[rows] for name, own in each.items()} for each in (self.weights, self.benchmarks)
        )
        return replace(self, weights=weights, benchmarks=benchmarks)

    def stacked(self, rows: Ints, n_symbols: int) -> Floats:
        """(n_portfolios, n_rows, n_columns)."""
        width = n_symbols + len(self.unpriced)
        return np.array([np.pad(own[rows], [(0, 0), (0, width - own.shape[1])]) for own in self.weights.values()])


def read_portfolios(step: AnalysisContext, panel: Panel) -> Portfolios:
    """On the days of `panel`, whose first day must be a month's start."""
    rows = step.read("book_weights", since=panel.days[0], until=panel.days[-1])
    unpriced = sorted(set(rows["symbol"].unique()) - set(panel.symbols))
    chosen = step.read("strategy_benchmarks", ["strategy", "benchmark", "kind"])
    strategy_benchmarks = {strategy: Benchmark(name, kind) for strategy, name, kind in chosen.iter_rows()}
    symbols = panel.symbols + unpriced
    calibrations, followed = stored_calibrations(step, panel.days[0], panel.days[-1]), step.settings.followed_custom
    portfolios = Portfolios(strategy_weights(step, panel), {}, unpriced, strategy_benchmarks, calibrations, followed)
    for (name,), own in rows.group_by("portfolio", maintain_order=True):
        cells = (
            pl.Series(panel.days).search_sorted(own["date"]).to_numpy(),
            own["symbol"].cast(pl.Enum(symbols)).to_physical().to_numpy(),
        )
        weights, benchmark = np.zeros((2, len(panel.days), len(symbols)))
        weights[cells], benchmark[cells] = own["weight"].to_numpy(), own["benchmark_weight"].to_numpy()
        portfolios.weights[name], portfolios.benchmarks[name] = weights, benchmark[:, : len(panel.symbols)]
    return portfolios
