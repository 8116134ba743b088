"""ICs, quantiles, turnover and errors against scipy, pandas and statsmodels, and against planted truths."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from scipy.stats import rankdata, spearmanr

from eigenmart.signals.likeness import pooled_correlations, without_negative_eigenvalues
from eigenmart.signals.neutral import residuals
from eigenmart.signals.ranks import Ranking, percentiles
from eigenmart.signals.scoring import Outcomes, Sorts
from eigenmart.signals.significance import n_lags, overlapping_mean, verdict

RANDOM = np.random.default_rng(0)
LEVELS = np.exp(RANDOM.normal(0, 0.02, (60, 40)).cumsum(axis=0))
IS_OBSERVED, IS_MEMBER = RANDOM.uniform(size=(2, 60, 40)) > 0.1
VALUES = np.where(RANDOM.uniform(size=(60, 40)) > 0.1, RANDOM.normal(size=(60, 40)), np.nan)


def outcomes(levels, horizon, is_observed=True):
    histories, is_member = np.zeros(levels.shape, dtype=int), np.ones(levels.shape, dtype=bool)
    return Outcomes.of(np.where(is_observed, levels, np.nan), histories, is_member, 1, horizon)


def test_ranks_of_any_subset_are_scipys_with_ties():
    values = VALUES.round()
    values[3], values[4] = np.nan, 1
    is_used = np.isfinite(values) & IS_MEMBER
    expected = (
        rankdata(np.where(is_used, values, np.nan), axis=1, nan_policy="omit") - (is_used.sum(1)[:, None] + 1) / 2
    )
    assert_allclose(Ranking(values).among(is_used, is_used.sum(1), np.arange(len(values))), np.nan_to_num(expected))


def test_rounding_breaks_no_tie_and_a_small_scale_makes_none():
    assert percentiles(np.array([[0, 1e-17, -0.02, 0.03]])).tolist() == [[0.5, 0.5, 0.125, 0.875]]
    assert percentiles(np.array([[2e-15, 1e-15, np.nan]]))[0, :2].tolist() == [0.75, 0.25]
    assert percentiles(np.array([[3.0]])).tolist() == [[0.5]]


@pytest.mark.parametrize("horizon", [1, 5])
def test_each_day_equals_a_plain_calculation_that_trades_a_day_late(horizon):
    sorts, after = Sorts(VALUES, IS_MEMBER, 5), outcomes(LEVELS, horizon, IS_OBSERVED)
    (ics, n_symbols), (means, _) = sorts.ic(after), sorts.quantile_returns(after)
    closes = pd.DataFrame(LEVELS).where(IS_OBSERVED)
    returns, values = closes.shift(-1 - horizon) / closes.shift(-1) - 1, pd.DataFrame(VALUES).where(IS_MEMBER)
    for day in range(59 - horizon):
        both = pd.DataFrame(
            {"x": values.loc[day], "q": pd.qcut(values.loc[day], 5, labels=False), "y": returns.loc[day]}
        )
        both = both.dropna()
        assert (ics[day], n_symbols[day]) == pytest.approx((spearmanr(both["x"], both["y"]).statistic, len(both)))
        assert_allclose(means[day], both.groupby("q")["y"].mean().reindex(range(5)))
    assert np.isnan(ics[59 - horizon :]).all()
    assert_allclose(sorts.spreads(means), means[:, 4] - means[:, 0])
    assert_allclose(
        sum(sorts.left_out(after, ics, n_symbols).values()) + n_symbols * np.isfinite(ics), IS_MEMBER.sum(1)
    )


def test_no_return_runs_from_one_company_to_the_next():
    histories = (np.arange(60)[:, None] >= 30) * np.ones(40, dtype=int)
    returns = Outcomes.of(LEVELS, histories, np.ones(LEVELS.shape, dtype=bool), 1, 5).returns
    assert np.flatnonzero(np.isnan(returns[:50, 0])).tolist() == list(range(24, 30))


def test_turnover_is_the_share_of_the_two_ends_that_is_replaced():
    values = np.tile(np.arange(10.0), (4, 1))
    values[2, [0, 5]], values[3] = values[2, [5, 0]], -values[3]
    sorts = Sorts(values, np.ones(values.shape, dtype=bool), 5)
    assert sorts.turnover(1).tolist() == [0.5, 0, 0.25, 1]
    assert sorts.turnover(2).tolist() == [0.5, 0.5, 0.25, 1]


def test_a_signal_of_yes_or_no_has_a_spread():
    values, after = np.tile(np.arange(40) < 3, (60, 1)).astype(float), outcomes(LEVELS, 1)
    sorts = Sorts(values, np.ones(values.shape, dtype=bool), 5)
    assert_allclose(
        sorts.spreads(sorts.quantile_returns(after)[0]), after.returns[:, :3].mean(1) - after.returns[:, 3:].mean(1)
    )


def test_the_error_is_statsmodels_newey_west():
    values = np.convolve(RANDOM.normal(size=520), np.ones(21), "valid")
    fit = sm.OLS(values, np.ones(500)).fit(cov_type="HAC", cov_kwds={"maxlags": n_lags(500, 21)})
    assert overlapping_mean(values, 21).error == pytest.approx(fit.bse[0])
    assert verdict(1, overlapping_mean(values[:200], 21).p_value) == "too short"


@pytest.mark.parametrize(("n_days", "horizon"), [(100, 5), (300, 21), (2000, 21)])
def test_overlapping_noise_passes_as_rarely_as_its_p_value_says(n_days, horizon):
    noise = np.random.default_rng(1).normal(size=(2000, n_days + horizon - 1))
    p_values = np.array(
        [overlapping_mean(np.convolve(own, np.ones(horizon), "valid"), horizon).p_value for own in noise]
    )
    assert 0.03 < (p_values < 0.05).mean() < 0.07
    assert (p_values < 0.001).mean() < 0.003


def test_a_planted_signal_is_found_and_a_hundred_of_noise_are_not():
    random = np.random.default_rng(2)
    planted = lfilter([0.2], [1, -0.98], random.normal(size=(1000, 100)), axis=0)
    returns = random.normal(0, 0.02, planted.shape) + 0.0006 * np.roll(planted, 2, axis=0)
    # Slow ones too, whose ICs overlap most.
    noise = (
        lfilter([1], [1, -keep], random.normal(size=planted.shape), axis=0) for keep in np.linspace(0, 1, 100) ** 0.1
    )
    after, found = {horizon: outcomes(np.cumprod(1 + returns, axis=0), horizon) for horizon in (1, 5, 21)}, set()
    for number, values in enumerate([planted, *noise]):
        sorts = Sorts(values, np.ones(values.shape, dtype=bool), 5)
        for horizon, own in after.items():
            mean = overlapping_mean(sorts.ic(own)[0][: -horizon - 1], horizon)
            found.add((number, verdict(mean.value, 303 * mean.p_value)))
    assert {own for own in found if own[1] != "within noise"} == {(0, "positive")}


def test_neutral_values_are_the_residuals_of_each_days_regression():
    exposures = np.column_stack([np.arange(40) < 20, np.arange(40) >= 20, np.arange(40) == 7, RANDOM.normal(size=40)])
    left = residuals(VALUES, exposures)
    for day, is_known in enumerate(np.isfinite(VALUES)):
        known = VALUES[day, is_known]
        fitted = exposures[is_known] @ np.linalg.lstsq(exposures[is_known], known)[0]
        assert_allclose(left[day, is_known], known - fitted, atol=1e-9)
    assert set(np.nan_to_num(left[:, 7])) == {0}


def test_signals_are_compared_where_both_have_values():
    scores = VALUES[:, :6] + VALUES[:, :1].clip(-9)
    assert_allclose(pooled_correlations(scores), pd.DataFrame(scores).corr())
    mended = without_negative_eigenvalues(np.array([[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]]))
    assert (np.linalg.eigvalsh(mended)[0], *np.diag(mended)) == pytest.approx((0, 1, 1, 1))
