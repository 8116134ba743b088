"""Carries cluster ids from one date to the next. A fresh cut alone moves a fifth of stocks every day."""

from collections.abc import Iterable, Mapping
from itertools import count

import numpy as np
from scipy.optimize import linear_sum_assignment

from eigenmart.numerics.arrays import Ints
from eigenmart.structure.clustering import Clustering, Linkage, Space, cut
from eigenmart.structure.rotation import unit_rows

STAYING_BONUS = 0.1


def track_clusters(today: Clustering, earlier: Mapping[str, int], linkage: Linkage) -> Ints:
    """Give each variable the nearest of the earlier clusters' centroids, taken in today's space."""
    previous = _previous_ids(today, earlier)
    ids, sizes = np.unique(previous[previous > 0], return_counts=True)
    if not ids.size:
        return today.labels
    n_clusters, points = int(today.labels.max()), today.space.points
    ids = ids[np.argsort(-sizes, kind="stable")[:n_clusters]]
    was_in = previous[:, None] == ids
    cosines = points @ unit_rows(was_in.T @ points).T
    labels: Ints = ids[(cosines + STAYING_BONUS * was_in).argmax(axis=1)]
    while len(np.unique(labels)) < n_clusters:
        labels[_split_from_loosest(today.space, labels, linkage)] = _first_free(labels)
    return labels


def match_clusters(today: Clustering, earlier: Mapping[str, int]) -> Ints:
    """Keep today's cut, and give each cluster the id of the earlier one that it overlaps most."""
    previous = _previous_ids(today, earlier)
    earlier_ids, labels = np.unique(previous[previous > 0]), np.unique(today.labels)
    overlap = (today.labels == labels[:, None]).astype(int) @ (previous[:, None] == earlier_ids)
    pairs = zip(*linear_sum_assignment(overlap, maximize=True), strict=True)
    id_of = {labels[row]: int(earlier_ids[column]) for row, column in pairs if overlap[row, column]}
    for label in labels:
        id_of.setdefault(label, _first_free(id_of.values()))
    return np.array([id_of[label] for label in today.labels])


def _previous_ids(today: Clustering, earlier: Mapping[str, int]) -> Ints:
    """0 for a newcomer."""
    return np.array([earlier.get(variable, 0) for variable in today.variables])


def _split_from_loosest(space: Space, labels: Ints, linkage: Linkage) -> Ints:
    """The smaller half of the cluster whose members lie furthest from their centroid."""
    clusters = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    loosest = min(
        (members for members in clusters if len(members) > 1),
        key=lambda members: float(np.linalg.norm(space.points[members].mean(axis=0))),
    )
    within = space.subset(loosest)
    return loosest[np.flatnonzero(cut(within.tree(linkage), 2, within) == 2)]


def _first_free(used: Iterable[int]) -> int:
    taken = set(used)
    return next(candidate for candidate in count(1) if candidate not in taken)
