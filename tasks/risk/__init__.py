"""The risk model's steps. Their settings are in `tasks/settings/risk.py`, which goes with this package."""

from tasks.portfolios.targets import Targets
from tasks.step import Analysis


def fit_risk_model(step: Analysis) -> None:
    """Store the model for `step.study_days()`. Runs before the portfolios."""


def min_variance_targets(step: Analysis) -> Targets:
    """The strategy's targets from `step.since`: on study days, and traded at month starts."""
    return Targets.none("monthly")


def report_risk(step: Analysis) -> None:
    """Forecasts, splits, attribution and the report card. Runs after the portfolios."""
