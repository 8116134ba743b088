"""The risk_model step, and the strategy that follows from it."""

from collections import defaultdict
from datetime import date

import numpy as np
import polars as pl

from eigenmart.arrays import Floats
from tasks.frames import long_rows, with_keys
from tasks.panel import Panel
from tasks.portfolios.targets import Targets
from tasks.risk.models import MonthModels, models_of, month_sample, panel_for, part_for
from tasks.settings.risk import RiskSettings
from tasks.step import Analysis, Rows

_TABLES = ("risk_models", "risk_factors", "risk_exposures", "risk_symbols")
_DATES_PER_BATCH = 24
# A member with no close for this many days is suspended or gone, and could not be bought.
_SUSPENDED_AFTER_DAYS = 3


def fit_risk_model(step: Analysis) -> None:
    """Store the model for `step.study_days()`. Runs before the portfolios."""
    settings = step.settings.risk
    panel = panel_for(step, step.since)
    for batch, rows in step.map(
        model_rows,
        step.date_batches(step.study_days(), _DATES_PER_BATCH),
        lambda batch: (part_for(panel, batch.days, settings), batch.days, settings, step.market.days_per_year),
    ):
        step.write_batch(batch, rows, _TABLES)

    sample = month_sample(panel, panel.days[-1], settings)
    if isinstance(sample, str):
        step.note(f"No risk model: at the month's start {sample}.")
    elif len(sample.returns) < settings.window:
        step.note(f"The risk model uses {len(sample.returns)} days, all there are, and not {settings.window}.")


def min_variance_targets(step: Analysis) -> Targets:
    """The strategy's targets from `step.since`: on study days, and traded at month starts."""
    stored = step.read("risk_symbols", ["date", "symbol", "min_variance_weight"], since=step.since, is_fitted=True)
    return Targets(stored.drop_nulls().rename({"min_variance_weight": "weight"}), "monthly")


def model_rows(panel: Panel, days: list[date], settings: RiskSettings, days_per_year: int) -> Rows:
    rows: Rows = defaultdict(list)
    symbols = pl.Series(panel.symbols)
    for month in models_of(panel, days, settings):
        models, dates, names = month.models, pl.Series(month.days), month.factor_names
        factor_ids = {"factor_id": np.arange(len(names)) + 1}
        day_numbers, columns = cells = np.nonzero(models.is_covered)
        keys = {"date": dates[day_numbers], "symbol": symbols[columns]}
        facts = {
            "fitted_on": month.fitted_on,
            "window_days": month.window_days,
            "n_symbols": int(month.is_fitted.sum()),
            "n_factors": len(names),
        }
        figures = {
            "is_fitted": month.is_fitted[columns],
            "specific_variance": models.specific_variances[cells] * days_per_year,
            "volatility": np.sqrt(models.variances[cells] * days_per_year),
            "min_variance_weight": _min_variance_weights(panel, month)[cells],
        }
        variances = models.factor_variances * days_per_year
        rows["risk_models"].append(with_keys(dates.to_frame("date"), **facts))
        rows["risk_factors"].append(long_rows({"date": dates}, factor_ids | {"name": names}, variance=variances))
        rows["risk_exposures"].append(long_rows(keys, factor_ids, exposure=models.exposures[cells]))
        rows["risk_symbols"].append(pl.DataFrame(keys | figures))
    return rows


def _min_variance_weights(panel: Panel, month: MonthModels) -> Floats:
    """A row for each day, with NaN for the symbols that may not enter."""
    is_trading = panel.is_observed[month.rows[:, None] - np.arange(_SUSPENDED_AFTER_DAYS)].any(axis=1)
    is_allowed = month.is_fitted & panel.is_member[month.rows] & is_trading
    is_open = is_allowed.any(axis=1)
    weights = np.zeros(is_allowed.shape)
    weights[is_open] = month.models[np.flatnonzero(is_open)].min_variance_weights(is_allowed[is_open])
    return np.where(is_allowed, weights, np.nan)
