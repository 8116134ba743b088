"""The risk model of every day: fitted at its month's start, and carried forward from there."""

from collections import defaultdict
from datetime import date
from itertools import chain, groupby
from typing import Any

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Bools, Floats, Ints
from eigenmart.numerics.long_form import long_rows, with_keys
from eigenmart.prices.panel import Panel, Sample
from eigenmart.risk.fit import daily_models
from eigenmart.risk.model import DailyModels, RiskModel
from eigenmart.tasks.batches import DateBatch, batched, covering
from eigenmart.tasks.context import AnalysisContext, RowsByTable
from eigenmart.tasks.step import PRICES, Step

# A history that is shorter than the window is used whole, once it is this long.
_MIN_DAYS = 252
_MONTHS_PER_BATCH = 24
# A member with no close for this many days is suspended or gone, and could not be bought.
_SUSPENDED_AFTER_DAYS = 3


def fit_risk_model(step: AnalysisContext) -> None:
    window, half_life = step.settings.risk.window, step.settings.risk.half_life
    panel, study_days = step.panel(step.since.replace(day=1)), frozenset(step.study_days())

    def arguments(batch: DateBatch) -> tuple[Any, ...]:
        rows = slice(max(0, panel.row(_month_of(batch.days[0])) - window), panel.row(batch.days[-1]) + 1)
        return panel.part(rows), batch.days, study_days, window, half_life, step.days_per_year

    # Whole months, so that none is fitted twice.
    groups = [list(chain(*months)) for months in batched(_by_month(step.days()), _MONTHS_PER_BATCH)]
    for batch, rows in step.map(model_rows, covering(step.since, groups), arguments):
        step.write_batch(batch, rows, RISK_MODEL.writes)

    sample = _month_sample(panel, panel.days[-1], window)
    if isinstance(sample, str):
        step.note(f"No risk model: at the month's start {sample}.")
    elif len(sample.returns) < window:
        step.note(f"The risk model uses {len(sample.returns)} days, all there are, and not {window}.")


def model_rows(
    panel: Panel,
    days: list[date],
    study_days: frozenset[date],
    window: int,
    half_life: float,
    days_per_year: dict[date, int],
) -> RowsByTable:
    rows: RowsByTable = defaultdict(list)
    for month in _by_month(days):
        sample = _month_sample(panel, month[0], window)
        if isinstance(sample, str):
            continue
        start, length = panel.row(sample.day), len(sample.returns)
        is_fitted = np.isin(np.arange(len(panel.symbols)), sample.columns)
        later = panel.returns[start + 1 : panel.row(month[-1]) + 1]
        returns = np.vstack([panel.own_returns(start - length + 1, start), later])
        models = daily_models(returns, length, is_fitted, half_life=half_life, closing_hours=panel.closing_hours)
        tables = _daily_rows(models, month, sample.day, panel.symbols, days_per_year)
        if in_full := [panel.row(day) for day in month if day in study_days]:
            panel_rows = np.array(in_full)
            tables |= _full_rows(models, panel, panel_rows, sample, is_fitted, days_per_year)
        for table, frame in tables.items():
            rows[table].append(frame)
    return rows


def _month_of(day: date) -> date:
    return day.replace(day=1)


def _by_month(days: list[date]) -> list[list[date]]:
    return [list(month) for _, month in groupby(days, _month_of)]


def _month_sample(panel: Panel, day: date, window: int) -> Sample | str:
    """The returns up to the start of `day`'s month, or why they are not enough."""
    start = panel.row(_month_of(day))
    return panel.sample(panel.days[start], min(window, max(start, _MIN_DAYS)))


