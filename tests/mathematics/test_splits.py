"""Splits that the source does not list."""

from dataclasses import replace

import numpy as np
import pytest
from one_symbol import assert_close, cleaned, kinds, make_bars, walk

from eigenmart.prices.cleaning import return_index

VOLUME = 1000.0 + np.arange(80)


def jumped(factor, volume_factor=None, close=None):
    """The prices jump on row 40."""
    close, volume = walk() if close is None else close.copy(), VOLUME.copy()
    close[40:] *= factor
    volume[40:] *= volume_factor or np.nan
    return make_bars(close, volume=volume if volume_factor else [])


@pytest.mark.parametrize(("split", "words"), [(1.5, "1.5-for-1"), (2, "2-for-1"), (20, "20-for-1"), (0.125, "1-for-8")])
@pytest.mark.parametrize("volume_is_raw", [True, False])
def test_a_split_on_ordinary_volume_is_taken_out_and_its_day_stays(split, words, volume_is_raw):
    result = cleaned(jumped(1 / split, split if volume_is_raw else 0.9))
    (issue,) = result.issues
    assert (issue.row, issue.kind, issue.is_excluded) == (40, "unlisted_split", False)
    assert words in issue.detail
    assert result.is_observed.all()
    assert_close(return_index(result), walk() / walk()[0])


def adjusted(bars):
    return replace(bars, adj_close=bars.close)


@pytest.mark.parametrize(
    "bars", [jumped(1 / 2), jumped(2 / 3), jumped(10), jumped(1 / 10), jumped(1 / 2, 5), adjusted(jumped(1 / 2, 1))]
)
def test_without_evidence_holders_get_the_move_and_estimates_do_not(bars):
    result = cleaned(bars)
    assert [(issue.row, issue.kind, issue.is_excluded) for issue in result.issues] == [(40, "possible_split", False)]
    assert_close(return_index(result), bars.close / bars.close[0])
    assert np.flatnonzero(result.spans_gap).tolist() == [40]


@pytest.mark.parametrize("listed_on", [38, 39, 40, 41])
def test_a_small_listed_split_removes_its_jump_when_it_is_dated_a_day_off(listed_on):
    close = walk()
    close[20:] /= 2
    close[40:] /= 1.2
    result = cleaned(make_bars(close, split={20: 2, listed_on: 1.2}))
    assert_close(return_index(result)[result.is_observed], (walk() / walk()[0])[result.is_observed])


@pytest.mark.parametrize(("factor", "volume_factor"), [(10, 4), (1 / 2.4, 2)], ids=str)
def test_on_ordinary_volume_a_move_of_uncertain_ratio_reaches_neither_returns_nor_levels(factor, volume_factor):
    result = cleaned(jumped(factor, volume_factor))
    assert [(issue.row, issue.kind, issue.is_excluded) for issue in result.issues] == [(40, "possible_split", True)]
    assert np.isnan(result.total_return[40])
    assert result.spans_gap[41]
    assert_close(np.delete(result.total_return[1:], 39), np.delete(walk()[1:] / walk()[:-1] - 1, 39))


@pytest.mark.parametrize(
    "bars",
    [
        jumped(1 / 2, 20),
        jumped(3, 50),
        jumped(1 / 2.4),
        jumped(1 / 10, 8, close=walk() * np.exp(0.06 * (-1) ** np.arange(80))),
        jumped(1 / 2, 2, close=walk() * np.exp(0.035 * (-1) ** np.arange(80))),
        make_bars(jumped(1 / 2).close, high=jumped(1 / 2).close * 1.5, low=jumped(1 / 2).close),
        adjusted(jumped(2 / 3)),
        adjusted(jumped(1 / 2)),
        adjusted(jumped(1 / 2, 5)),
    ],
    ids=[
        "heavy volume",
        "squeeze",
        "no ratio",
        "failing",
        "volatile",
        "wide range",
        "adjusted",
        "halved",
        "halved on volume",
    ],
)
def test_a_real_move_stays_in(bars):
    result = cleaned(bars)
    assert set(kinds(result).values()) <= {"large_move"}
    assert_close(return_index(result), bars.close / bars.close[0])


@pytest.mark.parametrize("volume_factor", [2, None])
@pytest.mark.parametrize("decision", [{"splits": {40: 1}}, {"corrections": {40: 1}}, {"find_splits": False}])
def test_the_user_can_put_the_move_back(volume_factor, decision):
    bars = jumped(1 / 2, volume_factor)
    assert_close(return_index(cleaned(bars, **decision)), bars.close / bars.close[0])


def test_a_bad_print_that_comes_back_on_heavy_volume_shifts_no_level():
    close, volume = walk(), VOLUME.copy()
    close[40:43] /= 2
    volume[43] *= 30
    result = cleaned(make_bars(close, volume=volume))
    assert kinds(result) == {40: "unlisted_split", 43: "possible_split"}
    assert_close(return_index(result)[44:], (walk() / walk()[0])[44:])


def test_a_bad_print_in_adjusted_closes_reaches_no_estimate():
    close = walk()
    close[40] /= 10
    result = cleaned(adjusted(make_bars(close)))
    assert kinds(result) == {40: "possible_split", 41: "possible_split"}
    assert np.flatnonzero(result.spans_gap).tolist() == [40, 41]


@pytest.mark.parametrize(("fall", "volume_factor"), [(0.21, 60), (0.21, None)])
def test_a_crash_before_a_reverse_split_stays_in(fall, volume_factor):
    bars = adjusted(jumped(fall, volume_factor))
    bars.split[55] = 1 / 5
    assert_close(return_index(cleaned(bars)), bars.close / bars.close[0])


def test_a_verdict_does_not_wait_for_later_bars():
    bars = jumped(1 / 4, 4)
    assert cleaned(bars[:41]).issues == cleaned(bars).issues
