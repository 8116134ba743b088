"""Grades the model's forecasts of a strategy as its backtest goes on, and renews its calibration each month."""

from collections.abc import Iterator
from dataclasses import astuple

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Floats
from eigenmart.numerics.lags import are_apart
from eigenmart.risk.calibration import Calibration
from eigenmart.risk.timing import TimedModel
from eigenmart.settings.strategies import CustomStrategy
from eigenmart.tasks.backtests import Start
from eigenmart.tasks.batches import batched
from eigenmart.tasks.calibrations import CALIBRATION_COLUMNS, stored_calibrations
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.grading import LEAST_GRADED_VOLATILITY, has_gaps
from eigenmart.tasks.stored_models import MonthModels, StoredModels
from eigenmart.tasks.strategies.benchmarks import reference_weights

_MONTHS_AT_ONCE = 12


class Calibrator:
    """Keeps one strategy's record. `calibration` is the one in force at the last close that was observed."""

    def __init__(self, step: AnalysisContext, name: str, strategy: CustomStrategy, start: Start) -> None:
        self._step, self._panel, day = step, start.panel, start.panel.days[start.row]
        stored = stored_calibrations(step, day, day) if day < step.since else {}
        self._has_record = (name, day.replace(day=1)) in stored
        self.calibration = stored.get((name, day.replace(day=1)), Calibration(strategy.has_active_bet))
        self._references = reference_weights(step, strategy, start)
        self._first_row = start.row
        self._month_starts = [start.panel.row(later) for later in step.calendar.period_starts("monthly") if later > day]
        self._bets: dict[int, Floats] = {}  # by the panel's row, since the month's start
        self._months: Iterator[MonthModels] | None = None
        self._month: MonthModels | None = None
        self._rows: list[tuple[object, ...]] = []

    def observe(self, row: int, held: Floats) -> None:
        """Takes what the strategy holds at each close, in order."""
        if row in self._month_starts:
            if self._bets and (month := self._models_of(min(self._bets))):
                self.calibration, self._has_record = self.calibration.after(self._z_scores(month)), True
            self._bets = {}
            if self._has_record:
                self._rows.append((self._panel.days[row], *astuple(self.calibration), self.calibration.multiple))
        if held.any():
            self._bets[row] = held - self._references[row - self._first_row]

    def rows(self) -> pl.DataFrame:
        return pl.DataFrame(self._rows, [*CALIBRATION_COLUMNS[1:], "multiple"], orient="row")

    def _z_scores(self, month: MonthModels) -> Floats:
        """Returns the bets' next-day returns over their uncorrected forecasts, as the report card grades them."""
        panel, rows = self._panel, np.array([self._panel.row(day) for day in month.days])
        bets = np.array([self._bets.get(row, np.zeros(len(panel.symbols))) for row in rows]) * month.models.is_covered
        volatilities = np.sqrt(month.models.variance(bets))
        if are_apart(panel.closing_hours):
            volatilities *= [
                TimedModel(month.models[number], panel.returns[: row + 1], panel.closing_hours).gap_multiples(bet)
                for number, (row, bet) in enumerate(zip(rows, bets, strict=True))
            ]
        references = self._references[rows - self._first_row]
        is_graded = (volatilities > LEAST_GRADED_VOLATILITY) & ~has_gaps(references, month, panel, rows + 1)
        earned = np.vecdot(bets, np.nan_to_num(panel.total_returns[rows + 1]))
        z_scores: Floats = earned[is_graded] / volatilities[is_graded]
        return z_scores

    def _models_of(self, row: int) -> MonthModels | None:
        """Returns the models of that row's month, if it has any. Months must be asked for in order."""
        month_start = self._panel.days[row].replace(day=1)
        self._months = self._months or self._all_months(row)
        while self._month is None or self._month.days[0] < month_start:
            if (month := next(self._months, None)) is None:
                return None
            self._month = month
        return self._month if self._month.days[0].replace(day=1) == month_start else None

    def _all_months(self, first_row: int) -> Iterator[MonthModels]:
        step, panel = self._step, self._panel
        for stops in batched([row for row in self._month_starts if row > first_row], _MONTHS_AT_ONCE):
            stored = StoredModels.load(step.read, panel.days[first_row : stops[-1]], has_themes=False)
            yield from stored.by_month(panel.symbols, step.days_per_year)
            first_row = stops[-1]
