"""The stress step: every portfolio in each scenario, on the days whose risk is split by position."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from eigenmart.errors import UserError
from eigenmart.numerics.arrays import Floats
from eigenmart.numerics.long_form import by_symbol, with_keys
from eigenmart.risk.stress import Outcome, replay, shock
from eigenmart.tasks.batches import DateBatch
from eigenmart.tasks.context import AnalysisContext, RowsByTable
from eigenmart.tasks.step import PRICES, Step
from eigenmart.tasks.stored_models import MODEL_TABLES, MonthModels, StoredModels

_DAYS_PER_BATCH = 60


@dataclass(frozen=True)
class _Scenarios:
    symbols: list[str]
    periods: dict[str, tuple[date, Floats]]  # the end of each, and every symbol's return
    shocks: dict[str, dict[str, float]]
    days_per_year: dict[date, int]
    latest_days: list[date]


def stress_portfolios(step: AnalysisContext) -> None:
    symbols, scenarios = step.market.symbols, step.settings.all_scenarios
    shocks = {
        name: {step.latest_ticker(subject): move for subject, move in scenario.shocks.items()}
        for name, scenario in scenarios.items()
        if scenario.shocks
    }
    known = _Scenarios(symbols, _periods(step), shocks, step.days_per_year, step.calendar.days[-2:])
    days = step.read("risk_models", ["date"], since=step.since)["date"].to_list() if known.periods or shocks else []
    if not days:
        for table in STRESS.writes:
            step.write(table, [], since=step.since)
        return

    def arguments(batch: DateBatch) -> tuple[Any, ...]:
        columns = ["portfolio", "date", "symbol", "weight"]
        positions = step.read("risk_by_symbol", columns, since=batch.days[0], until=batch.days[-1])
        return positions, StoredModels.load(step.read, batch.days), known

    for batch, (rows, faults) in step.map(stress_rows, step.date_batches(days, _DAYS_PER_BATCH), arguments):
        step.write_batch(batch, rows, STRESS.writes)
        for name, fault in faults.items():
            step.note(f"The scenario {name} is left out. {fault}")


def _periods(step: AnalysisContext) -> dict[str, tuple[date, Floats]]:
    """Those that the prices cover."""
    first_day, last_day, periods = step.calendar.days[0], step.calendar.days[-1], {}
    for name, own in step.settings.all_scenarios.items():
        if own.start and own.end and first_day <= own.start and own.end <= last_day:
            rows = step.query("period_returns", start=own.start, end=own.end)
            if rows.height:
                periods[name] = own.end, by_symbol(step.market.symbols, rows, "total_return", np.nan)
        if own.start and name in step.settings.scenarios and name not in periods:
            step.note(f"The scenario {name} is left out. The prices, from {first_day} to {last_day}, do not cover it.")
    return periods


def stress_rows(positions: pl.DataFrame, stored: StoredModels, known: _Scenarios) -> tuple[RowsByTable, dict[str, str]]:
    """The rows, and why any scenario cannot be applied on the latest day."""
    rows: RowsByTable = defaultdict(list)
    faults: dict[str, str] = {}
    columns = known.symbols + sorted(set(positions["symbol"].unique()) - set(known.symbols))
    for month in stored.by_month(known.symbols, known.days_per_year):
        for number, day in enumerate(month.days):
            held = positions.filter(date=day).partition_by("portfolio")
            weights = np.array([by_symbol(columns, own, "weight", 0) for own in held]).reshape(len(held), len(columns))
            portfolios = pl.Series([own["portfolio"][0] for own in held], dtype=pl.String)
            for name, outcome in _outcomes(
                month, number, known, faults if day == known.latest_days[-1] else {}
            ).items():
                results = pl.DataFrame({"portfolio": portfolios} | outcome.of(weights))
                rows["stress_results"].append(with_keys(results, date=day, scenario=name))
                if day in known.latest_days:
                    returns = pl.DataFrame(
                        {"symbol": known.symbols, "total_return": outcome.returns, "is_estimated": outcome.is_estimated}
                    )
                    rows["scenario_returns"].append(with_keys(returns.drop_nans(), date=day, scenario=name))
    return rows, faults


def _outcomes(month: MonthModels, number: int, known: _Scenarios, faults: dict[str, str]) -> dict[str, Outcome]:
    model, day = month.models[number], month.days[number]
    outcomes = {name: replay(model, returns) for name, (end, returns) in known.periods.items() if end <= day}
    for name, moves in known.shocks.items():
        try:
            outcomes[name] = shock(model, month.themes, known.symbols, moves)
        except UserError as error:
            faults[name] = str(error)
    return outcomes


STRESS = Step(
    name="stress",
    work=stress_portfolios,
    settings=("all_scenarios", "risk.crises", "scenarios"),
    reads=(*PRICES, *MODEL_TABLES, "renames", "risk_by_symbol", "risk_models", "trading_weeks"),
    writes=("stress_results", "scenario_returns"),
)
