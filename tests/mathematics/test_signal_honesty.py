"""Ways of peeking and of forgetting are caught, and honest formulas are not."""

import re
from datetime import date

import numpy as np
import polars as pl
import pytest
from homes import random_walks

from eigenmart.signals.definitions import Signal
from eigenmart.signals.evaluation import Histories
from eigenmart.user_code.signal_batch import signal_values
from eigenmart.user_code.signal_file import seal

level, returns, day = pl.col("level"), pl.col("returns"), pl.col("date")
# B's closes stand still for a while, as those of a thin stock do.
ROWS = (
    random_walks(list("ABCDEF"), 900)
    .with_columns(level=pl.when((pl.col("symbol") != "B") | (day.dt.month() != 3)).then("close").forward_fill())
    .with_columns(returns=level.pct_change().over("symbol"))
)
HISTORIES = Histories(ROWS, np.repeat(np.arange(6), 900))


def outcome(expression, lookback):
    return signal_values(HISTORIES, [seal(Signal("x", expression, lookback))], are_whole=True, announce=str)[0]


@pytest.mark.parametrize(
    "expression",
    [
        level.shift(-1) / level,
        level.rolling_mean(21, center=True),
        level.rolling_mean(21).backward_fill(),
        returns.fill_null(strategy="backward").rolling_mean(5),
        level.backward_fill(),
        returns.interpolate(),
        level / level.mean(),
        level > level.median(),
        level.rank(),
        level / level.last(),
        level.cum_max(reverse=True),
        level.mean().over(day.dt.truncate("1mo")),
        pl.when(returns.shift(-3) > 0.05).then(1).otherwise(0),
        pl.when(returns.shift(-2) < -0.045).then(None).otherwise(level),
        pl.when(returns.shift(-2).is_between(0.03, 0.0301)).then(0).otherwise(returns),
        pl.when(returns > 0.025, returns.shift(-1) < -0.025).then(0).otherwise(returns).rolling_sum(21),
        returns + (returns.shift(-2) - 0.05).clip(0).fill_null(0) / 100,
        returns.clip(returns.quantile(0.001), returns.quantile(0.999)),
        level.map_batches(lambda own: pl.Series(np.gradient(np.r_[0, own])[1:]), pl.Float64),
    ],
    ids=str,
)
def test_peeking_is_caught_with_a_day_that_shows_it(expression):
    assert re.match(r"looks ahead: .*its value for [A-F] on 202\d-\d\d-\d\d", outcome(expression, 21))


def test_the_day_that_is_named_does_show_it():
    expression = level / level.mean()
    symbol, shown, whole, cut, last = re.search(
        r"for (.) on (\S+) is (\S+), but (\S+) .* after (\S+)", outcome(expression, 0)
    ).groups()
    own = ROWS.filter(symbol=symbol)
    for rows, value in ((own, whole), (own.filter(day <= date.fromisoformat(last)), cut)):
        found = rows.select(day, x=expression).filter(date=date.fromisoformat(shown))["x"].item()
        assert found == pytest.approx(float(value), rel=1e-3)


@pytest.mark.parametrize(
    ("expression", "needed"),
    [
        (level.shift(21) / level.shift(252) - 1, 252),
        (returns.rolling_std(63), 62),
        (returns.rolling_mean(63, min_samples=1), 62),
        ((level >= level.rolling_max(200, min_samples=1)) & (returns > 0.02), None),
        (level / level.ewm_mean(span=26), None),
    ],
    ids=str,
)
def test_a_short_lookback_is_caught_and_the_one_that_is_suggested_passes(expression, needed):
    suggested = int(re.search(r"needs more than its lookback of 20: .* Try lookback=(\d+)", outcome(expression, 20))[1])
    assert suggested == (needed or suggested)
    assert not isinstance(outcome(expression, suggested), str)


@pytest.mark.parametrize("expression", [returns.cum_sum(), level / level.cum_max(), level / level.first()], ids=str)
def test_no_lookback_is_enough_for_all_of_history(expression):
    assert "needs more than its lookback" in outcome(expression, 100)


@pytest.mark.parametrize(
    "expression",
    [
        level / level.shift(60),
        (level - level.rolling_mean(5)) / level.rolling_std(5),
        level > level.rolling_mean(5),
        pl.rolling_corr(level, level.shift(), window_size=5),
        level.rolling_rank(60),
        returns.rolling_skew(20),
        returns.forward_fill().rolling_sum(20),
        level.rolling_sum(3, weights=[1.0, 2.0, 3.0]),
        level / level.ewm_mean(span=10),
        level / level.first().over(day.dt.truncate("1mo")),
        level.shift(5).over("symbol", order_by="date"),
        day.dt.weekday(),
        pl.lit(1),
    ],
    ids=str,
)
def test_an_honest_signal_passes_and_is_what_each_symbol_alone_gives(expression):
    alone = [own.with_columns(x=expression.cast(pl.Float64))["x"] for own in ROWS.partition_by("symbol")]
    expected = pl.concat(alone).to_numpy()
    np.testing.assert_allclose(outcome(expression, 60), np.where(np.isfinite(expected), expected, np.nan), atol=1e-9)


def test_one_that_raises_takes_no_other_with_it():
    signals = [
        Signal(name, own, 0)
        for name, own in {"a": level, "b": level.head(3), "c": pl.col("symbol"), "d": -level}.items()
    ]
    a, b, c, d = signal_values(HISTORIES, list(map(seal, signals)), are_whole=True, announce=str)
    assert (b.startswith("raises ShapeError"), c.startswith("raises InvalidOperationError")) == (True, True)
    np.testing.assert_array_equal(a, -d)
