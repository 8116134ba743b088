"""Decides what a custom strategy is measured against. Later steps and the views read it from strategy_benchmarks."""

from eigenmart.settings.strategies import CustomStrategy
from eigenmart.tasks.backtests import Benchmark
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.mandates.aims import symbol_of


def own_benchmark(step: AnalysisContext, strategy: CustomStrategy) -> Benchmark | None:
    """Returns the strategy's target, or cash if it is market-neutral. None stands for the universe's benchmark."""
    target = strategy.target
    if not target:
        return Benchmark("cash", "cash") if strategy.net == (0, 0) else None
    if target in step.settings.strategies:
        return Benchmark(target, "strategy")
    if target == "benchmark":
        return None
    symbol = symbol_of(step, target, step.market.symbols)
    return None if symbol == step.benchmark else Benchmark(symbol, "symbol")
