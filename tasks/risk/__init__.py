"""The risk model's steps. Their settings are in `tasks/settings/risk.py`."""

from tasks.risk.fit import fit_risk_model, min_variance_targets
from tasks.risk.report import report_risk

__all__ = ["fit_risk_model", "min_variance_targets", "report_risk"]
