"""Whether a source has restated past closes for a split that it does not list. A traded close is in whole cents."""

import numpy as np

from eigenmart.numerics.arrays import Bools, Floats
from eigenmart.prices.bars import Days

_BARS_COMPARED = 20
# A split of two for one leaves half of the closes in whole cents.
_WHOLE_SHARE = 0.75
# Closes that are in whole cents this many times running are not so by chance.
_TELLING_BARS = 4
# A reverse split multiplies every close by its ratio.
_REVERSE_RATIOS = (3, 4, 5, 7)


def trades_every_day(days: Days) -> bool:
    """As a coin does, which never splits."""
    return bool(np.is_busday(days, weekmask="Sat").any() and np.is_busday(days, weekmask="Sun").any())


def _ends_in_cents(closes: Floats) -> bool:
    return len(closes) >= _TELLING_BARS and bool(_in_steps(closes[-_TELLING_BARS:], 1).all())


def has_restated_closes(closes: Floats) -> bool:
    """Whether its first closes show that they were not traded, as its last were."""
    return _ends_in_cents(closes) and _in_steps(closes[:_BARS_COMPARED], 1).mean() < _WHOLE_SHARE


def looks_traded(closes: Floats, row: int) -> bool:
    """`closes` are all that a symbol has."""
    then, now = closes[max(0, row - _BARS_COMPARED + 1) : row + 1], closes[-_BARS_COMPARED:]
    if _in_steps(then, 1).mean() < _WHOLE_SHARE:
        return bool(_in_steps(closes[row : row + _TELLING_BARS], 1).all())
    is_varied = len(np.unique(then)) >= _BARS_COMPARED / 2
    return not (is_varied and any(_in_steps(then, n).all() and not _in_steps(now, n).all() for n in _REVERSE_RATIOS))


def _in_steps(closes: Floats, n_ticks: int) -> Bools:
    """Up to the rounding of single precision. Under a dollar, a tick is a hundredth of a cent."""
    step = n_ticks * np.where(closes < 1, 1e-4, 0.01)
    is_whole: Bools = np.abs(closes - step * np.round(closes / step)) <= 2e-7 * closes + 1e-6
    return is_whole
