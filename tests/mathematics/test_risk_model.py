"""The low-rank shortcuts against the whole covariance matrix."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.sparse import csr_array

from eigenmart.risk.measures import effective_bets, split_risk, tail_losses, tail_multiples
from eigenmart.risk.model import RiskModel, Ties
from eigenmart.risk.trades import trade_leaders

random = np.random.default_rng(0)
# Two links, and a last symbol that holds three of the others.
LINKS, REPLICAS = np.zeros((12, 2)), np.zeros((12, 12))
LINKS[[0, 3, 5, 1, 2], [0, 0, 0, 1, 1]], REPLICAS[11, [0, 1, 7]] = random.uniform(0.5, 1.5, 5), (0.5, 0.3, 0.2)
TIES = Ties(csr_array(LINKS), csr_array(REPLICAS))
MODEL = RiskModel(
    random.normal(size=(12, 3)), np.array([4.0, 1, 0]), random.uniform(0.5, 2, 12), np.array([1.0, 2]), TIES
)
OWN = LINKS * MODEL.link_variances @ LINKS.T + np.diag(MODEL.specific_variances)
THROUGH = np.eye(12) + REPLICAS
COVARIANCE = MODEL.exposures * MODEL.factor_variances @ MODEL.exposures.T + THROUGH @ OWN @ THROUGH.T
BOOKS = random.normal(size=(4, 12))


def test_variances_and_covariances():
    assert_allclose(MODEL.variances, np.diag(COVARIANCE))
    assert_allclose(MODEL.covariances_with(BOOKS), BOOKS @ COVARIANCE)
    assert_allclose(MODEL.variance(BOOKS), np.diag(BOOKS @ COVARIANCE @ BOOKS.T))


def test_min_variance_holds_only_what_it_may():
    is_allowed = np.arange(12) % 4 < 3
    expected = np.linalg.inv(COVARIANCE[np.ix_(is_allowed, is_allowed)]).sum(axis=1)
    weights = MODEL.min_variance_weights(is_allowed)
    assert_allclose(weights[is_allowed], expected / expected.sum())
    assert not weights[~is_allowed].any()


def test_factor_returns_are_their_expectation_given_the_observed_returns():
    returns = np.r_[np.nan, BOOKS[0, 1:]]
    shared = np.column_stack([MODEL.exposures, LINKS]) * MODEL.shared_variances
    expected = shared[1:11].T @ np.linalg.solve(COVARIANCE[1:11, 1:11], returns[1:11])
    assert_allclose(MODEL.factor_returns(returns, np.ones(12, dtype=bool)), expected, atol=1e-12)


def test_a_stack_of_days_gives_what_each_day_gives_alone():
    random = np.random.default_rng(1)
    stack = RiskModel(random.normal(size=(5, 12, 3)), *(random.uniform(size=(5, n)) for n in (3, 12, 2)), TIES)
    books, is_used = random.normal(size=(4, 5, 12)), random.uniform(size=(5, 12)) < 0.8
    for day in range(5):
        model, weights = stack[day], books[:, day]
        assert_allclose(stack.covariances_with(books)[:, day], model.covariances_with(weights))
        assert_allclose(effective_bets(stack, books)[:, day], effective_bets(model, weights))
        assert_allclose(stack.min_variance_weights(is_used)[day], model.min_variance_weights(is_used[day]))
        assert_allclose(stack.factor_returns(books[0], is_used)[day], model.factor_returns(weights[0], is_used[day]))


def test_contributions_are_marginal_risks_and_add_up():
    def volatility(weights):
        return np.sqrt(weights @ COVARIANCE @ weights)

    weights = BOOKS[0]
    split = split_risk(MODEL, weights)
    nudged = [(volatility(weights * (1 + 1e-7 * unit)) - volatility(weights)) / 1e-7 for unit in np.eye(12)]
    assert_allclose(split.by_symbol, nudged, atol=1e-5)
    assert split.by_symbol.sum() == pytest.approx(volatility(weights), rel=1e-12)
    assert split.by_factor.sum() + split.specific == pytest.approx(volatility(weights), rel=1e-12)


def test_bets_count_independent_risks():
    independent = RiskModel.plain(np.zeros((8, 1)), np.ones(1), np.ones(8))
    copies = RiskModel.plain(np.ones((8, 3)), np.ones(3), np.full(8, 1e-12))
    assert effective_bets(independent, np.array([1.0, -1] * 4)) == pytest.approx(8)
    assert effective_bets(copies, np.ones(8)) == pytest.approx(1)
    assert_allclose(effective_bets(MODEL, np.eye(12)), 1)


def test_only_a_book_that_is_long_the_market_gets_a_longer_tail():
    model = RiskModel.plain(np.ones((2, 1)), np.ones(1), np.full(2, 1e-12))
    at_risk, shortfall = tail_losses(model, np.array([[1.0, 0], [-1, 0]]), 0.99)
    assert_allclose([at_risk[1], shortfall[1]], tail_multiples(0.99))
    assert at_risk[1] < at_risk[0] < shortfall[0]


@pytest.mark.parametrize("confidence", [0.9, 0.975, 0.99, 0.999])
def test_tails_match_scipy(confidence):
    distribution = stats.t(5, scale=1 / stats.t(5).std())
    quantile = distribution.ppf(confidence)
    assert_allclose(tail_multiples(confidence), [quantile, distribution.expect(lb=quantile, conditional=True)])


def test_twins_and_mirror_images_are_one_trade_named_after_the_largest():
    random = np.random.default_rng(1)
    first, second, third = random.normal(size=(3, 126))
    returns = np.column_stack([first, second, -first, third, second]) + 0.3 * random.normal(size=(126, 5))
    returns = np.column_stack([returns, np.zeros(126), np.full(126, np.nan)])
    assert trade_leaders(returns, np.array([1.0, 5, 2, 1, 3, 9, 9]), 0.7).tolist() == [2, 1, 2, 3, 1, 5, 6]
