"""Option prices and implied volatilities, against sums that need no formula."""

import numpy as np
import pytest
from option_values import expected_payoff

from eigenmart.books.options import black_scholes_price, implied_volatility

MONEYNESS = np.array([0.7, 0.95, 1, 1.1, 1.5])
YEARS, VOLATILITIES = np.array([1, 0.02, 0.25, 2, 0.5]), np.array([0.3, 0.8, 0.1, 0.2, 0.45])


@pytest.mark.parametrize("is_call", [True, False])
def test_a_price_is_the_expected_payoff_and_implies_its_volatility(is_call):
    terms = zip(MONEYNESS, YEARS, VOLATILITIES, strict=True)
    prices = np.array([expected_payoff(close, 1, years, volatility, is_call) for close, years, volatility in terms])
    rights = np.full(len(prices), is_call)
    assert black_scholes_price(MONEYNESS, YEARS, VOLATILITIES, rights) == pytest.approx(prices, abs=1e-8)
    assert implied_volatility(prices, MONEYNESS, YEARS, rights) == pytest.approx(VOLATILITIES, abs=1e-6)


def test_on_a_worthless_underlying_a_call_is_worthless_and_a_put_is_worth_its_strike():
    assert black_scholes_price(np.zeros(2), np.ones(2), np.full(2, 0.3), np.array([True, False])).tolist() == [0, 1]


@pytest.mark.parametrize("price", [np.nan, -0.3, 0, 0.15, 0.2, 1.5])
def test_a_price_that_no_volatility_explains_implies_none(price):
    """Exercising this put gains 0.2, and it can never be worth more than 1."""
    assert np.isnan(implied_volatility(*(np.array([term]) for term in (price, 0.8, 0.5, False)))).all()
