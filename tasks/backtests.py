"""Walks a strategy forward from the last month start that this run does not rewrite, and stores its record."""

from dataclasses import dataclass
from datetime import date
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Bools, Floats, Ints
from eigenmart.numerics.long_form import with_keys
from eigenmart.portfolios.walk import Backtest, Trader, walk
from eigenmart.prices.panel import Panel
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.costs import backtest_costs

# The built-in strategies' step and that of the user's own each write the rows of theirs.
STRATEGY_TABLES = (
    "portfolio_weights",
    "portfolio_returns",
    "portfolio_positions",
    "portfolio_claims",
    "portfolio_fills",
)
BACKTEST_READS = ("cash_rates", "coverage", "membership_records", "memberships", "trading_weeks", "universes.benchmark")


class Benchmark(NamedTuple):
    """What a strategy is measured against in place of the universe's benchmark, as in strategy_benchmarks."""

    name: str
    kind: Literal["symbol", "strategy", "cash"]


@dataclass(frozen=True)
class Start:
    panel: Panel
    row: int
    is_open: Bools  # a rebalance waits until every member's market is open, so that no part of it is left unhedged

    @classmethod
    def of(cls, step: AnalysisContext) -> "Start":
        calendar = step.calendar
        day = max((day for day in calendar.period_starts("monthly") if day < step.since), default=calendar.days[0])
        panel = step.panel(day)
        return cls(panel, panel.row(day), np.count_nonzero(panel.is_on_holiday & panel.is_member, axis=1) == 0)

    def decided(self, step: AnalysisContext, strategy: str) -> pl.DataFrame:
        """The stored targets that are still to be traded from here on."""
        since = self.panel.days[np.flatnonzero(self.is_open[: self.row + 1]).max(initial=0)]
        columns = ["date", "symbol", "weight"]
        return step.read("portfolio_weights", columns, since=since, strategy=strategy, is_rebalance=True)


@dataclass(frozen=True)
class Walk:
    """`backtest` has a row for each of the panel's days. Those before `first_row` are only padding."""

    panel: Panel
    backtest: Backtest
    first_row: int  # the month start that it resumed from, or else the day of its first trade
    is_first_trade: bool


def write_rows(step: AnalysisContext, table: str, strategy: str, rows: pl.DataFrame | None) -> None:
    step.write(table, [] if rows is None else with_keys(rows, strategy=strategy), since=step.since, strategy=strategy)


def walk_from(step: AnalysisContext, strategy: str, start: Start, trader: Trader) -> Walk | None:
    """None if the strategy has never traded."""
    panel, day = start.panel, start.panel.days[start.row]
    weights: Floats = np.zeros(len(panel.symbols))
    claims, navs = None, []
    if day < step.since:
        navs = step.read("portfolio_returns", ["nav"], since=day, until=day, strategy=strategy)["nav"].to_list()
        weights, claims = (
            panel.weights(step.read(table, ["symbol", "weight"], since=day, until=day, strategy=strategy))
            for table in ("portfolio_positions", "portfolio_claims")
        )
    backtest = Backtest.opened(panel.symbols, None, len(panel.days), start.row, weights, claims, navs[0] if navs else 1)
    # Whoever held a ticker's last company is paid its last price when the next one starts.
    is_new = panel.starts_history
    returns, is_gone = np.where(is_new, 0, panel.total_returns), panel.is_gone | is_new
    first_row = walk(backtest, start.row, returns, is_gone, trader, backtest_costs(step, panel), is_open=bool(navs))
    return None if first_row is None else Walk(panel, backtest, first_row, is_first_trade=not navs)


def write_record(
    step: AnalysisContext,
    strategy: str,
    walked: Walk | None,
    rebalances: list[date],
    benchmark: Benchmark | None = None,
) -> None:
    days = sorted({*step.study_days(), *(day for day in rebalances if day >= step.since)})
    tables = {
        "portfolio_returns": return_rows(step, walked, benchmark) if walked else None,
        "portfolio_positions": snapshot_rows(walked, walked.backtest.weights, days) if walked else None,
        "portfolio_claims": snapshot_rows(walked, walked.backtest.claims, days) if walked else None,
        "portfolio_fills": fill_rows(walked) if walked else None,
    }
    for table, rows in tables.items():
        write_rows(step, table, strategy, rows)
    if walked and walked.backtest.nav[-1] == 0:
        step.note(f"{strategy} is ruined: its account reached zero, and stays there.")


def return_rows(step: AnalysisContext, walked: Walk, benchmark: Benchmark | None) -> pl.DataFrame:
    panel, backtest, rows = walked.panel, walked.backtest, slice(walked.first_row, None)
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
            "benchmark_return": _benchmark_returns(step, walked, benchmark)[rows],
            "is_ruined": backtest.nav[rows] == 0,
            "uses_survivors": is_incomplete | (not has_leavers),
        }
    )


def _benchmark_returns(step: AnalysisContext, walked: Walk, benchmark: Benchmark | None) -> Floats:
    """Returns the benchmark's return on each of the panel's days, and NaN where it has none."""
    panel, first_row = walked.panel, walked.first_row
    name, kind = benchmark or (step.benchmark, "symbol")
    returns = np.full(len(panel.days), np.nan)
    if kind == "cash":
        # The backtest books no interest on a day with no rate, so its benchmark earns none either.
        returns = np.nan_to_num(_on_days(panel, step.read("cash_rates", ["date", "rate"], since=panel.days[0])))
    elif kind == "strategy":
        record = step.read("portfolio_returns", ["date", "net_return"], since=panel.days[0], strategy=name)
        returns = _on_days(panel, record)
    elif name in panel.symbols:
        column = panel.symbols.index(name)
        returns = np.where(panel.is_on_holiday[:, column], 0, panel.total_returns[:, column])
    # The benchmark is bought at the first trade's close too. A strategy that also starts then keeps its costs.
    if walked.is_first_trade and not (kind == "strategy" and np.isnan(returns[first_row - 1])):
        returns[first_row] *= 0
    return returns


def _on_days(panel: Panel, rows: pl.DataFrame) -> Floats:
    """Returns the value that `rows` of a date and a value give for each of the panel's days, or else NaN."""
    values = dict(rows.drop_nulls().iter_rows())
    return np.array([values.get(day, np.nan) for day in panel.days])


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
