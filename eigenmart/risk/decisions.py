"""What would lower a book's risk, and what has changed it."""

from itertools import pairwise

import numpy as np

from eigenmart.numerics.arrays import Floats
from eigenmart.risk.timing import TimedModel

# Keeps the memory far below that of a symbols x symbols matrix.
_HEDGES_AT_ONCE = 250


def hedges(timed: TimedModel, weights: Floats) -> tuple[Floats, Floats]:
    """For each symbol, the one trade in it that leaves the least lasting variance, and the volatility after it.

    That volatility includes the timing multiple of the hedged book, so a hedge in another time zone ranks lower.
    """
    model = timed.model
    covariances = model.covariances_with(weights)
    sizes = -covariances / np.where(model.is_covered, model.variances, np.inf)
    multiples, columns = np.ones(len(sizes)), np.arange(len(sizes))
    for some in np.split(columns, columns[::_HEDGES_AT_ONCE][1:]):
        hedged = weights + np.equal.outer(some, columns) * sizes
        multiples[some] = timed.gap_multiples(hedged) * timed.correction(hedged, hedged).total
    return sizes, np.sqrt((model.variance(weights) + sizes * covariances).clip(min=0)) * multiples


def risk_change(earlier: TimedModel, later: TimedModel, then: Floats, drifted: Floats, now: Floats) -> dict[str, float]:
    """The change in volatility by cause, with one thing changed at a time. The parts add up.

    `drifted` is what the weights `then` would have become with no trade. Coverage is for the positions that only one
    of the two models covers. A change in the gaps between time zones or in the calibration counts under
    correlations.
    """
    in_both = now * (earlier.model.is_covered & later.model.is_covered)
    scales = np.sqrt(later.model.variances / np.where(earlier.model.is_covered, earlier.model.variances, np.inf))
    path = [earlier.volatility(weights) for weights in (then, drifted, now, in_both, in_both * scales)]
    path += [later.volatility(weights) for weights in (in_both, now)]
    drift, trades, lost, volatilities, correlations, gained = (after - before for before, after in pairwise(path))
    causes = {"drift": drift, "trades": trades, "volatilities": volatilities, "correlations": correlations}
    return causes | {"coverage": lost + gained}
