"""One rebalance, as a problem: from the weights that are held, find those with the most

    expected return - risk aversion x variance - costs

within some limits. All three terms are a year's. The variance is that of the weights less a reference.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from eigenmart.numerics.arrays import Bools, Floats

LONG_ONLY, MAX_NAMES, MIN_POSITION, NET = "long_only", "max_names", "min_position", "net"
# A limit counts as kept within this, which is far above what the solver leaves.
TOLERANCE = 1e-8


@dataclass(frozen=True)
class Risk:
    """The covariance matrix is `common @ common.T + own @ own.T`, and is never formed."""

    common: Floats  # (n_symbols, n_factors)
    own: csr_array  # (n_symbols, n_sources)

    def variance(self, weights: Floats) -> float:
        return float(np.sum((weights @ self.common) ** 2) + np.sum((weights @ self.own) ** 2))

    def covariances_with(self, weights: Floats) -> Floats:
        covariances: Floats = self.common @ (weights @ self.common) + self.own @ (weights @ self.own)
        return covariances


@dataclass(frozen=True)
class Limit:
    """Each row of `matrix` times a measure of the weights lies between the bounds."""

    name: str  # the setting
    subjects: list[str]  # of the rows
    measure: Literal["weights", "sizes", "trades", "volatility"]  # sizes and trades have no sign
    matrix: csr_array  # for volatility, one number that scales it
    lower: float = -np.inf
    upper: float = np.inf
    reference: Floats | float = 0  # is first taken off the weights, for the measures weights and volatility

    def per_symbol(self, weights: Floats, held: Floats) -> Floats:
        """What the matrix is applied to."""
        if self.measure == "weights":
            return weights - self.reference
        return np.abs(weights if self.measure == "sizes" else weights - held)


@dataclass(frozen=True)
class Problem:
    risk: Risk  # the forecast, which limits are on
    objective_risk: Risk  # mostly the same
    held: Floats
    is_free: Bools  # the others get their weight in `fixed`
    fixed: Floats
    is_exempt: Bools  # from the smallest position, and from being dropped for the number of names
    reference: Floats
    expected: Floats
    risk_aversion: float
    flat_cost: float  # times what is traded
    impact: Floats  # times each trade to the power of 1.5
    borrow_cost: float  # times what is short
    limits: list[Limit]
    min_position: float = 0
    max_names: int | None = None

    def values(self, limit: Limit, weights: Floats) -> Floats:
        if limit.measure == "volatility":
            return np.asarray(limit.matrix @ np.sqrt([self.risk.variance(weights - limit.reference)]))
        return np.asarray(limit.matrix @ limit.per_symbol(weights, self.held))

    def objective(self, weights: Floats) -> float:
        trades = np.abs(weights - self.held)
        costs = self.flat_cost * trades.sum() + self.impact @ trades**1.5 - self.borrow_cost * weights.clip(max=0).sum()
        return float(
            self.expected @ weights
            - self.risk_aversion * self.objective_risk.variance(weights - self.reference)
            - costs
        )

    def broken(self, weights: Floats) -> list[str]:
        """The names of the limits that those weights do not keep."""
        sizes = np.abs(weights[self.is_free & ~self.is_exempt])
        is_kept = {
            MIN_POSITION: not ((sizes > 0) & (sizes < self.min_position - TOLERANCE)).any(),
            MAX_NAMES: np.count_nonzero(weights) <= (self.max_names or len(weights)),
        }
        for limit in self.limits:
            values = self.values(limit, weights)
            is_within = (values >= limit.lower - TOLERANCE) & (values <= limit.upper + TOLERANCE)
            is_kept[limit.name] = is_kept.get(limit.name, True) and bool(is_within.all())
        return [name for name, holds in is_kept.items() if not holds]

    def with_fixed(self, is_fixed: Bools, weights: Floats | float) -> "Problem":
        is_fixed = is_fixed & self.is_free
        return replace(self, is_free=self.is_free & ~is_fixed, fixed=np.where(is_fixed, weights, self.fixed))


def each(is_limited: Bools, scales: Floats | float = 1) -> csr_array:
    """The matrix of a limit that holds for each of some symbols."""
    columns = np.flatnonzero(is_limited)
    values = np.broadcast_to(scales, is_limited.shape)[columns].astype(float)
    return csr_array((values, columns, np.arange(len(columns) + 1)), shape=(len(columns), len(is_limited)))
