"""Iterated principal axes: factors of the shared variance alone, where components take all of it."""

import numpy as np
from scipy.linalg import eigh

from eigenmart.numerics.arrays import Floats
from eigenmart.numerics.spectrum import Spectrum, positive_signs

MAX_ITERATIONS = 5000
_TOLERANCE = 1e-10


def principal_axes(spectrum: Spectrum, n_factors: int) -> tuple[Floats, bool]:
    """Loadings (n_variables, n_factors), and whether they converged.

    A communality of 1 or more in the result is a Heywood case. A factor for which no shared variance is
    left has loadings of zero.
    """
    p = spectrum.n_variables
    all_loadings = spectrum.loadings(spectrum.rank)
    reduced = all_loadings @ all_loadings.T
    if spectrum.rank == p:  # squared multiple correlations, the usual start
        communalities = 1 - 1 / np.diag(np.linalg.inv(reduced))
    else:
        communalities = (all_loadings[:, :n_factors] ** 2).sum(axis=1)
    for _ in range(MAX_ITERATIONS):
        np.fill_diagonal(reduced, np.minimum(communalities, 1))
        eigenvalues, vectors = eigh(reduced, subset_by_index=(p - n_factors, p - 1))
        loadings = (vectors * np.sqrt(np.maximum(eigenvalues, 0)))[:, ::-1]
        previous, communalities = communalities, (loadings**2).sum(axis=1)
        if has_converged := bool(np.abs(communalities - previous).max() < _TOLERANCE):
            break
    return loadings * positive_signs(loadings), has_converged
