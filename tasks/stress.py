"""The stress step: every portfolio in each scenario, on the days whose risk is split by position."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from eigenmart.books.repricing import HeldOptions, held_options, scenario_figures, with_implied_volatilities
from eigenmart.errors import UserError
from eigenmart.numerics.arrays import Floats
from eigenmart.numerics.long_form import by_symbol, with_keys
from eigenmart.prices.currencies import cash_currency
from eigenmart.risk.stress import Outcome, replay, shock
from eigenmart.tasks.batches import DateBatch
from eigenmart.tasks.context import AnalysisContext, RowsByTable
from eigenmart.tasks.step import PRICES, Step
from eigenmart.tasks.stored_models import MODEL_TABLES, StoredModels

_MOST_DAYS, _CELLS_PER_BATCH = 60, 100_000


@dataclass(frozen=True)
class _Scenarios:
    symbols: list[str]
    foreign_currencies: list[str | None]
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
    known = _Scenarios(
        symbols, step.foreign_currencies, _periods(step), shocks, step.days_per_year, step.calendar.days[-2:]
    )
    days = step.read("risk_models", ["date"], since=step.since)["date"].to_list() if known.periods or shocks else []
    if not days:
        for table in STRESS.writes:
            step.write(table, [], since=step.since)
        return

    def arguments(batch: DateBatch) -> tuple[Any, ...]:
        columns = ["portfolio", "date", "symbol", "weight"]
        positions = step.read("risk_by_symbol", columns, since=batch.days[0], until=batch.days[-1])
        options = with_implied_volatilities(step.query("held_options", days=batch.days))
        return positions, options, StoredModels.load(step.read, batch.days), known

    batches = step.date_batches(days, min(_MOST_DAYS, 1 + _CELLS_PER_BATCH // len(symbols)))
    for batch, (rows, faults) in step.map(stress_rows, batches, arguments):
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


def stress_rows(
    positions: pl.DataFrame, options: pl.DataFrame, stored: StoredModels, known: _Scenarios
) -> tuple[RowsByTable, dict[str, str]]:
    """The rows, and why any scenario cannot be applied on the latest day."""
    rows: RowsByTable = defaultdict(list)
    faults: dict[str, str] = {}
    for month in stored.by_month(known.symbols, known.days_per_year):
        for number, day in enumerate(month.days):
            held, model = positions.filter(date=day), month.models[number]
            lines = set(held["symbol"])
            columns = known.symbols + sorted(lines.difference(known.symbols))
            currencies = [*known.foreign_currencies, *map(cash_currency, columns[len(known.symbols) :])]
            unmodelled = [code if line in lines else None for line, code in zip(columns, currencies, strict=True)]
            outcomes = {name: replay(model, returns) for name, (end, returns) in known.periods.items() if end <= day}
            for name, moves in known.shocks.items():
                try:
                    outcomes[name] = shock(model, month.themes, known.symbols, moves, unmodelled)
                except UserError as error:
                    faults |= {name: str(error)} if day == known.latest_days[-1] else {}
            days_options = options.filter(date=day)
            # A book whose deltas cancel has no weights, but its options still gain or lose.
            portfolios = sorted({*held["portfolio"].unique(), *days_options["portfolio"]})
            repriced = held_options(days_options, portfolios, known.symbols, model, known.days_per_year[day])
            for table, frame in _day_rows(outcomes, portfolios, held, repriced, columns, day in known.latest_days):
                rows[table].append(with_keys(frame, date=day))
    return rows, faults


def _day_rows(
    outcomes: dict[str, Outcome],
    portfolios: list[str],
    held: pl.DataFrame,
    options: HeldOptions,
    columns: list[str],
    is_latest: bool,
) -> Iterator[tuple[str, pl.DataFrame]]:
    weights = np.array([by_symbol(columns, held.filter(portfolio=name), "weight", 0) for name in portfolios])
    for name, outcome in outcomes.items():
        if portfolios:
            results = pl.DataFrame({"portfolio": portfolios} | scenario_figures(outcome, weights, options))
            yield "stress_results", with_keys(results, scenario=name)
        if is_latest:
            figures = {"total_return": outcome.returns, "is_estimated": outcome.is_estimated}
            returns = pl.DataFrame({"symbol": columns[: len(outcome.returns)]} | figures).drop_nans()
            yield "scenario_returns", with_keys(returns, scenario=name)


STRESS = Step(
    name="stress",
    work=stress_portfolios,
    settings=("all_scenarios", "risk.crises", "scenarios"),
    reads=(
        *PRICES,
        *MODEL_TABLES,
        "book_positions",
        "book_returns",
        "book_snapshots",
        "renames",
        "risk_by_symbol",
        "risk_models",
        "symbols.currency",
        "trading_weeks",
    ),
    writes=("stress_results", "scenario_returns"),
)
