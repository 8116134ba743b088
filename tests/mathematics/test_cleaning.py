from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from one_symbol import DAYS, NAN, assert_close, cleaned, kinds, make_bars, walk

from eigenmart.prices.bars import source_returns
from eigenmart.prices.cleaning import return_index
from eigenmart.prices.revisions import settle
from eigenmart.prices.trading_days import find_trading_days, merge_spells


def test_dividends_and_splits_count_once():
    events = {"dividend": {1: 2}, "split": {2: 2}}
    raw = make_bars([100, 98, 49.49], **events)
    split_adjusted = make_bars([50, 49, 49.49], dividend={1: 1}, split={2: 2})
    adjusted = make_bars([100, 98, 49.49], adj_close=[49, 49, 49.49], **events)
    for bars in (raw, split_adjusted, adjusted):
        assert_close(source_returns(bars), [NAN, 0, 0.01])
        assert not cleaned(bars).issues


def test_a_stock_dividend_follows_the_symbols_last_plain_split():
    assert_close(source_returns(make_bars([100, 50, 49.5], split={1: 2, 2: 1.05}))[2], 0.99 * 1.05 - 1)
    assert_close(source_returns(make_bars([50, 50, 48], split={1: 2, 2: 1.05}))[2], -0.04)


def test_an_event_on_a_day_without_a_price_counts_on_the_next():
    assert_close(source_returns(make_bars([100, NAN, 99], dividend={1: 1})), [NAN, NAN, 0])


def test_rescaled_prices_keep_their_ties():
    close = np.array([10, 10.1, 20, 20.2, 3, 3.03]) / 7
    returns = source_returns(make_bars(close))
    assert returns[1] == returns[3] == returns[5] == 0.01


@pytest.mark.parametrize("bad", [0, -1, NAN, np.inf])
def test_a_bad_price_is_a_gap_that_the_holder_crosses(bad):
    result = cleaned(make_bars([bad, 100, bad, 110, 121]))
    assert kinds(result) == {0: "bad_price", 2: "bad_price"}
    assert_close(result.total_return, [NAN, NAN, NAN, 0.1, 0.1])
    assert result.spans_gap.tolist() == [False, False, False, True, False]
    assert_close(return_index(result), [NAN, 1, 1, 1.1, 1.21])


def test_a_bar_off_the_calendar_makes_no_gap():
    result = cleaned(make_bars([100, 500, 110]), np.delete(DAYS, 1))
    assert kinds(result) == {1: "off_calendar"}
    assert_close(result.total_return[2], 0.1)
    assert not result.spans_gap.any()


def test_an_unchanged_close_is_missing_only_without_trades():
    result = cleaned(make_bars([10, 10, 10, 11, 11], volume=[5, 6, 0, 0, 7]))
    assert kinds(result) == {2: "suspended"}
    assert_close(result.total_return, [NAN, 0, NAN, 0.1, 0])


@pytest.mark.parametrize("volume", [[], [100] * 8])
def test_the_fifth_repeat_in_a_row_is_stale(volume):
    result = cleaned(make_bars([10] * 7 + [11], volume=volume))
    assert kinds(result) == {5: "stale", 6: "stale"}
    assert_close(result.total_return, [NAN, 0, 0, 0, 0, NAN, NAN, 0.1])


def test_a_pinned_price_that_trades_is_not_stale():
    assert not cleaned(make_bars([10] * 9, volume=range(1, 10))).issues


@pytest.mark.parametrize(
    ("wrong", "factor", "split", "expected"),
    [
        (slice(40, None), 100, {}, {40: "unit_change"}),
        (slice(40, 41), 0.01, {}, {40: "unit_change", 41: "unit_change"}),
        (slice(40), 2, {40: 2}, {40: "unapplied_split"}),
        (slice(37), 1.5, {40: 1.5}, {37: "unapplied_split"}),
        (slice(40), 1.2, {40: 1.2}, {40: "unapplied_split"}),
        (slice(38, 39), 0.1, {40: 0.1}, {38: "unapplied_split", 39: "unapplied_split"}),
    ],
)
def test_false_moves_reach_neither_analyses_nor_holders(wrong, factor, split, expected):
    true, close = walk(), walk()
    close[wrong] *= factor
    result = cleaned(make_bars(close, adj_close=close, split=split))
    assert kinds(result) == expected
    assert_close(return_index(result)[result.is_observed], (true / true[0])[result.is_observed])


