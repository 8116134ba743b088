"""The portfolios step: every built-in strategy's targets, then its backtest."""

from datetime import date
from typing import get_args

import numpy as np
import polars as pl

from eigenmart.portfolios.walk import DAYS_UNTIL_CASH, FixedTargets, on_open_days
from eigenmart.settings.universe import PortfolioSettings, Strategy
from eigenmart.tasks.backtests import (
    BACKTEST_READS,
    STRATEGY_TABLES,
    Start,
    walk_from,
    write_record,
    write_rows,
)
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.costs import volumes_at
from eigenmart.tasks.portfolios.eigen import COMPONENT_TABLES, eigen_targets
from eigenmart.tasks.portfolios.targets import cap_weighted_targets, min_variance_targets, stat_arb_targets
from eigenmart.tasks.schedules import built_in_interval, rebalance_days
from eigenmart.tasks.step import PRICES, Step

_OTHER_STRATEGIES = {
    "min_variance": min_variance_targets,
    "cap_weighted": cap_weighted_targets,
    "stat_arb": stat_arb_targets,
}


def compute_portfolios(step: AnalysisContext) -> None:
    wanted, settings, start = step.settings.strategies, step.settings.portfolios, Start.of(step)
    targets = eigen_targets(step) | {name: make(step) for name, make in _OTHER_STRATEGIES.items() if name in wanted}
    for strategy, decided in targets.items():
        _update_strategy(step, strategy, decided, start)
    if step.since == date.min:  # only a change of settings drops a strategy
        dropped = [strategy for strategy in get_args(Strategy) if strategy not in wanted]
        for table in STRATEGY_TABLES:
            step.write(table, [], strategy=dropped)
    if settings.impact and np.isinf(volumes_at(start.panel, len(start.panel.days) - 1)).all():
        step.warn("portfolios.impact needs volumes, and the prices have none. No trade is charged for it.")


def _update_strategy(step: AnalysisContext, strategy: str, targets: pl.DataFrame, start: Start) -> None:
    interval = built_in_interval(step, strategy)
    rebalances = rebalance_days(step, interval)
    is_rebalance = pl.col("date").is_in(pl.Series(rebalances, dtype=pl.Date).implode())
    write_rows(step, "portfolio_weights", strategy, targets.with_columns(is_rebalance=is_rebalance))
    by_row = on_open_days(start.panel.weights_by_row(start.decided(step, strategy)), start.is_open)
    walked = walk_from(step, strategy, start, FixedTargets(by_row))
    write_record(step, strategy, walked, rebalances)
    if walked is None and not targets.is_empty():
        step.note(f"{strategy} has no record yet: it first trades the day after a {interval} rebalance.")


PORTFOLIOS = Step(
    name="portfolios",
    work=compute_portfolios,
    settings=(
        "strategies",
        *(f"portfolios.{name}" for name in PortfolioSettings.model_fields if not name.startswith(("custom", "cash_"))),
    ),
    reads=(*PRICES, *BACKTEST_READS, "market_caps", "risk_symbols", "s_scores"),
    writes=(*COMPONENT_TABLES, *STRATEGY_TABLES),
    lookback=lambda settings: max(settings.portfolios.window, DAYS_UNTIL_CASH),
)
