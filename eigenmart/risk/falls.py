"""The market's variance, which rises faster after a fall than after a rise (Glosten, Jagannathan and Runkle, 1993).

With x the market's return, M the model's usual moving average and M3 one with a half-life of three days,

    v = w M3(2 x^2 on days with x < 0) + (1 - w) M(x^2)

Some markets, such as those of coins, show little of this. So the weight w comes from the window: it is the mean of the
weights from 0 to 0.5, each counted by how well it would have forecast the window's days.
"""

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Floats
from eigenmart.risk.variances import FAST_FACTOR_HALF_LIFE, FAST_SHARE

# These three were chosen on S&P 500 members before 2018.
_FALL_HALF_LIFE = 3
_WEIGHTS = np.linspace(0, 0.5, 6)
# Returns have fat tails, so a normal likelihood overstates what a few large days prove.
_TRUST_IN_LIKELIHOOD = 0.5
_WARM_UP_DAYS = 20


def market_variances(returns: Floats, squares: Floats, n_window: int, half_life: float) -> Floats:
    """Returns the forecast for the next day, as of the window's last day and of each later one.

    `squares` are those of the market's `returns`, as far as they are common risk.
    """
    fast, slow = _moving_average(squares, FAST_FACTOR_HALF_LIFE), _moving_average(squares, half_life)
    usual = FAST_SHARE * fast + (1 - FAST_SHARE) * slow
    after_falls = _moving_average(2 * squares * (returns < 0), _FALL_HALF_LIFE)
    candidates = usual + np.outer(_WEIGHTS, after_falls - usual)

    forecasts, outcomes = candidates[:, _WARM_UP_DAYS : n_window - 1], squares[_WARM_UP_DAYS + 1 : n_window]
    # Until the market has first moved, every candidate forecasts nothing.
    has_forecast = usual[_WARM_UP_DAYS : n_window - 1] > 0
    losses = (np.log(forecasts[:, has_forecast]) + outcomes[has_forecast] / forecasts[:, has_forecast]).sum(axis=1)
    likelihoods = np.exp(-_TRUST_IN_LIKELIHOOD * (losses - losses.min()) / 2)
    variances: Floats = likelihoods @ candidates[:, n_window - 1 :] / likelihoods.sum()
    return variances


def _moving_average(values: Floats, half_life: float) -> Floats:
    return pl.Series(values).ewm_mean(half_life=half_life).to_numpy()
