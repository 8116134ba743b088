"""Fingerprints tell other scores from corrected ones, however long the history and however wild an outlier."""

import numpy as np
import pytest

from eigenmart.signals.trials import ROUNDING, Candidate, Trial, day_distances, fingerprint, is_same_try

SYMBOLS = [f"S{n}" for n in range(100)]


def scores(seed, n_days=4500):
    return np.random.default_rng(seed).normal(size=(n_days, len(SYMBOLS)))


def is_same(old, new, n_comparable_days=4500):
    candidate = Candidate("f", fingerprint(new, SYMBOLS), n_comparable_days, has_restated_attributes=True)
    return is_same_try(candidate, Trial("f", fingerprint(old, SYMBOLS)), was_in_use=True)


@pytest.mark.parametrize("n_comparable_days", [0, 2000, 4500])
@pytest.mark.parametrize(("n_days", "is_new"), [(21, False), (42, False), (50, True), (252, True)])
def test_other_scores_on_over_21_settled_days_are_a_try(n_days, is_new, n_comparable_days):
    new = scores(0)
    new[-n_days:] = scores(1, n_days)
    assert is_same(scores(0), new, n_comparable_days) != is_new


@pytest.mark.parametrize("was_in_use", [True, False])
def test_an_edit_that_changes_only_the_days_after_a_corrected_close_is_a_try(was_in_use):
    old = scores(0, 160)
    edited = Candidate("g", fingerprint(np.r_[old[:80], scores(1, 80)], SYMBOLS), n_comparable_days=60)
    assert not is_same_try(edited, Trial("f", fingerprint(old, SYMBOLS)), was_in_use=was_in_use)


@pytest.mark.parametrize("outlier", [1e3, -1e9, 1e300])
@pytest.mark.parametrize("n_flat", [0, 90])
def test_a_shared_outlier_does_not_hide_other_scores(outlier, n_flat):
    old, new = scores(0, 300), scores(1, 300)
    for values in (old, new):
        values[:, :n_flat], values[:, -1] = 0, outlier
    assert not is_same(old, new)


@pytest.mark.parametrize(
    ("n_days", "correct"),
    [(63, lambda x: x + 1), (252, lambda x: x[::-1]), (252, lambda x: x * 1000), (63, lambda x: x * np.nan)],
)
def test_a_correction_of_a_few_symbols_is_no_try(n_days, correct):
    new = scores(0)
    new[1000 : 1000 + n_days, :3] = correct(new[1000 : 1000 + n_days, :3])
    assert is_same(scores(0), new)


def test_rounding_among_equal_values_does_not_show():
    events = (scores(0, 300) > 2) + 0.5
    noisy = events + 1e-15 * scores(1, 300)
    assert day_distances(fingerprint(events, SYMBOLS), fingerprint(noisy, SYMBOLS)).max() < ROUNDING


@pytest.mark.parametrize("n_symbols", [0, 1, 5])
def test_days_with_no_values_have_zeros(n_symbols):
    assert not fingerprint(np.full((3, n_symbols), np.nan), SYMBOLS[:n_symbols]).any()
