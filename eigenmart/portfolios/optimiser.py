"""Solves a rebalance, and checks the result against every limit itself.

The number of names and the smallest position make the problem combinatorial. They are met by dropping the least useful
positions a few at a time, and solving again. That is not always the very best choice.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack

from eigenmart.numerics.arrays import Bools, Floats
from eigenmart.portfolios.conflicts import Conflict, find_conflict, names_conflict
from eigenmart.portfolios.convex import Solution, best_weights
from eigenmart.portfolios.problem import LONG_ONLY, MAX_NAMES, MIN_POSITION, NET, TOLERANCE, Limit, Problem, Risk, each
from eigenmart.portfolios.walk import NO_TRADE

# An interior-point solver never quite reaches a bound. A position or a trade below this is none.
_DUST = 1e-5
# A limit may need a smaller trade, as when a position has drifted just past its cap. These are then tried in turn.
_SMALLEST_TRADES = (_DUST, 1e-6, 1e-7, TOLERANCE, NO_TRADE, 0)
_MOST_SOLVES, _MOST_SWEEPS = 80, 4
# A limit's cost is given for this much loosening.
LOOSENING = 0.01


class Binding(NamedTuple):
    limit_name: str
    subject: str
    bound: float
    cost: float


@dataclass(frozen=True)
class Decision:
    weights: Floats
    binding: list[Binding]


def optimise(problem: Problem) -> Decision | Conflict:
    if (first := best_weights(problem)) is None:
        return find_conflict(problem)
    thinned, solution = _with_few_names(problem, first)
    weights = _without_dust(thinned, solution.weights)
    if broken := problem.broken(weights):
        if set(broken) <= {MAX_NAMES, MIN_POSITION}:
            return names_conflict(problem, weights, [own.limit_name for own in _binding(problem, solution)])
        return Conflict(dict.fromkeys(broken), f"the solver's answer broke {', '.join(broken)}")
    binding, lost = _binding(problem, solution), problem.objective(first.weights) - problem.objective(weights)
    if thinned is not problem:
        is_full = np.count_nonzero(weights) == problem.max_names
        name, bound = (MAX_NAMES, problem.max_names or 0) if is_full else (MIN_POSITION, problem.min_position)
        binding.append(Binding(name, "all", bound, max(lost, 0)))
    return Decision(weights, binding)


def _with_few_names(problem: Problem, solution: Solution) -> tuple[Problem, Solution]:
    """The problem with some names dropped and the others held to the smallest position, as far as that is possible."""
    is_needed, patience = problem.is_exempt.copy(), 2
    for _ in range(_MOST_SOLVES):
        sizes = np.abs(solution.weights)
        is_open = problem.is_free & (sizes > _DUST)
        n_names = int(np.count_nonzero(np.where(problem.is_free, is_open, sizes)))
        n_over = n_names - (problem.max_names or n_names)
        is_small = is_open & ~problem.is_exempt & (sizes < problem.min_position)
        if n_over <= 0 and not is_small.any():
            break
        # Else the dropped names' places would be taken by others that are just as small.
        closed = problem.with_fixed(~is_open & ~problem.is_exempt, 0)
        if n_over <= 0 and not (is_small & ~is_needed & (sizes < problem.min_position / 2)).any():
            floored = _with_floor(closed, is_open & ~problem.is_exempt, solution.weights)
            if raised := best_weights(floored):
                return floored, raised
        order = np.flatnonzero(is_open & ~is_needed)
        worth = _worth_keeping(closed, sizes, n_names) if n_over > 0 else sizes
        order = order[np.argsort(worth[order].round(7), kind="stable")]
        n_wanted = max(n_over, int((is_small & (sizes < problem.min_position / 2)).sum()), 1)
        if not len(dropped := order[: -(-n_wanted // patience)]):
            break
        fewer = closed.with_fixed(np.isin(np.arange(len(sizes)), dropped), 0)
        if found := best_weights(fewer):
            problem, solution = fewer, found
        elif len(dropped) == 1:
            is_needed[dropped] = True
        else:
            patience *= 2
    return problem, solution


def _worth_keeping(problem: Problem, sizes: Floats, n_names: int) -> Floats:
    """Each name's own risk, at the weight that it gets once that risk counts as it will among the few that stay."""
    risk, own = problem.objective_risk, problem.objective_risk.own.power(2).sum(axis=1)
    more = own * (n_names / (problem.max_names or n_names) - 1)
    crowded = Risk(risk.common, csr_array(hstack([risk.own, diags_array(np.sqrt(more))])))
    # That risk is on the weights themselves, and not on their distance from the reference.
    expected = problem.expected - 2 * problem.risk_aversion * more * problem.reference
    solution = best_weights(replace(problem, objective_risk=crowded, expected=expected))
    worth: Floats = (np.abs(solution.weights) if solution else sizes) * np.sqrt(own)
    return worth


