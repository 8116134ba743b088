"""Reads the stored calibrations of the user's own strategies."""

from datetime import date

from eigenmart.risk.calibration import Calibration
from eigenmart.tasks.context import AnalysisContext

CALIBRATION_COLUMNS = ["strategy", "date", "is_active", "n_days", "mean_square"]


def stored_calibrations(step: AnalysisContext, first_day: date, last_day: date) -> dict[tuple[str, date], Calibration]:
    """Returns the calibrations of those days' months, by the strategy and the first of the month."""
    rows = step.read("strategy_calibrations", CALIBRATION_COLUMNS, since=first_day.replace(day=1), until=last_day)
    return {(strategy, day.replace(day=1)): Calibration(*record) for strategy, day, *record in rows.iter_rows()}
