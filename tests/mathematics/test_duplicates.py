import numpy as np
import polars as pl
import pytest

from eigenmart import cluster_variables


def at_angles(**degrees):
    """Variables in one plane, so that each pair's correlation is the cosine of its angle. 0.95 is 18.2 degrees."""
    time = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    return pl.DataFrame({name: np.cos(time + np.radians(angle)) for name, angle in degrees.items()})


TABLE = at_angles(a=0, b=15, c=30, negative_b=196, alone=130, x=75, y=80, z=85)


def test_the_kept_stand_for_their_duplicates_in_ranked_order():
    clustering = cluster_variables(TABLE, max_correlation=0.95)
    assert clustering.representatives == ["b", "y", "alone"]
    assert clustering.labels.tolist() == [1, 1, 1, 1, 3, 2, 2, 2]
    assert cluster_variables(TABLE[:, ::-1], max_correlation=0.95).representatives == ["b", "y", "alone"]


def test_a_dropped_variable_goes_to_the_kept_one_that_it_is_most_like():
    table = at_angles(a=-16, b=-15, c=-14, hub=0, between=17, far=25, further=30, furthest=36)
    clustering = cluster_variables(table, max_correlation=0.95)
    stand_in = dict(zip(table.columns, np.array(table.columns)[clustering.representative_rows], strict=True))
    assert (stand_in["a"], stand_in["between"]) == ("hub", "further")


@pytest.mark.parametrize("bound", [0.5, 0.8, 0.95, 0.999])
def test_no_two_kept_exceed_the_bound_and_every_dropped_one_does(bound):
    random = np.random.default_rng(0)
    table = np.cumsum(random.normal(size=(300, 60)), axis=1) * random.choice([-1, 1], 60)
    rows, likeness = cluster_variables(table, max_correlation=bound).representative_rows, np.abs(np.corrcoef(table.T))
    kept = np.unique(rows)
    assert np.triu(likeness[np.ix_(kept, kept)], 1).max() <= bound < likeness[np.arange(60), rows].min()


def test_a_number_of_clusters_overrules_the_bound():
    assert len(cluster_variables(TABLE, max_correlation=0.95, n_clusters=5).representatives) == 5


@pytest.mark.parametrize("bound", [0, 1, 95, -0.9])
def test_a_bound_that_is_no_correlation_is_refused(bound):
    with pytest.raises(ValueError, match="between 0 and 1"):
        cluster_variables(TABLE, max_correlation=bound)
