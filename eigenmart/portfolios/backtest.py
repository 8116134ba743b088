"""A backtest of given targets, on any kind of table."""

from bisect import bisect_right
from collections.abc import Mapping
from datetime import date, datetime
from typing import Any

import numpy as np

from eigenmart.numerics.arrays import Bools, Floats
from eigenmart.numerics.observations import Observations, TableLike
from eigenmart.numerics.weights import WeightsLike, aligned_weights
from eigenmart.portfolios.costs import Costs
from eigenmart.portfolios.walk import Backtest, FixedTargets, walk

MAX_COST = 0.1

Day = int | date | str | np.datetime64  # a row's number, or a date


def walk_forward(
    returns: TableLike,
    targets: Mapping[Any, WeightsLike] | TableLike,
    *,
    cost: float = 0.0005,
    start: Day = 0,
    weights: WeightsLike | None = None,
    nav: float = 1.0,
    is_gone: Bools | None = None,
    claims: Floats | None = None,
) -> Backtest:
    """Trade each of `targets` at the first close after the row, or the date, that it is keyed by.

    `returns` is (n_days, n_symbols). `targets` may also be a frame of dates by symbols. Weights that have labels are
    matched by them. A holding whose return is NaN keeps its price and cannot be traded, and after 252 such days it
    turns to cash, which earns nothing. `cost` is the fraction that is paid of what is traded.
    The account holds `weights` and `claims`, and is worth `nav`, at the close of `start`.

    Where `is_gone`, (n_days, n_symbols), a holding turns to cash at once. If it has a return again within those
    252 days, it was only suspended, and the account gets that return too.
    """
    if not 0 <= cost <= MAX_COST:
        raise ValueError(f"cost is a fraction from 0 to {MAX_COST}, not {cost}. 5 basis points are 0.0005")
    observed = Observations.of(returns)
    observed.require_date_order()
    held = np.zeros(len(observed.names)) if weights is None else _aligned(weights, observed)
    row = _row_of(start, observed)
    backtest = Backtest.opened(observed.names, observed.dates, len(observed.values), row, held, claims, nav)
    is_gone = np.zeros(observed.values.shape, dtype=bool) if is_gone is None else is_gone
    walk(backtest, row, observed.values, is_gone, FixedTargets(_targets_by_row(targets, observed)), Costs(cost))
    return backtest


def _targets_by_row(targets: Mapping[Any, WeightsLike] | TableLike, returns: Observations) -> dict[int, Floats]:
    if hasattr(targets, "items") and not hasattr(targets, "columns"):
        pairs = list(targets.items())
    elif (table := Observations.of(targets)).dates:
        pairs = [
            (day, dict(zip(table.names, row, strict=True))) for day, row in zip(table.dates, table.values, strict=True)
        ]
    else:
        raise ValueError("Give the targets as a dict by row or date, or as a frame with dates")
    by_row = {}
    for day, weights in pairs:
        if (row := _row_of(day, returns)) in by_row:
            raise ValueError(f"The target of {day} and another would both be traded at the close after row {row}")
        by_row[row] = _aligned(weights, returns)
    return by_row


def _aligned(weights: WeightsLike, returns: Observations) -> Floats:
    return aligned_weights(weights, returns.names, lacking="These symbols have a weight, but no column in the returns")


def _row_of(day: Day, returns: Observations) -> int:
    """A date that has no row, such as a month's end on a Sunday, counts as the last row before it."""
    if isinstance(day, int | np.integer):
        if not 0 <= day < len(returns.values):
            raise ValueError(f"There is no row {day}: the returns have rows 0 to {len(returns.values) - 1}")
        return int(day)
    if not isinstance(day, date | str | np.datetime64):
        raise ValueError(f"Expected a row's number or a date, not {day!r}")
    if not returns.dates or isinstance(returns.dates[0], datetime):
        raise ValueError(f"{day} is a date, so the returns need one row a day, with its date as a column or the index")
    stamp = day if isinstance(day, date) else datetime.fromisoformat(str(day))
    wanted = stamp.date() if isinstance(stamp, datetime) else stamp
    if not returns.dates[0] <= wanted <= returns.dates[-1]:
        raise ValueError(f"{wanted} is outside the returns, which run from {returns.dates[0]} to {returns.dates[-1]}")
    return bisect_right(returns.dates, wanted) - 1
