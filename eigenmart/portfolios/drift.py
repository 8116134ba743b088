"""How weights move with prices between trades."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from eigenmart.numerics.arrays import Floats


def drifted_weights(snapshots: Mapping[int, Floats], returns: Floats) -> Floats:
    """The weights at every close, (n_days, n_symbols), from those at some closes, which are keyed by row.

    What the weights leave over is cash, which earns nothing. A NaN return leaves a price as it was.
    """
    weights = np.zeros(returns.shape)
    for start, stop in pairwise([*sorted(snapshots), len(returns)]):
        weights[start] = held = snapshots[start]
        values = held * np.cumprod(1 + np.nan_to_num(returns[start + 1 : stop]), axis=0)
        weights[start + 1 : stop] = values / (1 + (values - held).sum(axis=1, keepdims=True))
    return weights
