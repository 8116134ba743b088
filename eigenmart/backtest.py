"""Walks an account through time, with drift, a day's lag and costs."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from eigenmart.arrays import Bools, Floats
from eigenmart.tables import Table, named_values

DAYS_UNTIL_CASH = 252


@dataclass(frozen=True)
class Record:
    """One row for each day. Weights are fractions of the account's value after that day's trades."""

    weights: Floats  # (n_days, n_symbols)
    gross_return: Floats
    net_return: Floats
    nav: Floats  # 0 from the day of ruin on
    turnover: Floats  # bought plus sold


def walk_forward(
    returns: Table,
    targets: Mapping[int, Floats],
    *,
    cost: float = 0.0005,
    start: int = 0,
    weights: Floats | None = None,
    nav: float = 1.0,
) -> Record:
    """Trade each of `targets`, keyed by the row at whose close it was decided, at the next close.

    `returns` is (n_days, n_symbols). A holding whose return is NaN keeps its price and cannot be traded,
    and after 252 such days it turns to cash, which earns nothing. `cost` is paid on what is traded.
    The account holds `weights` and is worth `nav` at the close of row `start`.
    """
    returns, _ = named_values(returns)
    n_days, n_symbols = returns.shape
    record = Record(np.zeros(returns.shape), *np.zeros((4, n_days)))
    held = np.zeros(n_symbols) if weights is None else weights
    record.weights[start], record.nav[: start + 1] = held, nav
    is_missing = np.isnan(returns)
    days_missing = np.cumprod(is_missing[start::-1], axis=0).sum(axis=0)
    for day in range(start + 1, n_days):
        if nav == 0:
            break
        moves = np.where(is_missing[day], 0, returns[day])
        gross = float(held @ moves)
        net = turnover = 0.0
        if gross > -1:
            days_missing = (days_missing + 1) * is_missing[day]
            held = held * (1 + moves) / (1 + gross) * (days_missing < DAYS_UNTIL_CASH)
            if day - 1 in targets:
                drifted, held = held, _trade(held, targets[day - 1], is_missing[day])
                turnover = float(np.abs(held - drifted).sum())
            net = gross - (1 + gross) * cost * turnover
        if gross <= -1 or net <= -1:
            gross, net, held = max(gross, -1), -1, np.zeros(n_symbols)
        nav *= 1 + net
        record.weights[day], record.nav[day], record.turnover[day] = held, nav, turnover
        record.gross_return[day], record.net_return[day] = gross, net
    return record


def _trade(held: Floats, target: Floats, is_frozen: Bools) -> Floats:
    """Money stuck in frozen holdings cannot be spent again, so the rest shrinks to the room that is left."""
    wanted = np.abs(target[~is_frozen]).sum()
    room = max(0.0, np.abs(target).sum() - np.abs(held[is_frozen]).sum())
    return np.where(is_frozen, held, target * (room / wanted if room < wanted else 1))
