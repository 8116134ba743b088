"""Yahoo's kinds of wrong dividend, planted on a series whose true returns are known."""

from dataclasses import replace

import numpy as np
import pytest
from one_symbol import assert_close, cleaned, kinds, make_bars, walk

from eigenmart.prices.bars import source_returns
from eigenmart.prices.cleaning import return_index
from eigenmart.prices.splicing import with_dividends_adjusted

TRUE = walk() / walk()[0]


def paying(paid, listed=None, counted=None):
    """Yields by row: what the price falls by, what the source lists, and what its adjusted close counts."""
    close, adjustment = walk(), np.ones(80)
    for row, share in paid.items():
        close[row:] *= 1 - share
    for row, share in (paid | (counted or {})).items():
        adjustment[:row] *= 1 - share
    dividends = {row: share * close[row - 1] for row, share in (paid | (listed or {})).items() if share}
    return make_bars(close, adj_close=close * adjustment, dividend=dividends, volume=1000 + np.arange(80))


@pytest.mark.parametrize(
    ("bars", "rows"),
    [
        (paying({20: 0.02, 50: 0.45}), []),
        (paying({50: 0.005}, listed={50: 0.5}), []),
        (paying({50: 0.013}, listed={50: 0.065}), []),
        (paying({50: 0.003}, listed={50: 0.3}, counted={50: 0.3}), [50]),
        (paying({20: 0.05, 50: 0.4}, counted={20: 0.0005, 50: 0.004}), [20, 50]),
        (paying({20: 0.02, 50: 0.06}, counted={50: 0}), [50]),
        (paying({20: 0.006, 50: 0.005}, listed={20: 0.6, 50: 0.5}, counted={50: 0}), [50]),
        (paying({20: 0.1, 50: 0.01}, counted={20: 0.19, 50: 0.018}), [20, 50]),
        (paying({50: 0.06}, listed={51: 0.06}, counted={51: 0.06}), [51]),
        (paying({51: 0.06}, listed={50: 0.06}, counted={50: 0.06}), [50]),
        (paying({20: 0.04, 50: 0.02}, counted={20: 0}), [20]),
        (paying({20: 0.05, 50: 0.05}, listed={50: 0.0005}, counted={50: 0.0005}), [50]),
        (paying({50: 0.0004}, counted={50: 0.6}), [50]),
        (paying({20: 0.02, 51: 0.03}, listed={50: 0.03, 51: 0}), []),
        (paying({20: 0.02}, listed={50: 0.3}), []),
    ],
    ids=[
        "real and large",
        "listed in pence",
        "listed before a split",
        "listed and counted in pence",
        "counted in pounds",
        "left out",
        "in pence and left out",
        "capital gains twice",
        "on two days",
        "also on the day before",
        "the first one left out",
        "a hundredth",
        "another currency",
        "counted on the next bar",
        "a spin-off that the closes include",
    ],
)
def test_the_returns_are_the_true_ones(bars, rows):
    result = cleaned(bars)
    assert kinds(result) == dict.fromkeys(rows, "bad_dividend")
    assert_close(return_index(result), TRUE)


@pytest.mark.parametrize("market", [-0.06, -0.03, 0, 0.03])
def test_a_gain_inside_its_dividend_counts_once_whatever_the_market_does(market):
    bars = paying({50: 0.0997}, counted={50: 0.1897})
    moved = np.where(np.arange(80) >= 50, 1 + market, 1)
    result = cleaned(replace(bars, close=bars.close * moved, adj_close=bars.adj_close * moved))
    assert_close(return_index(result), TRUE * moved)


def test_a_gain_beside_its_dividend_counts_too():
    bars, rise = paying({50: 0.055}, listed={50: 0.03}), np.where(np.arange(80) >= 50, 1.015 * TRUE[49] / TRUE[50], 1)
    result = cleaned(replace(bars, close=bars.close * rise, adj_close=bars.adj_close * rise))
    assert not result.issues
    assert_close(return_index(cleaned(paying({50: 0.15}, listed={50: 0.08}))), TRUE)


def test_a_large_dividend_that_is_dated_early_counts_when_the_price_falls():
    result = cleaned(paying({52: 0.3}, listed={50: 0.3, 52: 0}, counted={50: 0.3, 52: 0}))
    np.testing.assert_allclose(return_index(result), TRUE, rtol=0.0031)


def test_filling_in_for_yahoo_takes_no_dividend_in_the_wrong_unit():
    bars = paying({50: 0.005}, listed={50: 0.5}, counted={50: 0})
    assert_close(source_returns(with_dividends_adjusted(bars)), source_returns(bars))


def test_closes_that_include_their_dividends_are_left_alone_unless_they_jump():
    sound, doubled = paying({20: 0.03, 50: 0.2}), paying({50: 0.2}, counted={50: 0.39})
    assert not cleaned(replace(sound, close=sound.adj_close)).issues
    result = cleaned(replace(doubled, close=doubled.adj_close, volume=np.zeros(80)))
    assert [(issue.row, issue.is_excluded) for issue in result.issues] == [(50, True)]
    assert np.nanmax(result.total_return) < 0.03


def test_confirming_the_close_restores_the_sources_return():
    bars = paying({50: 0.003}, listed={50: 0.3}, counted={50: 0.3})
    assert_close(cleaned(bars, corrections={50: 1}).total_return, source_returns(bars))


@pytest.mark.slow
def test_any_mixture_of_defects_gives_finite_returns_and_verdicts_that_stand():
    for seed in range(1500):
        random = np.random.default_rng(seed)
        close, adjustment, dividend = walk(40, seed), np.ones(40), {}
        for row in random.integers(1, 40, 12).tolist():
            share = random.choice([0.0004, 0.005, 0.04, 0.15, 0.45, 0.8])
            close[row:] *= random.choice([1, 1, 1 - share, 1 - share, 0.5, 3])
            adjustment[:row] *= 1 - min(share * random.choice([0, 0.01, 1, 1, 1.9]), 0.99)
            dividend[row] = share * close[row - 1] * random.choice([0, 0.01, 1, 1, 1.4, 100]) or np.nan
        adjusted = [close * adjustment, close, []][seed % 3]
        bars = make_bars(close, adj_close=adjusted, dividend=dividend, volume=random.integers(0, 9, 40))
        whole, early = cleaned(bars), cleaned(bars[:30])
        assert (return_index(whole) > 0).all(), seed
        assert len({(issue.row, issue.kind) for issue in whole.issues}) == len(whole.issues), seed
        # The last bar's dividend may yet be counted on the next.
        assert_close(early.total_return[:29], whole.total_return[:29])
