"""The risk_model step, and the strategy that follows from it."""

from collections import defaultdict
from datetime import date

import numpy as np
import polars as pl

from eigenmart.arrays import Floats
from tasks.frames import long_rows, with_keys
from tasks.panel import Panel
from tasks.portfolios.targets import Targets
from tasks.risk.models import DayModel, models_of, month_sample, panel_for, part_for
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
    for dated in models_of(panel, days, settings):
        model, is_covered = dated.model, dated.model.is_covered
        symbols = pl.Series(panel.symbols).filter(is_covered)
        factor_ids = {"factor_id": np.arange(len(model.factor_variances)) + 1}
        frames = {
            "risk_models": pl.DataFrame(
                {
                    "fitted_on": [dated.fitted_on],
                    "window_days": dated.window_days,
                    "n_symbols": int(dated.is_fitted.sum()),
                    "n_factors": len(model.factor_variances),
                }
            ),
            "risk_factors": pl.DataFrame(
                factor_ids | {"name": dated.factor_names, "variance": model.factor_variances * days_per_year}
            ),
            "risk_exposures": long_rows({"symbol": symbols}, factor_ids, exposure=model.exposures[is_covered]),
            "risk_symbols": pl.DataFrame(
                {
                    "symbol": panel.symbols,
                    "is_fitted": dated.is_fitted,
                    "specific_variance": model.specific_variances * days_per_year,
                    "volatility": np.sqrt(model.variances * days_per_year),
                    "min_variance_weight": _min_variance_weights(panel, dated),
                }
            ).filter(is_covered),
        }
        for table, frame in frames.items():
            rows[table].append(with_keys(frame, date=dated.day))
    return rows


def _min_variance_weights(panel: Panel, dated: DayModel) -> Floats:
    """NaN for the symbols that may not enter."""
    is_trading = panel.is_observed[dated.row - _SUSPENDED_AFTER_DAYS + 1 : dated.row + 1].any(axis=0)
    is_allowed = dated.is_fitted & panel.is_member[dated.row] & is_trading
    if not is_allowed.any():
        return np.full(len(is_allowed), np.nan)
    return np.where(is_allowed, dated.model.min_variance_weights(is_allowed), np.nan)
