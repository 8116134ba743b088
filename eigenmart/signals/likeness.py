"""How alike signals order the members."""

import numpy as np

from eigenmart.numerics.arrays import Floats

_MIN_SHARED = 30


def pooled_correlations(scores: Floats) -> Floats:
    """`scores` are (n_member_days, n_signals). Each pair is compared where both have one, and is 0 if that is rare."""
    is_known, known = np.isfinite(scores).astype(float), np.nan_to_num(scores)
    counts = is_known.T @ is_known
    means = known.T @ is_known / counts.clip(min=1)
    squares = (known**2).T @ is_known - counts * means**2
    norms = np.sqrt((squares * squares.T).clip(min=0))
    is_told = (counts >= _MIN_SHARED) & (norms > 1e-9)
    correlations: Floats = (known.T @ known - counts * means * means.T) / np.where(is_told, norms, np.inf)
    np.fill_diagonal(correlations, 1)
    return correlations.clip(-1, 1)


def without_negative_eigenvalues(correlations: Floats) -> Floats:
    """Pairs that are compared on different rows need not fit together."""
    values, vectors = np.linalg.eigh(correlations)
    roots = vectors * np.sqrt(values.clip(min=0))
    roots /= np.linalg.norm(roots, axis=1, keepdims=True)
    mended: Floats = roots @ roots.T
    return mended
