"""The multiples that turn the model's forecasts into the published ones, for each portfolio and day of a month."""

import numpy as np

from eigenmart.prices.panel import Panel
from eigenmart.risk.calibration import Multiples
from eigenmart.risk.timing import TimedModel
from eigenmart.tasks.risk.books import Portfolios
from eigenmart.tasks.risk.held import Held
from eigenmart.tasks.stored_models import MonthModels


def timing_multiples(panel: Panel, held: Held, month: MonthModels) -> Multiples:
    """Returns what the gaps between closes in different time zones add."""
    by_day = []
    for number, row in enumerate(held.rows):
        timed = TimedModel(month.models[number], panel.returns[: row + 1], panel.closing_hours)
        by_day.append(timed.multiples(held.priced[:, number], held.benchmarks[:, number]))
    return Multiples(*np.stack(by_day, axis=-1))


def calibration_multiples(books: Portfolios, held: Held, month: MonthModels) -> Multiples:
    """Returns what a strategy's record adds to its own forecasts, and to those of the books that follow it."""
    total, active = np.ones((2, *held.priced.shape[:2]))
    for place, name in enumerate(held.portfolios):
        strategy = books.followed.get(name, name)
        calibration = books.calibrations.get((strategy, month.days[0].replace(day=1)))
        if calibration and strategy in held.portfolios:
            leader = held.portfolios.index(strategy)
            correction = calibration.correction(month.models, held.priced[leader], held.benchmarks[leader])
            total[place], active[place] = correction(held.priced[place], held.benchmarks[place])
    return Multiples(total, active)
