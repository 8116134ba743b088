"""What would lower a book's risk, and what has changed it."""

from itertools import pairwise

import numpy as np

from eigenmart.numerics.arrays import Floats
from eigenmart.risk.model import RiskModel
from eigenmart.risk.timing import RecentCloses

# Keeps the memory far below that of a symbols x symbols matrix.
_HEDGES_AT_ONCE = 250


def hedges(model: RiskModel, weights: Floats, closes: RecentCloses) -> tuple[Floats, Floats]:
    """For each symbol, the one trade in it that leaves the least lasting variance, and the volatility after it.

    That volatility includes the timing multiple of the hedged book, so a hedge in another time zone ranks lower.
    """
    covariances = model.covariances_with(weights)
    sizes = -covariances / np.where(model.is_covered, model.variances, np.inf)
    multiples, columns = np.ones(len(sizes)), np.arange(len(sizes))
    for some in np.split(columns, columns[::_HEDGES_AT_ONCE][1:]):
        multiples[some] = closes.multiples(weights + np.equal.outer(some, columns) * sizes)
    return sizes, np.sqrt((model.variance(weights) + sizes * covariances).clip(min=0)) * multiples


def risk_change(
    earlier: RiskModel,
    later: RiskModel,
    then: Floats,
    drifted: Floats,
    now: Floats,
    closes: tuple[RecentCloses, RecentCloses],
) -> dict[str, float]:
    """The change in volatility by cause, with one thing changed at a time. The parts add up.

    `drifted` is what the weights `then` would have become with no trade. Coverage is for the positions that only one
    of the two models covers. `closes` are those of the earlier day and of the later day. A change in the timing
    multiple of the same positions counts as one of correlations.
    """
    in_both = now * (earlier.is_covered & later.is_covered)
    scales = np.sqrt(later.variances / np.where(earlier.is_covered, earlier.variances, np.inf))
    path = [earlier.variance(weights) for weights in (then, drifted, now, in_both, in_both * scales)]
    path += [later.variance(weights) for weights in (in_both, now)]
    multiples = [closes[0].multiples(weights) for weights in (then, drifted, now, in_both, in_both)]
    multiples += [closes[1].multiples(weights) for weights in (in_both, now)]
    drift, trades, lost, volatilities, correlations, gained = (
        float(after - before) for before, after in pairwise(np.sqrt(path) * multiples)
    )
    causes = {"drift": drift, "trades": trades, "volatilities": volatilities, "correlations": correlations}
    return causes | {"coverage": lost + gained}
