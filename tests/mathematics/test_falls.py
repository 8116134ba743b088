"""The market's variance on planted markets, with and without a stronger answer to falls."""

import numpy as np
import pytest

from eigenmart.risk.falls import market_variances
from eigenmart.risk.variances import blended_averages

N_WINDOW = 504


def market(after_fall, after_rise, seed):
    """Returns of Glosten, Jagannathan and Runkle's process."""
    shocks, variance, returns = np.random.default_rng(seed).standard_normal(1500), 1e-4, []
    for shock in shocks:
        returns.append(shock * variance**0.5)
        variance = 3e-6 + 0.85 * variance + (after_fall if shock < 0 else after_rise) * returns[-1] ** 2
    return np.array(returns)


def gain_in_qlike(returns):
    squares = returns**2
    usual = blended_averages(squares[:, None], len(returns) - N_WINDOW + 1, 10, 126)[:-1, 0]
    ours = market_variances(returns, squares, N_WINDOW, 126)[:-1]
    return np.mean(np.log(usual / ours) + squares[N_WINDOW:] * (1 / usual - 1 / ours))


def test_the_data_decide_how_much_a_fall_counts():
    assert np.mean([gain_in_qlike(market(0.24, 0, seed)) for seed in range(5)]) > 0.03
    assert np.mean([gain_in_qlike(market(0, 0.24, seed)) for seed in range(5)]) == pytest.approx(0, abs=0.01)


def test_later_days_change_no_earlier_forecast():
    returns = market(0.24, 0, 0)
    whole, early = (market_variances(own, own**2, N_WINDOW, 126) for own in (returns, returns[:600]))
    np.testing.assert_allclose(early, whole[: len(early)], rtol=1e-12)
