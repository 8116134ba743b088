"""The user's own strategies. Each rebalance starts from what the backtest then holds, so they are walked in order."""

from dataclasses import replace
from datetime import date
from typing import get_args

import polars as pl

from eigenmart.errors import UserError
from eigenmart.portfolios.walk import DAYS_UNTIL_CASH
from eigenmart.settings.strategies import CustomStrategy
from eigenmart.settings.universe import Strategy
from eigenmart.tasks.backtests import (
    BACKTEST_READS,
    STRATEGY_TABLES,
    Start,
    walk_from,
    write_record,
    write_rows,
)
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.costs import COST_SETTINGS
from eigenmart.tasks.mandates.aims import AIM_READS, symbol_of
from eigenmart.tasks.mandates.days import MARKET_READS
from eigenmart.tasks.schedules import rebalance_days
from eigenmart.tasks.step import Step
from eigenmart.tasks.strategies.benchmarks import own_benchmark
from eigenmart.tasks.strategies.trader import OptimisingTrader
from eigenmart.words import count, some


def walk_strategies(step: AnalysisContext) -> None:
    custom = step.settings.portfolios.custom
    gone = set(step.query("strategy_names")["strategy"]) - {*get_args(Strategy), *custom}
    for name, strategy in custom.items():
        try:
            if (since := _first_day(step, strategy)) < date.max:
                _walk(replace(step, since=since), name, strategy)
            _report(step, name, strategy)
        except UserError as error:
            step.warn(f"The strategy {name} is left out: {error}.")
            gone.add(name)
    for table in STRATEGIES.writes if gone else ():
        step.write(table, [], strategy=sorted(gone))
    benchmarks = {name: own_benchmark(step, strategy) for name, strategy in custom.items() if name not in gone}
    rows = [(name, *benchmark) for name, benchmark in benchmarks.items() if benchmark]
    step.write("strategy_benchmarks", pl.DataFrame(rows, schema=["strategy", "benchmark", "kind"], orient="row"))


def _first_day(step: AnalysisContext, strategy: CustomStrategy) -> date:
    """It goes back only for what it uses."""
    unused = [
        "signals",
        "signal_definitions",
        *["features"] * (not strategy.signal),
        *["clusters"] * (not strategy.max_cluster),
    ]
    if strategy.target not in step.settings.strategies:
        unused += STRATEGY_TABLES
    changed = step.changed_parts("signals", "signal") | step.changed_parts("signal_definitions", "signal")
    since = step.since_apart_from(*unused)
    return min(since, changed[strategy.signal], step.recent) if strategy.signal in changed else since


def _walk(step: AnalysisContext, name: str, strategy: CustomStrategy) -> None:
    start, rebalances = Start.of(step), rebalance_days(step, strategy.rebalance)
    trader = OptimisingTrader(step, name, strategy, start, rebalances)
    walked = walk_from(step, name, start, trader)
    for table, rows in trader.rows().items():
        write_rows(step, table, name, rows)
    write_record(step, name, walked, rebalances, own_benchmark(step, strategy))
    if trader.lacking:
        step.note(f"{name} has no target: it needs {trader.lacking}.")
    elif walked is None and trader.has_target:
        step.note(f"{name} has no record yet: it first trades the day after a {strategy.rebalance} rebalance.")


def _report(step: AnalysisContext, name: str, strategy: CustomStrategy) -> None:
    symbols, last_day = step.market.symbols, step.calendar.days[-1]
    if unknown := [own for own in strategy.do_not_trade if symbol_of(step, own, symbols) not in symbols]:
        step.warn(f"do_not_trade of {name} has symbols with no prices. Check their spelling: {some(unknown)}.")
    conflicts = dict(step.read("portfolio_conflicts", ["date", "description"], strategy=name).iter_rows())
    missed = sorted(conflicts.keys() & set(rebalance_days(step, strategy.rebalance)))
    if last_day in missed:
        step.warn(f"{name} keeps its holdings, since {conflicts[last_day]}.")
    elif last_day in conflicts:
        step.note(f"{name} could not rebalance today: {conflicts[last_day]}.")
    if earlier := [day for day in missed if day < last_day]:
        last = earlier[-1]
        step.note(f"{name} kept its holdings at {count(len(earlier), 'rebalance')}. On {last}, {conflicts[last]}.")


STRATEGIES = Step(
    name="strategies",
    work=walk_strategies,
    settings=(
        *COST_SETTINGS,
        "features.windows",
        "portfolios.custom",
        "portfolios.rebalance",
        "portfolios.start",
        "strategies",
    ),
    reads=(*MARKET_READS, *AIM_READS, *BACKTEST_READS, "portfolio_returns"),
    writes=(
        *STRATEGY_TABLES,
        "portfolio_limits",
        "portfolio_conflicts",
        "strategy_benchmarks",
        "strategy_calibrations",
    ),
    lookback=lambda _: DAYS_UNTIL_CASH,
    is_wanted=lambda settings: bool(settings.portfolios.custom),
)
