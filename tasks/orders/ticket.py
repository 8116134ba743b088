"""The orders that take one book to its strategy at one close."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from eigenmart.errors import UserError
from eigenmart.numerics.arrays import Floats
from eigenmart.portfolios.conflicts import Conflict
from eigenmart.portfolios.costs import TradeCosts
from eigenmart.portfolios.lots import in_lots, with_idle_cash
from eigenmart.portfolios.optimiser import optimise
from eigenmart.portfolios.problem import NET, Problem
from eigenmart.risk.calibration import Multiples
from eigenmart.risk.measures import forecast_figures
from eigenmart.settings.books import Limits
from eigenmart.tasks.mandates.aims import Aim
from eigenmart.tasks.mandates.allowances import Allowances, larger_allowances, with_allowances
from eigenmart.tasks.mandates.days import MarketDay
from eigenmart.tasks.mandates.limits import book_limits
from eigenmart.tasks.mandates.problems import Mandate
from eigenmart.tasks.orders.account import Account
from eigenmart.words import some

_RESERVE, _MOST_ROUNDS, _MOST_IDLE = 1.02, 6, 0.1
# As for a limit, more than this share of the gross exposure is too much to leave out without a word.
_MOST_UNMEASURED = 0.05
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
    allowances: Allowances = field(default_factory=dict)  # those that have proved to be needed, beyond the first

    @property
    def values(self) -> Floats:
        return np.nan_to_num(self.account.shares * self.closes)

    @property
    def investable(self) -> float:
        return float(self.account.cash + self.values.sum() - self.account.owed)

    @property
    def whole(self) -> float:
        return self.investable + self.account.other_value

    def orders(self) -> tuple[pl.DataFrame, dict[str, Any]]:
        """A row for each of the panel's symbols, and what they add up to. Raises if there can be none."""
        if min(self.investable, self.whole) <= 0:
            raise UserError("it has no cash, and nothing that can be sold")
        shares, costs = self._rounded()
        values, held = np.nan_to_num(shares * self.closes), self.account.shares
        base = self.investable - costs.sum()
        chosen, weights = (self.values + values) / base, self._weights(self.values + values)
        multiple_of = partial(self.mandate.multiple, self.market, self.aim, chosen)
        if larger := larger_allowances(self._plain_problem(base), self._all_allowances, chosen, multiple_of):
            return replace(self, allowances=larger).orders()
        multiples = Multiples(np.array(multiple_of(weights)), np.array(multiple_of(weights - self.benchmark)))
        after = self._risk(weights, multiples, "after")
        rows = {
            "shares": [float(f"{count:.12g}") for count in shares],
            "value": values,
            "cost": costs,
            "held_shares": held,
        }
        rows |= {"weight_before": self.values / self.whole, "weight_after": (self.values + values) / self.whole}
        totals = {
            "n_orders": np.count_nonzero(shares),
            "bought": values.clip(min=0).sum(),
            "sold": abs(values.clip(max=0).sum()),
            "cost": costs.sum(),
            "cash_after": self.account.cash - values.sum() - costs.sum(),
            "risk_leaves_out": self._left_out_of_risk(self.values + values),
        }
        return pl.DataFrame(rows), totals | after

    def risk_before(self, calibration: Multiples) -> dict[str, float]:
        """`calibration` has the book's multiples in risk_forecasts."""
        weights = self._weights(self.values)
        return self._risk(weights, self.market.timed.multiples(weights, self.benchmark).times(calibration), "before")

    def _risk(self, weights: Floats, multiples: Multiples, when: str) -> dict[str, float]:
        model, days_per_year = self.market.model, self.market.days_per_year
        figures = forecast_figures(model, weights, self.benchmark, multiples, self.confidence, days_per_year)
        return {f"{name}_{when}": float(figures[name]) for name in _FIGURES}

    def _left_out_of_risk(self, values: Floats) -> str | None:
        """Says what the forecasts for these values leave out, unless that is little."""
        sizes = self.account.unmeasured
        if unsized := [symbol for symbol, size in sizes.items() if size is None]:
            return f"{some(unsized, 3)}, of unknown size"
        unmeasured = sum(size or 0 for size in sizes.values())
        gross = unmeasured + np.abs(values + self.account.other_exposures) @ self.market.model.is_covered
        return f"{unmeasured / gross:.1%} of the gross exposure" if unmeasured > _MOST_UNMEASURED * gross else None

    def _weights(self, values: Floats) -> Floats:
        return (values + self.account.other_exposures) / self.whole

    def _rounded(self) -> tuple[Floats, Floats]:
        """The shares to trade, and their costs. Limits are on what the costs leave, which takes a round or two."""
        problem = self._problem(self.investable)
        base = self.investable - _RESERVE * self._costs(self.investable * (self._best(problem) - problem.held)).sum()
        for _ in range(_MOST_ROUNDS):
            wanted = self._best(problem := self._problem(base))
            # A strategy whose net weight is above 1 may borrow that much.
            loan = max([0, *(limit.upper - 1 for limit in problem.limits if limit.name == NET)])
            sizes, most_spent = self.lots * self.closes / base, self.investable / base + loan
            if (weights := in_lots(problem, wanted, sizes, self._trade_costs(base), most_spent)) is None:
                break
            if (idle := wanted.sum() - weights.sum()) > _MOST_IDLE:
                raise UserError(
                    f"whole lots would leave {idle:.0%} of it in cash. Give it fewer names or a smaller `lot`"
                )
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

    @property
    def _all_allowances(self) -> Allowances:
        return {**self.mandate.first_allowances, **self.allowances}

    def _problem(self, base: float) -> Problem:
        return with_allowances(self._plain_problem(base), self._all_allowances)

    def _plain_problem(self, base: float) -> Problem:
        """Returns the problem with weights as fractions of `base`, and with no allowances on its risk limits."""
        market, account = self.market, self.account
        is_eligible = market.is_eligible & ~account.is_left_alone & np.isfinite(self.closes)
        if self.is_copy:
            is_eligible &= self.aim.target != 0
        problem = self.mandate.problem(market, self.aim, self.values / base, base, is_eligible)
        if self.is_copy:
            problem = replace(problem, flat_cost=0, impact=0 * problem.impact, borrow_cost=0)
        whole, is_limited = base + account.other_value, problem.is_free & ~problem.is_exempt
        others = account.other_exposures / whole
        own = book_limits(self.limits, market, is_limited, base / whole, others, self.benchmark, self.confidence)
        return replace(problem, limits=[*problem.limits, *own])

    def _best(self, problem: Problem) -> Floats:
        if isinstance(result := optimise(problem), Conflict):
            # A cure must leave room for the costs and the rounding, so it is worked out for a smaller account.
            roomier = optimise(self._problem(0.99 * self.investable))
            raise UserError((roomier if isinstance(roomier, Conflict) else result).description)
        return result.weights
