"""What trading and holding cost."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from eigenmart.numerics.arrays import Floats, Ints

IMPACT_DAYS = 63


def impact_coefficients(returns: Floats, volumes: Floats, account_value: float) -> Floats:
    """Each symbol's, for the square-root law: a trade of t of the account costs this times t^1.5 of it.

    `returns` are the last days', and `volumes` the mean daily value traded, with no gap.
    """
    counts = np.isfinite(returns).sum(axis=0)
    volatilities = np.sqrt(np.nansum(returns**2, axis=0) / counts.clip(min=1))
    coefficients: Floats = np.where(counts > 0, volatilities, volatilities.max()) * np.sqrt(account_value / volumes)
    return coefficients


@dataclass(frozen=True)
class TradeCosts:
    """Trades and their costs are fractions of the account."""

    flat: float
    impact: Floats

    def of(self, trades: Floats, columns: Ints | slice = slice(None)) -> Floats:
        costs: Floats = self.flat * np.abs(trades) + self.impact[columns] * np.abs(trades) ** 1.5
        return costs


@dataclass(frozen=True)
class Costs:
    """A backtest's."""

    flat: float  # of what is traded
    impact: Callable[[int], Floats] | None = None  # the coefficients that were known at a row's close
    borrow_rates: Floats | None = None  # each day's, on what is short
    cash_rates: Floats | None = None  # each day's, earned on cash and paid on a loan

    def of_trades(self, row: int, trades: Floats) -> float:
        return float(TradeCosts(self.flat, self.impact(row - 1) if self.impact else 0 * trades).of(trades).sum())

    def carry(self, row: int, held: Floats) -> float:
        """What the cash and the short positions of the close before add to a day's return."""
        interest = 0 if self.cash_rates is None else self.cash_rates[row] * (1 - held.sum())
        return float(interest + (0 if self.borrow_rates is None else self.borrow_rates[row] * held.clip(max=0).sum()))
