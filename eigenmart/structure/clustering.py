"""Hierarchical clustering of variables: which of them are really the same thing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import polars as pl
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist

from eigenmart.numerics.arrays import Floats, Ints
from eigenmart.numerics.observations import Observations, TableLike
from eigenmart.numerics.spectrum import Retention, Spectrum
from eigenmart.numerics.windows import standardize
from eigenmart.structure.duplicates import stand_ins
from eigenmart.structure.rotation import unit_rows
from eigenmart.structure.wide_linkage import average_tree

Linkage = Literal["single", "complete", "average", "weighted", "ward"]
Distance = Literal[
    "eigenvector", "loading", "correlation", "euclidean", "cityblock", "chebyshev", "pearson", "spearman"
]

_MIN_COMPONENTS = 3
_TIE_DECIMALS = 10
_ROWS_AT_ONCE = 128
# From so many variables on, working without the matrix of distances pays.
_WIDE, _WIDE_PER_DIMENSION = 1000, 20


@dataclass(frozen=True)
class Space:
    """Variables as points of length 1, and the distance between them."""

    points: Floats  # (n_variables, n_dimensions)
    distance: Distance

    @classmethod
    def of_standardized(cls, z: Floats, distance: Distance, n_components: Retention, span: int = 1) -> "Space":
        if distance != "correlation":
            spectrum = Spectrum.of_standardized(z, span)
            count = spectrum.count_kept(n_components)
            if count >= _MIN_COMPONENTS:
                rows = spectrum.vectors(count) if distance == "eigenvector" else spectrum.loadings(count)
                return cls(unit_rows(rows), distance)
        return cls(z.T, "correlation")

    def subset(self, rows: Ints) -> "Space":
        return Space(self.points[rows], self.distance)

    def distances(self) -> Floats:
        """(n_variables, n_variables)."""
        points = self._compared_points()
        matrix = self._between(points, points)
        np.fill_diagonal(matrix, 0)
        return matrix

    def _condensed_distances(self) -> Floats:
        """Those above the diagonal, row by row. The whole matrix would take twice the time, and thrice the memory."""
        points, n = self._compared_points(), len(self.points)
        condensed, filled = np.empty(n * (n - 1) // 2), 0
        for start in range(0, n, _ROWS_AT_ONCE):
            for place, row in enumerate(self._between(points[start : start + _ROWS_AT_ONCE], points[start:]), start=1):
                condensed[filled : filled + len(row) - place] = row[place:]
                filled += len(row) - place
        return condensed

    def _compared_points(self) -> Floats:
        points = self.points
        if self.distance == "spearman":
            points = points.argsort(axis=1).argsort(axis=1).astype(float)
        if self.distance in ("pearson", "spearman"):
            points = unit_rows(points - points.mean(axis=1, keepdims=True))
        return points

    def _between(self, some: Floats, others: Floats) -> Floats:
        if self.distance in ("euclidean", "cityblock", "chebyshev"):
            return cdist(some, others, self.distance)
        if self.distance not in get_args(Distance):
            raise ValueError(f"Unknown distance {self.distance!r}")
        matrix = some @ others.T
        if self.distance == "loading":  # a variable and its negative are duplicates
            np.abs(matrix, out=matrix)
        np.maximum(np.subtract(1, matrix, out=matrix), 0, out=matrix)
        return matrix

    def tree(self, linkage: Linkage) -> Floats:
        """Merges as scipy has them: (n_variables - 1, 4) of left node, right node, height and size."""
        is_wide = len(self.points) > max(_WIDE, _WIDE_PER_DIMENSION * self.points.shape[1])
        is_mean_cosine = linkage == "average" and self.distance in ("eigenvector", "correlation")
        if is_wide and is_mean_cosine and (tree := average_tree(self.points)) is not None:
            return tree
        condensed = self._condensed_distances()
        if linkage == "ward" and self.distance not in ("euclidean", "cityblock", "chebyshev"):
            condensed = np.sqrt(2 * condensed)  # Ward needs the Euclidean distance that 1 - cosine implies
        return np.asarray(hierarchy.linkage(condensed, linkage))

    def central_members(self, labels: Ints) -> Ints:
        """For each variable, the row of its cluster's most central member."""
        rows, typicality = np.empty(len(labels), dtype=np.int64), self.typicality()
        for label in np.unique(labels):
            members = np.flatnonzero(labels == label)
            spread = self.subset(members).distances().mean(axis=1)
            # Both members of a pair are equally central. The order of the columns must not decide.
            rows[members] = members[np.lexsort((-typicality[members], spread.round(_TIE_DECIMALS)))[0]]
        return rows

    def distances_to(self, representatives: Ints) -> Floats:
        """Each variable's distance to the row that stands for it."""
        distances = np.empty(len(representatives))
        for row in np.unique(representatives):
            members = np.flatnonzero(representatives == row)
            distances[members] = self.subset(members).distances()[np.searchsorted(members, row)]
        return distances

    def typicality(self) -> Floats:
        """Each variable's mean cosine with all of them."""
        return np.asarray(self.points @ self.points.mean(axis=0)).round(_TIE_DECIMALS)


