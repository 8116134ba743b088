"""Every portfolio's forecast, where its risk lies, and how the last forecast turned out."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Floats, Ints
from eigenmart.numerics.lags import span_for
from eigenmart.numerics.long_form import long_rows, with_keys
from eigenmart.prices.currencies import cash_currency
from eigenmart.prices.panel import Panel
from eigenmart.risk.calibration import Multiples
from eigenmart.risk.measures import cash_figures, daily_volatility, forecast_figures, split_risk
from eigenmart.risk.model import MIN_REGRESSION_DAYS
from eigenmart.risk.trades import trade_leaders
from eigenmart.tasks.context import RowsByTable
from eigenmart.tasks.grading import LEAST_GRADED_VOLATILITY, has_gaps
from eigenmart.tasks.risk.books import Portfolios
from eigenmart.tasks.risk.held import Held
from eigenmart.tasks.risk.multiples import calibration_multiples, timing_multiples
from eigenmart.tasks.risk.themes import attribution_rows, risk_by_theme, theme_returns
from eigenmart.tasks.stored_models import MonthModels, StoredModels

ONE_TRADE_DAYS = 126


@dataclass(frozen=True)
class ForecastOptions:
    confidence: float
    one_trade_correlation: float
    days_per_year: dict[date, int]
    benchmark: str | None
    foreign_currencies: list[str | None]
    split_days: frozenset[date]  # on which risk is split by factor and by symbol


def risk_rows(
    panel: Panel, days: list[date], books: Portfolios, stored: StoredModels, options: ForecastOptions
) -> RowsByTable:
    """`books` have a row for each of `days`, which are the panel's last."""
    rows: RowsByTable = defaultdict(list)
    for month in stored.by_month(panel.symbols, options.days_per_year):
        day_rows = np.array([panel.row(day) for day in month.days])
        next_days = [panel.days[row + 1] for row in day_rows if row + 1 < len(panel.days)]
        # The figures for the day after the panel's last are only padding.
        next_rows = np.minimum(day_rows + 1, len(panel.days) - 1)
        earned = np.nan_to_num(panel.total_returns[next_rows])
        if next_days:
            rows["theme_returns"].append(theme_returns(month.themes, next_days, earned))
        if not books.weights:
            continue
        held = _held(books, month, panel, day_rows, panel.row(days[0]), options)
        years = np.array([options.days_per_year[day] for day in month.days])
        timing, calibration = timing_multiples(panel, held, month), calibration_multiples(books, held, month)
        multiples = timing.times(calibration)
        figures = forecast_figures(month.models, held.priced, held.beta_bases, multiples, options.confidence, years)
        figures["tracking_error"] = np.where(held.is_against_cash, figures["volatility"], figures["tracking_error"])
        figures |= {"timing_multiple": timing.total, "active_timing_multiple": timing.active}
        figures |= {"calibration_multiple": calibration.total, "active_calibration_multiple": calibration.active}
        tables = {
            "risk_forecasts": _forecast_rows(held, month, figures, multiples, years),
            "risk_by_theme": risk_by_theme(month, held, years, figures["tracking_error"], multiples),
        }
        if next_days:
            outcomes = _outcomes(month, held.priced, earned, panel.returns[next_rows], figures)
            is_ungraded = held.is_book[:, None] & has_gaps(held.priced, month, panel, next_rows)
            outcomes |= {name: np.where(is_ungraded, np.nan, outcomes[name]) for name in ("z_score", "is_breach")}
            active_z_scores = _active_z_scores(month, held, earned, figures["tracking_error"], years)
            is_active_ungraded = is_ungraded | has_gaps(held.benchmarks, month, panel, next_rows)
            outcomes["active_z_score"] = np.where(is_active_ungraded, np.nan, active_z_scores)
            tables["risk_outcomes"] = held.daily_rows(next_days, outcomes, held.has_positions)
            tables |= attribution_rows(month.themes, held, next_days, earned)
        for table, frame in tables.items():
            rows[table].append(frame)
        for number, day in enumerate(month.days):
            if day in options.split_days:
                for table, frame in _splits(month, number, panel, held, multiples.total[:, number], options).items():
                    rows[table].append(with_keys(frame, date=day))
    for table in rows.keys() & {"risk_forecasts", "risk_outcomes"}:
        rows[table] = [with_keys(pl.concat(rows[table]).fill_nan(None), confidence=options.confidence)]
    return rows


def _held(
    books: Portfolios, month: MonthModels, panel: Panel, rows: Ints, first_row: int, options: ForecastOptions
) -> Held:
    n_priced, names, places = len(panel.symbols), list(books.weights), rows - first_row
    weights = books.stacked(places, n_priced)
    usual = _only_symbol(options.benchmark, panel, rows)
    benchmarks = np.array([_benchmark_weights(books, name, usual, panel, rows, places) for name in names])
    can_be_cash = {name for name, benchmark in books.strategy_benchmarks.items() if benchmark.kind != "symbol"}
    is_against_cash = np.array([[name in can_be_cash] for name in names]) & ~benchmarks.any(axis=-1)
    return Held(
        portfolios=names,
        is_book=np.array([name in books.benchmarks for name in names]),
        symbols=pl.Series(panel.symbols + books.unpriced),
        currencies=pl.Series([*options.foreign_currencies, *map(cash_currency, books.unpriced)], dtype=pl.String),
        rows=rows,
        weights=weights,
        is_covered=np.pad(month.models.is_covered, [(0, 0), (0, len(books.unpriced))]) & np.isfinite(weights),
        priced=np.nan_to_num(weights[..., :n_priced]),
        benchmarks=benchmarks,
        is_against_cash=is_against_cash,
        beta_bases=np.where(is_against_cash[..., None], usual, benchmarks),
    )


