import numpy as np
import pytest

from eigenmart.identity import Loadings, component_signs, match_factors
from eigenmart.labels import factor_labels

NAMES = [f"S{i:02}" for i in range(12)]
BLOCKS = np.kron(np.eye(4), np.full((3, 1), 0.8))
SECTORS = dict(zip(NAMES, np.repeat(["Energy", "Utilities", "Banks", "Banks"], 3).tolist(), strict=True))


def test_a_factor_keeps_its_id_and_sign_when_it_swaps_places_and_flips():
    earlier = Loadings(NAMES, BLOCKS[:, :3])
    today = Loadings(NAMES[:0:-1], BLOCKS[:0:-1, [2, 3, 0]] * [1, 1, -1])  # reordered, and S00 has left
    match = match_factors(today, earlier, [4, 5, 7], largest_id=9)
    assert match.ids.tolist() == [7, 10, 4]
    assert match.signs.tolist() == [1, 1, -1]
    assert match.congruence == pytest.approx([1, 0, 1])


@pytest.mark.parametrize(("cosine", "expected_id"), [(0.81, 1), (0.79, 2)])
def test_a_congruence_under_the_threshold_makes_a_new_factor(cosine, expected_id):
    turned = BLOCKS[:, :2] @ [[cosine], [np.sqrt(1 - cosine**2)]]
    assert match_factors(Loadings(NAMES, turned), Loadings(NAMES, BLOCKS[:, :1]), [1], 1).ids == [expected_id]


def test_components_keep_their_order_and_only_turn_their_signs():
    signs = component_signs(Loadings(NAMES, BLOCKS[:, :3] * [1, -1, -1]), Loadings(NAMES, BLOCKS[:, :2]))
    assert signs.tolist() == [1, -1, 1]


def test_labels_read_from_the_sectors():
    pattern = np.column_stack([BLOCKS[:, 0] - BLOCKS[:, 1], BLOCKS.sum(axis=1), -BLOCKS[:, 1], *BLOCKS[:, 2:].T])
    assert factor_labels(pattern, NAMES, SECTORS) == [
        "Energy against Utilities",
        "Broad market",
        "Against Utilities",
        "Banks (S06, S07, S08)",
        "Banks (S09, S10, S11)",
    ]


def test_without_sectors_labels_name_the_symbols():
    assert factor_labels(BLOCKS[:, :1] - BLOCKS[:, 1:2], NAMES, {}) == ["S00, S01, S02 against S03, S04, S05"]
