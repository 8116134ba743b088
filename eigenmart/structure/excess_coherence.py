"""Coherence above that of independent series. Without that floor, it mostly measures the table's size."""

import math
from functools import cache
from typing import Literal

import numpy as np
import polars as pl
from scipy.special import expit, logit

from eigenmart.numerics.arrays import Floats
from eigenmart.numerics.lags import overlapping_sums
from eigenmart.numerics.observations import Observations, TableLike, dated_frame
from eigenmart.numerics.windows import MIN_SYMBOLS
from eigenmart.structure.coherence import basket_readings, coherence_of_eigenvalues, stacked_eigenvalues

Basis = Literal["returns", "prices"]

# Sizes are simulated on a grid, and interpolated where logit(floor) is nearly straight in log(size).
_GRID = np.unique(np.round(MIN_SYMBOLS * 2 ** (np.arange(80) / 4))).astype(int)
# Series to draw for one size. Random walks correlate by chance far more than returns do, so they need more.
_SERIES_DRAWN: dict[Basis, int] = {"returns": 4_000, "prices": 40_000}
_VALUES_AT_ONCE = 2_000_000


def noise_floor(n_series: int, window: int, basis: Basis = "returns", span: int = 1) -> float:
    """The expected coherence of that many independent series, or of their sums over `span` days.

    It is seeded, so it never changes.
    """
    if n_series < MIN_SYMBOLS:
        raise ValueError(f"Coherence needs at least {MIN_SYMBOLS} series")
    above = int(np.searchsorted(_GRID, n_series))
    sizes = [int(size) for size in _GRID[above - (_GRID[above] != n_series) : above + 1]]
    floors = [logit(_simulate(size, window, basis, span)) for size in sizes]
    return float(expit(np.interp(math.log(n_series), np.log(sizes), floors)))


def excess_coherence(coherence: pl.Expr, floor: pl.Expr) -> pl.Expr:
    """0 for independent series and 1 for identical ones, whatever their number."""
    return (coherence - floor) / (1 - floor)


def rolling_coherence(table: TableLike, window: int, *, basis: Basis = "returns") -> pl.DataFrame:
    """One row for each row of `table`, with its date, read from the `window` rows that end there; null before that.

    `basis` says whether the table holds returns or prices, which have different noise floors.
    """
    observed = Observations.of(table)
    observed.require_date_order()
    values = observed.values
    if values.shape[1] < MIN_SYMBOLS or not 3 <= window <= min(len(values), np.iinfo(np.int16).max):
        raise ValueError(
            f"Need {MIN_SYMBOLS} series and a window from 3 to the table's length, not {window} on {values.shape}"
        )
    [readings] = basket_readings(values, window, [(np.arange(values.shape[1]), None)])
    floors = {n: noise_floor(n, window, basis) for n in set(readings.n_series.tolist()) if n >= MIN_SYMBOLS}
    rows = (
        pl.DataFrame(vars(readings), nan_to_null=True)
        .with_columns(noise_floor=pl.col("n_series").replace_strict(floors, default=None, return_dtype=pl.Float64))
        .with_columns(excess_coherence=excess_coherence(pl.col("coherence"), pl.col("noise_floor")))
    )
    return dated_frame(observed.dates, pl.concat([rows.clear(window - 1), rows]))


@cache
def _simulate(n_series: int, window: int, basis: Basis, span: int) -> float:
    random = np.random.default_rng([n_series, window])
    draws_at_once = max(1, min(_VALUES_AT_ONCE // window, _SERIES_DRAWN[basis]) // n_series)
    n_rounds = math.ceil(_SERIES_DRAWN[basis] / (draws_at_once * n_series) - 0.5) or 1
    unit_ranks: Floats = np.arange(window) - (window - 1) / 2
    unit_ranks /= np.linalg.norm(unit_ranks)
    readings = []
    for _ in range(n_rounds):
        shape = (draws_at_once, n_series, window)
        if basis == "returns" and span == 1:
            series = random.permuted(np.broadcast_to(unit_ranks, shape), axis=2)
        else:
            steps = random.standard_normal((draws_at_once, n_series, window + span - 1))
            sums = steps.cumsum(axis=2) if basis == "prices" else overlapping_sums(steps.T, span).T
            series = np.empty(shape)
            np.put_along_axis(series, sums[..., span - 1 :][..., :window].argsort(axis=2), unit_ranks, axis=2)
        eigenvalues = stacked_eigenvalues(series.mT)
        readings.append(coherence_of_eigenvalues(eigenvalues, n_series))
    return float(np.mean(readings))
