"""Walks an account through time, with drift, a day's lag and costs."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Protocol

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Bools, Floats
from eigenmart.numerics.observations import dated_frame
from eigenmart.portfolios.costs import Costs

DAYS_UNTIL_CASH = 252
# A target this near to the weight that is held differs from it only by rounding. portfolio_drift has the same bound.
NO_TRADE = 1e-9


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

    @classmethod
    def opened(
        cls,
        symbols: list[str],
        dates: list[date] | None,
        n_days: int,
        row: int,
        held: Floats,
        claims: Floats | None,
        nav: float,
    ) -> "Backtest":
        """Filled in up to the close of `row`."""
        gross, net, navs, turnover = np.zeros((4, n_days))
        weights, all_claims = np.zeros((2, n_days, len(symbols)))
        weights[row], all_claims[row], navs[: row + 1] = held, 0 if claims is None else claims, nav
        return cls(symbols, dates, weights, gross, net, navs, turnover, all_claims)

    def to_frame(self) -> pl.DataFrame:
        """The daily figures, beside their dates."""
        names = ("gross_return", "net_return", "nav", "turnover")
        return dated_frame(self.dates, {name: getattr(self, name) for name in names})

    def weight_frame(self) -> pl.DataFrame:
        """The dates, and a column of weights for each symbol."""
        return dated_frame(self.dates, dict(zip(self.symbols, self.weights.T, strict=True)))


class Trader(Protocol):
    def trade(self, row: int, held: Floats, is_frozen: Bools) -> Floats | None:
        """The weights after that close's trades, if there are any. `held` has drifted up to it."""

    def decide(self, row: int, held: Floats) -> None:
        """Is shown each close once its trades are done."""


@dataclass(frozen=True)
class FixedTargets:
    by_row: Mapping[int, Floats]  # each is traded at the close after its row

    def trade(self, row: int, held: Floats, is_frozen: Bools) -> Floats | None:
        """Positions that cannot be traded stay. The others are scaled down to keep within the target's gross weight."""
        if (target := self.by_row.get(row - 1)) is None:
            return None
        wanted = np.abs(target[~is_frozen]).sum()
        available = max(0.0, np.abs(target).sum() - np.abs(held[is_frozen]).sum())
        after = target * (available / wanted if available < wanted else 1)
        is_rounding = (after != 0) & (np.abs(after - held) <= NO_TRADE)
        return np.where(is_frozen | is_rounding, held, after)

    def decide(self, row: int, held: Floats) -> None:
        pass


def filled(target: Floats, held_then: Floats, held: Floats, is_frozen: Bools) -> Floats:
    """The trades from `held_then` to `target`, made after the weights have drifted on to `held`.

    A position with no order is left alone, and one that was to be closed is closed. If the sales then bring in less
    than was planned, the purchases are scaled down.
    """
    planned = target - held_then
    after = np.where((target == 0) | ((held + planned) * target < 0), 0, held + planned)
    trades = np.where(is_frozen, 0, after - held)
    is_purchase = (trades > 0) & (after != 0)
    bought = trades[is_purchase].sum()
    overspent = max(trades.sum() - planned.sum(), (held + trades).sum() - max(1, target.sum()))
    weights: Floats = held + np.where(is_purchase, trades * np.clip(1 - overspent / (bought or 1), 0, 1), trades)
    return weights


def on_open_days(targets: Mapping[int, Floats], is_open: Bools) -> dict[int, Floats]:
    """Each target keyed by the row before the first later one that `is_open`. A newer one replaces one that waits."""
    open_rows, waited = np.flatnonzero(is_open), {}
    for row in sorted(targets):
        for traded in open_rows[np.searchsorted(open_rows, row, "right") :][:1].tolist():
            waited[traded - 1] = targets[row]
    return waited


def walk(
    backtest: Backtest, start: int, returns: Floats, is_gone: Bools, trader: Trader, costs: Costs, is_open: bool = False
) -> int | None:
    """Fills in the rows after `start`, and returns that of the first trade, or `start` if the account `is_open`."""
    first_row = start if is_open else None
    held, claims, nav = backtest.weights[start], backtest.claims[start], backtest.nav[start]
    is_missing = np.isnan(returns)
    days_missing = np.cumprod(is_missing[start::-1], axis=0).sum(axis=0)
    for day in range(start + 1, len(returns)):
        if nav == 0:
            break
        trader.decide(day - 1, held)
        moves = np.where(is_missing[day], 0, returns[day])
        gross, carry = float((held + claims) @ moves), 0 if first_row is None else costs.carry(day, held)
        net, turnover = gross + carry, 0.0
        if gross > -1:
            days_missing = (days_missing + 1) * is_missing[day]
            is_in_time = days_missing < DAYS_UNTIL_CASH
            claims = (claims + held * is_gone[day]) / (1 + gross) * (is_missing[day] & is_in_time)
            held = held * (1 + moves) / (1 + gross) * (is_in_time & ~is_gone[day])
            if (after := trader.trade(day, held, is_missing[day] | is_gone[day])) is not None:
                trades, held, first_row = after - held, after, day if first_row is None else first_row
                turnover, net = float(np.abs(trades).sum()), net - (1 + gross) * costs.of_trades(day, trades)
        if gross <= -1 or net <= -1:
            gross, net, held, claims = max(gross, -1), -1, np.zeros_like(held), np.zeros_like(held)
        nav *= 1 + net
        backtest.weights[day], backtest.claims[day], backtest.nav[day] = held, claims, nav
        backtest.gross_return[day], backtest.net_return[day], backtest.turnover[day] = gross, net, turnover
    if nav:
        trader.decide(len(returns) - 1, held)
    return first_row
