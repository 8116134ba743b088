"""Holds risk limits on the published forecasts, which are the model's times some multiples.

A portfolio's multiples depend on its weights, so they are known only once the problem is solved. If they take a
forecast past its limit, the problem is solved again with a larger allowance for that limit.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

from eigenmart.numerics.arrays import Floats
from eigenmart.portfolios.problem import TOLERANCE, Problem

Allowances = Mapping[str, float]  # by the limit's name
# The next solution's multiple differs a little from the last one's.
_MARGIN = 1.01


def with_allowances(problem: Problem, allowances: Allowances) -> Problem:
    limits = [
        replace(limit, matrix=limit.matrix * allowances[limit.name]) if limit.name in allowances else limit
        for limit in problem.limits
    ]
    return replace(problem, limits=limits)


def larger_allowances(
    problem: Problem, allowances: Allowances, weights: Floats, multiple_of: Callable[[Floats], float]
) -> Allowances | None:
    """Returns the allowances to solve again with, or None if `weights` keep every limit. `problem` has none yet."""
    larger = {}
    for limit in (limit for limit in problem.limits if limit.measure == "volatility"):
        multiple = multiple_of(weights - limit.reference)
        is_broken = multiple * problem.values(limit, weights).item() > limit.upper + TOLERANCE
        if is_broken and multiple > allowances.get(limit.name, 1) + TOLERANCE:
            larger[limit.name] = _MARGIN * multiple
    return {**allowances, **larger} if larger else None
