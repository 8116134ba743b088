"""The risk step: every portfolio's forecast, where its risk lies, and how the last forecast turned out."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from eigenmart.arrays import Bools, Floats
from eigenmart.risk_fit import MIN_REGRESSION_DAYS
from eigenmart.risk_measures import daily_volatility, effective_bets, split_risk, tail_multiples, trade_leaders
from eigenmart.risk_model import RiskModel
from tasks.frames import long_rows, with_keys
from tasks.panel import Panel
from tasks.risk.books import HOLDINGS, Book, read_books, stacked_weights
from tasks.risk.models import MonthModels, models_of, panel_for, part_for
from tasks.settings.risk import RiskSettings
from tasks.step import Analysis, DateBatch, Rows

_TABLES = ("risk_forecasts", "risk_outcomes", "risk_by_factor", "risk_by_symbol")
_DAYS_PER_BATCH = 504
_ONE_TRADE_DAYS = 126
_NAMES_IN_NOTE = 10


@dataclass(frozen=True)
class Context:
    settings: RiskSettings
    days_per_year: int
    benchmark: str | None
    study_days: frozenset[date]


@dataclass(frozen=True)
class _Held:
    """Arrays are (n_books, n_days, n_symbols), for the days of one month's models."""

    portfolios: list[str]
    symbols: pl.Series  # the panel's, then those with no prices
    weights: Floats  # NaN where unknown
    is_covered: Bools
    priced: Floats  # the known weights of the panel's symbols


def report_risk(step: Analysis) -> None:
    """Forecasts, splits, attribution and the report card. Runs after the portfolios."""
    settings, calendar = step.settings.risk, step.market.calendar
    first = calendar.position(step.since)
    # A day's outcome is measured against the forecast of the day before.
    recent = step.panel(1)
    panel = panel_for(step, recent.days[0])
    books = read_books(step, recent)
    context = Context(settings, step.market.days_per_year, step.market.benchmark, frozenset(step.study_days()))

    def arguments(batch: DateBatch) -> tuple[Any, ...]:
        rows = slice(max(0, recent.row(batch.days[0]) - 1), recent.row(batch.days[-1]) + 1)
        days = recent.days[rows]
        return part_for(panel, days, settings), days, {name: book.part(rows) for name, book in books.items()}, context

    for batch, rows in step.map(risk_rows, step.date_batches(calendar.days[first:], _DAYS_PER_BATCH), arguments):
        step.write_batch(batch, rows, _TABLES)
    _note_uncovered(step)


def risk_rows(panel: Panel, days: list[date], books: dict[str, Book], context: Context) -> Rows:
    """`books` have a row for each of `days`, which are the panel's last."""
    rows: Rows = defaultdict(list)
    if not books:
        return rows
    all_weights, unpriced = stacked_weights(books)
    gross_values = np.array([book.gross_values for book in books.values()])
    symbols, first_row = pl.Series(panel.symbols + unpriced), panel.row(days[0])
    held_days = [days[row] for row in np.flatnonzero(all_weights.any(axis=(0, 2)))]
    for month in models_of(panel, held_days, context.settings):
        weights = all_weights[:, month.rows - first_row]
        is_covered = np.pad(month.models.is_covered, [(0, 0), (0, len(unpriced))]) & np.isfinite(weights)
        held = _Held(list(books), symbols, weights, is_covered, np.nan_to_num(weights[..., : len(panel.symbols)]))
        volatilities = daily_volatility(month.models, held.priced)

        forecasts = _forecasts(month.models, panel, held.priced, volatilities, context) | _sizes(held)
        forecasts["gross_value"] = gross_values[:, month.rows - first_row]
        rows["risk_forecasts"].append(_daily_rows(held, month.days, forecasts))
        next_days = [panel.days[row + 1] for row in month.rows if row + 1 < len(panel.days)]
        if next_days:
            outcomes = _outcomes(month, panel, held.priced, volatilities, context)
            rows["risk_outcomes"].append(_daily_rows(held, next_days, outcomes))

        for number, day in enumerate(month.days):
            if day in context.study_days:
                for table, frame in _splits(month, number, panel, held, context).items():
                    rows[table].append(with_keys(frame, date=day))
    for table in rows.keys() & {"risk_forecasts", "risk_outcomes"}:
        rows[table] = [with_keys(pl.concat(rows[table]).fill_nan(None), confidence=context.settings.confidence)]
    return rows


def _daily_rows(held: _Held, dates: list[date], figures: dict[str, Floats]) -> pl.DataFrame:
    """A row wherever a book holds something. `dates` label the month's days, from its first."""
    books, days = np.nonzero(held.weights[:, : len(dates)].any(axis=-1))
    keys = {"portfolio": pl.Series(held.portfolios)[books], "date": pl.Series(dates)[days]}
    return pl.DataFrame(keys | {name: values[books, days] for name, values in figures.items()})


def _forecasts(
    models: RiskModel, panel: Panel, weights: Floats, volatilities: Floats, context: Context
) -> dict[str, Floats]:
    """Each result is (n_books, n_days), like `volatilities`."""
    betas = np.full(volatilities.shape, np.nan)
    if context.benchmark in panel.symbols:
        benchmark = np.zeros(len(panel.symbols))
        benchmark[panel.symbols.index(context.benchmark)] = 1
        betas = np.vecdot(weights, models.covariances_with(benchmark)) / daily_volatility(models, benchmark) ** 2
    at_risk, shortfall = tail_multiples(context.settings.confidence)
    return {
        "volatility": volatilities * np.sqrt(context.days_per_year),
        "beta": np.where(volatilities > 0, betas, np.nan),
        "value_at_risk": at_risk * volatilities,
        "expected_shortfall": shortfall * volatilities,
        "effective_bets": effective_bets(models, weights),
    }