def _daily_rows(
    models: DailyModels, days: list[date], fitted_on: date, symbols: list[str], days_per_year: dict[date, int]
) -> dict[str, pl.DataFrame]:
    """`days` are the last of the models' days."""
    last, dates = slice(-len(days), None), {"date": days}
    factors, specific = models.factor_variances[last], models.specific_variances[last]
    years = np.array([[days_per_year[day]] for day in days])
    shrinkages = pl.DataFrame(dates | {"beta_shrinkage": models.shrinkages[last]})
    by_symbol = long_rows(dates, {"symbol": symbols}, specific_variance=specific * years)
    factor_ids = {"factor_id": np.arange(factors.shape[1]) + 1}
    return {
        "risk_daily_models": with_keys(shrinkages, fitted_on=fitted_on),
        "risk_daily_factors": long_rows(dates, factor_ids, variance=factors * years),
        "risk_daily_symbols": by_symbol.filter(specific.ravel() > 0),
    }


def _full_rows(
    month: DailyModels, panel: Panel, rows: Ints, sample: Sample, is_fitted: Bools, days_per_year: dict[date, int]
) -> dict[str, pl.DataFrame]:
    """The models of those rows of the panel."""
    models = month[rows - panel.row(sample.day)]
    dates, n_factors = pl.Series(panel.days).gather(rows), models.factor_variances.shape[1]
    years = np.array([[days_per_year[day]] for day in dates])
    links = [f"shared by {', '.join(panel.symbols[column] for column in twins)}" for twins in month.links]
    names = ["market", *(f"component {number}" for number in range(2, n_factors - len(links))), *links, "low beta"]
    factor_ids = {"factor_id": np.arange(n_factors) + 1}
    day_numbers, columns = cells = np.nonzero(models.is_covered)
    keys = {"date": dates[day_numbers], "symbol": pl.Series(panel.symbols)[columns]}
    facts = {
        "fitted_on": sample.day,
        "window_days": len(sample.returns),
        "n_symbols": len(sample.symbols),
        "n_factors": n_factors,
    }
    figures = {
        "is_fitted": is_fitted[columns],
        "specific_variance": (models.specific_variances * years)[cells],
        "volatility": np.sqrt((models.variances * years)[cells]),
        "min_variance_weight": _min_variance_weights(models, panel, rows, is_fitted)[cells],
    }
    variances = models.factor_variances * years
    is_link = pl.col("factor_id").is_between(n_factors - len(links), n_factors - 1)
    exposures = long_rows(keys, factor_ids, exposure=models.exposures[cells])
    return {
        "risk_models": with_keys(dates.to_frame("date"), **facts),
        "risk_factors": long_rows({"date": dates}, factor_ids | {"name": names}, variance=variances),
        "risk_exposures": exposures.filter(~is_link | (pl.col("exposure") != 0)),
        "risk_symbols": pl.DataFrame(keys | figures),
    }


def _min_variance_weights(models: RiskModel, panel: Panel, rows: Ints, is_fitted: Bools) -> Floats:
    """A row for each day, with NaN for the symbols that may not enter."""
    is_trading = panel.is_observed[rows[:, None] - np.arange(_SUSPENDED_AFTER_DAYS)].any(axis=1)
    is_allowed = is_fitted & panel.is_member[rows] & (is_trading | panel.is_on_holiday[rows]) & ~panel.is_gone[rows]
    is_open = is_allowed.any(axis=1)
    weights = np.zeros(is_allowed.shape)
    weights[is_open] = models[np.flatnonzero(is_open)].min_variance_weights(is_allowed[is_open])
    return np.where(is_allowed, weights, np.nan)


RISK_MODEL = Step(
    name="risk_model",
    work=fit_risk_model,
    settings=("risk.window", "risk.half_life", "portfolios.rebalance"),
    reads=(*PRICES, "memberships", "trading_weeks"),
    writes=(
        "risk_models",
        "risk_factors",
        "risk_exposures",
        "risk_symbols",
        "risk_daily_models",
        "risk_daily_factors",
        "risk_daily_symbols",
    ),
    lookback=lambda settings: settings.risk.window,
)
