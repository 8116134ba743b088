"""Walks a strategy's stored targets forward, from the last month start that this run does not rewrite."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Bools, Ints
from eigenmart.portfolios.backtest import Backtest, walk_forward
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
    decided = step.read(
        "portfolio_weights", ["date", "symbol", "weight"], since=resume, strategy=strategy, is_rebalance=True
    )
    targets = panel.weights_by_row(decided)

    start, weights, navs = panel.row(resume), None, []
    if resume < step.since:
        navs = step.read("portfolio_returns", ["nav"], since=resume, until=resume, strategy=strategy)["nav"].to_list()
        held = step.read("portfolio_positions", ["symbol", "weight"], since=resume, until=resume, strategy=strategy)
        weights = panel.weights(held)
    first_row = start if navs else min(targets, default=len(panel.days)) + 1
    if first_row >= len(panel.days):
        return None
    cost = step.settings.portfolios.cost_bps / 10_000
    backtest = walk_forward(
        panel.total_returns, targets, cost=cost, start=start, weights=weights, nav=navs[0] if navs else 1
    )
    return Walk(panel, backtest, first_row, is_first_trade=not navs)


def return_rows(step: AnalysisContext, walked: Walk) -> pl.DataFrame:
    panel, backtest, rows = walked.panel, walked.backtest, slice(walked.first_row, None)
    benchmark = np.full(len(panel.days), np.nan)
    if step.benchmark in panel.symbols:
        benchmark = panel.total_returns[:, panel.symbols.index(step.benchmark)].copy()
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


def position_rows(walked: Walk, days: list[date]) -> pl.DataFrame:
    rows = np.array([row for row in map(walked.panel.row, days) if row >= walked.first_row], dtype=np.int64)
    return _weight_rows(walked, rows, walked.backtest.weights[rows] != 0)


def fill_rows(walked: Walk) -> pl.DataFrame:
    """The positions after each close on which more than prices changed them. A closed one is a row of 0."""
    is_held = walked.backtest.weights != 0
    was_held = np.vstack([is_held[:1], is_held[:-1]])
    rows = np.flatnonzero((walked.backtest.turnover > 0) | (was_held & ~is_held).any(axis=1))
    return _weight_rows(walked, rows, is_held[rows] | was_held[rows])


def _weight_rows(walked: Walk, rows: Ints, is_wanted: Bools) -> pl.DataFrame:
    day_numbers, columns = np.nonzero(is_wanted)
    return pl.DataFrame(
        {
            "date": pl.Series(walked.panel.days).gather(rows[day_numbers]),
            "symbol": pl.Series(walked.panel.symbols).gather(columns),
            "weight": walked.backtest.weights[rows[day_numbers], columns],
        }
    )
