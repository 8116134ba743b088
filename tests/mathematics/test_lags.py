"""Markets that close at different hours, against a planted truth."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from eigenmart import factor_analysis, noise_floor
from eigenmart.numerics.lags import outside_main_zone
from eigenmart.numerics.windows import standardize
from eigenmart.risk.fit import daily_models
from eigenmart.risk.model import RiskModel
from eigenmart.risk.timing import TimedModel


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


def timed_truth(per_zone, seed):
    """The true model of the lasting moves in `lagged_market`, with half a year of its returns."""
    model = RiskModel.plain(np.ones((2 * per_zone, 1)), np.array([1e-4]), np.full(2 * per_zone, 1e-4))
    return TimedModel(model, *lagged_market(126, per_zone, seed))


def test_a_hedge_across_zones_has_the_variance_of_the_planted_gap():
    """Long and short differ by the market's move over two thirds of a day, at the start and at the end of any span."""
    variances = [timed_truth(15, seed).volatility(np.repeat([1, -1], 15) / 15) ** 2 for seed in range(50)]
    gap, lasting = 4 / 3, 2 / 15
    assert np.mean(variances) / 1e-4 == pytest.approx(lasting + gap, rel=0.1)


def test_a_hedge_that_was_picked_for_its_trend_still_has_its_gap():
    weights = np.repeat([1, -1], 15) / 15
    trending = [
        replace(timed, returns=timed.returns + 0.03 * weights) for timed in map(timed_truth, [15] * 50, range(50))
    ]
    variances = [timed.volatility(weights) ** 2 for timed in trending]
    assert np.mean(variances) / 1e-4 == pytest.approx(2 / 15 + 4 / 3, rel=0.1)


def test_one_foreign_stock_does_not_pass_sampling_error_off_as_a_gap():
    weights = np.zeros((2, 82))
    weights[:, 41:], weights[0, 0] = 1 / 42, 1 / 42
    multiples = np.array([timed_truth(41, seed).gap_multiples(weights) for seed in range(50)])
    assert multiples[:, 0].max() < 1.02
    assert (multiples[:, 1] == 1).all()


@pytest.mark.parametrize(
    ("counts", "n_outside"), [((1, 0, 41), 1), ((1, 1, 18), 2), ((3, 0, 17), 0), ((41, 0, 1), 1), ((0, 0, 9), 0)]
)
def test_a_main_zone_needs_nine_tenths_of_the_members(counts, n_outside):
    hours = np.repeat([6, 16.5, 21], counts) + np.arange(sum(counts)) % 2  # exchanges an hour apart are one zone
    assert outside_main_zone(hours).sum() == n_outside


def sector_market(n_days, sectors, hours, seed=0, companies=None):
    """A market, sectors and companies whose news arrives hourly. Each listing sees it at its own closing hour."""
    companies = np.arange(len(hours)) if companies is None else companies
    random = np.random.default_rng(seed)
    market, by_sector, own = (
        random.normal(0, size / 24**0.5, (24 * n_days + 24, count)).cumsum(axis=0)
        for size, count in ((0.01, 1), (0.006, max(sectors) + 1), (0.012, len(hours)))
    )
    levels = market + by_sector[:, sectors] + own[:, companies]
    return np.diff(np.column_stack([levels[int(hour) :: 24, i] for i, hour in enumerate(hours)]), axis=0)


ONE_ABROAD = np.r_[6.0, np.full(41, 21.0)]


def test_one_foreign_member_changes_no_other_members_model_and_gets_its_beta():
    returns = sector_market(2000, np.arange(42) % 6, ONE_ABROAD)
    model = daily_models(returns, 2000, np.ones(42, dtype=bool), half_life=1000, closing_hours=ONE_ABROAD)[0]
    alone = daily_models(returns[:, 1:], 2000, np.ones(41, dtype=bool), half_life=1000)[0]
    assert_allclose(model.exposures[1:], alone.exposures, atol=1e-9)
    assert_allclose(model.specific_variances[1:], alone.specific_variances)
    assert model.exposures[0, 0] == pytest.approx(1 - 15 / 120, abs=0.1)  # the hours that five days share
    assert not model.ties.is_replicated.any()


