"""A covariance matrix held as uncorrelated factors plus a diagonal, and what follows from it."""

from dataclasses import dataclass

import numpy as np

from eigenmart.arrays import Bools, Floats


@dataclass(frozen=True)
class RiskModel:
    """Covariance of the next day's returns: `exposures @ diag(factor_variances) @ exposures.T + diag(specific)`.

    `exposures` is (n_symbols, n_factors), and variances are daily. A symbol that the model does not
    cover has zeros throughout. Nothing here forms an n_symbols x n_symbols matrix.
    """

    exposures: Floats
    factor_variances: Floats
    specific_variances: Floats

    @property
    def is_covered(self) -> Bools:
        return self.specific_variances > 0

    @property
    def variances(self) -> Floats:
        """Each symbol's own variance."""
        return self.exposures**2 @ self.factor_variances + self.specific_variances

    def covariances_with(self, weights: Floats) -> Floats:
        """Each symbol's covariance with a portfolio. `weights` is (n_symbols,), or a row per portfolio."""
        common = (weights @ self.exposures * self.factor_variances) @ self.exposures.T
        return common + weights * self.specific_variances

    def variance(self, weights: Floats) -> Floats:
        """A portfolio's variance. `weights` is (n_symbols,), or a row per portfolio."""
        return (weights @ self.exposures) ** 2 @ self.factor_variances + weights**2 @ self.specific_variances

    def min_variance_weights(self, is_allowed: Bools | None = None) -> Floats:
        """The weights with the least variance among those that sum to 1, short sales allowed."""
        is_held = self.is_covered if is_allowed is None else self.is_covered & is_allowed
        precisions = np.divide(1, self.specific_variances, out=np.zeros(len(is_held)), where=is_held)
        # Woodbury's identity leaves a system of only n_factors equations.
        loadings = self.exposures * np.sqrt(self.factor_variances)
        scaled = loadings * precisions[:, None]
        system = np.eye(loadings.shape[1]) + loadings.T @ scaled
        weights: Floats = precisions - scaled @ np.linalg.solve(system, scaled.sum(axis=0))
        return weights / float(weights.sum())

    def factor_returns(self, returns: Floats, is_used: Bools) -> Floats:
        """The factors' most likely returns on a day, given the returns of the symbols in `is_used`."""
        is_used = is_used & self.is_covered & np.isfinite(returns)
        volatilities = np.sqrt(self.factor_variances)
        loadings = self.exposures[is_used] * volatilities
        scaled = loadings / self.specific_variances[is_used, None]
        system = np.eye(len(volatilities)) + loadings.T @ scaled
        factor_returns: Floats = volatilities * np.linalg.solve(system, returns[is_used] @ scaled)
        return factor_returns
