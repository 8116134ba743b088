"""Walks an account through time, with drift, a day's lag and costs."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Bools, Floats
from eigenmart.numerics.observations import Observations, TableLike, dated_frame
from eigenmart.numerics.weights import WeightsLike, aligned_weights

DAYS_UNTIL_CASH = 252
MAX_COST = 0.1

Day = int | date | str | np.datetime64  # a row's number, or a date


@dataclass(frozen=True)
class Backtest:
    """One row for each day. Weights are fractions of the account's value after that day's trades."""

    symbols: list[str]
    dates: list[date] | None
    weights: Floats  # (n_days, n_symbols)
    gross_return: Floats
    net_return: Floats
    nav: Floats  # 0 from the day of ruin on
    turnover: Floats  # bought plus sold
    claims: Floats  # like `weights`: what was turned to cash at its last price, and would count again if it traded

    def to_frame(self) -> pl.DataFrame:
        """The daily figures, beside their dates."""
        names = ("gross_return", "net_return", "nav", "turnover")
        return dated_frame(self.dates, {name: getattr(self, name) for name in names})

    def weight_frame(self) -> pl.DataFrame:
        """The dates, and a column of weights for each symbol."""
        return dated_frame(self.dates, dict(zip(self.symbols, self.weights.T, strict=True)))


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
    shape, row = observed.values.shape, _row_of(start, observed)
    gross, net, navs, turnover = np.zeros((4, shape[0]))
    backtest = Backtest(observed.names, observed.dates, np.zeros(shape), gross, net, navs, turnover, np.zeros(shape))
    backtest.weights[row], backtest.claims[row], navs[: row + 1] = held, 0 if claims is None else claims, nav
    is_gone = np.zeros(shape, dtype=bool) if is_gone is None else is_gone
    _walk(backtest, row, observed.values, is_gone, _targets_by_row(targets, observed), cost)
    return backtest


def on_open_days(targets: Mapping[int, Floats], is_open: Bools) -> dict[int, Floats]:
    """Each target keyed by the row before the first later one that `is_open`. A newer one replaces one that waits."""
    open_rows, waited = np.flatnonzero(is_open), {}
    for row in sorted(targets):
        for traded in open_rows[np.searchsorted(open_rows, row, "right") :][:1].tolist():
            waited[traded - 1] = targets[row]
    return waited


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


def _walk(
    backtest: Backtest, start: int, returns: Floats, is_gone: Bools, targets: dict[int, Floats], cost: float
) -> None:
    """Fills in the rows after `start`."""
    held, claims, nav = backtest.weights[start], backtest.claims[start], backtest.nav[start]
    is_missing = np.isnan(returns)
    days_missing = np.cumprod(is_missing[start::-1], axis=0).sum(axis=0)
    for day in range(start + 1, len(returns)):
        if nav == 0:
            break
        moves = np.where(is_missing[day], 0, returns[day])
        gross = float((held + claims) @ moves)
        net = turnover = 0.0
        if gross > -1:
            days_missing = (days_missing + 1) * is_missing[day]
            is_in_time = days_missing < DAYS_UNTIL_CASH
            claims = (claims + held * is_gone[day]) / (1 + gross) * (is_missing[day] & is_in_time)
            held = held * (1 + moves) / (1 + gross) * (is_in_time & ~is_gone[day])
            if day - 1 in targets:
                drifted, held = held, _trade(held, targets[day - 1], is_missing[day] | is_gone[day])
                turnover = float(np.abs(held - drifted).sum())
            net = gross - (1 + gross) * cost * turnover
        if gross <= -1 or net <= -1:
            gross, net, held, claims = max(gross, -1), -1, np.zeros_like(held), np.zeros_like(held)
        nav *= 1 + net
        backtest.weights[day], backtest.claims[day], backtest.nav[day] = held, claims, nav
        backtest.gross_return[day], backtest.net_return[day], backtest.turnover[day] = gross, net, turnover


def _trade(held: Floats, target: Floats, is_frozen: Bools) -> Floats:
    """Positions that cannot be traded stay. The others are scaled down to keep within the target's gross weight."""
    wanted = np.abs(target[~is_frozen]).sum()
    available = max(0.0, np.abs(target).sum() - np.abs(held[is_frozen]).sum())
    return np.where(is_frozen, held, target * (available / wanted if available < wanted else 1))
