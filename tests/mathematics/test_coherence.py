import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from eigenmart import noise_floor, rolling_coherence
from eigenmart.structure import alerts
from eigenmart.structure.coherence import basket_readings


def plain_readings(window):
    """From pandas' ranks, with a gap at the middle rank."""
    usable = window.loc[:, (window.count() >= 0.9 * len(window)) & (window.nunique() > 1)]
    ranks = usable.rank()
    eigenvalues = np.linalg.eigvalsh(ranks.fillna(ranks.mean()).corr())[::-1]
    n, centre = len(eigenvalues), (len(eigenvalues) - 1) / 2
    absorbing = int(np.ceil(min(n, len(window) - 1) / 5))
    return (
        n,
        ((centre - np.arange(n)) / centre) @ eigenvalues / n,
        eigenvalues[0] / n,
        eigenvalues[:absorbing].sum() / n,
    )


@pytest.mark.parametrize("n_unsorted", [0, 4])
def test_a_market_whose_matrix_is_summed_from_its_sectors_matches_pandas(n_unsorted):
    random, window, n_series = np.random.default_rng(1), 10, 28 + n_unsorted
    values = np.round(random.normal(size=(29, n_series)) + random.normal(size=(29, 1)), 1)
    values[12:14, 3] = np.nan
    is_member, is_in_first = random.random((20, n_series)) < 0.9, np.tile(np.arange(28) % 2 == 0, (20, 1))
    is_in_first[8:, 1] = True  # it changes its sector
    baskets = [
        (np.arange(n_series), is_member),
        (np.arange(28), is_member[:, :28] & is_in_first),
        (np.arange(5, 25), None),  # it overlaps the sectors, and has non-members
        (np.arange(28), is_member[:, :28] & ~is_in_first),
    ]
    for (columns, counts), found in zip(baskets, basket_readings(values, window, baskets), strict=True):
        for day in range(20):
            counted = columns if counts is None else columns[counts[day]]
            expected = plain_readings(pd.DataFrame(values[day : day + window, counted]))
            assert_allclose([own[day] for own in vars(found).values()], expected, atol=1e-12)


@pytest.mark.parametrize("n_series", [6, 45])
def test_matches_pandas_with_ties_gaps_and_a_constant_spell(n_series):
    random = np.random.default_rng(0)
    values = np.round(random.normal(size=(90, n_series)) + random.normal(size=(90, 1)), 1)
    values[random.random(values.shape) < 0.03] = np.nan
    values[20:70, 1] = 0
    table = pd.DataFrame(values)
    found = rolling_coherence(table, 30).select("n_series", "coherence", "largest_share", "absorption_ratio")
    assert found["coherence"].null_count() == 29
    for row in range(29, 90):
        assert found.row(row) == pytest.approx(plain_readings(table.iloc[row - 29 : row + 1]), abs=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("basis", ["returns", "prices"])
@pytest.mark.parametrize(("n_series", "n_draws"), [(3, 800), (30, 300), (500, 60)])
def test_independent_series_read_zero_on_average(n_series, n_draws, basis):
    returns = 0.01 * np.random.default_rng(5).standard_t(4, size=(60 * n_draws, n_series))
    values = returns if basis == "returns" else np.cumprod(1 + returns, axis=0)
    readings = pl.concat([rolling_coherence(window, 60, basis=basis) for window in np.split(values, n_draws)])
    assert abs(readings["excess_coherence"].mean()) < 0.02


@pytest.mark.parametrize("basis", ["returns", "prices"])
@pytest.mark.parametrize(("n_series", "n_draws"), [(3, 10_000), (30, 200), (500, 5)])
def test_noise_floors_match_a_plain_simulation_with_scipy(n_series, n_draws, basis):
    draws = stats.norm.rvs(size=(n_draws, 60, n_series), random_state=1)
    scores = stats.zscore(stats.rankdata(draws if basis == "returns" else draws.cumsum(axis=1), axis=1), axis=1)
    spearman = scores.mT @ scores / 60
    assert_allclose(spearman[0], stats.spearmanr(scores[0]).statistic, atol=1e-12)
    readings = np.linalg.eigvalsh(spearman) @ np.linspace(-1, 1, n_series) / n_series
    assert noise_floor(n_series, 60, basis) == pytest.approx(readings.mean(), abs=0.01)


@pytest.mark.parametrize("n_series", [3, 30, 200])
def test_a_common_correlation_reads_alike_at_every_size(n_series):
    random = np.random.default_rng(2)
    values = 0.3**0.5 * random.normal(size=(2000, 1)) + 0.7**0.5 * random.normal(size=(2000, n_series))
    assert 0.2 < rolling_coherence(values, 60)["excess_coherence"].mean() < 0.32


def scored(excess, score, is_on):
    return pl.DataFrame({"x": excess}).select(is_on(score(pl.col("x")))).to_series().to_numpy()


def test_a_jump_starts_on_its_day_and_ends_when_the_rise_has_passed():
    excess = 0.4 + 0.01 * np.sin(np.arange(400.0))
    excess[300:] += 0.2
    is_on = scored(excess, alerts.jump_score, alerts.is_jump)
    assert np.flatnonzero(is_on)[:5].tolist() == [300, 301, 302, 303, 304]
    assert not is_on[308:].any()


def test_a_shift_fires_either_way_and_holds_until_the_score_is_inside_one():
    scores = pl.Series([None, 1.9, -2.1, -1.5, -1.01, -0.9, 1.5, 2.1])
    assert pl.select(alerts.is_shift(pl.lit(scores))).to_series().to_list() == [0, 0, 1, 1, 1, 0, 0, 1]
    excess = pd.Series(np.random.default_rng(0).random(300))
    expected = (excess.tail(15).mean() - excess.tail(252).mean()) / excess.tail(252).std()
    assert pl.select(alerts.shift_score(pl.lit(excess.to_numpy()))).item(-1, 0) == pytest.approx(expected)
