"""Decides a strategy's targets as its backtest reaches their days, and fills them at the next open close."""

from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Bools, Floats
from eigenmart.portfolios.conflicts import Conflict
from eigenmart.portfolios.optimiser import Binding, Decision, optimise
from eigenmart.portfolios.walk import filled
from eigenmart.settings.strategies import CustomStrategy
from eigenmart.tasks.backtests import Start
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.mandates.aims import Aim, load_aims
from eigenmart.tasks.mandates.allowances import larger_allowances, with_allowances
from eigenmart.tasks.mandates.days import MarketDay, market_days
from eigenmart.tasks.mandates.problems import Mandate
from eigenmart.tasks.strategies.calibrator import Calibrator

_COLUMNS = {
    "portfolio_weights": ["date", "symbol", "weight", "is_rebalance"],
    "portfolio_limits": ["date", *Binding._fields],
    "portfolio_conflicts": ["date", "limit_name", "needed", "description"],
}


class OptimisingTrader:
    def __init__(
        self, step: AnalysisContext, name: str, strategy: CustomStrategy, start: Start, rebalances: list[date]
    ) -> None:
        panel = start.panel
        days = sorted(day for day in {*rebalances, *step.calendar.days[-2:]} if day >= step.since)
        self._is_open, self._rebalances, self._mandate = start.is_open, set(rebalances), Mandate.of(step, strategy)
        self._aims = load_aims(step, strategy, panel, days)
        self._calibrator = Calibrator(step, name, strategy, start)
        self._markets = market_days(step, panel, days, strategy)
        self._next = next(self._markets, None)
        self._rows: dict[str, list[tuple[Any, ...]]] = {table: [] for table in _COLUMNS}
        # What the latest day lacks, if anything.
        self.lacking: str | None = "a risk model"

        # Each target that an earlier night has decided, with the weights that it started from.
        decided = start.decided(step, name).filter(pl.col("date") < step.since)
        positions = step.read("portfolio_positions", strategy=name, date=decided["date"].unique().to_list())
        held = panel.weights_by_row(positions)
        self._stored = {row: (own, held.get(row, 0 * own)) for row, own in panel.weights_by_row(decided).items()}
        waiting = [row for row in self._stored if row < start.row]
        self._order = self._stored[max(waiting)] if waiting else None

    @property
    def has_target(self) -> bool:
        return bool(self._rows["portfolio_weights"])

    def trade(self, row: int, held: Floats, is_frozen: Bools) -> Floats | None:
        if self._order is None or not self._is_open[row]:
            return None
        (target, held_then), self._order = self._order, None
        return filled(target, held_then, held, is_frozen)

    def decide(self, row: int, held: Floats) -> None:
        self._calibrator.observe(row, held)
        self._order = self._stored.get(row, self._order)
        if (market := self._next) and market.row == row:
            self._next, target = next(self._markets, None), self._target(market, held)
            if target is not None and market.day in self._rebalances:
                self._order = target, held

    def rows(self) -> dict[str, pl.DataFrame]:
        return {"strategy_calibrations": self._calibrator.rows()} | {
            table: pl.DataFrame(self._rows[table], columns, orient="row", infer_schema_length=None)
            for table, columns in _COLUMNS.items()
        }

    def _target(self, market: MarketDay, held: Floats) -> Floats | None:
        mandate = replace(self._mandate, calibration=self._calibrator.calibration)
        day, aim = market.day, self._aims[market.day]
        self.lacking = mandate.lacks(market, aim)
        if self.lacking:
            return None
        result = _solved(mandate, market, aim, held)
        if isinstance(result, Conflict):
            self._rows["portfolio_conflicts"] += [(day, *own, result.description) for own in result.needed.items()]
            return None
        weights, symbols, is_rebalance = result.weights, market.panel.symbols, day in self._rebalances
        self._rows["portfolio_limits"] += [(day, *own) for own in result.binding]
        self._rows["portfolio_weights"] += [
            (day, symbols[column], float(weights[column]), is_rebalance)
            for column in np.flatnonzero((weights != 0) | (held != 0))
        ]
        return weights


def _solved(mandate: Mandate, market: MarketDay, aim: Aim, held: Floats) -> Decision | Conflict:
    problem = mandate.problem(market, aim, held, mandate.costs.account_value or 1, market.is_eligible)
    allowances = mandate.first_allowances
    while not isinstance(result := optimise(with_allowances(problem, allowances)), Conflict):
        multiple_of = partial(mandate.multiple, market, aim, result.weights)
        if not (larger := larger_allowances(problem, allowances, result.weights, multiple_of)):
            break
        allowances = larger
    return result
