"""Eigenportfolios: the principal components of returns, as portfolios that can be held."""

import datetime
from dataclasses import dataclass

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Floats
from eigenmart.numerics.observations import Observations, TableLike
from eigenmart.numerics.spectrum import Spectrum, positive_signs
from eigenmart.numerics.windows import decay_weights, standardize


@dataclass(frozen=True)
class Blend:
    """A portfolio made of component portfolios."""

    symbols: list[str]
    components: Floats  # (n_symbols, k): each component's weights
    shares: Floats  # (k,): how much of each is held

    @property
    def weights(self) -> Floats:
        return self.components @ self.shares

    def to_frame(self) -> pl.DataFrame:
        return pl.DataFrame({"symbol": self.symbols, "weight": self.weights})


@dataclass(frozen=True)
class Eigenportfolios:
    symbols: list[str]
    date: datetime.date | None  # of the last row, if the table had dates
    eigenvalues: Floats  # (k,)
    vectors: Floats  # (n_symbols, k), of the correlation matrix
    volatilities: Floats  # (n_symbols,), daily

    def eigen(self) -> Blend:
        """Uncorrelated components, each net long with gross 1, blended by eigenvalue and scaled to gross 1."""
        components = self.vectors / self.volatilities[:, None]
        components *= positive_signs(components) / np.abs(components).sum(axis=0)
        return Blend(self.symbols, components, self.eigenvalues / np.abs(components @ self.eigenvalues).sum())

    def market(self) -> Blend:
        """The first of those components alone."""
        return Blend(self.symbols, self.eigen().components[:, :1], np.ones(1))

    def fully_invested(self, max_weight: float = 3) -> Blend:
        """Each eigenvector over its sum, scaled down until no weight passes `max_weight`. Highly levered."""
        # Vectors sum above zero, so the larger divisor is the one that respects the cap.
        divisors = np.maximum(self.vectors.sum(axis=0), np.abs(self.vectors).max(axis=0) / max_weight)
        return Blend(self.symbols, self.vectors / divisors, self.eigenvalues / self.eigenvalues.sum())


def fit_eigenportfolios(
    returns: TableLike, *, half_life: float = 63, variance_share: float = 0.7, span: int = 1
) -> Eigenportfolios:
    """Keep the fewest components that explain `variance_share`. Rows are days, oldest first.

    `span` is as in `factor_analysis`.
    """
    observed = Observations.of(returns)
    observed.require_usable()
    observed.require_date_order()
    values, last_day = observed.values, observed.dates[-1] if observed.dates else None
    z, volatilities = standardize(values, decay_weights(len(values), half_life), span)
    spectrum = Spectrum.of_standardized(z, span)
    count = spectrum.count_kept(variance_share)
    return Eigenportfolios(
        observed.names, last_day, spectrum.eigenvalues[:count], spectrum.vectors(count), volatilities
    )