def _benchmark_weights(books: Portfolios, name: str, usual: Floats, panel: Panel, rows: Ints, places: Ints) -> Floats:
    """Returns what a portfolio's benchmark holds on the panel's `rows`, which are the `places` in `books`."""
    if name in books.benchmarks:
        return books.benchmarks[name][places]
    if (benchmark := books.strategy_benchmarks.get(name)) is None:
        return usual
    if benchmark.kind == "symbol":
        return _only_symbol(benchmark.name, panel, rows)
    if benchmark.kind == "strategy" and benchmark.name in books.weights:
        return books.weights[benchmark.name][places]
    return np.zeros_like(usual)


def _only_symbol(symbol: str | None, panel: Panel, rows: Ints) -> Floats:
    """Returns the weights of an account that holds only `symbol`, on the `rows` where that has a price."""
    return np.where(np.equal(panel.symbols, symbol or "") & np.isfinite(panel.levels[rows]), 1.0, 0.0)


def _forecast_rows(
    held: Held, month: MonthModels, figures: dict[str, Floats], multiples: Multiples, years: Floats
) -> pl.DataFrame:
    """A book of cash alone has a row too, if it has a benchmark to differ from."""
    of_cash = cash_figures(month.models, held.benchmarks, multiples, years)
    is_cash = held.is_book[:, None] & ~held.has_positions & np.isfinite(of_cash["tracking_error"])
    figures = figures | {name: np.where(is_cash, values, figures[name]) for name, values in of_cash.items()}
    return held.daily_rows(month.days, figures | _sizes(held), held.has_positions | is_cash)


def _sizes(held: Held) -> dict[str, Floats]:
    known = np.nan_to_num(held.weights)
    return {
        "net_weight": known.sum(axis=-1),
        "gross_weight": np.abs(known).sum(axis=-1),
        "uncovered_weight": np.abs(known).sum(axis=-1, where=~held.is_covered),
        "n_uncovered": ((held.weights != 0) & ~held.is_covered).sum(axis=-1),
    }


def _outcomes(
    month: MonthModels, weights: Floats, earned: Floats, returns: Floats, forecasts: dict[str, Floats]
) -> dict[str, Floats]:
    """Each portfolio's return on the next day, and its parts. `returns` leave out the moves across gaps."""
    models = month.models
    by_factor = models.exposures_of(weights) * models.factor_returns(returns, month.is_fitted)
    covered = np.vecdot(weights, earned * models.is_covered)
    volatility = daily_volatility(models, weights) * forecasts["timing_multiple"] * forecasts["calibration_multiple"]
    z_scores = covered / volatility
    return {
        "total_return": np.vecdot(weights, earned),
        "factor_return": by_factor.sum(axis=-1),
        "market_return": by_factor[..., 0],
        "specific_return": covered - by_factor.sum(axis=-1),
        "uncovered_return": np.vecdot(weights, earned * ~models.is_covered),
        "z_score": z_scores,
        "is_breach": np.where(np.isnan(z_scores), np.nan, covered < -forecasts["value_at_risk"]),
        "forecast_variance": volatility**2,
    }


def _active_z_scores(month: MonthModels, held: Held, earned: Floats, tracking_errors: Floats, years: Floats) -> Floats:
    """Returns the next day's return less the benchmark's, over the daily tracking error that was forecast."""
    active = np.vecdot(held.priced - held.benchmarks, earned * month.models.is_covered)
    daily = tracking_errors / np.sqrt(years)
    z_scores: Floats = active / np.where(daily > LEAST_GRADED_VOLATILITY, daily, np.nan)
    return z_scores


def _splits(
    month: MonthModels, number: int, panel: Panel, held: Held, multiples: Floats, options: ForecastOptions
) -> dict[str, pl.DataFrame]:
    """The rows of risk_by_factor and risk_by_symbol for one of the month's days."""
    model, row, weights = month.models[number], held.rows[number], held.weights[:, number]
    is_counted = held.is_covered[:, number] & (weights != 0)
    split = split_risk(model, held.priced[:, number], multiples)
    annualised = np.sqrt(options.days_per_year[month.days[number]])
    portfolios, has_risk = pl.Series(held.portfolios), is_counted.any(axis=1)
    by_factor = long_rows(
        {"portfolio": portfolios.filter(has_risk)},
        {"factor_id": np.arange(len(month.factor_names) + 1), "name": ["specific", *month.factor_names]},
        exposure=np.insert(split.exposures, 0, np.nan, axis=1)[has_risk],
        contribution=np.column_stack([split.specific, split.by_factor])[has_risk] * annualised,
    ).filter((pl.col("factor_id") <= model.exposures.shape[1]) | (pl.col("exposure") != 0))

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
