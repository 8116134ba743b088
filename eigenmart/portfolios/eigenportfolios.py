"""Eigenportfolios: the principal components of returns, as portfolios that can be held."""

from dataclasses import dataclass

import numpy as np

from eigenmart.arrays import Floats
from eigenmart.spectrum import Spectrum, positive_signs
from eigenmart.tables import Table, named_values, require_usable
from eigenmart.windows import decay_weights, standardize


@dataclass(frozen=True)
class Blend:
    """A portfolio made of component portfolios."""

    components: Floats  # (n_symbols, k): each component's weights
    shares: Floats  # (k,): how much of each is held

    @property
    def weights(self) -> Floats:
        return self.components @ self.shares


@dataclass(frozen=True)
class Eigenportfolios:
    symbols: list[str]
    eigenvalues: Floats  # (k,)
    vectors: Floats  # (n_symbols, k), of the correlation matrix
    volatilities: Floats  # (n_symbols,), daily

    def eigen(self) -> Blend:
        """Uncorrelated components, each net long with gross 1, blended by eigenvalue and scaled to gross 1."""
        components = self.vectors / self.volatilities[:, None]
        components *= positive_signs(components) / np.abs(components).sum(axis=0)
        return Blend(components, self.eigenvalues / np.abs(components @ self.eigenvalues).sum())

    def market(self) -> Blend:
        """The first of those components alone."""
        return Blend(self.eigen().components[:, :1], np.ones(1))

    def fully_invested(self, max_weight: float = 3) -> Blend:
        """Each eigenvector over its sum, scaled down until no weight passes `max_weight`. Highly levered."""
        # Vectors sum above zero, so the larger divisor is the one that respects the cap.
        divisors = np.maximum(self.vectors.sum(axis=0), np.abs(self.vectors).max(axis=0) / max_weight)
        return Blend(self.vectors / divisors, self.eigenvalues / self.eigenvalues.sum())


def fit_eigenportfolios(returns: Table, *, half_life: float = 63, variance_share: float = 0.7) -> Eigenportfolios:
    """Keep the fewest components that explain `variance_share`. Rows are days, oldest first."""
    values, symbols = named_values(returns)
    require_usable(values, symbols)
    z, volatilities = standardize(values, decay_weights(len(values), half_life))
    spectrum = Spectrum.of_standardized(z)
    count = spectrum.count_kept(variance_share)
    return Eigenportfolios(symbols, spectrum.eigenvalues[:count], spectrum.vectors(count), volatilities)