@pytest.mark.parametrize("extraction", ["components", "principal-axes"])
def test_one_foreign_variable_costs_a_study_no_factor_and_loads_on_its_sector(extraction):
    returns = sector_market(504, np.arange(42) % 6, ONE_ABROAD)
    analysis = factor_analysis(returns, span=5, is_regressed=ONE_ABROAD < 21, extraction=extraction)
    alone = factor_analysis(returns[:, 1:], extraction=extraction)
    assert factor_analysis(returns, span=5).n_factors < analysis.n_factors == 6
    assert_allclose(analysis.factors.pattern[1:], alone.factors.pattern, atol=1e-9)
    assert_allclose(analysis.scores(returns), alone.scores(returns[:, 1:]), atol=1e-9)
    assert analysis.factors.pattern[0].argmax() == analysis.factors.pattern[6].argmax()
    common_share = (0.01**2 + 0.006**2) / (0.01**2 + 0.006**2 + 0.012**2)
    assert analysis.communalities[0] == pytest.approx(common_share * (1 - 15 / 120) ** 2, abs=0.1)


def three_listings(seed):
    """The first three columns are one company in Hong Kong, London and New York."""
    hours = np.r_[8, 16, 21, np.tile([8.0, 16, 21], 12)]
    return sector_market(504, np.r_[0, 0, np.arange(37) % 4], hours, seed, np.r_[0, 0, 0, 3:39]), hours


def linked_groups(returns, hours, companies=()):
    """The groups of twins, which are told from other links by their equal exposures to the market."""
    is_member = np.ones(len(hours), dtype=bool)
    models = daily_models(returns, len(returns), is_member, closing_hours=hours, companies=companies)
    return [own for own in models.ties.links.T.tolil().rows if np.ptp(models.exposures[own, 0]) < 1e-12]


@pytest.mark.parametrize("seed", range(5))
def test_a_third_listing_joins_the_two_that_close_nearer_together(seed):
    assert linked_groups(*three_listings(seed)) == [[0, 1, 2]]


def test_each_hedge_among_three_listings_has_the_risk_of_its_own_gap():
    returns, hours = three_listings(0)
    model = daily_models(returns, 504, np.ones(39, dtype=bool), closing_hours=hours)[0]
    for one, other in ((0, 1), (0, 2), (1, 2)):
        planted = 2 * (hours[other] - hours[one]) / 24 * (0.01**2 + 0.006**2 + 0.012**2) / 10  # a gap in ten days
        assert model.variance(np.eye(39)[one] - np.eye(39)[other]) == pytest.approx(planted, rel=0.3)


def test_two_close_competitors_with_two_listings_each_stay_two_companies():
    returns, hours = three_listings(0)
    returns[:, 0] = np.random.default_rng(1).normal(0, 0.017, 504)
    returns[:, 4:6] = returns[:, 1:3] + 0.45 * sector_market(504, [0, 0], hours[1:3], 1, [0, 0])
    assert np.corrcoef(returns[:, 1], returns[:, 4])[0, 1] > 0.88
    assert linked_groups(returns, hours) == [[1, 2], [4, 5]]


def test_a_stated_company_needs_no_high_correlation_and_keeps_the_listings_that_returns_find():
    returns, hours = three_listings(0)
    returns[:, 0] = 0.8 * returns[:, 0] + np.random.default_rng(1).normal(0, 0.01, 504)
    assert linked_groups(returns, hours) == [[1, 2]]
    assert linked_groups(returns, hours, [np.array([0, 1])]) == [[0, 1, 2]]


def test_a_statement_that_returns_contradict_ties_nothing():
    returns, hours = three_listings(0)
    returns[:, 7] = np.random.default_rng(1).normal(0, 0.017, 504)
    assert linked_groups(returns, hours, [np.array([0, 1, 2, 7])]) == [[0, 1, 2]]


def test_a_young_listing_is_tied_only_if_it_is_stated():
    returns, hours = three_listings(0)
    returns[:-80, 0] = np.nan

    def correlation(companies):
        model = daily_models(returns, 504, np.arange(39) > 0, closing_hours=hours, companies=companies)[0]
        return model.covariances_with(np.eye(39)[0])[2] / np.sqrt(model.variances[0] * model.variances[2])

    assert correlation([]) < 0.85 < 0.9 < correlation([np.array([0, 2])])
