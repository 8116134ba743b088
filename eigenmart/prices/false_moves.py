"""What the checks on splits, units and dividends find, and the yardstick that they share."""

from typing import NamedTuple

import numpy as np

from eigenmart.numerics.arrays import Floats

RECENT_BARS = 20
_LEAST_BARS = 5


class FalseMove(NamedTuple):
    row: int
    factor: float  # the bar's growth is divided by it
    kind: str
    detail: str
    is_excluded: bool = True

    @property
    def is_left_in(self) -> bool:
        return self.factor == 1 and not self.is_excluded


def recent_volatility(moves: Floats) -> float:
    """The root mean square of the last log moves that are not zero; NaN if there are too few to tell."""
    recent = moves[moves != 0][-RECENT_BARS:]
    return float(np.sqrt(np.mean(recent**2))) if len(recent) >= _LEAST_BARS else np.nan
