"""Average linkage on 1 - cosine, for thousands of points in few dimensions.

The mean cosine between two groups is the product of their mean points, so no matrix of distances is needed. Groups
that are each other's nearest can be joined in any order, so each round joins all such pairs.
"""

import numpy as np

from eigenmart.numerics.arrays import Floats
from eigenmart.numerics.nearest import nearest_others

# Points that all lie nearest to one group join it one by one, which would take a round for each.
_MANY_GROUPS, _LEAST_SHARE_JOINED = 300, 0.02


def average_tree(points: Floats) -> Floats | None:
    """Merges as scipy has them; None if scipy would be faster."""
    n_points = len(points)
    means, nodes, sizes, heights = points.T, np.arange(n_points), np.ones(n_points), np.zeros(n_points)
    rounds = []
    while len(nodes) > 1:
        (nearest, cosines), places = nearest_others(means), np.arange(len(nodes))
        is_paired = nearest[nearest] == places
        firsts = places[is_paired & (places < nearest)]
        if len(firsts) < max(1, _LEAST_SHARE_JOINED * (len(nodes) - _MANY_GROUPS)):
            return None
        seconds = nearest[firsts]
        size = sizes[firsts] + sizes[seconds]
        # Rounding must not put a merge below its own branches.
        height = np.maximum.reduce([1 - cosines[firsts], heights[firsts], heights[seconds]])
        rounds.append(np.column_stack([nodes[firsts], nodes[seconds], height, size]))
        mean = (sizes[firsts] * means[:, firsts] + sizes[seconds] * means[:, seconds]) / size
        node = 2 * n_points - len(nodes) + np.arange(len(firsts))
        is_left = ~is_paired
        means, nodes = np.hstack([means[:, is_left], mean]), np.r_[nodes[is_left], node]
        sizes, heights = np.r_[sizes[is_left], size], np.r_[heights[is_left], height]
    return _by_height(np.vstack(rounds))


def _by_height(merges: Floats) -> Floats:
    """Lowest first, with the nodes numbered in that order and the lower number on the left."""
    order, n_points = np.argsort(merges[:, 2], kind="stable"), len(merges) + 1
    numbers = np.r_[np.arange(n_points), n_points + np.argsort(order)]
    tree = merges[order]
    tree[:, :2] = np.sort(numbers[tree[:, :2].astype(int)], axis=1)
    return tree
