import numpy as np
import pytest
from numpy.testing import assert_allclose

from eigenmart.structure.factor_memory import FactorMemory
from eigenmart.structure.factor_tracking import Loadings, component_signs, match_factors

NAMES = [f"S{i:02}" for i in range(12)]
BLOCKS = np.kron(np.eye(4), np.full((3, 1), 0.8))


def follow(*months):
    """The last month's match. A month is a pattern on NAMES, or its Loadings."""
    memory, earlier, ids = FactorMemory.empty(), Loadings([], np.empty((0, 0))), []
    for month in months:
        today = month if isinstance(month, Loadings) else Loadings(NAMES, month)
        match = match_factors(today, earlier, ids, memory)
        earlier, ids = Loadings(today.variables, today.values * match.signs), match.ids.tolist()
        memory = memory.after(today.variables, ids, earlier.values)
    return match


def turned(cosine):
    """The first block, turned towards the second."""
    return BLOCKS[:, :2] @ [[cosine], [np.sqrt(1 - cosine**2)]]


def test_a_factor_keeps_its_id_and_sign_when_it_swaps_places_and_flips():
    today = Loadings(NAMES[:0:-1], BLOCKS[:0:-1, [2, 3, 0]] * [1, 1, -1])  # reordered, and S00 has left
    match = follow(BLOCKS[:, :3], today)
    assert match.ids.tolist() == [3, 4, 1]
    assert match.signs.tolist() == [1, 1, -1]
    assert match.is_new.tolist() == [False, True, False]
    assert_allclose(match.congruence, [1, np.nan, 1])


def test_a_factor_that_comes_back_has_its_old_id_and_sign():
    match = follow(BLOCKS[:, :2], *[BLOCKS[:, 1:3]] * 30, -BLOCKS[:, [3, 0, 1]])
    assert match.ids.tolist() == [4, 1, 2]
    assert match.signs.tolist() == [-1, -1, -1]
    assert match.is_new.tolist() == [True, False, False]


@pytest.mark.parametrize(("cosine", "expected_id"), [(0.61, 1), (0.59, 3)])
def test_a_congruence_under_the_threshold_makes_a_new_factor(cosine, expected_id):
    assert follow(BLOCKS[:, :1], BLOCKS[:, 3:], turned(cosine)).ids.tolist() == [expected_id]


def test_a_factor_that_changes_fast_is_followed_beyond_its_average():
    assert follow(BLOCKS[:, :1], turned(0.82), turned(0.4)).ids.tolist() == [1]


def test_an_id_that_drifts_onto_a_remembered_factor_gives_way_to_it():
    assert follow(BLOCKS[:, :2], turned(0.85), turned(0.5)).ids.tolist() == [2]


def test_when_a_factor_splits_only_one_half_keeps_the_id():
    match = follow(BLOCKS[:, :2] @ [[1], [0.9]], BLOCKS[:, [1, 0]])
    assert match.ids.tolist() == [2, 1]


@pytest.mark.parametrize("overlap", [0, 1])
def test_a_few_members_in_common_do_not_make_a_remembered_factor(overlap):
    old = Loadings(NAMES[:6], np.full((6, 1), 0.7))
    other = Loadings(["X", "Y", "Z"], np.full((3, 1), 0.7))
    assert follow(old, other, Loadings(NAMES[6 - overlap :][:6], old.values)).ids.tolist() == [3]


def test_the_memory_is_a_running_average_that_rests_while_a_factor_is_away():
    memory = FactorMemory.empty().after(["A", "B"], [2, 1], np.array([[1.0, 0.3], [0.5, 0.4]]))
    memory = memory.after(["C", "B"], [2], np.array([[0.9], [1.0]]))
    assert_allclose(memory.select(["A", "B", "C"], [1, 2]), [[0.3, np.nan], [0.4, 0.6], [np.nan, 0.9]])


def test_components_keep_their_order_and_only_turn_their_signs():
    signs = component_signs(Loadings(NAMES, BLOCKS[:, :3] * [1, -1, -1]), Loadings(NAMES, BLOCKS[:, :2]))
    assert signs.tolist() == [1, -1, 1]
