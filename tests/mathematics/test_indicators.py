import numpy as np
import polars as pl
import pytest
import talib
from numpy.testing import assert_allclose

from eigenmart import indicator_grid

random = np.random.default_rng(3)
CLOSE = 100 * np.cumprod(1 + 0.02 * random.normal(size=300))
HIGH, LOW = CLOSE * (1 + 0.02 * random.random(300)), CLOSE * (1 - 0.02 * random.random(300))
BARS = pl.DataFrame({"high": HIGH, "low": LOW, "close": CLOSE})


def smoothed(n):
    """TA-Lib has Wilder's average only inside ATR: bars whose true range is the close give it."""
    zeros = np.zeros(len(CLOSE) + 1)
    return talib.ATR(np.r_[0, CLOSE], zeros, zeros, n)[1:]


@pytest.mark.parametrize("n", [2, 14, 50])
@pytest.mark.parametrize(
    ("family", "options", "reference"),
    [
        ("ma", {}, lambda n: talib.SMA(CLOSE, n)),
        ("ma", {"average": "exponential"}, lambda n: talib.EMA(CLOSE, n)),
        ("ma", {"average": "weighted"}, lambda n: talib.WMA(CLOSE, n)),
        ("ma", {"average": "smoothed"}, smoothed),
        ("atr", {}, lambda n: talib.SMA(talib.TRANGE(HIGH, LOW, CLOSE), n)),
        ("atr", {"atr": "wilder"}, lambda n: talib.ATR(HIGH, LOW, CLOSE, n)),
        ("cmma", {"average": "exponential"}, lambda n: np.log(CLOSE / talib.EMA(CLOSE, n))),
        ("slope", {}, lambda n: talib.LINEARREG_SLOPE(np.log(CLOSE), n)),
    ],
)
def test_matches_ta_lib_including_where_values_start(family, options, reference, n):
    found = BARS.select(indicator_grid([family], [n], **options))[f"{family}_{n}"]
    assert_allclose(found.to_numpy(), reference(n), rtol=1e-9, atol=1e-11)
