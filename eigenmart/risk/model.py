"""A covariance matrix held as uncorrelated factors plus a diagonal, and what follows from it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eigenmart.numerics.arrays import Bools, Floats, Ints

# A symbol with fewer returns in the window is not covered.
MIN_REGRESSION_DAYS = 60


@dataclass(frozen=True)
class RiskModel:
    """Covariance of the next day's returns: `exposures @ diag(factor_variances) @ exposures.T + diag(specific)`.

    `exposures` is (n_symbols, n_factors), and variances are daily. A symbol that the model does not
    cover has zeros throughout. Nothing here forms an n_symbols x n_symbols matrix.

    The models of several days can be stacked, with the day as every array's first axis. Weights and
    returns then have a row for each day, and further axes in front of that stand for portfolios.
    """

    exposures: Floats
    factor_variances: Floats
    specific_variances: Floats

    def __getitem__(self, days: int | Ints) -> "RiskModel":
        """One day, or some days, of a stack."""
        return RiskModel(self.exposures[days], self.factor_variances[days], self.specific_variances[days])

    @property
    def is_covered(self) -> Bools:
        return self.specific_variances > 0

    @property
    def variances(self) -> Floats:
        """Each symbol's own variance."""
        common: Floats = np.matvec(self.exposures**2, self.factor_variances)
        return common + self.specific_variances

    def exposures_of(self, weights: Floats) -> Floats:
        """A portfolio's exposure to each factor. `weights` is (n_symbols,), or a row per portfolio."""
        exposures: Floats = np.vecmat(weights, self.exposures)
        return exposures

    def covariances_with(self, weights: Floats) -> Floats:
        """Each symbol's covariance with a portfolio."""
        common: Floats = np.matvec(self.exposures, self.exposures_of(weights) * self.factor_variances)
        return common + weights * self.specific_variances

    def variance(self, weights: Floats) -> Floats:
        """A portfolio's variance."""
        common: Floats = np.vecdot(self.exposures_of(weights) ** 2, self.factor_variances)
        specific: Floats = np.vecdot(weights**2, self.specific_variances)
        return common + specific

    def min_variance_weights(self, is_allowed: Bools | None = None) -> Floats:
        """The weights with the least variance among those that sum to 1, short sales allowed."""
        precisions = self._precisions(self.is_covered if is_allowed is None else is_allowed)
        explained = np.matvec(self.exposures, self._most_likely_factors(np.ones_like(precisions), precisions))
        unscaled = precisions * (1 - explained)
        weights: Floats = unscaled / unscaled.sum(axis=-1, keepdims=True)
        return weights

    def factor_returns(self, returns: Floats, is_used: Bools) -> Floats:
        """The factors' most likely returns on a day, given the returns of the symbols in `is_used`."""
        return self._most_likely_factors(np.nan_to_num(returns), self._precisions(is_used & np.isfinite(returns)))

    def _precisions(self, is_used: Bools) -> Floats:
        return 1 / np.where(is_used & self.is_covered, self.specific_variances, np.inf)

    def _most_likely_factors(self, returns: Floats, precisions: Floats) -> Floats:
        # Woodbury's identity leaves a system of only n_factors equations.
        scaled = self.exposures * precisions[..., None]
        variances = self.factor_variances[..., None]
        system = np.eye(scaled.shape[-1]) + variances * (scaled.mT @ self.exposures)
        factors: Floats = np.linalg.solve(system, variances * np.vecmat(returns, scaled)[..., None])[..., 0]
        return factors


@dataclass(frozen=True)
class DailyModels:
    """The models of some days that share one fit.

    The first factor is the market, and the last is low beta against high beta. A day's exposure to the market is the
    first column of `exposures`, plus that day's shrinkage times the last column.
    """

    exposures: Floats  # (n_symbols, n_factors)
    shrinkages: Floats  # (n_days,)
    factor_variances: Floats  # (n_days, n_factors)
    specific_variances: Floats  # (n_days, n_symbols)
    links: Sequence[Ints] = ()  # the symbols of each factor that only twins share. These come just before low beta

    def __getitem__(self, days: int | slice | Ints) -> RiskModel:
        """One day's model, or a stack of several."""
        shrinkages = self.shrinkages[days]
        exposures = np.tile(self.exposures, (*np.shape(shrinkages), 1, 1))
        exposures[..., 0] += np.multiply.outer(shrinkages, self.exposures[:, -1])
        return RiskModel(exposures, self.factor_variances[days], self.specific_variances[days])
