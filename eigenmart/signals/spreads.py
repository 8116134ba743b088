"""What trading a signal's spread would have earned, and how much of that was only exposure to the market."""

from typing import NamedTuple

import numpy as np

from eigenmart.numerics.arrays import Floats
from eigenmart.signals.significance import LEVEL, overlapping_mean

LOSES_MONEY = "loses money after costs"
OWES_TO_BETA = "owes its spread to beta"
# The long and the short side are each sold and bought, so a turnover of 1 trades four times the size of one side.
_TRADED_PER_TURNOVER = 4
# Closing both sides is half of that.
_TURNOVER_OF_CLOSING = 0.5
# A regression on fewer days fits them too well to mean anything.
_MIN_DAYS_FOR_BETA = 21


class SpreadDays(NamedTuple):
    """Each array has a value for every trading day of a record. The first three are NaN on a day with no IC."""

    spread: Floats
    turnover: Floats
    market_return: Floats
    periods_per_year: Floats


class Earnings(NamedTuple):
    """Returns are for a year, and are those of buying the highest quantile and selling the lowest."""

    spread: float
    turnover: float
    net_spread: float
    beta: float
    alpha: float
    alpha_p_value: float


def with_closing_trades(turnover: Floats, horizon: int) -> Floats:
    """Fills in the days with no IC, on which the positions that were opened `horizon` days before are closed."""
    was_open = np.r_[np.zeros(horizon, dtype=bool), np.isfinite(turnover)][: len(turnover)]
    return np.where(np.isfinite(turnover), turnover, _TURNOVER_OF_CLOSING * was_open)


def earnings(days: SpreadDays, horizon: int, cost_bps: float) -> Earnings:
    """Returns the means over all of `days`, whose turnover must include the closing trades.

    On a day with no spread nothing is held, so nothing is earned and nothing is hedged. Beta is therefore the
    least-squares slope on the other days alone, and alpha is the mean of what is left after hedging with it.
    """
    is_held = np.isfinite(days.spread)
    spreads, market = (np.where(is_held, returns, 0) for returns in (days.spread, days.market_return))
    costs = _TRADED_PER_TURNOVER * cost_bps / 10_000 * days.turnover
    beta = _slope(spreads[is_held], market[is_held])
    alpha = overlapping_mean((spreads - beta * market) * days.periods_per_year, horizon)
    return Earnings(
        spread=float(np.mean(spreads * days.periods_per_year)),
        turnover=float(days.turnover.mean()),
        net_spread=float(np.mean((spreads - costs) * days.periods_per_year)),
        beta=beta,
        alpha=alpha.value,
        alpha_p_value=alpha.p_value,
    )


def _slope(returns: Floats, market: Floats) -> float:
    if len(market) < _MIN_DAYS_FOR_BETA or not np.ptp(market):
        return np.nan
    moves = market - market.mean()
    return float(moves @ returns / (moves @ moves))


def caveat(verdict: str, earned: Earnings, n_tests: int) -> str | None:
    """Says why a signal whose IC is beyond noise may still be worth nothing, or returns None.

    Like the IC, an alpha counts as proved only after allowing for all `n_tests`.
    """
    if verdict not in ("positive", "negative"):
        return None
    direction = 1 if verdict == "positive" else -1
    spread, alpha = direction * earned.spread, direction * earned.alpha
    is_alpha_proved = alpha > 0 and earned.alpha_p_value * n_tests < LEVEL
    is_mostly_beta = spread > 0 and alpha < spread / 2 and not is_alpha_proved
    costs = earned.spread - earned.net_spread
    needs_beta_to_pay = earned.net_spread > 0 and earned.alpha < costs
    found = {LOSES_MONEY: earned.net_spread < 0, OWES_TO_BETA: is_mostly_beta or needs_beta_to_pay}
    return " and ".join(text for text, holds in found.items() if holds) or None
