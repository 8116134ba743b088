"""Values European options by the formula of Black and Scholes (1973), with no interest and no dividends.

`moneyness` is the underlying's price over the strike, prices are fractions of the strike, and volatilities are annual.
"""

import numpy as np
from scipy.special import ndtr

from eigenmart.numerics.arrays import Bools, Floats

# A strike that is this many times above or below the close has been misread, as one in thousandths would be.
MOST_STRIKE_RATIO = 20
# A price that needs a volatility outside this range is stale or has been misread.
_LEAST_VOLATILITY, _MOST_VOLATILITY = 0.01, 5.0
_N_BISECTIONS = 50


def black_scholes_delta(moneyness: Floats, years: Floats, volatility: Floats, is_call: Bools) -> Floats:
    """Returns the change in an option's price for each unit of change in its underlying's."""
    spread = _spread(years, volatility)
    of_call: Floats = ndtr(np.log(moneyness) / spread + spread / 2)
    return np.where(is_call, of_call, of_call - 1)


def black_scholes_price(moneyness: Floats, years: Floats, volatility: Floats, is_call: Bools) -> Floats:
    """Returns an option's price. A put on a worthless underlying is worth its strike."""
    spread, side = _spread(years, volatility), np.where(is_call, 1, -1)
    with np.errstate(divide="ignore"):
        upper = np.log(moneyness) / spread + spread / 2
    price: Floats = side * (moneyness * ndtr(side * upper) - ndtr(side * (upper - spread)))
    return price


def implied_volatility(price: Floats, moneyness: Floats, years: Floats, is_call: Bools) -> Floats:
    """Returns the volatility at which an option has that price, or NaN if none from 1% to 500% gives it."""
    low, high = np.full(len(price), _LEAST_VOLATILITY), np.full(len(price), _MOST_VOLATILITY)
    cheapest, dearest = (black_scholes_price(moneyness, years, bound, is_call) for bound in (low, high))
    for _ in range(_N_BISECTIONS):
        middle = (low + high) / 2
        is_too_low = black_scholes_price(moneyness, years, middle, is_call) < price
        low, high = np.where(is_too_low, middle, low), np.where(is_too_low, high, middle)
    # The margin keeps rounding from giving a volatility to a price that is only the gain from exercising.
    return np.where((price > cheapest + 1e-9) & (price < dearest), (low + high) / 2, np.nan)


def _spread(years: Floats, volatility: Floats) -> Floats:
    """Returns the volatility until expiry. An option on its last day is given the few hours that it has left."""
    return volatility * np.sqrt(np.maximum(years, 0.25 / 365))
