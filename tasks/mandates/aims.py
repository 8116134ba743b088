"""What a strategy aims at on each day: the weights of its target, and the values of its signal."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from eigenmart.errors import UserError
from eigenmart.numerics.arrays import Floats
from eigenmart.prices.panel import Panel
from eigenmart.prices.spelling import nearest, speller
from eigenmart.settings.strategies import CustomStrategy
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.signal_values import built_in_names, feature_matrices, signal_matrices, stored_signals
from eigenmart.tasks.strategy_weights import strategy_weights
from eigenmart.words import some

AIM_READS = ("features", "portfolio_fills", "portfolio_positions", "portfolio_weights", "signal_definitions", "signals")


@dataclass(frozen=True)
class Aim:
    target: Floats | None = None
    values: Floats | None = None


def load_aims(step: AnalysisContext, strategy: CustomStrategy, panel: Panel, days: list[date]) -> dict[date, Aim]:
    """For those of `days` on which the strategy's target exists. Raises if its target or signal never can."""
    targets = _targets(step, strategy.target, panel, days) if strategy.target else {}
    values = _values(step, strategy.signal, panel, days) if strategy.signal else [None] * len(days)
    return {
        day: Aim(targets.get(day), own)
        for day, own in zip(days, values, strict=True)
        if day in targets or not strategy.target
    }


def symbol_of(step: AnalysisContext, name: str, symbols: list[str]) -> str:
    return step.latest_ticker(speller(symbols)(name))


def _targets(step: AnalysisContext, name: str, panel: Panel, days: list[date]) -> dict[date, Floats]:
    """A strategy counts by what it holds, and on its rebalance days by what it is about to.

    A decision to hold nothing is a target too, but a strategy that has not yet started has none.
    """
    if name in step.settings.strategies:
        first = panel.row(days[0].replace(day=1))
        held = strategy_weights(step, panel.part(slice(first, None))).get(name, np.zeros_like(panel.levels[first:]))
        decided = panel.weights_by_row(step.read("portfolio_weights", since=days[0], strategy=name, is_rebalance=True))
        weights = {row: held[row - first] for row in map(panel.row, days) if held[row - first].any()} | decided
        return {panel.days[row]: own for row, own in weights.items()}
    symbol = step.benchmark if name == "benchmark" else symbol_of(step, name, panel.symbols)
    if symbol not in panel.symbols:
        near = nearest(symbol or name, panel.symbols)
        raise UserError(f"its target {symbol or name} is no strategy, and has no prices. The nearest symbol is {near}")
    return dict.fromkeys(days, np.equal(panel.symbols, symbol).astype(float))


def _values(step: AnalysisContext, name: str, panel: Panel, days: list[date]) -> Floats:
    own = stored_signals(step)
    if name in (built_in := built_in_names(step, own)):
        return feature_matrices(step, [name], days, panel.symbols)[name]
    if name not in own:
        raise UserError(
            f"its signal {name} is not stored. Correct the name, or what the run says of the signals file. "
            f"There are {some([*own, *built_in], 8)}"
        )
    if step.read("signal_definitions", signal=name).select(pl.col("uses_undated_sectors")).item():
        raise UserError(f"its signal {name} is neutral to sectors that have no dates, and those tell who survived")
    return signal_matrices(step, [name], days, panel.symbols)[name]
