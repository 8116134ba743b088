"""The risk step: every portfolio's forecast, where its risk lies, and how the last forecast turned out."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from eigenmart.arrays import Bools, Floats
from eigenmart.risk_fit import MIN_REGRESSION_DAYS
from eigenmart.risk_measures import effective_bets, split_risk, tail_multiples, trade_leaders
from tasks.frames import long_rows, with_keys
from tasks.panel import Panel
from tasks.risk.books import HOLDINGS, Book, read_books
from tasks.risk.models import DayModel, models_of, panel_for, part_for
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
    n_symbols, first_row = len(panel.symbols), panel.row(days[0])
    model_days, forecasts, outcomes = [], [], []
    for dated in models_of(panel, days, context.settings):
        position = dated.row - first_row
        held = [book.weights[position] for book in books.values()]
        priced = np.nan_to_num([weights[:n_symbols] for weights in held])
        model_days.append(dated.day)
        forecasts.append(
            _forecasts(dated, panel, priced, context)
            | _sizes(dated, held)
            | {"gross_value": np.array([book.gross_values[position] for book in books.values()])}
        )
        if dated.day < days[-1]:
            outcomes.append(_outcomes(dated, panel, priced, context) | {"n_held": forecasts[-1]["n_held"]})
        if dated.day in context.study_days:
            for (name, book), weights in zip(books.items(), held, strict=True):
                for table, frame in _splits(dated, panel, weights, book.unpriced, context).items():
                    rows[table].append(with_keys(frame, portfolio=name, date=dated.day))

    next_days = [panel.days[panel.row(day) + 1] for day in model_days[: len(outcomes)]]
    for table, dates, values in (("risk_forecasts", model_days, forecasts), ("risk_outcomes", next_days, outcomes)):
        if values:
            columns = {name: np.array([each[name] for each in values]) for name in values[0]}
            frame = long_rows({"date": dates}, {"portfolio": list(books)}, **columns).fill_nan(None)
            rows[table].append(with_keys(frame.filter(pl.col("n_held") > 0), confidence=context.settings.confidence))
    return rows


def _daily_volatilities(dated: DayModel, weights: Floats) -> Floats:
    """NaN for a book of which nothing is covered: its risk is unknown, not zero."""
    variances = dated.model.variance(weights)
    return np.sqrt(np.where(variances > 0, variances, np.nan))


def _forecasts(dated: DayModel, panel: Panel, weights: Floats, context: Context) -> dict[str, Floats]:
    """`weights` has a row for each book, and so has each result."""
    model, volatilities = dated.model, _daily_volatilities(dated, weights)
    betas = np.full(len(weights), np.nan)
    if context.benchmark in panel.symbols and model.is_covered[column := panel.symbols.index(context.benchmark)]:
        betas = model.covariances_with(weights)[:, column] / model.variances[column]
    at_risk, shortfall = tail_multiples(context.settings.confidence)
    return {
        "volatility": volatilities * np.sqrt(context.days_per_year),
        "beta": np.where(volatilities > 0, betas, np.nan),
        "value_at_risk": at_risk * volatilities,
        "expected_shortfall": shortfall * volatilities,
        "effective_bets": np.array([effective_bets(model, each) for each in weights]),
    }


def _is_covered(dated: DayModel, weights: Floats) -> Bools:
    is_covered = np.zeros(len(weights), dtype=bool)
    is_covered[: len(dated.is_fitted)] = dated.model.is_covered
    return is_covered & np.isfinite(weights)


def _sizes(dated: DayModel, held: list[Floats]) -> dict[str, Floats]:
    left_out = [weights[~_is_covered(dated, weights)] for weights in held]
    return {
        "n_held": np.array([np.count_nonzero(weights) for weights in held]),
        "net_weight": np.array([np.nansum(weights) for weights in held]),
        "gross_weight": np.array([np.nansum(np.abs(weights)) for weights in held]),
        "uncovered_weight": np.array([np.nansum(np.abs(weights)) for weights in left_out]),
        "n_uncovered": np.array([np.count_nonzero(weights) for weights in left_out]),
    }


def _outcomes(dated: DayModel, panel: Panel, weights: Floats, context: Context) -> dict[str, Floats]:
    """What the next day made of each book."""
    model, earned = dated.model, np.nan_to_num(panel.total_returns[dated.row + 1])
    by_factor = weights @ model.exposures * model.factor_returns(panel.returns[dated.row + 1], dated.is_fitted)
    covered = weights @ (earned * model.is_covered)
    z_scores = covered / _daily_volatilities(dated, weights)
    at_risk, _ = tail_multiples(context.settings.confidence)
    return {
        "total_return": weights @ earned,
        "factor_return": by_factor.sum(axis=1),
        "market_return": by_factor[:, 0],
        "specific_return": covered - by_factor.sum(axis=1),
        "uncovered_return": weights @ (earned * ~model.is_covered),
        "z_score": z_scores,
        "is_breach": np.where(np.isnan(z_scores), np.nan, z_scores < -at_risk),
    }


def _splits(
    dated: DayModel, panel: Panel, weights: Floats, unpriced: list[str], context: Context
) -> dict[str, pl.DataFrame]:
    """One book's rows of risk_by_symbol, and of risk_by_factor if any of it is covered."""
    held = np.flatnonzero(weights)
    covered = held[_is_covered(dated, weights)[held]]
    symbols = pl.Series(panel.symbols + unpriced)
    reasons = {
        column: _uncovered_reason(panel.levels[dated.row], column, weights[column])
        for column in np.setdiff1d(held, covered)
    }
    frames = {}
    contributions, trades = np.full(len(weights), np.nan), np.full(len(weights), np.nan)
    if len(covered):
        split = split_risk(dated.model, np.nan_to_num(weights[: len(panel.symbols)]))
        annualised = np.sqrt(context.days_per_year)
        contributions[covered] = split.by_symbol[covered] * annualised
        returns = panel.returns[dated.row - _ONE_TRADE_DAYS + 1 : dated.row + 1, covered]
        sizes = np.abs(weights[covered]) * np.sqrt(dated.model.variances[covered])
        trades[covered] = covered[trade_leaders(returns, sizes, context.settings.one_trade_correlation)]
        frames["risk_by_factor"] = pl.DataFrame(
            {
                "factor_id": np.arange(len(split.by_factor) + 1),
                "name": ["specific", *dated.factor_names],
                "exposure": np.r_[np.nan, split.exposures],
                "contribution": np.r_[split.specific, split.by_factor] * annualised,
            }
        )
    if len(held):
        frames["risk_by_symbol"] = pl.DataFrame(
            {
                "symbol": symbols.gather(held),
                "weight": weights[held],
                "contribution": contributions[held],
                "trade": symbols.gather(pl.Series(trades[held], nan_to_null=True).cast(pl.UInt32)),
                "uncovered_reason": pl.Series([reasons.get(column) for column in held], dtype=pl.String),
            }
        )
    return frames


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
