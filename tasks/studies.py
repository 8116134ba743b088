"""The tables of variables that factor analysis and clustering are run on."""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from typing import Any, TypeVar

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Floats
from eigenmart.numerics.windows import MIN_SYMBOLS
from eigenmart.prices.panel import Sample, too_few_days, usable_sample
from eigenmart.signals.indicators import indicator_grid
from eigenmart.tasks.batches import DateBatch
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.step import PRICES

RETURNS = "returns"
# What a step that runs the studies must declare, besides its own method.
STUDY_SETTINGS = (
    "factors.window",
    "indicator_studies",
    "indicators.atr",
    "indicators.end",
    "indicators.families",
    "indicators.lookbacks",
    "indicators.moving_average",
    "indicators.start",
    "indicators.years",
    "portfolios.rebalance",
)
STUDY_READS = (*PRICES, "memberships", "renames", "trading_weeks")
_MIN_INDICATOR_DAYS = 126
_DATES_PER_BATCH = 12

Result = TypeVar("Result")
Options = dict[str, Any]  # the keyword arguments of a study's method


@dataclass(frozen=True)
class Study:
    name: str
    dates: set[date]  # on which it is run, from the step's `since`
    anchors: set[date]  # the dates that later ones are aligned to: month starts, or its one fixed date
    days: list[date]
    variables: list[str]
    values: Floats  # (days, variables)
    sample: Callable[[date], Sample | str]  # the variables that enter on a date, or why there is no study


def studies_of(step: AnalysisContext) -> list[Study]:
    return [_returns_study(step)] + [
        study for symbol in dict.fromkeys(step.settings.indicator_studies) for study in _indicator_studies(step, symbol)
    ]


def map_samples(
    step: AnalysisContext,
    studies: list[Study],
    function: Callable[..., Result],
    options: Callable[[Study], Options],
) -> Iterator[tuple[DateBatch, list[tuple[Study, Sample, Result]]]]:
    """Run `function` on the workers for each study's sample of each date, a batch at a time, with its options."""
    batches = step.date_batches(sorted(set().union(*(study.dates for study in studies))), _DATES_PER_BATCH)
    waiting: deque[list[tuple[Study, Sample]]] = deque()

    def arguments(batch: DateBatch) -> tuple[Any, ...]:
        waiting.append(list(_samples_in(step, studies, batch)))
        return function, [(sample, options(study)) for study, sample in waiting[-1]]

    for batch, results in step.map(analyse_samples, batches, arguments):
        yield batch, [(*pair, result) for pair, result in zip(waiting.popleft(), results, strict=True)]


def analyse_samples(function: Callable[..., Result], calls: list[tuple[Sample, Options]]) -> list[Result]:
    return [function(sample, **options) for sample, options in calls]


def _samples_in(step: AnalysisContext, studies: list[Study], batch: DateBatch) -> Iterator[tuple[Study, Sample]]:
    for study in studies:
        for day in sorted(study.dates.intersection(batch.days)):
            sample = study.sample(day)
            if isinstance(sample, Sample):
                yield study, sample
            elif day == max(study.dates):
                step.note(f"Skipped the study {study.name}: {sample}.")


def last_anchor(step: AnalysisContext, study: Study, stored_dates: pl.Series) -> date | None:
    """The latest of the study's anchors that is stored, and that this step does not rewrite."""
    return max((day for day in stored_dates.unique() if day < step.since and day in study.anchors), default=None)


def _returns_study(step: AnalysisContext) -> Study:
    panel = step.panel()
    return Study(
        RETURNS,
        set(step.study_days()),
        set(step.calendar.period_starts("monthly")),
        panel.days,
        panel.symbols,
        panel.returns,
        lambda day: panel.sample(day, step.settings.factors.window),
    )


def _indicator_studies(step: AnalysisContext, symbol: str) -> list[Study]:
    settings, calendar = step.settings.indicators, step.calendar
    # Exponential averages remember everything, so indicators always start from the symbol's first bar.
    bars = step.query("indicator_bars", symbol=step.latest_ticker(symbol))
    days: list[date] = bars["date"].to_list()
    dates, anchors = set(step.study_days()), set(calendar.period_starts("monthly"))
    if settings.end:
        anchors = set(calendar.days[calendar.position(settings.end) :][:1])
        dates = {day for day in anchors if day >= step.since}
        if not anchors:
            step.note(f"Skipped the studies of {symbol}: their range ends on {settings.end}, after the last price.")

    def study(name: str, table: pl.DataFrame) -> Study:
        values = np.where(bars["is_observed"].to_numpy()[:, None], table.to_numpy(), np.nan)
        warm_up = max(settings.lookbacks)

        def sample(day: date) -> Sample | str:
            stop = bisect_right(days, settings.end or day)
            length = round(settings.years * step.days_per_year[day])
            first = max(warm_up, bisect_left(days, settings.start) if settings.start else stop - length)
            if stop - first < _MIN_INDICATOR_DAYS:
                return too_few_days(max(0, stop - first), _MIN_INDICATOR_DAYS, "days of indicators")
            window = usable_sample(day, values[first:stop], np.arange(table.width), table.columns)
            if len(window.symbols) < MIN_SYMBOLS:
                return f"{symbol}'s indicators are not usable ({next(iter(window.left_out.values()))})"
            return window

        return Study(name, dates, anchors, days, table.columns, values, sample)

    return [
        study(
            f"{symbol}:{'+'.join(families)}",
            bars.select(
                indicator_grid(families, settings.lookbacks, average=settings.moving_average, atr=settings.atr)
            ),
        )
        for families in settings.families
    ]
