"""Positions that move together so closely that they are really one trade."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from eigenmart.numerics.arrays import Floats, Ints
from eigenmart.numerics.windows import standardize

MAX_COMPARED_POSITIONS = 200


def trade_leaders(returns: Floats, sizes: Floats, min_correlation: float, span: int = 1) -> Ints:
    """For each position, the largest of the group that it forms one trade with: itself, if it stands alone.

    Every pair in a group has at least `min_correlation`, of either sign, in `returns` (n_days, n_positions).
    These are the plain correlations, of sums over `span` days.
    Only the `MAX_COMPARED_POSITIONS` largest `sizes` are compared.
    """
    leaders = np.arange(len(sizes))
    varies = np.fmax.reduce(returns, axis=0) > np.fmin.reduce(returns, axis=0)
    # Rounded, so that equal positions keep their order.
    by_size = np.argsort(-sizes.round(10), kind="stable")
    compared = by_size[varies[by_size]][:MAX_COMPARED_POSITIONS]
    if len(compared) > 1:
        scores, _ = standardize(returns[:, compared], span=span)
        distances = squareform((1 - np.abs(scores.T @ scores)).clip(min=0), checks=False)
        groups = fcluster(linkage(distances, "complete"), 1 - min_correlation, "distance")
        _, firsts, group_numbers = np.unique(groups, return_index=True, return_inverse=True)
        leaders[compared] = compared[firsts[group_numbers]]
    return leaders