@dataclass(frozen=True)
class Clustering:
    variables: list[str]
    space: Space
    tree: Floats  # scipy's linkage matrix, ready for its `dendrogram`
    labels: Ints  # (n_variables,): 1 for the largest cluster, 2 for the next, ...
    representative_rows: Ints  # (n_variables,): the variable that stands for each

    @property
    def representatives(self) -> list[str]:
        """The one variable to keep from each cluster, in the order of the labels."""
        rows = np.unique(self.representative_rows)
        return [self.variables[row] for row in rows[np.argsort(self.labels[rows])]]

    def to_frame(self) -> pl.DataFrame:
        """A row for each variable: its cluster, and whether it is the one to keep."""
        is_kept = self.representative_rows == np.arange(len(self.variables))
        return pl.DataFrame({"variable": self.variables, "cluster": self.labels, "is_representative": is_kept})


def cluster_variables(
    table: TableLike,
    *,
    n_clusters: int | None = None,
    max_correlation: float | None = None,
    distance: Distance = "eigenvector",
    linkage: Linkage = "average",
    n_components: Retention = "noise-edge",
    variables: Sequence[str] | None = None,
    span: int = 1,
) -> Clustering:
    """Cluster the columns of `table`. The defaults suit returns.

    With fewer than three components the distance is 1 - correlation. The tree is cut into `n_clusters`, by default
    a third of the variables, up to 11. Given `max_correlation` and no `n_clusters`, as suits indicators, no two
    representatives correlate above it, and each cluster is a representative with its duplicates.
    `span` is as in `factor_analysis`.
    """
    observed = Observations.of(table, variables)
    observed.require_usable()
    values, names = observed.values, observed.names
    if n_clusters is not None and n_clusters < 1:
        raise ValueError(f"n_clusters must be at least 1, not {n_clusters}")
    if max_correlation is not None and not 0 < max_correlation < 1:
        raise ValueError(f"max_correlation must be between 0 and 1, such as 0.95, not {max_correlation}")
    z, _ = standardize(values, span=span)
    space = Space.of_standardized(z, distance, n_components, span)
    tree = space.tree(linkage)
    if max_correlation and not n_clusters:
        rows = stand_ins(z.T @ z, max_correlation)
        kept, groups, sizes = np.unique(rows, return_inverse=True, return_counts=True)
        order = np.lexsort((np.array(names)[kept], -sizes))
        return Clustering(names, space, tree, np.argsort(order)[groups] + 1, rows)
    count = min(n_clusters or min(11, max(1, len(names) // 3)), len(names))
    labels = cut(tree, count, space)
    return Clustering(names, space, tree, labels, space.central_members(labels))


def cut(tree: Floats, count: int, space: Space) -> Ints:
    """Exactly `count` clusters, numbered from 1 by size, by undoing the last merges."""
    n_leaves = len(tree) + 1
    top = np.arange(2 * n_leaves - 1)
    children = tree[:, :2].astype(int).tolist()
    for step in reversed(range(n_leaves - count)):
        left, right = children[step]
        top[left] = top[right] = top[n_leaves + step]
    _, groups, sizes = np.unique(top[:n_leaves], return_inverse=True, return_counts=True)
    order = np.lexsort((-np.bincount(groups, space.typicality()), -sizes))
    return np.argsort(order)[groups] + 1


def nearest_neighbours(z: Floats, count: int) -> tuple[Ints, Floats]:
    """For each column of standardised `z`, the most correlated others and those correlations, (p, count)."""
    blocks = [_neighbours_from(start, z, min(count, z.shape[1] - 1)) for start in range(0, z.shape[1], _ROWS_AT_ONCE)]
    return np.vstack([nearest for nearest, _ in blocks]), np.vstack([correlations for _, correlations in blocks])


def _neighbours_from(start: int, z: Floats, count: int) -> tuple[Ints, Floats]:
    correlation = z[:, start : start + _ROWS_AT_ONCE].T @ z
    np.fill_diagonal(correlation[:, start:], -np.inf)
    rows = np.arange(len(correlation))[:, None]
    nearest = np.sort(np.argpartition(correlation, -count, axis=1)[:, -count:], axis=1)
    nearest = nearest[rows, np.argsort(-correlation[rows, nearest], axis=1, kind="stable")]
    return nearest, correlation[rows, nearest]
