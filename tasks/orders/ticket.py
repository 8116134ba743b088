"""The orders that take one book to its strategy at one close."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from eigenmart.errors import UserError
from eigenmart.numerics.arrays import Floats
from eigenmart.numerics.lags import are_apart
from eigenmart.portfolios.conflicts import Conflict
from eigenmart.portfolios.costs import TradeCosts
from eigenmart.portfolios.lots import in_lots, with_idle_cash
from eigenmart.portfolios.optimiser import optimise
from eigenmart.portfolios.problem import MAX_NAMES, MIN_POSITION, NET, Problem
from eigenmart.risk.measures import forecast_figures
from eigenmart.risk.timing import TIMING_DAYS, timing_multiples
from eigenmart.settings.books import Limits
from eigenmart.tasks.mandates.aims import Aim
from eigenmart.tasks.mandates.days import MarketDay
from eigenmart.tasks.mandates.limits import book_limits
from eigenmart.tasks.mandates.problems import Mandate
from eigenmart.tasks.orders.account import Account

_RESERVE, _MOST_ROUNDS = 1.02, 6
_FIGURES = ("volatility", "value_at_risk", "tracking_error")


@dataclass(frozen=True)
class Ticket:
    """All that the orders depend on. Closes are in the universe's currency."""

    market: MarketDay
    mandate: Mandate
    aim: Aim
    is_copy: bool  # of a built-in strategy's target, which is bought whatever it costs
    account: Account
    closes: Floats
    lots: Floats
    limits: Limits
    benchmark: Floats
    confidence: float
    ignored: Collection[str] = ()

    @property
    def values(self) -> Floats:
        return np.nan_to_num(self.account.shares * self.closes)

    @property
    def investable(self) -> float:
        return float(self.account.cash + self.values.sum())

    @property
    def whole(self) -> float:
        return self.investable + self.account.other_value

    def orders(self) -> tuple[pl.DataFrame, dict[str, Any]]:
        """A row for each of the panel's symbols, and what they add up to. Raises if there can be none."""
        if min(self.investable, self.whole) <= 0:
            raise UserError("it has no cash, and nothing that can be sold")
        shares, costs = self._rounded()
        values, held = np.nan_to_num(shares * self.closes), self.account.shares
        rows = {"shares": shares.round(10), "value": values, "cost": costs, "held_shares": held}
        rows |= {"weight_before": self.values / self.whole, "weight_after": (self.values + values) / self.whole}
        totals = {
            "n_orders": np.count_nonzero(shares),
            "bought": values.clip(min=0).sum(),
            "sold": abs(values.clip(max=0).sum()),
            "cost": costs.sum(),
            "cash_after": self.account.cash - values.sum() - costs.sum(),
        }
        return pl.DataFrame(rows), totals | self.risk(self.values + values, "after")

    def risk(self, values: Floats, when: str) -> dict[str, float]:
        market, panel = self.market, self.market.panel
        weights = (values + self.account.other_exposures) / self.whole
        timing: Floats = np.ones(())
        if are_apart(panel.closing_hours):
            recent = panel.returns[max(0, market.row - TIMING_DAYS + 1) : market.row + 1]
            timing = timing_multiples(recent, weights * market.model.is_covered, panel.closing_hours)
        figures = forecast_figures(market.model, weights, self.benchmark, timing, self.confidence, market.days_per_year)
        return {f"{name}_{when}": float(figures[name]) for name in _FIGURES}

    def _rounded(self) -> tuple[Floats, Floats]:
        """The shares to trade, and their costs. Limits are on what the costs leave, which takes a round or two."""
        problem = self._problem(self.investable)
        base = self.investable - _RESERVE * self._costs(self.investable * (_best(problem) - problem.held)).sum()
        for _ in range(_MOST_ROUNDS):
            problem = self._problem(base)
            # A strategy whose net weight is above 1 may borrow that much.
            loan = max([0, *(limit.upper - 1 for limit in problem.limits if limit.name == NET)])
            sizes, most_spent = self.lots * self.closes / base, self.investable / base + loan
            if (weights := in_lots(problem, _best(problem), sizes, self._trade_costs(base), most_spent)) is None:
                break
            lots = np.round(np.nan_to_num((weights - problem.held) * base / self.closes) / self.lots)
            shares = np.where(weights == 0, -self.account.shares, lots * self.lots)
            costs = self._costs(traded := np.nan_to_num(shares * self.closes))
            base = self.investable - costs.sum()
            if not with_idle_cash(self._problem(base)).broken((self.values + traded) / base):
                return shares, costs
        names = ", ".join(dict.fromkeys(limit.name for limit in problem.limits))
        raise UserError(
            f"no whole lots keep its cash and its limits: {names}. Loosen those, or give it a smaller `lot`"
        )

    def _trade_costs(self, base: float) -> TradeCosts:
        return TradeCosts(self.mandate.costs.cost_bps / 10_000, self.mandate.impact(self.market, base))

    def _costs(self, traded: Floats) -> Floats:
        return self.investable * self._trade_costs(self.investable).of(traded / self.investable)

    def _problem(self, base: float) -> Problem:
        """With weights as fractions of `base`."""
        market, account = self.market, self.account
        is_eligible = market.is_eligible & ~account.is_doubted & np.isfinite(self.closes)
        if self.is_copy:
            is_eligible &= self.aim.target != 0
        problem = self.mandate.problem(market, self.aim, self.values / base, base, is_eligible)
        if self.is_copy:
            problem = replace(problem, flat_cost=0, impact=0 * problem.impact, borrow_cost=0)
        whole, is_limited = base + account.other_value, problem.is_free & ~problem.is_exempt
        others = account.other_exposures / whole
        own = book_limits(self.limits, market, is_limited, base / whole, others, self.benchmark, self.confidence)
        return replace(
            problem,
            limits=[limit for limit in (*problem.limits, *own) if limit.name not in self.ignored],
            min_position=problem.min_position * (MIN_POSITION not in self.ignored),
            max_names=None if MAX_NAMES in self.ignored else problem.max_names,
        )


def _best(problem: Problem) -> Floats:
    if isinstance(result := optimise(problem), Conflict):
        raise UserError(result.description)
    return result.weights
