"""Takes out of a signal what sectors or styles explain of it."""

import numpy as np

from eigenmart.numerics.arrays import Floats

_ROUNDING = 1e-10


def residuals(values: Floats, exposures: Floats) -> Floats:
    """Of each day's least-squares regression across the symbols that have a value, with a constant.

    `values` are (n_days, n_symbols), and `exposures` (n_symbols, n_exposures) hold for all of those days.
    """
    design, is_known = np.column_stack([np.ones(len(exposures)), exposures]), np.isfinite(values)
    known, size = np.where(is_known, values, 0), design.shape[1]
    products = (is_known @ (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)).reshape(-1, size, size)
    left = values - np.matvec(np.linalg.pinv(products, rcond=_ROUNDING, hermitian=True), known @ design) @ design.T
    # The only member of a sector is left with nothing, and not with rounding.
    return np.where(np.abs(left) < _ROUNDING * np.abs(known).max(axis=1, keepdims=True), 0, left)
