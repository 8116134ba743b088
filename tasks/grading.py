"""Which days say something about a forecast."""

import numpy as np

from eigenmart.numerics.arrays import Bools, Floats, Ints
from eigenmart.prices.panel import Panel
from eigenmart.tasks.stored_models import MonthModels

# Below this daily volatility, a portfolio differs from its benchmark only by rounding and has no risk to grade.
LEAST_GRADED_VOLATILITY = 1e-7
# A forecast is not graded on a day when more than this share of the covered positions has no one-day return.
_MOST_GAP_SHARE = 0.05


def has_gaps(weights: Floats, month: MonthModels, panel: Panel, next_rows: Ints) -> Bools:
    """Marks the days whose next return says little: closes are missing, or bring several days' moves."""
    is_final = panel.is_gone[next_rows] & np.isfinite(panel.total_returns[next_rows])
    sizes, is_gap = np.abs(weights) * month.models.is_covered, np.isnan(panel.returns[next_rows]) & ~is_final
    is_ungraded: Bools = np.vecdot(sizes, is_gap) > _MOST_GAP_SHARE * sizes.sum(axis=-1)
    return is_ungraded
