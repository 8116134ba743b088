"""Corrects the forecast of an optimised portfolio by that portfolio's own record.

An optimiser hedges every risk that the model knows of, so the portfolio that it picks is the one whose risk the model
understates most (Muller, 1993; Saxena and Stubbs, 2013). How much is missed depends on the signal and the limits, so
no constant mends it. Each strategy therefore has a multiple m: the root mean square of its past daily returns, each
divided by the model's forecast for that day. The returns are those of the strategy's bet, which is its weights, or its
weights less its benchmark's.

The missed variance is treated as one more factor, in the direction of the bet. With r the model's correlation between
the bet and any other portfolio, that portfolio's volatility is multiplied by

    sqrt(1 + (m^2 - 1) r^2)

So a book that copies the strategy gets all of the correction, and the market exposure of a strategy gets none.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eigenmart.numerics.arrays import Floats
from eigenmart.risk.model import RiskModel

# These were chosen on the strategies of benchmarks/active_risk.py, on US dates before 2018.
_HALF_LIFE, _PRIOR_DAYS, _LARGEST_SCORE = 42, 10, 6


class Multiples(NamedTuple):
    """What the model's volatility and its tracking error are multiplied by."""

    total: Floats
    active: Floats

    def times(self, other: "Multiples") -> "Multiples":
        return Multiples(self.total * other.total, self.active * other.active)


NO_MULTIPLES = Multiples(np.ones(()), np.ones(()))
# Gives the calibration's multiples for some weights and their benchmark's.
Correction = Callable[[Floats, Floats], Multiples]


@dataclass(frozen=True)
class Calibration:
    """A strategy's record so far. With no record, the model is taken to be right."""

    is_active: bool = False  # whether the bet is the weights less the benchmark's
    n_days: float = _PRIOR_DAYS  # the sum of the days' weights
    mean_square: float = 1

    @property
    def multiple(self) -> float:
        """It is never under 1, so that a calm spell cannot loosen a limit."""
        return float(np.sqrt(max(1, self.mean_square)))

    def after(self, z_scores: Floats) -> "Calibration":
        """Returns the record with these later days added, each as its return over its forecast."""
        weights = 0.5 ** (np.arange(len(z_scores), -1, -1) / _HALF_LIFE)
        weights[0] *= self.n_days
        squares = np.r_[self.mean_square, np.minimum(z_scores**2, _LARGEST_SCORE**2)]
        return Calibration(self.is_active, float(weights.sum()), float(np.average(squares, weights=weights)))

    def multiples(self, model: RiskModel, weights: Floats, bet: Floats) -> Floats:
        """Returns the multiple of a portfolio's volatility, given the strategy's bet on the same day."""
        variances = model.variance(weights) * model.variance(bet)
        shared = np.vecdot(weights, model.covariances_with(bet)) ** 2 / np.where(variances > 0, variances, np.inf)
        multiples: Floats = np.sqrt(1 + (self.multiple**2 - 1) * shared.clip(max=1))
        return multiples

    def correction(self, model: RiskModel, held: Floats, its_benchmark: Floats) -> Correction:
        """Returns the correction for what the strategy holds. A strategy that holds nothing has no bet."""
        bet = (held - self.is_active * its_benchmark) * held.any(axis=-1, keepdims=True)
        return lambda weights, benchmark: Multiples(
            self.multiples(model, weights, bet), self.multiples(model, weights - benchmark, bet)
        )
