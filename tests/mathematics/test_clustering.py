from typing import get_args

import numpy as np
import pytest
from numpy.testing import assert_allclose
from planted import planted_groups
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist
from scipy.stats import rankdata
from sklearn.metrics import adjusted_rand_score

from eigenmart import cluster_variables, factor_analysis
from eigenmart.numerics.windows import standardize
from eigenmart.structure.cluster_tracking import match_clusters, track_clusters
from eigenmart.structure.clustering import Distance, Linkage, Space, nearest_neighbours
from eigenmart.structure.wide_linkage import average_tree


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@pytest.mark.parametrize("linkage", get_args(Linkage))
@pytest.mark.parametrize("distance", get_args(Distance))
def test_every_distance_and_linkage_matches_scipy(distance, linkage):
    returns = planted_groups(n_groups=6)[0]
    analysis = factor_analysis(returns, n_factors=9)
    rows = unit(analysis.loadings)
    one_less_cosine = {
        "eigenvector": pdist(analysis.loadings / np.sqrt(analysis.eigenvalues[:9]), "cosine"),
        "loading": 1 - np.abs(1 - pdist(rows, "cosine")),
        "correlation": pdist(returns.T, "correlation"),
        "pearson": pdist(rows, "correlation"),
        "spearman": pdist(rankdata(rows, axis=1), "correlation"),
    }
    expected = one_less_cosine[distance] if distance in one_less_cosine else pdist(rows, distance)
    if linkage == "ward" and distance in one_less_cosine:
        expected = np.sqrt(2 * expected)
    clustering = cluster_variables(returns, distance=distance, linkage=linkage, n_components=9, n_clusters=6)
    assert len(set(clustering.labels)) == 6
    if distance != "spearman":  # its many ties allow several trees
        tree = hierarchy.linkage(expected, linkage)
        assert_allclose(clustering.tree[:, 2], tree[:, 2], atol=1e-9)
        assert adjusted_rand_score(clustering.labels, hierarchy.fcluster(tree, 6, "maxclust")) == 1
    else:
        assert_allclose(clustering.space.distances()[np.triu_indices(36, 1)], one_less_cosine[distance], atol=1e-9)


def test_many_variables_get_scipys_tree_and_their_true_neighbours():
    random = np.random.default_rng(0)
    returns = random.normal(size=(60, 5)) @ random.normal(size=(5, 300)) + random.normal(size=(60, 300))
    tree = cluster_variables(returns, distance="correlation").tree
    assert_allclose(tree, hierarchy.linkage(pdist(returns.T, "correlation"), "average"), atol=1e-9)
    nearest, correlations = nearest_neighbours(standardize(returns)[0], 4)
    expected = np.corrcoef(returns.T)
    assert (nearest == np.argsort(-expected, axis=1)[:, 1:5]).all()
    assert_allclose(correlations, np.take_along_axis(expected, nearest, axis=1))


@pytest.mark.parametrize("is_chain", [False, True])
def test_a_wide_universe_gets_scipys_tree_without_its_matrix(is_chain):
    points = np.random.default_rng(0).normal(size=(1100, 12)) + 0.5
    if is_chain:  # ever wider steps along an arc, so that only the first two are each other's nearest
        angles = np.linspace(0.2, 1.2, 1100) ** 2
        points = np.column_stack([np.cos(angles), np.sin(angles)])
    space = Space(points / np.linalg.norm(points, axis=1, keepdims=True), "eigenvector")
    assert (average_tree(space.points) is None) == is_chain
    assert_allclose(space.tree("average"), hierarchy.linkage(pdist(points, "cosine"), "average"), atol=1e-12)


def test_an_indicator_and_its_negative_are_duplicates():
    returns = planted_groups()[0]
    returns[:, 0] = -returns[:, 10]
    labels = cluster_variables(returns, distance="loading", linkage="complete", n_components=10).labels
    assert labels[0] == labels[10]


def test_the_representative_is_the_most_central_member():
    returns, groups, _ = planted_groups()
    returns[:, 2] = returns[:, groups == 0].mean(axis=1)
    assert "2" in cluster_variables(returns, n_clusters=4, distance="correlation").representatives


@pytest.mark.parametrize("seed", range(8))
def test_the_order_of_the_columns_changes_nothing(seed):
    returns, names = planted_groups(seed=seed)[0], np.array([f"S{i}" for i in range(24)])
    order = np.random.default_rng(seed).permutation(24)
    plain = cluster_variables(returns, variables=list(names))
    mixed = cluster_variables(returns[:, order], variables=list(names[order]))
    assert mixed.labels.tolist() == plain.labels[order].tolist()
    assert mixed.representatives == plain.representatives


def test_tracking_keeps_ids_and_moves_only_the_name_that_changed_sides():
    returns, groups, _ = planted_groups()
    returns[:, 0] = returns[:, groups == 3].mean(axis=1)
    earlier = {str(i): [4, 2, 1, 3][group] for i, group in enumerate(groups) if i != 23}  # 23 is a newcomer
    tracked = track_clusters(cluster_variables(returns, n_clusters=4), earlier, "average")
    assert tracked.tolist() == [3] + [4] * 5 + [2] * 6 + [1] * 6 + [3] * 6


def test_an_emptied_cluster_is_refilled_by_splitting_the_loosest():
    returns, groups, _ = planted_groups()
    earlier = {str(i): [1, 2, 4, 4][group] for i, group in enumerate(groups)} | {"gone": 3}
    tracked = track_clusters(cluster_variables(returns, n_clusters=4), earlier, "average")
    assert adjusted_rand_score(tracked, groups) == 1
    assert tracked[:12].tolist() == [1] * 6 + [2] * 6


def test_a_fresh_cut_takes_ids_by_largest_overlap():
    returns, groups, _ = planted_groups()
    earlier = {str(i): [3, 1, 4, 4][group] for i, group in enumerate(groups) if i != 12}
    assert match_clusters(cluster_variables(returns, n_clusters=4), earlier)[::6].tolist() == [3, 1, 2, 4]
