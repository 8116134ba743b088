"""Which limits cannot hold together, and the least change that would do."""

import math
from dataclasses import dataclass, replace

import numpy as np

from eigenmart.numerics.arrays import Floats
from eigenmart.portfolios.convex import nearest_weights
from eigenmart.portfolios.problem import LONG_ONLY, MAX_NAMES, MIN_POSITION, NET, TOLERANCE, Problem

# These are on or off, and are changed only if no number will do.
_SWITCHES = (LONG_ONLY, "do_not_trade")


@dataclass(frozen=True)
class Conflict:
    needed: dict[str, float | None]  # each limit in it, with the bound that would do, if one would
    description: str


def find_conflict(problem: Problem) -> Conflict:
    """For a problem that has no solution. No limit is named that the conflict would exist without."""
    if nearest_weights(problem) is not None:
        return Conflict({"solver": None}, "the limits can all hold, but the solver found no best answer")
    names = everything = list(dict.fromkeys(limit.name for limit in problem.limits))
    for name in everything:
        fewer = [other for other in names if other != name]
        if nearest_weights(replace(problem, limits=[own for own in problem.limits if own.name in fewer])) is None:
            names = fewer
    alone = {name: bound for name in names for bound in _needed(problem, [name]).values()}
    if MAX_NAMES in alone:  # its row is in units of the cap on a position
        row = next(own for own in problem.limits if own.name == MAX_NAMES)
        alone["max_position"] = _rounded(alone[MAX_NAMES] / row.upper / row.matrix.max(), is_upwards=True)
    cures = [{name: bound} for name, bound in alone.items() if name not in _SWITCHES]
    numbers = [n for n in everything if n not in (*_SWITCHES, NET)]
    if not alone.keys() & numbers:  # there may be a second conflict behind the first
        cures.append(_needed(problem, numbers) or ({} if alone else _needed(problem, everything)))
    cures += [{name: bound} for name, bound in alone.items() if name in _SWITCHES and not any(cures)]
    cures = [{name: math.ceil(own) if name == MAX_NAMES else own for name, own in way.items()} for way in cures]
    needed = dict.fromkeys(names) | {name: bound for way in reversed(cures) for name, bound in way.items()}
    names = list(dict.fromkeys([*names, *alone]))
    what = f"{_listed(names, 'and')} cannot {'hold' if len(names) == 1 else 'hold together'}"
    return Conflict(needed, what + _cure(cures))


def names_conflict(problem: Problem, weights: Floats, binding: list[str]) -> Conflict:
    """`weights` are the nearest found, and keep all limits but the number of names or the smallest position."""
    sizes = np.abs(weights[problem.is_free & ~problem.is_exempt])
    reached = {
        MAX_NAMES: float(np.count_nonzero(weights)),
        MIN_POSITION: _rounded(sizes[sizes > 0].min(initial=1), False),
    }
    cures = {name: reached[name] for name in problem.broken(weights)}
    others = [name for name in dict.fromkeys(binding) if name not in _SWITCHES] or [NET]
    what = f"no portfolio was found that keeps {_listed([*cures, *others], 'and')}"
    return Conflict(dict.fromkeys(others) | cures, what + _cure([cures]))


def _needed(problem: Problem, loosened: list[str]) -> dict[str, float]:
    """The bounds that those limits must move to. Empty if no move is enough."""
    if (weights := nearest_weights(problem, loosened)) is None:
        return {}
    furthest: dict[str, tuple[float, float]] = {}
    for limit in (own for own in problem.limits if own.name in loosened and own.subjects):
        values = problem.values(limit, weights)
        for is_upper, value, excess in (
            (True, values.max(), values.max() - limit.upper),
            (False, values.min(), limit.lower - values.min()),
        ):
            if excess > furthest.get(limit.name, (TOLERANCE,))[0]:
                # A setting named max is a size, also where a short position has reached it.
                bound = round(value, 6) if limit.name == MAX_NAMES else _rounded(value, is_upper)
                furthest[limit.name] = excess, abs(bound) if _is_size(limit.name) else bound
    return {name: bound for name, (_, bound) in furthest.items()}


def _is_size(name: str) -> bool:
    return name.startswith(("max_", "limits."))


def _rounded(value: float, is_upwards: bool) -> float:
    """To three digits, on the side that is enough."""
    step = 10.0 ** (math.floor(math.log10(max(abs(value), 1e-4))) - 2)
    return round(step * (math.ceil if is_upwards else math.floor)(round(value / step, 5)), 10)


def _cure(choices: list[dict[str, float]]) -> str:
    """Each choice is of some bounds that must all move."""

    def change(name: str, bound: float) -> str:
        if name in _SWITCHES or (name == MIN_POSITION and not bound):
            return f"turn off {name}"
        return f"set {name} = {bound:g}" if _is_size(name) or name == MIN_POSITION else f"let {name} reach {bound:g}"

    ways = [" and ".join(change(*own) for own in bounds.items()) for bounds in choices if bounds]
    return f". The least change is to {', or '.join(ways)}" if ways else ""


def _listed(items: list[str], conjunction: str) -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
