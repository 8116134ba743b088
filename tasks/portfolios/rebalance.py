"""The portfolios step: every strategy's targets, then its walk-forward record."""

from datetime import date
from typing import get_args

import polars as pl

from tasks.frames import with_keys
from tasks.portfolios.eigen import eigen_targets
from tasks.portfolios.record import position_rows, return_rows, walk
from tasks.portfolios.targets import Targets
from tasks.residuals import stat_arb_targets
from tasks.risk import min_variance_targets
from tasks.settings import Strategy
from tasks.step import Analysis

_OTHER_STRATEGIES = {"min_variance": min_variance_targets, "stat_arb": stat_arb_targets}


def compute_portfolios(step: Analysis) -> None:
    wanted = step.settings.portfolios.strategies
    targets = eigen_targets(step) | {name: make(step) for name, make in _OTHER_STRATEGIES.items() if name in wanted}
    for strategy, decided in targets.items():
        _update_strategy(step, strategy, decided)
    if step.since == date.min:  # only a change of settings drops a strategy
        dropped = [strategy for strategy in get_args(Strategy) if strategy not in wanted]
        for table in ("portfolio_weights", "portfolio_returns", "portfolio_positions"):
            step.write(table, [], strategy=dropped)


def _update_strategy(step: Analysis, strategy: str, targets: Targets) -> None:
    def write(table: str, rows: pl.DataFrame | None) -> None:
        step.write(
            table,
            [] if rows is None else with_keys(rows, strategy=strategy),
            since=step.since,
            strategy=strategy,
        )

    start = step.settings.portfolios.start or date.min
    rebalance_days = [day for day in step.market.calendar.period_starts(targets.rebalance) if day >= start]
    is_rebalance = pl.col("date").is_in(pl.Series(rebalance_days, dtype=pl.Date).implode())
    write("portfolio_weights", targets.weights.with_columns(is_rebalance=is_rebalance))

    walked = walk(step, strategy)
    days = sorted({*step.study_days(), *(day for day in rebalance_days if day >= step.since)})
    write("portfolio_returns", return_rows(step, walked) if walked else None)
    write("portfolio_positions", position_rows(walked, days) if walked else None)
    if walked is None and not targets.weights.is_empty():
        step.note(f"{strategy} has no record yet: it first trades the day after a {targets.rebalance} rebalance.")
    elif walked and walked.record.nav[-1] == 0:
        step.note(f"{strategy} is ruined: its account reached zero, and stays there.")
