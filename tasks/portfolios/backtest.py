"""Walks a strategy's stored targets forward, from the last month start that this run does not rewrite."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Bools, Floats, Ints
from eigenmart.portfolios.backtest import Backtest, on_open_days, walk_forward
from eigenmart.prices.panel import Panel
from eigenmart.tasks.context import AnalysisContext


@dataclass(frozen=True)
class Walk:
    """`backtest` has a row for each of the panel's days. Those before `first_row` are only padding."""

    panel: Panel
    backtest: Backtest
    first_row: int  # the month start that it resumed from, or else the day of its first trade
    is_first_trade: bool


def walk(step: AnalysisContext, strategy: str) -> Walk | None:
    """None if the strategy has never traded."""
    calendar = step.calendar
    resume = max((day for day in calendar.period_starts("monthly") if day < step.since), default=calendar.days[0])
    panel = step.panel(resume)
    start, weights, claims, navs = panel.row(resume), None, None, []
    # A rebalance waits until every member's market is open, so that no part of it is left unhedged.
    is_open = np.count_nonzero(panel.is_on_holiday & panel.is_member, axis=1) == 0
    since = panel.days[np.flatnonzero(is_open[: start + 1]).max(initial=0)]
    decided = step.read(
        "portfolio_weights", ["date", "symbol", "weight"], since=since, strategy=strategy, is_rebalance=True
    )
    targets = on_open_days(panel.weights_by_row(decided), is_open)
    if resume < step.since:
        navs = step.read("portfolio_returns", ["nav"], since=resume, until=resume, strategy=strategy)["nav"].to_list()
        weights, claims = (
            panel.weights(step.read(table, ["symbol", "weight"], since=resume, until=resume, strategy=strategy))
            for table in ("portfolio_positions", "portfolio_claims")
        )
    first_row = start if navs else min(targets, default=len(panel.days)) + 1
    if first_row >= len(panel.days):
        return None
    cost = step.settings.portfolios.cost_bps / 10_000
    # Whoever held a ticker's last company is paid its last price when the next one starts.
    is_new = panel.starts_history
    returns, is_gone, nav = np.where(is_new, 0, panel.total_returns), panel.is_gone | is_new, navs[0] if navs else 1
    backtest = walk_forward(
        returns, targets, cost=cost, start=start, weights=weights, nav=nav, is_gone=is_gone, claims=claims
    )
    return Walk(panel, backtest, first_row, is_first_trade=not navs)


def return_rows(step: AnalysisContext, walked: Walk) -> pl.DataFrame:
    panel, backtest, rows = walked.panel, walked.backtest, slice(walked.first_row, None)
    benchmark = np.full(len(panel.days), np.nan)
    if step.benchmark in panel.symbols:
        column = panel.symbols.index(step.benchmark)
        benchmark = np.where(panel.is_on_holiday[:, column], 0, panel.total_returns[:, column])
        if walked.is_first_trade:  # the benchmark is bought at that close too
            benchmark[walked.first_row] *= 0
    is_incomplete = step.read("coverage", ["is_incomplete"], since=panel.days[walked.first_row]).to_series()
    has_leavers = step.read("membership_records")["has_leavers"].item()
    return pl.DataFrame(
        {
            "date": panel.days[rows],
            "gross_return": backtest.gross_return[rows],
            "net_return": backtest.net_return[rows],
            "nav": backtest.nav[rows],
            "turnover": backtest.turnover[rows],
            "leverage": np.abs(backtest.weights[rows]).sum(axis=1),
            "benchmark_return": benchmark[rows],
            "is_ruined": backtest.nav[rows] == 0,
            "uses_survivors": is_incomplete | (not has_leavers),
        }
    )


def snapshot_rows(walked: Walk, weights: Floats, days: list[date]) -> pl.DataFrame:
    """`weights` are the backtest's positions, or its claims."""
    rows = np.array([row for row in map(walked.panel.row, days) if row >= walked.first_row], dtype=np.int64)
    return _weight_rows(walked, weights, rows, weights[rows] != 0)


def fill_rows(walked: Walk) -> pl.DataFrame:
    """The positions after each close on which more than prices changed them. A closed one is a row of 0."""
    backtest = walked.backtest
    is_held, is_claimed = backtest.weights != 0, backtest.claims != 0
    was_held, was_claimed = (np.vstack([now[:1], now[:-1]]) for now in (is_held, is_claimed))
    is_closed = (was_held & ~is_held) | (was_claimed & ~is_claimed)
    rows = np.flatnonzero((backtest.turnover > 0) | is_closed.any(axis=1))
    return _weight_rows(walked, backtest.weights, rows, is_held[rows] | was_held[rows])


def _weight_rows(walked: Walk, weights: Floats, rows: Ints, is_wanted: Bools) -> pl.DataFrame:
    day_numbers, columns = np.nonzero(is_wanted)
    return pl.DataFrame(
        {
            "date": pl.Series(walked.panel.days).gather(rows[day_numbers]),
            "symbol": pl.Series(walked.panel.symbols).gather(columns),
            "weight": weights[rows[day_numbers], columns],
        }
    )
