"""The estimator against markets whose covariance is planted."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.linalg import subspace_angles
from scipy.spatial.distance import squareform
from sklearn.covariance import LedoitWolf

from eigenmart.risk.fit import daily_models, fit_model
from eigenmart.risk.links import average_linkage
from eigenmart.risk.model import RiskModel


def plant(n_symbols, n_days=504, *, n_factors=4, seed=0):
    """The true model, and returns drawn from it."""
    random = np.random.default_rng(seed)
    exposures = random.normal(size=(n_symbols, n_factors))
    exposures[:, 0] = 1 + 0.25 * exposures[:, 0]
    volatilities = np.r_[0.01, np.full(n_factors - 1, 0.005)]
    own = random.uniform(0.008, 0.016, n_symbols)
    factor_returns = random.normal(size=(n_days, n_factors)) * volatilities
    returns = factor_returns @ exposures.T + random.normal(size=(n_days, n_symbols)) * own
    return RiskModel.plain(exposures, volatilities**2, own**2), returns


def groups_of(models):
    return models.ties.links.T.tolil().rows.tolist()


def everyone(returns):
    return np.ones(returns.shape[1], dtype=bool)


@pytest.mark.parametrize("n_factors", [2, 4, 7])
def test_planted_factors_are_recovered(n_factors):
    truth, returns = plant(200, n_factors=n_factors)
    models = daily_models(returns, 504, everyone(returns))
    model = models[0]
    components = model.exposures[:, : -1 - len(models.style_names)]  # the last is low beta
    assert components.shape[1] == n_factors
    assert np.cos(subspace_angles(components, truth.exposures)).min() > 0.97
    assert np.median(model.specific_variances / truth.specific_variances) == pytest.approx(1, abs=0.05)


def test_noise_that_passes_the_edge_carries_little_variance():
    truth, returns = plant(200, n_factors=1)
    model, books = fit_model(returns), np.random.default_rng(1).normal(size=(50, 200))
    spurious = model.exposures[:, 1:-1] ** 2 @ model.factor_variances[1:-1]
    assert np.mean(spurious / model.variances) < 0.05
    assert np.sqrt(model.variance(books) / truth.variance(books)).mean() == pytest.approx(1, abs=0.1)


def test_min_variance_has_less_true_risk_than_ledoit_wolf():
    truth, returns = plant(300)
    peer = LedoitWolf().fit(returns).precision_.sum(axis=1)
    ours, best = fit_model(returns).min_variance_weights(), truth.min_variance_weights()
    assert truth.variance(ours) < 0.7 * truth.variance(peer / peer.sum())
    assert truth.variance(ours) < 1.5 * truth.variance(best)


@pytest.mark.parametrize("n_symbols", [3, 10, 120])
def test_forecasts_are_unbiased_while_betas_and_volatility_wander(n_symbols):
    random, n_days = np.random.default_rng(2), 252 + 60 * 21

    def wander(size, half_life):
        keep, path = 0.5 ** (1 / half_life), random.normal(size=(n_days, size))
        for day in range(1, n_days):
            path[day] = keep * path[day - 1] + np.sqrt(1 - keep**2) * path[day]
        return path

    common = (1 + 0.4 * wander(n_symbols, 126)) * random.normal(size=(n_days, 1))
    returns = 0.01 * np.exp(0.3 * wander(1, 63)) * (common + random.normal(size=(n_days, n_symbols)))
    z_scores = []
    for start in range(252, n_days, 21):
        models = list(daily_models(returns[start - 252 : start + 20], 252, everyone(returns)))
        books = np.array([np.ones(n_symbols), random.normal(size=n_symbols), models[0].min_variance_weights()])
        z_scores += [books @ returns[start + day] / np.sqrt(model.variance(books)) for day, model in enumerate(models)]
    assert_allclose(np.std(z_scores, axis=0), 1, atol=0.1)


def test_later_days_change_no_earlier_model():
    _, returns = plant(40, 320)
    returns[310:] *= 5
    whole = list(daily_models(returns, 300, everyone(returns)))
    for early, late in zip(daily_models(returns[:310], 300, everyone(returns)), whole, strict=False):
        assert_allclose(early.covariances_with(np.eye(40)), late.covariances_with(np.eye(40)), rtol=1e-9)
    assert whole[-1].variance(np.ones(40)) > 4 * whole[10].variance(np.ones(40))


def test_symbol_order_does_not_matter():
    _, returns = plant(150)
    order = np.random.default_rng(1).permutation(150)
    model, shuffled = fit_model(returns), fit_model(returns[:, order])
    assert_allclose(shuffled.exposures, model.exposures[order], atol=1e-9)
    assert_allclose(shuffled.specific_variances, model.specific_variances[order], rtol=1e-9)


def test_outsiders_get_exposures_by_regression_and_change_no_member():
    _, members = plant(100)
    random = np.random.default_rng(1)
    fund, bond = members[:, :60].mean(axis=1), random.normal(size=504) * 0.001
    young, too_young = np.full((2, 504), np.nan)
    young[-80:], too_young[-30:] = 2 * fund[-80:], fund[-30:]
    returns = np.column_stack([members, fund, young, bond, too_young, np.zeros(504)])
    model, alone = daily_models(returns, 504, np.arange(105) < 100)[0], fit_model(members)

    assert model.is_covered[100:].tolist() == [True, True, True, False, False]
    assert_allclose(model.exposures[:100], alone.exposures, atol=1e-12)
    assert_allclose(model.exposures[100], alone.exposures[:60].mean(axis=0), atol=0.05)
    assert model.exposures[101, 0] == pytest.approx(2 * model.exposures[100, 0], rel=0.05)
    assert np.sqrt(model.variances[102]) == pytest.approx(0.001, rel=0.2)


@pytest.mark.parametrize("n_in_fund", [300, 24])
def test_an_index_hedge_is_credited_in_a_small_universe(n_in_fund):
    truth, returns = plant(300, 2000, n_factors=1)
    returns = np.column_stack([returns[:, :8], returns[:, :n_in_fund].mean(axis=1)])
    model = daily_models(returns, 2000, np.arange(9) < 8, half_life=1000)[0]
    hedged = np.r_[np.full(8, 1 / 8), -1]
    looked_through = (np.arange(300) < 8) / 8 - (np.arange(300) < n_in_fund) / n_in_fund
    assert 0.9 < np.sqrt(model.variance(hedged) / truth.variance(looked_through)) < 1.15


def test_a_suspension_does_not_make_a_stock_look_safe():
    _, returns = plant(60)
    whole = fit_model(returns)
    returns[-45:, 0] = np.nan
    suspended = fit_model(returns)
    assert suspended.exposures[0, 0] == pytest.approx(whole.exposures[0, 0], rel=0.1)
    assert suspended.specific_variances[0] == pytest.approx(whole.specific_variances[0], rel=0.25)


@pytest.mark.parametrize("columns", [[0, 0, 0], [0, 0, 1], [0, 1, 2, 3, 3]])
def test_duplicates_share_their_weight(columns):
    _, returns = plant(4)
    returns[100] = np.nan  # and a day on which nothing traded
    weights = fit_model(returns[:, columns]).min_variance_weights()
    twins = weights[np.array(columns) == max(columns, key=columns.count)]
    assert_allclose(twins, twins[0])
    assert weights.sum() == pytest.approx(1)
    assert np.abs(weights).max() < 1.5


def test_too_little_data_is_refused():
    with pytest.raises(ValueError, match="3 symbols"):
        fit_model(plant(2)[1])


@pytest.mark.slow
def test_five_thousand_symbols_never_need_the_square_matrix():
    _, returns = plant(5000, 252)
    returns += np.random.default_rng(1).normal(0, 0.012, (252, 1250)).repeat(4, axis=1)
    tracemalloc.start()
    model = fit_model(returns)
    weights = model.min_variance_weights()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert weights.sum() == pytest.approx(1)
    assert len(model.link_variances) > 1000
    assert peak < 5000 * 5000 * 8 / 2


@pytest.mark.parametrize("is_member", [True, False])
def test_a_second_share_class_hedges_the_first(is_member):
    def forecasts(seed):
        truth, returns = plant(100, seed=seed)
        second = returns[:, 0] + np.random.default_rng([seed, 1]).normal(0, 0.0015, 504)
        models = daily_models(np.column_stack([returns, second]), 504, np.r_[[True] * 100, is_member])
        assert groups_of(models)[0] == [0, 100]
        return models[0].variance(np.r_[1, np.zeros(99), -1]) / 0.0015**2, models[0].variances[0] / truth.variances[0]

    hedged, alone = np.sqrt(np.mean([forecasts(seed) for seed in range(10)], axis=0))
    assert hedged == pytest.approx(1, abs=0.15)
    assert alone == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(("own_share", "is_twin"), [(0.02, True), (0.25, False)])
def test_a_levered_fund_is_a_twin_and_a_riskier_competitor_is_not(own_share, is_twin):
    _, returns = plant(100, seed=0)
    other = 2 * (returns[:, 0] + np.random.default_rng(1).normal(0, own_share * returns[:, 0].std(), 504))
    models = daily_models(np.column_stack([returns, other]), 504, np.full(101, True))
    assert (np.ptp(models.exposures[100, :4] / models.exposures[0, :4]) < 1e-9) == is_twin


def test_groups_are_those_of_scipys_average_linkage(monkeypatch):
    monkeypatch.setattr("eigenmart.numerics.nearest._COLUMNS_AT_ONCE", 40)
    random = np.random.default_rng(0)
    scores = random.normal(size=(200, 40)) @ (random.uniform(size=(40, 150)) < 0.04) + random.normal(size=(200, 150))
    scores /= np.linalg.norm(scores, axis=0)
    labels = fcluster(linkage(squareform(1 - scores.T @ scores, checks=False), "average"), 0.8, "distance")
    expected = sorted(np.flatnonzero(labels == label).tolist() for label in np.flatnonzero(np.bincount(labels) > 1))
    assert len(expected) > 20
    assert [group.tolist() for group in average_linkage(scores, 0.2)] == expected


@pytest.mark.parametrize("members", [(True, True), (True, False), (False, False)])
def test_close_competitors_hedge_each_other(members):
    def forecast(seed):
        _, returns = plant(100, seed=seed)
        random = np.random.default_rng([seed, 1])
        pair = returns[:, :1] + random.normal(0, 0.008, (504, 2))
        models = daily_models(np.column_stack([returns[:, 1:], pair]), 504, np.r_[[True] * 99, members])
        return models[0].variance(np.r_[np.zeros(99), 1, -1]) / (2 * 0.008**2)

    assert np.sqrt(np.mean([forecast(seed) for seed in range(5)])) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("is_member", [False, True])
@pytest.mark.parametrize(("is_drifting", "side"), [(True, 1), (False, 1), (False, -1)])
def test_a_fund_is_hedged_by_the_members_that_it_holds(is_drifting, side, is_member):
    _, members = plant(60, 505)
    sizes = np.r_[np.linspace(1, 8, 30), np.zeros(30)] * (
        np.cumprod(1 + members, axis=0) if is_drifting else np.ones((505, 1))
    )
    weights = side * sizes / sizes.sum(axis=1, keepdims=True)
    fund = np.vecdot(weights[:-1], members[1:]) + np.random.default_rng(1).normal(0, 0.0006, 504)
    model = daily_models(np.column_stack([members[1:], fund]), 504, np.arange(61) < 60 + is_member)[0]
    assert np.sqrt(model.variance(np.r_[weights[-1], -1])) == pytest.approx(0.0006, rel=0.15)
    assert model.variances[60] == pytest.approx(model.variance(np.r_[weights[-1], 0]), rel=0.05)


@pytest.mark.parametrize("is_member", [False, True])
@pytest.mark.parametrize(("n_members", "n_held"), [(3, 3), (60, 3), (200, 8), (40, 40)])
def test_a_fund_of_any_breadth_is_told_from_the_stocks(n_members, n_held, is_member):
    _, members = plant(n_members)
    weights = (np.arange(n_members) < n_held) / n_held
    returns = np.column_stack([members, members @ weights + np.random.default_rng(1).normal(0, 0.0005, 504)])
    model = daily_models(returns, 504, np.r_[everyone(members), is_member])[0]
    assert np.flatnonzero(model.ties.is_replicated).tolist() == [n_members]
    assert np.sqrt(model.variance(np.r_[weights, -1])) == pytest.approx(0.0005, rel=0.15)
    # An optimiser may hold it, and does not lever it against its replica.
    assert 0 < abs(model.min_variance_weights()[-1]) < 1


def test_winners_against_losers_get_the_risk_that_is_planted_in_them():
    """The exposure to this factor is the last half year's rank, so no fixed exposure can describe it."""
    random, n_days, n_symbols = np.random.default_rng(0), 504 + 30 * 21, 100
    returns, books = 0.01 * (random.normal(size=(n_days, 1)) + random.normal(size=(n_days, n_symbols))), {}
    for start in range(126, n_days, 21):
        books[start] = returns[start - 126 : start].sum(axis=0).argsort().argsort() / (n_symbols - 1) - 0.5
        returns[start : start + 21] += 0.006 * random.normal(size=(21, 1)) * books[start]
    z_scores = []
    for start in range(504, n_days, 21):
        models = daily_models(returns[start - 504 : start + 20], 504, everyone(returns))[:]
        z_scores += list(
            returns[start : start + 21] @ books[start] / np.sqrt(models.variance(np.tile(books[start], (21, 1))))
        )
    assert np.std(z_scores) == pytest.approx(1, abs=0.08)


def test_an_inverse_fund_hedges_its_stock():
    _, returns = plant(100)
    model = daily_models(np.column_stack([returns, -returns[:, 0]]), 504, np.arange(101) < 100)[0]
    assert model.variance(np.r_[1, np.zeros(99), 1]) < 0.01 * model.variances[0]
