"""Rounds trades to whole lots, within the cash and within every limit.

Each trade has a few sizes to choose from, so that limits, costs and the number of names are all linear in the choice.
A small integer program then takes those that are nearest to the weights that were wanted.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import csr_array

from eigenmart.numerics.arrays import Floats
from eigenmart.portfolios.costs import TradeCosts
from eigenmart.portfolios.problem import NET, TOLERANCE, Limit, Problem

# The solver keeps a row to 1e-6, so rows are given to it in thousandths.
_ROW_SCALE = 1000
_MOST_CUTS, _MOST_NODES, _GAP = 12, 500, 0.05

Rows = tuple[csr_array, Floats | float, Floats | float]  # a matrix on the choices, between two bounds


def with_idle_cash(problem: Problem) -> Problem:
    """The net weight may fall short, since rounding leaves some cash."""
    return replace(problem, limits=[replace(own, lower=-np.inf) if own.name == NET else own for own in problem.limits])


def in_lots(problem: Problem, wanted: Floats, lots: Floats, costs: TradeCosts, most_spent: float) -> Floats | None:
    """Weights near `wanted` that whole `lots` reach, or a sale of all that is held. None if none keep the limits.

    `lots` is the weight of one lot of each symbol, and `most_spent` what the positions and costs may add up to.
    """
    least_net = next((limit.lower for limit in problem.limits if limit.name == NET), -np.inf)
    problem = with_idle_cash(problem)
    choices = _Choices(problem, wanted, lots)
    held, paid = problem.held, costs.of(choices.weights - problem.held[choices.columns], choices.columns)
    rows = [choices.limit_rows(limit) for limit in problem.limits if limit.measure != "volatility"]
    rows.append(choices.row(choices.weights + paid, held, most_spent))
    rows.append(choices.row(choices.weights != 0, held != 0, problem.max_names or np.inf))
    # A cap on risk is not linear, so it is replaced by its tangents at the answers that break it.
    risks, weights = [limit for limit in problem.limits if limit.measure == "volatility"], wanted
    for n_cuts in range(_MOST_CUTS):
        rows += [choices.tangent(limit, weights, n_cuts) for limit in risks]
        if (found := choices.nearest(rows, least_net)) is None:
            return None
        weights = found
        is_paid = weights.sum() + costs.of(weights - held).sum() <= most_spent + 1e-12
        if is_paid and not problem.broken(weights):
            return weights
    return None


class _Choices:
    def __init__(self, problem: Problem, wanted: Floats, lots: Floats) -> None:
        self._problem, held = problem, problem.held
        self._is_traded = wanted != held
        traded = np.flatnonzero(self._is_traded)
        start, goal, lot = held[traded, None], wanted[traded, None], lots[traded, None]
        steps = np.floor(np.round((goal - start) / lot, 6)) + np.array([-1, 0, 1, 2])
        options = np.hstack([np.where(np.abs(start + steps * lot) < 1e-12, 0, start + steps * lot), start, 0 * start])
        is_forced = ~problem.is_free[traded, None]
        # No order goes the other way, or past zero where that was not wanted. A forced sale goes as far as it can.
        is_allowed = ((options - start) * (goal - start) >= 0) & (options * np.where(goal == 0, start, goal) >= 0)
        is_allowed |= options == start
        is_allowed &= (goal != 0) | (options == 0)
        is_allowed &= (options == 0) | (np.abs(options) >= problem.min_position - TOLERANCE) | is_forced
        places, numbers = np.nonzero(is_allowed)
        cells = np.unique(np.column_stack([places, options[places, numbers]]), axis=0)
        places = cells[:, 0].astype(np.int64)
        self.columns, self.weights = traded[places], cells[:, 1]
        self._one_each = csr_array(
            (np.ones(len(places)), (places, np.arange(len(places)))), shape=(len(traded), len(places))
        )
        self._typical = float(np.median(lot)) if len(traded) else 1
        self._distances = ((self.weights - wanted[self.columns]) / self._typical) ** 2

    def row(self, by_choice: np.ndarray, by_symbol: np.ndarray, upper: float) -> Rows:
        """A sum of `by_choice` over the choices that are taken, and of `by_symbol` over the symbols with no order."""
        rest = float(by_symbol[~self._is_traded].sum())
        return csr_array(by_choice[None].astype(float)), -np.inf, upper - rest

    def limit_rows(self, limit: Limit) -> Rows:
        held, columns = self._problem.held, self.columns
        own = replace(limit, reference=np.broadcast_to(limit.reference, held.shape)[columns])
        rest = limit.matrix @ (limit.per_symbol(held, held) * ~self._is_traded)
        matrix = csr_array(limit.matrix[:, columns] * own.per_symbol(self.weights, held[columns]))
        return matrix, limit.lower - rest - TOLERANCE / 2, limit.upper - rest + TOLERANCE / 2

    def tangent(self, limit: Limit, weights: Floats, n_cuts: int) -> Rows:
        """Each later one is drawn further in, or the answers would creep along the cap."""
        risk, active, held = self._problem.risk, weights - limit.reference, self._problem.held
        slopes = limit.matrix.sum() * risk.covariances_with(active) / max(np.sqrt(risk.variance(active)), 1e-12)
        upper = limit.upper * (1 - 1e-5 * (2**n_cuts - 1)) + float(np.sum(slopes * limit.reference))
        return self.row(slopes[self.columns] * self.weights, slopes * held, upper)

    def nearest(self, rows: list[Rows], least_net: float) -> Floats | None:
        held, n = self._problem.held, len(self.weights)

        def constraint(matrix: csr_array, lower: Floats | float, upper: Floats | float) -> LinearConstraint:
            padded = csr_array((matrix.data, matrix.indices, matrix.indptr), shape=(matrix.shape[0], n + 1))
            return LinearConstraint(padded * _ROW_SCALE, lower * _ROW_SCALE, upper * _ROW_SCALE)

        # The last variable is the cash that is left idle, in typical lots.
        invested: Rows = (
            csr_array(np.r_[self.weights, self._typical][None]),
            least_net - held[~self._is_traded].sum(),
            np.inf,
        )
        one_each: Rows = self._one_each, 1.0, 1.0
        result = milp(
            np.r_[self._distances, 0.25].round(6),
            integrality=np.r_[np.ones(n), 0],
            bounds=Bounds(np.zeros(n + 1), np.r_[np.ones(n), np.inf]),
            constraints=[constraint(*own) for own in (*rows, invested, one_each) if own[0].shape[0]],
            options={"node_limit": _MOST_NODES, "mip_rel_gap": _GAP},
        )
        if result.x is None:
            return None
        weights, is_taken = held.copy(), result.x[:n] > 0.5
        weights[self.columns[is_taken]] = self.weights[is_taken]
        return weights
