"""Whether a correlation matrix is worth factoring. Both tests need a matrix of full rank."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from eigenmart.numerics.arrays import Floats, Ints
from eigenmart.numerics.spectrum import Spectrum


@dataclass(frozen=True)
class Adequacy:
    kmo: float  # Kaiser-Meyer-Olkin; under 0.6 is inadequate
    kmo_per_variable: Floats
    bartlett_statistic: float
    bartlett_degrees_of_freedom: int
    bartlett_p_value: float  # of the hypothesis that nothing is correlated


def adequacy(spectrum: Spectrum) -> Adequacy | None:
    """None when the matrix is singular."""
    p, n = spectrum.n_variables, spectrum.n_observations
    if spectrum.rank < p or n <= p:
        return None
    vectors, eigenvalues = spectrum.vectors(p), spectrum.eigenvalues
    inverse = (vectors / eigenvalues) @ vectors.T
    scale = np.sqrt(np.diag(inverse))
    shared = _squares_off_diagonal((vectors * eigenvalues) @ vectors.T)
    partial = _squares_off_diagonal(inverse / np.outer(scale, scale))
    # The determinant itself can underflow, so it is only ever a sum of logarithms.
    statistic = max(0.0, float(-(n - 1 - (2 * p + 5) / 6) * np.log(eigenvalues).sum()))
    degrees = p * (p - 1) // 2
    with np.errstate(invalid="ignore"):  # a variable that is correlated with nothing has no KMO
        overall, per_variable = shared.sum() / (shared + partial).sum(), shared / (shared + partial)
    return Adequacy(float(overall), per_variable, statistic, degrees, float(chdtrc(degrees, statistic)))


def dependent_variables(spectrum: Spectrum) -> Ints:
    """The variables that take part in an exact linear relation, and so make the matrix singular."""
    outside_the_span = 1 - (spectrum.vectors(spectrum.rank) ** 2).sum(axis=1)
    return np.flatnonzero(outside_the_span > 1e-6)


def _squares_off_diagonal(matrix: Floats) -> Floats:
    squares = matrix**2
    np.fill_diagonal(squares, 0)
    return np.asarray(squares.sum(axis=0))
