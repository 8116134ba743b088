"""An option's delta, for the files that give none."""

import numpy as np
from scipy.special import ndtr

from eigenmart.numerics.arrays import Bools, Floats


def black_scholes_delta(moneyness: Floats, years: Floats, volatility: Floats, is_call: Bools) -> Floats:
    """The delta of a European option (Black and Scholes, 1973), with no interest and no dividends.

    `moneyness` is the underlying's price over the strike, and `volatility` is annual. An option on its last day is
    given the few hours that it has left.
    """
    spread = volatility * np.sqrt(np.maximum(years, 0.25 / 365))
    of_call: Floats = ndtr(np.log(moneyness) / spread + spread / 2)
    return np.where(is_call, of_call, of_call - 1)