def test_real_moves_stay_in_even_beside_a_split():
    close, volume = walk(), 1000 + np.arange(80)
    for row, move in {10: 0.39, 45: 0.5, 70: 2.35}.items():
        close[row:] *= move
        volume[row] *= 20
    result = cleaned(make_bars(close, adj_close=close, volume=volume, split={40: 2}), large_move=0.4)
    assert kinds(result) == dict.fromkeys([10, 45, 70], "large_move")
    assert_close(return_index(result), close / close[0])


def test_overrides_correct_exclude_and_confirm():
    bars = make_bars([100, 55, 0, 121, 7, 100, 1])
    result = cleaned(bars, corrections={1: 2, 2: 2.2, 4: NAN, 6: 1})
    assert_close(result.total_return, [NAN, 0.1, 0.1, 0, NAN, 100 / 121 - 1, -0.99])


def settled_changes(before, after):
    """The rows whose stored return gives way."""
    stored = source_returns(before)
    _, returns = settle(after, source_returns(after), before, stored)
    return (np.flatnonzero(returns[1:] != stored[1:]) + 1).tolist()


@pytest.mark.parametrize("factor", [0.9993, 1 / 3, 1 / 20, 10])
@pytest.mark.parametrize("rounded", [lambda x: x.round(2), lambda x: np.float32(x.round(4)), np.float32])
def test_rescaling_and_rounding_change_no_return(factor, rounded):
    true = walk(300)
    before = make_bars(rounded(true))
    assert settled_changes(before, make_bars(rounded(before.close * factor))) == []
    with_adjusted = replace(before, adj_close=before.close)
    after = make_bars(before.close, adj_close=rounded(before.close * factor))
    assert settled_changes(with_adjusted, after) == []


def test_a_cent_of_correction_or_dividend_gets_through():
    close = walk(300).round(2)
    corrected = close.copy()
    corrected[100] += 0.01
    assert settled_changes(make_bars(close), make_bars(corrected)) == [100, 101]
    assert settled_changes(make_bars(close), make_bars(close, dividend={50: 0.01})) == [50]
    on_a_dividend_night = make_bars(corrected, adj_close=(corrected * 0.99).round(4))
    assert settled_changes(make_bars(close, adj_close=close), on_a_dividend_night) == [100, 101]


def test_a_trading_day_needs_half_of_the_listed_members():
    always = [(date.min, None)]
    holiday_but_for_one = np.delete(DAYS[:60], 5)
    members = [(DAYS[:60], always), (holiday_but_for_one, always), (holiday_but_for_one, always)]
    assert find_trading_days(members).tolist() == holiday_but_for_one.tolist()
    assert find_trading_days(members[:2]).tolist() == DAYS[:60].tolist()
    left = [(days, [(date.min, DAYS[5].item())]) for days, _ in members[1:]]
    assert find_trading_days([members[0], *left]).tolist() == DAYS[:60].tolist()


def test_members_whose_bars_stopped_count_for_thirty_days():
    always = [(date.min, None)]
    days = find_trading_days([(DAYS[:60], always), (DAYS[:10], always), (DAYS[:10], always)])
    assert days.tolist() == [*DAYS[:10].tolist(), *DAYS[:60][DAYS[:60] > DAYS[9] + np.timedelta64(30, "D")].tolist()]


def test_spells_that_touch_or_overlap_merge():
    a, b, c, d, e = DAYS[:5].tolist()
    assert merge_spells([(b, c), (a, b), (d, d), (e, None), (e, e)]) == [(a, c), (e, None)]
