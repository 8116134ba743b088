"""The most correlated other variable, for thousands of them. In blocks, so that no N x N matrix is formed."""

import numpy as np

from eigenmart.numerics.arrays import Floats, Ints

_COLUMNS_AT_ONCE = 250


def nearest_others(scores: Floats) -> tuple[Ints, Floats]:
    """For each column, the other with which its product is the largest, and that product."""
    nearest, correlations = np.zeros(scores.shape[1], dtype=np.int64), np.full(scores.shape[1], -np.inf)
    for start in range(0, scores.shape[1], _COLUMNS_AT_ONCE):
        # The matrix is symmetric, so a block right of the diagonal serves its rows and its columns.
        block = scores[:, start : start + _COLUMNS_AT_ONCE].T @ scores[:, start:]
        np.fill_diagonal(block, -np.inf)
        for side, first in ((block, start), (block.T[len(block) :], start + len(block))):
            highest = side.max(axis=1)
            better = np.flatnonzero(highest > correlations[first : first + len(side)])
            nearest[first + better], correlations[first + better] = start + side[better].argmax(axis=1), highest[better]
    return nearest, correlations


def nearest_among(scores: Floats, among: Floats) -> tuple[Ints, Floats]:
    """The same among other columns. The sign does not count, since an inverse fund follows its stock too."""
    nearest, correlations = np.zeros(scores.shape[1], dtype=np.int64), np.zeros(scores.shape[1])
    for start in range(0, scores.shape[1], _COLUMNS_AT_ONCE):
        rows = slice(start, start + _COLUMNS_AT_ONCE)
        block = scores[:, rows].T @ among
        nearest[rows] = np.abs(block).argmax(axis=1)
        correlations[rows] = block[np.arange(len(block)), nearest[rows]]
    return nearest, correlations
