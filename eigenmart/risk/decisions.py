"""What would lower a book's risk, and what has changed it."""

from itertools import pairwise

import numpy as np

from eigenmart.numerics.arrays import Floats
from eigenmart.risk.model import RiskModel


def hedges(model: RiskModel, weights: Floats) -> tuple[Floats, Floats]:
    """For each symbol, the one trade in it that leaves the least variance, and the volatility after it."""
    covariances = model.covariances_with(weights)
    sizes = -covariances / np.where(model.is_covered, model.variances, np.inf)
    return sizes, np.sqrt((model.variance(weights) + sizes * covariances).clip(min=0))


def risk_change(earlier: RiskModel, later: RiskModel, then: Floats, drifted: Floats, now: Floats) -> dict[str, float]:
    """The change in volatility by cause, with one thing changed at a time. The parts add up.

    `drifted` is what the weights `then` would have become with no trade. Coverage is for the positions that only one
    of the two models covers.
    """
    in_both = now * (earlier.is_covered & later.is_covered)
    scales = np.sqrt(later.variances / np.where(earlier.is_covered, earlier.variances, np.inf))
    path = [earlier.variance(weights) for weights in (then, drifted, now, in_both, in_both * scales)]
    path += [later.variance(weights) for weights in (in_both, now)]
    drift, trades, lost, volatilities, correlations, gained = (
        float(after - before) for before, after in pairwise(np.sqrt(path))
    )
    causes = {"drift": drift, "trades": trades, "volatilities": volatilities, "correlations": correlations}
    return causes | {"coverage": lost + gained}
