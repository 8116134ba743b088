"""Decides what a custom strategy is measured against. Later steps and the views read it from strategy_benchmarks."""

import numpy as np

from eigenmart.numerics.arrays import Floats
from eigenmart.settings.strategies import CustomStrategy
from eigenmart.tasks.backtests import Benchmark, Start
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.mandates.aims import symbol_of
from eigenmart.tasks.strategy_weights import weights_of_strategy


def own_benchmark(step: AnalysisContext, strategy: CustomStrategy) -> Benchmark | None:
    """Returns the strategy's target, or cash if it is market-neutral. None stands for the universe's benchmark."""
    target = strategy.target
    if not target:
        return Benchmark("cash", "cash") if strategy.is_against_cash else None
    if target in step.settings.strategies:
        return Benchmark(target, "strategy")
    if target == "benchmark":
        return None
    symbol = symbol_of(step, target, step.market.symbols)
    return None if symbol == step.benchmark else Benchmark(symbol, "symbol")


def reference_weights(step: AnalysisContext, strategy: CustomStrategy, start: Start) -> Floats:
    """Returns what the strategy's bet is measured from, for each day from `start` on: its benchmark, or nothing."""
    panel = start.panel.part(slice(start.row, None))
    name, kind = own_benchmark(step, strategy) or (step.benchmark or "", "symbol")
    if strategy.has_active_bet and kind == "strategy":
        return weights_of_strategy(step, panel, name)
    weights = np.equal(panel.symbols, name) & (strategy.has_active_bet and kind == "symbol")
    return np.broadcast_to(weights.astype(float), panel.levels.shape)
