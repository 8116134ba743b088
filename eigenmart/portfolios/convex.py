"""A problem without its smallest position and its number of names, as a conic program.

The variables are the free weights w, their factor exposures, and where needed the short part s of a weight, so that
its size is w + 2s, and the size of its trade. No matrix has a row and a column for every symbol.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from eigenmart.numerics.arrays import Floats, Ints
from eigenmart.portfolios.conic import Cells, Program, diagonal, scaled
from eigenmart.portfolios.problem import LONG_ONLY, TOLERANCE, Limit, Problem, Risk

# The solver's tolerances are partly absolute, and this brings the objective near 1.
_OBJECTIVE_SCALE = 100
_FIRST_TRADE, _LEAST_TRADE, _MOST_STEPS = 0.01, 1e-6, 12


@dataclass(frozen=True)
class Solution:
    weights: Floats
    # For each limit's rows: what the objective gains for each unit that it is loosened. NaN if no free weight is in it.
    prices: list[Floats]


def best_weights(problem: Problem) -> Solution | None:
    """None if the limits cannot all hold."""
    trades = np.full(len(problem.held), _FIRST_TRADE)
    # Impact is met by Newton's method. As cones, it would leave the seventh digit of a weight to rounding.
    for _ in range(_MOST_STEPS):
        form = _Form(problem)
        form.add_objective(trades)
        if not form.is_possible or (solved := form.program.solve()) is None:
            return None
        values, duals = solved
        before, trades = trades, np.abs(form.weights_from(values) - problem.held).clip(min=_LEAST_TRADE)
        if not (np.abs(trades - before) > _LEAST_TRADE)[problem.impact > 0].any():
            break
    prices = [np.full(len(limit.subjects), np.nan) for limit in problem.limits]
    for number, rows, places in form.blocks:
        prices[number][rows] = np.fmax(prices[number][rows], np.abs(duals[places][: len(rows)]) / _OBJECTIVE_SCALE)
    return Solution(form.weights_from(values), prices)


def nearest_weights(problem: Problem, loosened: Collection[str] = ()) -> Floats | None:
    """Weights that keep all limits but those of `loosened`, and pass these by as little of their bounds as they can."""
    form = _Form(problem, loosened)
    solved = form.program.solve() if form.is_possible else None
    return solved and form.weights_from(solved[0])


class _Form:
    def __init__(self, problem: Problem, loosened: Collection[str] = ()) -> None:
        self.problem, self.program, self.is_possible = problem, Program(), True
        self.blocks: list[tuple[int, Ints, slice]] = []  # a limit's number, some of its rows, and the program's
        is_free, program = problem.is_free, self.program
        self._base = np.where(is_free, 0, problem.fixed)
        may_be_short = is_free.copy()
        for limit in problem.limits:
            if limit.name == LONG_ONLY and LONG_ONLY not in loosened:
                may_be_short[limit.matrix.indices] = False
        # Each symbol's variables, or -1.
        self._weights, self._shorts, self._trades = np.full((3, len(is_free)), -1)
        is_held = is_free & (problem.held != 0)
        for variables, has_one in ((self._weights, is_free), (self._shorts, may_be_short), (self._trades, is_held)):
            variables[has_one] = program.variables(int(has_one.sum()))
        shorts, trades = diagonal(self._shorts[may_be_short]), diagonal(self._trades[is_held])
        for terms in ([shorts], [shorts, diagonal(self._weights[may_be_short])]):
            program.nonnegative(np.zeros(may_be_short.sum()), terms)
        for side in (1, -1):
            program.nonnegative(side * problem.held[is_held], [trades, diagonal(self._weights[is_held], -side)])
        self._exposures: dict[int, Ints] = {}

        slacks = {name: program.variables(1) for name in loosened}
        for name, slack in slacks.items():
            program.nonnegative(np.zeros(1), [diagonal(slack)])
            bounds = [abs(bound) for own in problem.limits if own.name == name for bound in (own.lower, own.upper)]
            program.linear.append(diagonal(slack, 1 / max([0.01, *filter(np.isfinite, bounds)])))
        for number, limit in enumerate(problem.limits):
            add = self._add_volatility if limit.measure == "volatility" else self._add_rows
            add(number, limit, slacks.get(limit.name))

    def weights_from(self, values: Floats) -> Floats:
        weights = self._base.copy()
        weights[self.problem.is_free] = values[self._weights[self.problem.is_free]]
        return weights

    def add_objective(self, trades: Floats) -> None:
        problem, program, free = self.problem, self.program, np.flatnonzero(self.problem.is_free)
        aversion = _OBJECTIVE_SCALE * problem.risk_aversion
        own = problem.objective_risk.own
        start = self._base - problem.reference
        exposures, products = self._factor_exposures(problem.objective_risk), (own[free] @ own[free].T).tocoo()
        program.quadratic.append((exposures, exposures, np.full(len(exposures), aversion)))
        program.quadratic.append(
            (self._weights[free[products.row]], self._weights[free[products.col]], aversion * products.data)
        )
        slopes = 2 * aversion * problem.objective_risk.covariances_with(start) - _OBJECTIVE_SCALE * problem.expected
        shorts, cost = self._shorts[self._shorts >= 0], _OBJECTIVE_SCALE * problem.flat_cost
        program.linear += [
            diagonal(self._weights[free], slopes[free]),
            diagonal(shorts, _OBJECTIVE_SCALE * problem.borrow_cost),
        ]
        # The parabola that has the slope and the curvature of t^1.5 at each of `trades`.
        impact, roots = _OBJECTIVE_SCALE * problem.impact[free], np.sqrt(trades[free])
        curvatures, weights = 3 / 8 * impact / roots, self._weights[free]
        program.quadratic.append((weights, weights, curvatures))
        program.linear.append(diagonal(weights, -2 * curvatures * problem.held[free]))
        program.linear += self._terms("trades", (free, free, cost + 3 / 4 * impact * roots))

    def _factor_exposures(self, risk: Risk) -> Ints:
        """The variables that hold those of the free weights."""
        if id(risk) not in self._exposures:
            free, n = self.problem.is_free, risk.common.shape[1]
            self._exposures[id(risk)] = exposures = self.program.variables(n)
            cells = np.tile(np.arange(n), free.sum()), self._weights[free].repeat(n), risk.common[free].ravel()
            self.program.zero(np.zeros(n), [cells, diagonal(exposures, -1)])
        return self._exposures[id(risk)]

    def _terms(self, measure: str, cells: Cells) -> list[Cells]:
        """The part of a matrix, by rows and symbols, that falls on the variables."""
        rows, columns, values = cells
        is_traded = (self._trades[columns] >= 0) & (measure == "trades")
        parts = [
            (self._trades, is_traded, 1),
            (self._weights, ~is_traded, 1),
            (self._shorts, ~is_traded & (measure != "weights"), 2),
        ]
        terms = []
        for variables, applies, factor in parts:
            is_own = applies & (variables[columns] >= 0)
            terms.append((rows[is_own], variables[columns[is_own]], factor * values[is_own]))
        return terms

    def _add_rows(self, number: int, limit: Limit, slack: Ints | None) -> None:
        problem = self.problem
        constants = problem.values(
            limit, self._base if limit.measure != "trades" else np.where(problem.is_free, problem.held, self._base)
        )
        rows, columns, values = _cells(limit.matrix)
        is_live = np.bincount(rows, problem.is_free[columns], len(constants)) > 0
        is_kept = (constants >= limit.lower - TOLERANCE) & (constants <= limit.upper + TOLERANCE)
        self.is_possible &= slack is not None or bool((is_live | is_kept).all())
        is_added = is_live | (slack is not None)
        added, constants = np.flatnonzero(is_added), constants[is_added]
        terms = self._terms(limit.measure, (is_added.cumsum()[rows] - 1, columns, values))
        if limit.lower == limit.upper and slack is None:
            self.blocks.append((number, added, self.program.zero(constants - limit.lower, terms)))
            return
        loosening = [] if slack is None else [diagonal(slack.repeat(len(added)))]
        for side, bound in ((1, limit.lower), (-1, limit.upper)):
            if np.isfinite(bound):
                places = self.program.nonnegative(side * (constants - bound), scaled(terms, side) + loosening)
                self.blocks.append((number, added, places))

    def _add_volatility(self, number: int, limit: Limit, slack: Ints | None) -> None:
        risk, start, scale = self.problem.risk, self._base - limit.reference, float(limit.matrix.sum())
        exposures, (sources, columns, values) = self._factor_exposures(risk), _cells(csr_array(risk.own.T))
        terms: list[Cells] = [(np.arange(len(exposures)) + 1, exposures, np.ones(len(exposures)))]
        terms += self._terms("weights", (sources + 1 + len(exposures), columns, values))
        constants = np.r_[limit.upper, scale * start @ risk.common, scale * start @ risk.own]
        loosening = [] if slack is None else [diagonal(slack)]
        places = self.program.within_norm(constants, scaled(terms, scale) + loosening)
        self.blocks.append((number, np.arange(1), places))


def _cells(matrix: csr_array) -> Cells:
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr)), matrix.indices.astype(np.int64), matrix.data
