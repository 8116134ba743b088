"""What a strategy aims at on each day: the weights of its target, and the values of its signal."""

from bisect import bisect_right
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl

from eigenmart.errors import UserError
from eigenmart.numerics.arrays import Floats
from eigenmart.prices.panel import Panel
from eigenmart.prices.spelling import nearest, speller
from eigenmart.settings.strategies import CustomStrategy
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.schedules import built_in_rebalances
from eigenmart.tasks.signal_values import built_in_names, feature_matrices, signal_matrices, stored_signals
from eigenmart.tasks.strategy_weights import weights_of_strategy
from eigenmart.words import some

AIM_READS = ("features", "portfolio_fills", "portfolio_positions", "portfolio_weights", "signal_definitions", "signals")


@dataclass(frozen=True)
class Aim:
    target: Floats | None = None
    values: Floats | None = None
    most_scored: int = 0  # the most members that the signal had values for on one day of the past year
    lacking: str | None = None  # what the strategy needs, on a day when the target that it should have is missing


def load_aims(step: AnalysisContext, strategy: CustomStrategy, panel: Panel, days: list[date]) -> dict[date, Aim]:
    """Returns the aim on each of `days`. Raises if the strategy's target or signal can never exist."""
    aims = _targets(step, strategy.target, panel, days) if strategy.target else dict.fromkeys(days, Aim())
    if not strategy.signal:
        return aims
    values, peaks = _latest_values(step, strategy.signal, panel, days), _most_scored(step, strategy.signal, days)
    return {day: replace(aims[day], values=values[row], most_scored=peaks[day]) for row, day in enumerate(days)}


def built_in_aims(step: AnalysisContext, name: str, panel: Panel, days: list[date]) -> dict[date, Aim]:
    """Returns the built-in strategy's stored target on each of `days`, or what the strategy lacks on that day."""
    targets = panel.weights_by_row(step.read("portfolio_weights", since=days[0], strategy=name, date=days))
    aims = dict.fromkeys(days, Aim(lacking=_needs_of(name)))
    return aims | {panel.days[row]: Aim(weights) for row, weights in targets.items()}


def symbol_of(step: AnalysisContext, name: str, symbols: list[str]) -> str:
    return step.latest_ticker(speller(symbols)(name))


def _targets(step: AnalysisContext, name: str, panel: Panel, days: list[date]) -> dict[date, Aim]:
    if name in step.settings.strategies:
        return _strategy_targets(step, name, panel, days)
    symbol = step.benchmark if name == "benchmark" else symbol_of(step, name, panel.symbols)
    if symbol not in panel.symbols:
        near = nearest(symbol or name, panel.symbols)
        raise UserError(f"its target {symbol or name} is no strategy, and has no prices. The nearest symbol is {near}")
    return dict.fromkeys(days, Aim(np.equal(panel.symbols, symbol).astype(float)))


def _strategy_targets(step: AnalysisContext, name: str, panel: Panel, days: list[date]) -> dict[date, Aim]:
    """A strategy counts by what it holds, and on its rebalance days by what it is about to hold.

    A decision to hold nothing is a target too. Holdings that have drifted past a missed rebalance are not.
    """
    first = panel.row(days[0].replace(day=1))
    held = weights_of_strategy(step, panel.part(slice(first, None)), name)
    decided = panel.weights_by_row(step.read("portfolio_weights", since=days[0], strategy=name, is_rebalance=True))
    proposed = built_in_aims(step, name, panel, days)
    has_target = built_in_rebalances(step, name)
    rebalances = list(has_target)

    def aim_on(day: date) -> Aim:
        row, n_rebalances = panel.row(day), bisect_right(rebalances, day)
        if row in decided:
            return Aim(decided[row])
        if n_rebalances and not has_target[latest := rebalances[n_rebalances - 1]]:
            lacking = f"a target from {name}, which had none on {latest} because it needs {_needs_of(name)}"
            return Aim(lacking=lacking) if proposed[day].lacking else proposed[day]
        if held[row - first].any():
            return Aim(held[row - first])
        return Aim(lacking=f"a target from {name}, which holds nothing")

    return {day: aim_on(day) for day in days}


def _needs_of(built_in: str) -> str:
    """Says what a built-in strategy lacks on a day when it has no target."""
    if built_in == "cap_weighted":
        return "current market caps for half of the members. Bring the market caps in `attributes` up to date"
    return "enough members with a long enough history of returns"


def _most_scored(step: AnalysisContext, name: str, days: list[date]) -> dict[date, int]:
    """The count is 0 for a built-in feature, which comes from the prices and cannot expire."""
    return dict(step.query("signals/most_scored", signal=name, days=days, first_day=days[0]).iter_rows())


def _latest_values(step: AnalysisContext, name: str, panel: Panel, days: list[date]) -> Floats:
    """Returns the signal's values on each of `days`. A symbol that has none on a holiday keeps its last close's."""
    rows = np.arange(len(panel.days))[:, None]
    asked = [panel.row(day) for day in days]
    last_open = np.maximum.accumulate(rows * ~panel.is_on_holiday, axis=0)[asked]
    wanted = np.union1d(last_open, asked)
    values = _values(step, name, panel, [panel.days[row] for row in wanted])
    on_the_day = values[np.searchsorted(wanted, asked)]
    at_last_close = np.take_along_axis(values, np.searchsorted(wanted, last_open), axis=0)
    return np.where(np.isnan(on_the_day), at_last_close, on_the_day)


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
