"""The risk model of every day, fitted at its month's start and carried forward from there, and that month's themes."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from itertools import chain, groupby
from typing import Any

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Ints
from eigenmart.prices.panel import Panel, Sample
from eigenmart.risk.fit import daily_models
from eigenmart.structure.factor_labels import Classification
from eigenmart.tasks.batches import DateBatch, batched, covering
from eigenmart.tasks.context import AnalysisContext, RowsByTable
from eigenmart.tasks.risk_model.companies import note_contradicted, stated_companies
from eigenmart.tasks.risk_model.rows import Month, daily_rows, full_rows
from eigenmart.tasks.risk_model.themes import note_unnamed_assets, theme_rows
from eigenmart.tasks.step import PRICES, Step

# A history that is shorter than the window is used whole, once it is this long.
_MIN_DAYS = 252
_MONTHS_PER_BATCH = 12


@dataclass(frozen=True)
class _Options:
    study_days: frozenset[date]
    window: int
    half_life: float
    days_per_year: dict[date, int]
    foreign_currencies: list[str | None]
    benchmark: str | None


def fit_risk_model(step: AnalysisContext) -> None:
    window, panel = step.settings.risk.window, step.panel(step.since.replace(day=1))
    options = _Options(
        frozenset(step.study_days()),
        window,
        step.settings.risk.half_life,
        step.days_per_year,
        step.foreign_currencies,
        step.benchmark,
    )

    caps = step.read("market_caps", since=step.since)

    def arguments(batch: DateBatch) -> tuple[Any, ...]:
        starts = [panel.row(_month_of(month[0])) for month in _by_month(batch.days)]
        classifications = [
            Classification(*(step.groups_on(panel.days[start], kind) for kind in ("sector", "industry")))
            for start in starts
        ]
        rows = slice(max(0, starts[0] - window), panel.row(batch.days[-1]) + 1)
        companies = [stated_companies(step, panel, start) for start in starts]
        own_caps = caps.filter(pl.col("date").is_in(batch.days))
        return panel.part(rows), batch.days, classifications, companies, own_caps, options

    # Whole months, so that none is fitted twice.
    groups = [list(chain(*months)) for months in batched(_by_month(step.days()), _MONTHS_PER_BATCH)]
    for batch, rows in step.map(model_rows, covering(step.since, groups), arguments):
        step.write_batch(batch, rows, RISK_MODEL.writes)

    sample = _month_sample(panel, panel.days[-1], window)
    if isinstance(sample, str):
        step.note(f"No risk model: at the month's start {sample}.")
        return
    if len(sample.returns) < window:
        step.note(f"The risk model uses {len(sample.returns)} days, all there are, and not {window}.")
    note_unnamed_assets(step)
    note_contradicted(step, panel, sample)


def model_rows(
    panel: Panel,
    days: list[date],
    classifications: list[Classification],
    companies: list[list[Ints]],
    caps: pl.DataFrame,
    options: _Options,
) -> RowsByTable:
    rows: RowsByTable = defaultdict(list)
    for own_days, classification, stated in zip(_by_month(days), classifications, companies, strict=True):
        sample = _month_sample(panel, own_days[0], options.window)
        if isinstance(sample, str):
            continue
        start, length = panel.row(sample.day), len(sample.returns)
        is_sampled = np.isin(np.arange(len(panel.symbols)), sample.columns)
        window = panel.own_returns(start - length + 1, start)
        returns = np.vstack([window, panel.returns[start + 1 : panel.row(own_days[-1]) + 1]])
        models = daily_models(
            returns,
            length,
            is_sampled,
            half_life=options.half_life,
            closing_hours=panel.closing_hours,
            companies=stated,
        )
        month = Month(models, panel, sample, is_sampled, classification, options.days_per_year)
        tables = daily_rows(month, own_days)
        if in_full := [day for day in own_days if day in options.study_days]:
            tables |= full_rows(month, in_full)
        if sample.day in own_days:
            tables |= theme_rows(
                month, window, caps.filter(date=sample.day), options.foreign_currencies, options.benchmark
            )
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


RISK_MODEL = Step(
    name="risk_model",
    work=fit_risk_model,
    settings=("risk.window", "risk.half_life", "portfolios.rebalance"),
    reads=(
        *PRICES,
        "market_caps",
        "memberships",
        "sector_history",
        "symbols.currency",
        "trading_weeks",
        "universes.benchmark",
    ),
    writes=(
        "risk_models",
        "risk_factors",
        "risk_exposures",
        "risk_replicas",
        "risk_symbols",
        "risk_daily_models",
        "risk_daily_factors",
        "risk_daily_symbols",
        "asset_classes",
        "theme_exposures",
    ),
    lookback=lambda settings: settings.risk.window,
)
