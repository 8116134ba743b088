"""Families of indicators as polars expressions on one symbol's bars, in date order and without gaps."""

from collections.abc import Callable, Iterable
from typing import Literal

import polars as pl

Family = Literal["ma", "atr", "cmma", "slope"]
Average = Literal["simple", "exponential", "smoothed", "weighted"]
RangeAverage = Literal["simple", "wilder"]


def moving_average(values: pl.Expr, n: int, kind: Average = "simple") -> pl.Expr:
    """The exponential and smoothed (Wilder's) kinds start from the simple mean of the first n values."""
    simple = values.rolling_mean(n)
    if kind == "simple":
        return simple
    if kind == "weighted":
        return _weighted_sum(values, range(1, n + 1)) / (n * (n + 1) / 2)
    seeded = pl.when(simple.shift().is_not_null()).then(values).otherwise(simple)
    return seeded.ewm_mean(alpha={"exponential": 2 / (n + 1), "smoothed": 1 / n}[kind], adjust=False)


def average_true_range(high: pl.Expr, low: pl.Expr, close: pl.Expr, n: int, kind: RangeAverage = "simple") -> pl.Expr:
    previous = close.shift()
    true_range = pl.when(previous.is_not_null()).then(
        pl.max_horizontal(high, previous) - pl.min_horizontal(low, previous)
    )
    return moving_average(true_range, n, "smoothed" if kind == "wilder" else kind)


def close_minus_moving_average(close: pl.Expr, n: int, kind: Average = "simple") -> pl.Expr:
    """ln(close / moving average)."""
    return (close / moving_average(close, n, kind)).log()


def slope(close: pl.Expr, n: int) -> pl.Expr:
    """Least-squares slope of ln(close) over the last n bars, per bar."""
    centred_times = [time - (n - 1) / 2 for time in range(n)]
    return _weighted_sum(close.log(), centred_times) / sum(time**2 for time in centred_times)


def indicator_grid(
    families: Iterable[Family],
    lookbacks: Iterable[int] = range(2, 51, 2),
    *,
    average: Average = "simple",
    atr: RangeAverage = "simple",
) -> list[pl.Expr]:
    """One expression for each family and lookback, named like `ma_20`, on columns high, low and close."""
    high, low, close = pl.col("high"), pl.col("low"), pl.col("close")
    build: dict[Family, Callable[[int], pl.Expr]] = {
        "ma": lambda n: moving_average(close, n, average),
        "atr": lambda n: average_true_range(high, low, close, n, atr),
        "cmma": lambda n: close_minus_moving_average(close, n, average),
        "slope": lambda n: slope(close, n),
    }
    grid = list(lookbacks)
    return [build[family](n).alias(f"{family}_{n}") for family in families for n in grid]


def _weighted_sum(values: pl.Expr, weights: Iterable[float]) -> pl.Expr:
    """Weights run from the oldest value to the newest."""
    as_floats = [float(weight) for weight in weights]
    # polars takes no nulls together with weights, so they pass through as NaN.
    return values.fill_null(float("nan")).rolling_sum(len(as_floats), weights=as_floats).fill_nan(None)
