"""Walks a strategy's stored targets forward, from the last month start that this run does not rewrite."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from eigenmart.arrays import Floats
from eigenmart.backtest import DAYS_UNTIL_CASH, Record, walk_forward
from tasks.panel import Panel
from tasks.step import Analysis


@dataclass(frozen=True)
class Walk:
    """`record` has a row for each of the panel's days, and means something from `first_row` on."""

    panel: Panel
    record: Record
    first_row: int  # the month start that it resumed from, or else the day of its first trade
    is_first_trade: bool


def walk(step: Analysis, strategy: str) -> Walk | None:
    """None if the strategy has never traded."""
    calendar = step.market.calendar
    resume = max((day for day in calendar.period_starts("monthly") if day < step.since), default=calendar.days[0])
    panel = step.panel(DAYS_UNTIL_CASH, resume)
    decided = step.read(
        "portfolio_weights", ["date", "symbol", "weight"], since=resume, strategy=strategy, is_rebalance=True
    )
    targets = {panel.row(day): _as_vector(rows, panel) for (day,), rows in decided.group_by("date")}

    start, weights, navs = panel.row(resume), None, []
    if resume < step.since:
        navs = step.read("portfolio_returns", ["nav"], since=resume, until=resume, strategy=strategy)["nav"].to_list()
        held = step.read("portfolio_positions", ["symbol", "weight"], since=resume, until=resume, strategy=strategy)
        weights = _as_vector(held, panel)
    first_row = start if navs else min(targets, default=len(panel.days)) + 1
    if first_row >= len(panel.days):
        return None
    cost = step.settings.portfolios.cost_bps / 10_000
    record = walk_forward(
        panel.total_returns, targets, cost=cost, start=start, weights=weights, nav=navs[0] if navs else 1
    )
    return Walk(panel, record, first_row, is_first_trade=not navs)


def return_rows(step: Analysis, walked: Walk) -> pl.DataFrame:
    panel, record, rows = walked.panel, walked.record, slice(walked.first_row, None)
    benchmark = np.full(len(panel.days), np.nan)
    if step.market.benchmark in panel.symbols:
        benchmark = panel.total_returns[:, panel.symbols.index(step.market.benchmark)].copy()
        if walked.is_first_trade:  # the benchmark is bought at that close too
            benchmark[walked.first_row] *= 0
    return pl.DataFrame(
        {
            "date": panel.days[rows],
            "gross_return": record.gross_return[rows],
            "net_return": record.net_return[rows],
            "nav": record.nav[rows],
            "turnover": record.turnover[rows],
            "leverage": np.abs(record.weights[rows]).sum(axis=1),
            "benchmark_return": benchmark[rows],
            "is_ruined": record.nav[rows] == 0,
            "uses_survivors": step.market.uses_survivors,
        }
    )


def position_rows(walked: Walk, days: list[date]) -> pl.DataFrame:
    panel = walked.panel
    rows = np.array([row for row in map(panel.row, days) if row >= walked.first_row], dtype=np.int64)
    weights = walked.record.weights[rows]
    day_numbers, columns = np.nonzero(weights)
    return pl.DataFrame(
        {
            "date": pl.Series(panel.days).gather(rows[day_numbers]),
            "symbol": pl.Series(panel.symbols).gather(columns),
            "weight": weights[day_numbers, columns],
        }
    )


def _as_vector(rows: pl.DataFrame, panel: Panel) -> Floats:
    vector = np.zeros(len(panel.symbols))
    vector[pl.Series(panel.symbols).search_sorted(rows["symbol"]).to_numpy()] = rows["weight"].to_numpy()
    return vector
