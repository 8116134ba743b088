"""Values options independently of Eigenmart's formulas."""

import numpy as np

_NORMAL = np.linspace(-10, 10, 200_001)
_DENSITY = np.exp(-(_NORMAL**2) / 2) / np.exp(-(_NORMAL**2) / 2).sum()


def expected_payoff(close, strike, years, volatility, is_call):
    """Returns the Black-Scholes value with no interest, as a sum over a fine grid of lognormal prices."""
    spread = volatility * years**0.5
    gains = close * np.exp(spread * _NORMAL - spread**2 / 2) - strike
    return float(_DENSITY @ np.maximum(gains if is_call else -gains, 0))
