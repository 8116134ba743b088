"""Every portfolio's forecast, where its risk lies, and how the last forecast turned out."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Bools, Floats
from eigenmart.numerics.lags import span_for
from eigenmart.numerics.long_form import long_rows, with_keys
from eigenmart.prices.panel import Panel
from eigenmart.risk.measures import daily_volatility, effective_bets, split_risk, tail_multiples, trade_leaders
from eigenmart.risk.model import MIN_REGRESSION_DAYS
from eigenmart.tasks.context import RowsByTable
from eigenmart.tasks.risk.books import Portfolios
from eigenmart.tasks.risk.models import MonthModels, StoredModels

ONE_TRADE_DAYS = 126


@dataclass(frozen=True)
class ForecastOptions:
    confidence: float
    one_trade_correlation: float
    days_per_year: dict[date, int]
    benchmark: str | None
    split_days: frozenset[date]  # on which risk is split by factor and by symbol


@dataclass(frozen=True)
class _Held:
    """Arrays are (n_books, n_days, n_symbols), for the days of one month's models."""

    portfolios: list[str]
    symbols: pl.Series  # the panel's, then those with no prices
    weights: Floats  # NaN where unknown
    is_covered: Bools
    priced: Floats  # the known weights of the panel's symbols


def risk_rows(
    panel: Panel, days: list[date], books: Portfolios, stored: StoredModels, options: ForecastOptions
) -> RowsByTable:
    """`books` have a row for each of `days`, which are the panel's last."""
    rows: RowsByTable = defaultdict(list)
    if not books.weights:
        return rows
    all_weights, unpriced = books.stacked(len(panel.symbols)), books.unpriced
    usual_benchmark = np.broadcast_to(np.equal(panel.symbols, options.benchmark or ""), (len(days), len(panel.symbols)))
    symbols, first_row = pl.Series(panel.symbols + unpriced), panel.row(days[0])
    held_days = [days[row] for row in np.flatnonzero(all_weights.any(axis=(0, 2)))]
    for month in stored.by_month(panel, held_days, options.days_per_year):
        weights = all_weights[:, month.rows - first_row]
        is_covered = np.pad(month.models.is_covered, [(0, 0), (0, len(unpriced))]) & np.isfinite(weights)
        held = _Held(
            list(books.weights), symbols, weights, is_covered, np.nan_to_num(weights[..., : len(panel.symbols)])
        )
        volatilities = daily_volatility(month.models, held.priced)

        benchmarks = [books.benchmarks.get(name, usual_benchmark)[month.rows - first_row] for name in held.portfolios]
        forecasts = _forecasts(month, held.priced, np.array(benchmarks, float), volatilities, options) | _sizes(held)
        rows["risk_forecasts"].append(_daily_rows(held, month.days, forecasts))
        next_days = [panel.days[row + 1] for row in month.rows if row + 1 < len(panel.days)]
        if next_days:
            outcomes = _outcomes(month, panel, held.priced, volatilities, options)
            rows["risk_outcomes"].append(_daily_rows(held, next_days, outcomes))

        for number, day in enumerate(month.days):
            if day in options.split_days:
                for table, frame in _splits(month, number, panel, held, options).items():
                    rows[table].append(with_keys(frame, date=day))
    for table in rows.keys() & {"risk_forecasts", "risk_outcomes"}:
        rows[table] = [with_keys(pl.concat(rows[table]).fill_nan(None), confidence=options.confidence)]
    return rows


def _daily_rows(held: _Held, dates: list[date], figures: dict[str, Floats]) -> pl.DataFrame:
    """A row wherever a book holds something. `dates` label the month's days, from its first."""
    books, days = np.nonzero(held.weights[:, : len(dates)].any(axis=-1))
    keys = {"portfolio": pl.Series(held.portfolios)[books], "date": pl.Series(dates)[days]}
    return pl.DataFrame(keys | {name: values[books, days] for name, values in figures.items()})


def _forecasts(
    month: MonthModels, weights: Floats, benchmarks: Floats, volatilities: Floats, options: ForecastOptions
) -> dict[str, Floats]:
    """Each result is (n_books, n_days), like `volatilities`."""
    models, annualised = month.models, np.sqrt([options.days_per_year[day] for day in month.days])
    betas = np.vecdot(weights, models.covariances_with(benchmarks)) / daily_volatility(models, benchmarks) ** 2
    betas[np.isnan(volatilities)] = np.nan
    at_risk, shortfall = tail_multiples(options.confidence)
    return {
        "volatility": volatilities * annualised,
        "beta": betas,
        "tracking_error": np.where(
            np.isnan(betas), np.nan, np.sqrt(models.variance(weights - benchmarks)) * annualised
        ),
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
    month: MonthModels, panel: Panel, weights: Floats, volatilities: Floats, options: ForecastOptions
) -> dict[str, Floats]:
    """Each book's return on the next day, and its parts. The figures of the panel's last day are only padding."""
    models, next_rows = month.models, np.minimum(month.rows + 1, len(panel.days) - 1)
    earned = np.nan_to_num(panel.total_returns[next_rows])
    by_factor = models.exposures_of(weights) * models.factor_returns(panel.returns[next_rows], month.is_fitted)
    covered = np.vecdot(weights, earned * models.is_covered)
    z_scores = covered / volatilities
    at_risk, _ = tail_multiples(options.confidence)
    return {
        "total_return": np.vecdot(weights, earned),
        "factor_return": by_factor.sum(axis=-1),
        "market_return": by_factor[..., 0],
        "specific_return": covered - by_factor.sum(axis=-1),
        "uncovered_return": np.vecdot(weights, earned * ~models.is_covered),
        "z_score": z_scores,
        "is_breach": np.where(np.isnan(z_scores), np.nan, z_scores < -at_risk),
    }


def _splits(
    month: MonthModels, number: int, panel: Panel, held: _Held, options: ForecastOptions
) -> dict[str, pl.DataFrame]:
    """The rows of risk_by_factor and risk_by_symbol for one of the month's days."""
    model, row, weights = month.models[number], month.rows[number], held.weights[:, number]
    is_counted = held.is_covered[:, number] & (weights != 0)
    split, annualised = split_risk(model, held.priced[:, number]), np.sqrt(options.days_per_year[month.days[number]])
    portfolios, has_risk = pl.Series(held.portfolios), is_counted.any(axis=1)
    by_factor = long_rows(
        {"portfolio": portfolios.filter(has_risk)},
        {"factor_id": np.arange(len(month.factor_names) + 1), "name": ["specific", *month.factor_names]},
        exposure=np.insert(split.exposures, 0, np.nan, axis=1)[has_risk],
        contribution=np.column_stack([split.specific, split.by_factor])[has_risk] * annualised,
    )

    contributions, trades = np.full((2, *weights.shape), np.nan)
    recent, own_risks = panel.returns[row - ONE_TRADE_DAYS + 1 : row + 1], np.sqrt(model.variances)
    for book in np.flatnonzero(has_risk):
        counted = np.flatnonzero(is_counted[book])
        contributions[book, counted] = split.by_symbol[book, counted] * annualised
        sizes = np.abs(weights[book, counted]) * own_risks[counted]
        span = span_for(panel.closing_hours[counted])
        leaders = trade_leaders(recent[:, counted], sizes, options.one_trade_correlation, span)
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
