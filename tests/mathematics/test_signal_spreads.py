"""The costs of idle days, and the caveats, on figures small enough to work out on paper."""

import math

import numpy as np
import pytest

from eigenmart.signals.spreads import LOSES_MONEY, OWES_TO_BETA, Earnings, caveat, with_closing_trades


def test_positions_are_closed_one_horizon_after_they_were_opened():
    turnover = np.array([0.5, np.nan, np.nan, 0.5, np.nan, 0.25, np.nan, np.nan, np.nan])
    assert with_closing_trades(turnover, 2).tolist() == [0.5, 0, 0.5, 0.5, 0, 0.25, 0, 0.5, 0]
    assert with_closing_trades(turnover[:2], 21).tolist() == [0.5, 0]


@pytest.mark.parametrize(
    ("verdict", "spread", "net_spread", "alpha", "alpha_p_value", "expected"),
    [
        ("positive", 0.2, 0.15, 0.18, 0.2, None),
        ("positive", 0.2, 0.19, 0.05, 0.01, None),
        ("positive", 0.2, 0.19, 0.05, 0.3, OWES_TO_BETA),
        ("positive", 0.2, 0.19, -0.07, 0.01, OWES_TO_BETA),
        ("positive", 0.2, 0.03, 0.15, 0.01, OWES_TO_BETA),
        ("positive", -0.04, -0.07, 0.02, 0.5, LOSES_MONEY),
        ("positive", 0.2, -0.1, 0.0, 1.0, f"{LOSES_MONEY} and {OWES_TO_BETA}"),
        ("positive", 0.2, 0.1, math.nan, math.nan, None),
        ("negative", -0.2, -0.3, -0.18, 0.01, LOSES_MONEY),
        ("negative", -0.2, -0.3, 0.01, 0.9, f"{LOSES_MONEY} and {OWES_TO_BETA}"),
        ("within noise", 0.2, -0.1, 0.0, 1.0, None),
    ],
)
def test_the_caveat_of_a_verdict(verdict, spread, net_spread, alpha, alpha_p_value, expected):
    assert caveat(verdict, Earnings(spread, 0.1, net_spread, 1, alpha, alpha_p_value), n_tests=1) == expected


@pytest.mark.parametrize(("alpha_p_value", "expected"), [(0.024, OWES_TO_BETA), (0.0004, None)])
def test_an_alpha_is_proved_only_after_allowing_for_every_test(alpha_p_value, expected):
    assert caveat("positive", Earnings(0.74, 0.001, 0.739, 1, 0.135, alpha_p_value), n_tests=99) == expected