def _with_floor(problem: Problem, is_open: Bools, weights: Floats) -> Problem:
    floor = Limit(
        MIN_POSITION, [""] * int(is_open.sum()), "weights", each(is_open, np.sign(weights)), problem.min_position
    )
    return replace(problem, limits=[*problem.limits, floor])


def _without_dust(problem: Problem, weights: Floats) -> Floats:
    """Returns the weights without the solver's noise: a position or a trade that is all but zero is made exactly so."""
    for smallest_trade in _SMALLEST_TRADES:
        if (cleaned := _swept(problem, weights, smallest_trade)) is not None:
            return cleaned
    return weights


def _swept(problem: Problem, weights: Floats, smallest_trade: float) -> Floats | None:
    """Returns weights with no trade up to `smallest_trade`, or None if the limits cannot be kept without such trades.

    The other weights take up the difference. If that needs another solve, its answer is swept too.
    """
    smallest_trades = np.where(problem.is_exempt, _DUST, smallest_trade)
    for _ in range(_MOST_SWEEPS):
        is_empty = problem.is_free & ~problem.is_exempt & (np.abs(weights) <= _DUST)
        is_untraded = problem.is_free & ~is_empty & (np.abs(weights - problem.held) <= smallest_trades)
        is_dust = is_empty | is_untraded
        snapped = np.where(is_dust, problem.held * is_untraded, weights)
        others = np.flatnonzero(problem.is_free & ~is_dust)
        if not len(others):
            return None if problem.broken(snapped) else snapped
        # Mostly one weight of middling size can take it all, which spares a solve.
        snapped[others[np.argsort(weights[others])[len(others) // 2]]] += weights.sum() - snapped.sum()
        # With short positions, that would leave some of the gross weight unused.
        if np.abs(snapped).sum() > np.abs(weights).sum() - TOLERANCE and not problem.broken(snapped):
            return snapped
        if (solution := best_weights(problem.with_fixed(is_dust, snapped))) is None:
            return None
        weights = solution.weights
    return None


def _binding(problem: Problem, solution: Solution) -> list[Binding]:
    found = []
    for limit, prices in zip(problem.limits, solution.prices, strict=False):
        values = problem.values(limit, solution.weights)
        bounds = np.where(np.abs(values - limit.lower) < np.abs(values - limit.upper), limit.lower, limit.upper)
        rows = np.flatnonzero((np.abs(values - bounds) <= _DUST) & (prices > 1e-6))
        if limit.name == LONG_ONLY:  # it binds for most symbols, so only the best short sale is named
            rows = rows[np.argsort(-prices[rows].round(7), kind="stable")[:1]]
        if limit.name != MAX_NAMES and (limit.name != NET or limit.lower < limit.upper):
            found += [Binding(limit.name, limit.subjects[row], bounds[row], LOOSENING * prices[row]) for row in rows]
    return list({own[:2]: own for own in found}.values())
