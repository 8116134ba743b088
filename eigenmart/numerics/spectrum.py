"""Eigenvalues and eigenvectors of a correlation matrix, and how many of them to keep."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from eigenmart.numerics.arrays import Floats
from eigenmart.numerics.lags import independent_share
from eigenmart.numerics.windows import standardize

Retention = Literal["noise-edge", "kaiser", "parallel"] | int | float

_PARALLEL_DRAWS = 40
_PARALLEL_QUANTILE = 0.95


@dataclass(frozen=True)
class Spectrum:
    """The non-zero eigenvalues, largest first, which sum to the number of variables."""

    eigenvalues: Floats  # (rank,)
    n_variables: int
    n_observations: int  # independent ones
    # Eigenvectors are `projection @ basis`, scaled. Few are ever wanted, so they are made on demand.
    _basis: Floats
    _projection: Floats | None

    @classmethod
    def of_correlation(cls, correlation: Floats, n_observations: int) -> "Spectrum":
        eigenvalues, basis = _nonzero_eigenpairs(correlation)
        return cls(eigenvalues, len(correlation), n_observations, basis, None)

    @classmethod
    def of_standardized(cls, z: Floats, span: int = 1) -> "Spectrum":
        """`z` (n_rows, n_variables) is as `standardize` gives it for that `span`."""
        n_rows, n_variables = z.shape
        n_observations = independent_days(n_rows - span + 1, span)
        if n_variables < n_rows:
            return cls.of_correlation(z.T @ z, n_observations)
        # The smaller Gram matrix has the same non-zero eigenvalues.
        eigenvalues, basis = _nonzero_eigenpairs(z @ z.T)
        return cls(eigenvalues, n_variables, n_observations, basis, z.T)

    @property
    def rank(self) -> int:
        return len(self.eigenvalues)

    def vectors(self, count: int) -> Floats:
        """The first unit eigenvectors, (n_variables, count), each signed to sum above zero."""
        vectors = self._basis[:, :count]
        if self._projection is not None:
            vectors = self._projection @ vectors / np.sqrt(self.eigenvalues[:count])
        return vectors * positive_signs(vectors)

    def loadings(self, count: int) -> Floats:
        """Each variable's correlation with each of the first components."""
        return self.vectors(count) * np.sqrt(self.eigenvalues[:count])

    def count_kept(self, rule: Retention) -> int:
        """How many components a rule keeps: at least one, and at most the rank."""
        eigenvalues = self.eigenvalues
        if rule == "noise-edge":
            count = (eigenvalues > noise_edge(eigenvalues[0], self.n_variables, self.n_observations)).sum()
        elif rule == "kaiser":
            count = (eigenvalues > 1).sum()
        elif rule == "parallel":
            by_chance = _chance_eigenvalues(self.n_observations, self.n_variables)
            count = np.cumprod(eigenvalues > by_chance[: self.rank]).sum()
        elif isinstance(rule, float) and 0 < rule < 1:
            count = np.searchsorted(np.cumsum(eigenvalues), rule * self.n_variables) + 1
        elif isinstance(rule, int) and rule >= 1:
            count = rule
        else:
            raise ValueError(f"Expected noise-edge, kaiser, parallel, a share or a count, not {rule!r}")
        return max(1, min(int(count), self.rank))


def independent_days(n_days: int, span: int) -> int:
    return round(n_days * independent_share(span))


def noise_edge(largest: float, n_variables: int, n_observations: float) -> float:
    """The Marchenko-Pastur edge for the variance that the first component leaves, and never under 1."""
    left_over = (n_variables - largest) / (n_variables - 1)
    return max(1.0, float(left_over * (1 + np.sqrt(n_variables / n_observations)) ** 2))


def positive_signs(columns: Floats) -> Floats:
    """The +1 or -1 that makes each column sum above zero."""
    return np.where(columns.sum(axis=0) < 0, -1.0, 1.0)


def _nonzero_eigenpairs(symmetric: Floats) -> tuple[Floats, Floats]:
    eigenvalues, vectors = np.linalg.eigh(symmetric)
    rank = (eigenvalues > eigenvalues[-1] * len(eigenvalues) * np.finfo(float).eps).sum()
    return eigenvalues[::-1][:rank], vectors[:, ::-1][:, :rank]


@lru_cache(maxsize=256)
def _chance_eigenvalues(n_observations: int, n_variables: int) -> Floats:
    """Horn's parallel analysis: what each eigenvalue reaches in independent normal data of this shape."""
    random = np.random.default_rng([n_observations, n_variables])
    draws = np.zeros((_PARALLEL_DRAWS, n_variables))
    for draw in draws:
        z, _ = standardize(random.standard_normal((n_observations, n_variables)))
        eigenvalues = np.linalg.eigvalsh(z.T @ z if n_variables < n_observations else z @ z.T)
        draw[: len(eigenvalues)] = eigenvalues[::-1]
    return np.asarray(np.quantile(draws, _PARALLEL_QUANTILE, axis=0))
