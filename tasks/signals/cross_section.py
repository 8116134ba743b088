"""Ranks a signal across the members, and makes it neutral to the sectors and styles that were known on each day."""

from datetime import date
from itertools import pairwise

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Floats
from eigenmart.numerics.long_form import by_symbol
from eigenmart.prices.panel import Panel
from eigenmart.signals.definitions import SealedSignal
from eigenmart.signals.neutral import residuals
from eigenmart.signals.ranks import percentiles
from eigenmart.tasks.context import AnalysisContext


def across_members(step: AnalysisContext, panel: Panel, signal: SealedSignal, values: Floats) -> Floats:
    if not (signal.is_ranked or signal.neutral) or not panel.days:
        return values
    values = np.where(panel.is_member & panel.is_current, values, np.nan)
    values = percentiles(values) if signal.is_ranked else values
    return _neutral(step, panel, set(signal.neutral), values) if signal.neutral else values


def _neutral(step: AnalysisContext, panel: Panel, kinds: set[str], values: Floats) -> Floats:
    """NaN on the days on which something that it must be neutral to is not known yet."""
    styles, changes = kinds - {"sector"}, set[date]()
    exposures = step.read("theme_exposures", since=panel.days[0].replace(day=1), kind=["style"] * bool(styles))
    by_month = {day.replace(day=1): own for (day,), own in exposures.partition_by("date", as_dict=True).items()}
    if styles:
        changes.update(step.calendar.period_starts("monthly"))
    if "sector" in kinds:
        changes.update(*step.sector_spells().select("start_date", "end_date").fill_null(date.max))
    result = np.full(values.shape, np.nan)
    for first, stop in pairwise(sorted({0, len(panel.days), *map(panel.row, changes)})):
        day = panel.days[first]
        parts = [_sector_columns(step.groups_on(day, "sector"), panel.symbols)] if "sector" in kinds else []
        parts += [_style_columns(by_month.get(day.replace(day=1)), styles, panel.symbols)] if styles else []
        if all(parts):
            result[first:stop] = residuals(values[first:stop], np.column_stack([c for part in parts for c in part]))
    return result


def _sector_columns(sectors: dict[str, str], symbols: list[str]) -> list[Floats]:
    """Those that have no sector are a group of their own, through the constant."""
    own = np.array([sectors.get(symbol, "") for symbol in symbols])
    return [(own == name).astype(float) for name in sorted(set(sectors.values()))]


def _style_columns(exposures: pl.DataFrame | None, wanted: set[str], symbols: list[str]) -> list[Floats]:
    known = set() if exposures is None else set(exposures["theme"])
    if exposures is None or wanted - {"styles"} - known:
        return []
    names = sorted(known if "styles" in wanted else wanted)
    return [by_symbol(symbols, exposures.filter(theme=name), "exposure", 0) for name in names]