def _sizes(held: _Held) -> dict[str, Floats]:
    known = np.nan_to_num(held.weights)
    return {
        "net_weight": known.sum(axis=-1),
        "gross_weight": np.abs(known).sum(axis=-1),
        "uncovered_weight": np.abs(known).sum(axis=-1, where=~held.is_covered),
        "n_uncovered": ((held.weights != 0) & ~held.is_covered).sum(axis=-1),
    }


def _outcomes(
    month: MonthModels, panel: Panel, weights: Floats, volatilities: Floats, context: Context
) -> dict[str, Floats]:
    """What the next day made of each book. The panel's last day has none, and its figures mean nothing."""
    models, next_rows = month.models, np.minimum(month.rows + 1, len(panel.days) - 1)
    earned = np.nan_to_num(panel.total_returns[next_rows])
    by_factor = models.exposures_of(weights) * models.factor_returns(panel.returns[next_rows], month.is_fitted)
    covered = np.vecdot(weights, earned * models.is_covered)
    z_scores = covered / volatilities
    at_risk, _ = tail_multiples(context.settings.confidence)
    return {
        "total_return": np.vecdot(weights, earned),
        "factor_return": by_factor.sum(axis=-1),
        "market_return": by_factor[..., 0],
        "specific_return": covered - by_factor.sum(axis=-1),
        "uncovered_return": np.vecdot(weights, earned * ~models.is_covered),
        "z_score": z_scores,
        "is_breach": np.where(np.isnan(z_scores), np.nan, z_scores < -at_risk),
    }


def _splits(month: MonthModels, number: int, panel: Panel, held: _Held, context: Context) -> dict[str, pl.DataFrame]:
    """The rows of risk_by_factor and risk_by_symbol for one of the month's days."""
    model, row, weights = month.models[number], month.rows[number], held.weights[:, number]
    is_counted = held.is_covered[:, number] & (weights != 0)
    split, annualised = split_risk(model, held.priced[:, number]), np.sqrt(context.days_per_year)
    portfolios, has_risk = pl.Series(held.portfolios), is_counted.any(axis=1)
    by_factor = long_rows(
        {"portfolio": portfolios.filter(has_risk)},
        {"factor_id": np.arange(len(month.factor_names) + 1), "name": ["specific", *month.factor_names]},
        exposure=np.insert(split.exposures, 0, np.nan, axis=1)[has_risk],
        contribution=np.column_stack([split.specific, split.by_factor])[has_risk] * annualised,
    )

    contributions, trades = np.full((2, *weights.shape), np.nan)
    recent, own_risks = panel.returns[row - _ONE_TRADE_DAYS + 1 : row + 1], np.sqrt(model.variances)
    for book in np.flatnonzero(has_risk):
        counted = np.flatnonzero(is_counted[book])
        contributions[book, counted] = split.by_symbol[book, counted] * annualised
        sizes = np.abs(weights[book, counted]) * own_risks[counted]
        leaders = trade_leaders(recent[:, counted], sizes, context.settings.one_trade_correlation)
        trades[book, counted] = counted[leaders]

    books, columns = cells = np.nonzero(weights)
    reasons: list[str | None] = [None] * len(books)
    for cell in np.flatnonzero(~is_counted[cells]):
        reasons[cell] = _uncovered_reason(panel.levels[row], columns[cell], weights[books[cell], columns[cell]])
    by_symbol = pl.DataFrame(
        {
            "portfolio": portfolios[books],
            "symbol": held.symbols[columns],
            "weight": weights[cells],
            "contribution": contributions[cells],
            "trade": held.symbols.gather(pl.Series(trades[cells], nan_to_null=True).cast(pl.UInt32)),
            "uncovered_reason": pl.Series(reasons, dtype=pl.String),
        }
    )
    return {"risk_by_factor": by_factor, "risk_by_symbol": by_symbol}


def _uncovered_reason(levels: Floats, column: int, weight: float) -> str:
    if column >= len(levels) or np.isnan(levels[column]):
        return "the source has no prices for it"
    if np.isnan(weight):
        return "it has no price to value its shares at"
    return f"it had under {MIN_REGRESSION_DAYS} returns at the month's start, or never moved"


def _note_uncovered(step: Analysis) -> None:
    latest = step.read("risk_by_symbol", since=step.market.calendar.days[-1], portfolio=HOLDINGS)
    uncovered = latest.drop_nulls("uncovered_reason").sort(pl.col("weight").abs(), descending=True, maintain_order=True)
    listed = [
        f"{symbol} ({'unknown weight' if weight is None else f'{weight:.1%}'})"
        for symbol, weight in uncovered.select("symbol", "weight").head(_NAMES_IN_NOTE).iter_rows()
    ]
    if listed:
        more = f" and {len(uncovered) - len(listed)} more" if len(uncovered) > len(listed) else ""
        step.note(f"The holdings' risk leaves out {', '.join(listed)}{more}. risk_by_symbol says why.")
