from datetime import date

import numpy as np

from eigenmart.prices.filled_days import find_filled_days
from eigenmart.prices.twins import find_twins
from eigenmart.tasks.ingest.columns import to_bars

DAYS = np.busday_offset(date(2024, 1, 1), np.arange(120))
HOLIDAYS = [30, 31, 77]


def walks(n_symbols, share_moving=1.0):
    random = np.random.default_rng(0)
    return 0.015 * random.normal(size=(n_symbols, len(DAYS))) * (random.random((n_symbols, len(DAYS))) < share_moving)


def market(moves, **columns):
    return [to_bars({"date": DAYS, "close": 50 * np.exp(np.cumsum(own)), **columns}) for own in moves]


def test_holidays_are_found_without_later_days_among_dead_and_foreign_symbols():
    moves = walks(100)
    moves[1:, HOLIDAYS], moves[50:, 10:] = 0, 0
    assert find_filled_days(market(moves)).tolist() == DAYS[HOLIDAYS].tolist()
    assert find_filled_days([bars[:31] for bars in market(moves)]).tolist() == [DAYS[30]]


def test_closes_that_repeat_by_chance_or_with_volume_are_no_holiday():
    assert not len(find_filled_days(market(walks(3, share_moving=0.5))))
    moves = walks(5)
    moves[:, HOLIDAYS] = 0
    assert not len(find_filled_days(market(moves, volume=np.arange(1.0, 121))))
    assert not len(find_filled_days(market(moves[:1])))


def test_a_twin_is_found_though_rescaled_and_padded_and_a_close_tracker_is_none():
    close, other = 50 * np.exp(np.cumsum(walks(2), axis=1))
    padded = np.where(np.arange(120) < 70, close, close[69])
    closes = {"NEW": close * 0.97, "OLD": padded, "OTHER": other, "FUND": close * (1 + other / other.mean() / 20)}
    bars = {symbol: to_bars({"date": DAYS, "close": own.round(2)}) for symbol, own in closes.items()}
    assert find_twins(bars) == {("NEW", "OLD"): DAYS[69].item()}


def test_twins_are_found_among_many_that_rise_on_the_same_days():
    rng = np.random.default_rng(0)
    closes = 30 * np.exp(np.cumsum(walks(1) * rng.uniform(0.5, 1.5, (60, 120)), axis=1))
    closes[7] = closes[3] / 3
    bars = {f"S{number}": to_bars({"date": DAYS, "close": own.round(2)}) for number, own in enumerate(closes)}
    assert find_twins(bars) == {("S3", "S7"): DAYS[-1].item()}
