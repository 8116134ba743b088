"""The correction of an optimised portfolio's forecast, against planted truths."""

import numpy as np
import pytest

from eigenmart.risk.calibration import Calibration
from eigenmart.risk.model import RiskModel

MODEL = RiskModel.plain(np.ones((4, 1)), np.array([0.04]), np.full(4, 0.09))
BET = np.array([0.1, -0.1, 0, 0])


@pytest.mark.parametrize(("truth", "multiple"), [(1.5, 1.5), (0.7, 1)])
def test_the_multiple_is_the_planted_understatement_and_never_under_one(truth, multiple):
    scores = truth * np.random.default_rng(0).normal(size=(50, 1000))
    assert np.mean([Calibration().after(own).multiple for own in scores]) == pytest.approx(multiple, abs=0.02)


def test_a_record_is_the_same_in_one_piece_or_in_several():
    scores = np.random.default_rng(1).normal(size=100)
    whole, pieces = Calibration().after(scores), Calibration().after(scores[:30]).after(scores[:0]).after(scores[30:])
    assert (pieces.n_days, pieces.mean_square) == pytest.approx((whole.n_days, whole.mean_square))


def test_the_multiples_are_those_of_one_more_factor_along_the_bet():
    calibration, covariance = Calibration(True, 100, 4), MODEL.covariances_with(np.eye(4))
    missed = 3 * np.outer(covariance @ BET, covariance @ BET) / (BET @ covariance @ BET)
    for weights in (BET, np.full(4, 0.25), np.array([0.6, 0.1, 0.3, 0])):
        expected = np.sqrt(1 + weights @ missed @ weights / (weights @ covariance @ weights))
        assert calibration.multiples(MODEL, weights, BET) == pytest.approx(expected)
    assert calibration.multiples(MODEL, BET, BET) == pytest.approx(2)
    assert calibration.multiples(MODEL, 0 * BET, BET) == calibration.multiples(MODEL, BET, 0 * BET) == 1
