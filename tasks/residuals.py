"""Residual signals."""

from tasks.portfolios.targets import Targets
from tasks.step import Analysis


def compute_residuals(step: Analysis) -> None:
    """Store the s-scores. Runs before the portfolios."""


def stat_arb_targets(step: Analysis) -> Targets:
    """The strategy's targets from `step.since`, for every day."""
    return Targets.none("daily")
