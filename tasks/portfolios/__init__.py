"""The portfolios step: every strategy's targets, then its backtest."""

from datetime import date
from typing import get_args

import polars as pl

from eigenmart.numerics.long_form import with_keys
from eigenmart.portfolios.backtest import DAYS_UNTIL_CASH
from eigenmart.settings.universe import Strategy
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.portfolios.backtest import fill_rows, return_rows, snapshot_rows, walk
from eigenmart.tasks.portfolios.eigen import COMPONENT_TABLES, eigen_targets
from eigenmart.tasks.portfolios.targets import Targets, cap_weighted_targets, min_variance_targets, stat_arb_targets
from eigenmart.tasks.step import PRICES, Step

_STRATEGY_TABLES = (
    "portfolio_weights",
    "portfolio_returns",
    "portfolio_positions",
    "portfolio_claims",
    "portfolio_fills",
)
_OTHER_STRATEGIES = {
    "min_variance": min_variance_targets,
    "cap_weighted": cap_weighted_targets,
    "stat_arb": stat_arb_targets,
}


def compute_portfolios(step: AnalysisContext) -> None:
    wanted = step.settings.strategies
    targets = eigen_targets(step) | {name: make(step) for name, make in _OTHER_STRATEGIES.items() if name in wanted}
    for strategy, decided in targets.items():
        _update_strategy(step, strategy, decided)
    if step.since == date.min:  # only a change of settings drops a strategy
        dropped = [strategy for strategy in get_args(Strategy) if strategy not in wanted]
        for table in _STRATEGY_TABLES:
            step.write(table, [], strategy=dropped)


def _update_strategy(step: AnalysisContext, strategy: str, targets: Targets) -> None:
    def write(table: str, rows: pl.DataFrame | None) -> None:
        step.write(
            table,
            [] if rows is None else with_keys(rows, strategy=strategy),
            since=step.since,
            strategy=strategy,
        )

    start = step.settings.portfolios.start or date.min
    rebalance_days = [day for day in step.calendar.period_starts(targets.rebalance) if day >= start]
    is_rebalance = pl.col("date").is_in(pl.Series(rebalance_days, dtype=pl.Date).implode())
    write("portfolio_weights", targets.weights.with_columns(is_rebalance=is_rebalance))

    walked = walk(step, strategy)
    days = sorted({*step.study_days(), *(day for day in rebalance_days if day >= step.since)})
    write("portfolio_returns", return_rows(step, walked) if walked else None)
    write("portfolio_positions", snapshot_rows(walked, walked.backtest.weights, days) if walked else None)
    write("portfolio_claims", snapshot_rows(walked, walked.backtest.claims, days) if walked else None)
    write("portfolio_fills", fill_rows(walked) if walked else None)
    if walked is None and not targets.weights.is_empty():
        step.note(f"{strategy} has no record yet: it first trades the day after a {targets.rebalance} rebalance.")
    elif walked and walked.backtest.nav[-1] == 0:
        step.note(f"{strategy} is ruined: its account reached zero, and stays there.")


PORTFOLIOS = Step(
    name="portfolios",
    work=compute_portfolios,
    settings=("portfolios", "strategies"),
    reads=(
        *PRICES,
        "coverage",
        "market_caps",
        "membership_records",
        "memberships",
        "risk_symbols",
        "s_scores",
        "universes.benchmark",
    ),
    writes=(*COMPONENT_TABLES, *_STRATEGY_TABLES),
    lookback=lambda settings: max(settings.portfolios.window, DAYS_UNTIL_CASH),
)
