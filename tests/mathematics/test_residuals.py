import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.signal import lfilter
from statsmodels.api import OLS, add_constant

from eigenmart.signals.residuals import fit_reversion, next_positions, residual_signals


def market(speeds, n_days, seed=0):
    """Three factors, and for each symbol a residual that reverts at its daily speed: 0 is a random walk."""
    random = np.random.default_rng(seed)
    shocks = 0.01 * random.normal(size=(len(speeds), n_days + 1))
    paths = [lfilter([1], [1, -np.exp(-speed)], each) for speed, each in zip(speeds, shocks, strict=True)]
    betas = random.normal([1, 0, 0], 0.5, size=(len(speeds), 3))
    return 0.01 * random.normal(size=(n_days, 3)) @ betas.T + np.diff(paths).T


def traded_returns(returns):
    """Each day's hedged target, traded at the next close, before costs."""
    positions, earned = np.zeros(returns.shape[1], dtype=int), []
    for end in range(120, len(returns) - 1):
        signals = residual_signals(returns[end - 120 : end], n_factors=3)
        positions = next_positions(positions, signals.s_scores)
        earned.append(signals.hedged(positions / len(positions)) @ returns[end + 1])
    return earned


@pytest.mark.parametrize(("n_symbols", "n_days"), [(45, 252), (120, 80)])
def test_scores_match_the_definition_worked_one_symbol_at_a_time(n_symbols, n_days):
    returns = market(np.full(n_symbols, 0.05), n_days)
    vectors = np.linalg.eigh(np.corrcoef(returns.T))[1][:, -15:]
    factors = add_constant(returns[-60:] @ (vectors / returns.std(axis=0)[:, None]))
    fits = []
    for column in returns[-60:].T:
        path = OLS(column, factors).fit().resid.cumsum()
        fit = OLS(path[1:], add_constant(path[:-1])).fit()
        a, b = fit.params
        fits.append([-252 * np.log(b), a / (1 - b), np.sqrt(fit.resid.var(ddof=1) / (1 - b**2))])
    kappas, means, sigmas = np.transpose(fits)
    expected = np.where(kappas > 8.4, -(means - means[kappas > 8.4].mean()) / sigmas, np.nan)

    signals = residual_signals(returns)
    assert_allclose(signals.s_scores, expected, atol=1e-8)
    assert_allclose(252 * signals.speeds, np.where(kappas > 0, kappas, np.nan), rtol=1e-7)


def test_a_planted_process_is_recovered():
    path = 3 + lfilter([1], [1, -np.exp(-0.1)], np.random.default_rng(0).normal(size=100_000))
    assert_allclose(np.ravel(fit_reversion(path[:, None])), [0.1, 3, (1 - np.exp(-0.2)) ** -0.5], rtol=0.04)


def test_planted_speeds_are_recovered_from_returns():
    speeds = np.repeat([0.05, 0.1, 0.2], 100)
    returns = market(speeds, 1000)
    long = residual_signals(returns, n_factors=3, regression_window=1000).speeds
    assert_allclose(np.median(long.reshape(3, -1), axis=1), [0.05, 0.1, 0.2], rtol=0.15)
    # Sixty days overstate every speed, but keep them in order.
    short = np.nanmedian(residual_signals(returns, n_factors=3).speeds.reshape(3, -1), axis=1)
    assert 0.05 < short[0] < short[1] < short[2]


def test_nothing_is_earned_on_random_walks():
    assert abs(stats.ttest_1samp(traded_returns(market(np.zeros(40), 1300)), 0).statistic) < 2


def test_planted_reversion_is_earned():
    assert stats.ttest_1samp(traded_returns(market(np.full(40, 0.15), 500)), 0).statistic > 5


def test_the_hedged_book_has_no_exposure_to_the_eigenportfolios():
    returns = market(np.full(30, 0.1), 252)
    signals = residual_signals(returns, n_factors=3)
    weights = signals.hedged(np.sign(np.nan_to_num(signals.s_scores)))
    assert np.abs(weights).sum() > 10
    assert_allclose(weights @ signals.betas, 0, atol=1e-10)


def test_a_few_gaps_keep_a_score_and_many_lose_it():
    returns = market(np.full(30, 0.3), 252)
    returns[-20:-18, 0] = returns[-20:-10, 1] = np.nan
    assert np.isfinite(residual_signals(returns, n_factors=3).s_scores[:3]).tolist() == [True, False, True]


def test_symbols_that_the_factors_replicate_have_no_score():
    assert np.isnan(residual_signals(market(np.zeros(1), 252)[:, [0] * 6]).s_scores).all()


def test_positions_open_hold_and_close():
    steps = [(-1.2, 0), (-1.3, 1), (-0.6, 1), (-0.4, 0), (1.3, -1), (0.8, -1), (0.7, 0), (-2, 1), (2, -1), (np.nan, 0)]
    positions = np.zeros(1, dtype=int)
    for score, expected in steps:
        positions = next_positions(positions, np.array([score]))
        assert positions.tolist() == [expected]
