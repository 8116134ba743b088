"""Markets that close at different hours, against a planted truth."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from eigenmart import factor_analysis, noise_floor
from eigenmart.numerics.windows import standardize
from eigenmart.risk.fit import daily_models


def lagged_market(n_days, per_zone=15, seed=0):
    """One factor. The first `per_zone` symbols close two thirds of a day before the others."""
    news = np.random.default_rng(seed).normal(0, 0.01 / 3**0.5, (3 * n_days + 3, 1 + 2 * per_zone)).cumsum(axis=0)
    levels = news[:, :1] + news[:, 1:]
    returns = np.diff(np.hstack([levels[::3, :per_zone], levels[2::3, per_zone:]]), axis=0)
    return returns, np.repeat([5.0, 21.0], per_zone)


def test_the_covariance_is_that_of_newey_and_west():
    returns, _ = lagged_market(300, 2)
    centred = returns - returns.mean(axis=0)
    lagged = sum((1 - lag / 5) * centred[lag:].T @ centred[:-lag] for lag in range(1, 5))
    z, deviations = standardize(returns, span=5)
    assert_allclose(z.T @ z * np.outer(deviations, deviations), (centred.T @ centred + lagged + lagged.T) / 300)


@pytest.mark.parametrize(("span", "shared_hours"), [(1, 1 / 3), (5, 13 / 15)])
def test_the_market_factor_spans_both_zones(span, shared_hours):
    eigenvalues = factor_analysis(lagged_market(5000)[0], span=span).eigenvalues
    expected = 0.5 + 7.5 * (1 + shared_hours), 0.5 + 7.5 * (1 - shared_hours)
    assert eigenvalues[:2] == pytest.approx(expected, abs=0.5)


def test_the_noise_floor_of_overlapping_returns_matches_a_plain_simulation():
    draws = stats.norm.rvs(size=(200, 64, 30), random_state=1)
    sums = np.lib.stride_tricks.sliding_window_view(draws, 5, axis=1).sum(axis=-1)
    readings = [np.linalg.eigvalsh(stats.spearmanr(own).statistic) @ np.linspace(-1, 1, 30) / 30 for own in sums]
    assert noise_floor(30, 60, span=5) == pytest.approx(np.mean(readings), abs=0.01)


def test_the_risk_of_equal_weights_is_the_planted_one():
    def forecast(seed, is_told):
        returns, hours = lagged_market(504, seed=seed)
        model = daily_models(returns, 504, np.ones(30, dtype=bool), closing_hours=hours if is_told else None)[0]
        return model.variance(np.full(30, 1 / 30)) / (1e-4 * (1 + 1 / 30))

    assert np.mean([forecast(seed, True) for seed in range(20)]) == pytest.approx(1, abs=0.12)
    assert np.mean([forecast(seed, False) for seed in range(20)]) < 0.75


def test_a_holding_from_another_zone_gets_its_beta_and_changes_no_member():
    returns, hours = lagged_market(2000)
    is_member = hours > 20
    model = daily_models(returns, 2000, is_member, half_life=1000, closing_hours=hours)[0]
    assert model.exposures[~is_member, 0].mean() == pytest.approx(0.87, abs=0.1)  # five days share 13/15 of their hours
    alone = daily_models(returns[:, is_member], 2000, np.ones(15, dtype=bool), half_life=1000)[0]
    assert_allclose(model.exposures[is_member], alone.exposures)
    assert_allclose(model.specific_variances[is_member], alone.specific_variances)
