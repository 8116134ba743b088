"""The residuals step: s-scores, and the positions of stat_arb when it is on."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Floats, Ints
from eigenmart.numerics.long_form import with_keys
from eigenmart.numerics.windows import min_observed
from eigenmart.prices.panel import Panel
from eigenmart.settings.risk import ResidualSettings
from eigenmart.signals.residuals import MAX_REVERSION_DAYS, ResidualSignals, next_positions, residual_signals
from eigenmart.tasks.batches import DateBatch
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.step import PRICES, Step

_DAYS_PER_BATCH = 126


@dataclass(frozen=True)
class DaySignals:
    """Arrays have a value for each of the panel's symbols, but `signals` only for those in `columns`."""

    day: date
    s_scores: Floats
    speeds: Floats
    notes: list[str | None]
    columns: Ints
    signals: ResidualSignals | None


def compute_residuals(step: AnalysisContext) -> None:
    settings, calendar = step.settings.residuals, step.calendar
    is_traded = step.settings.portfolios.has_stat_arb
    days = step.days() if is_traded else calendar.days[-2:]
    panel = step.panel(days[0])
    positions = _positions_before(step, panel)

    def arguments(batch: DateBatch) -> tuple[Any, ...]:
        rows = slice(max(0, panel.row(batch.days[0]) - settings.window), panel.row(batch.days[-1]) + 1)
        return panel.part(rows), batch.days, settings

    for batch, results in step.map(daily_signals, step.date_batches(days, _DAYS_PER_BATCH), arguments):
        frames = []
        for result in results:
            columns: dict[str, Any] = {"position": None, "hedged_weight": None}
            if is_traded:
                positions = next_positions(
                    positions,
                    result.s_scores,
                    entry=settings.entry,
                    long_exit=settings.long_exit,
                    short_exit=settings.short_exit,
                )
                columns = {"position": positions, "hedged_weight": _hedged_weights(result, positions)}
            columns |= {
                "s_score": result.s_scores,
                "kappa": result.speeds * step.days_per_year[result.day],
                "note": pl.Series(result.notes, dtype=pl.String),
            }
            frame = pl.DataFrame({"symbol": panel.symbols} | columns)
            frames.append(with_keys(frame.filter(panel.is_member[panel.row(result.day)]), date=result.day))
        step.write("s_scores", frames, since=batch.since, until=batch.until)

    if isinstance(sample := panel.sample(days[-1], settings.window), str):
        step.note(f"No s-scores: {sample}.")


def daily_signals(panel: Panel, days: list[date], settings: ResidualSettings) -> list[DaySignals]:
    """The signals of those `days` that have a whole window behind them."""
    return [_signals(panel, day, settings) for day in days if panel.row(day) >= settings.window]


def _signals(panel: Panel, day: date, settings: ResidualSettings) -> DaySignals:
    s_scores, speeds = np.full((2, len(panel.symbols)), np.nan)
    sample = panel.sample(day, settings.window)
    if isinstance(sample, str):  # the day still gets its rows, so that stat_arb closes what it holds
        notes: list[str | None] = [f"the universe is too small: {sample}"] * len(panel.symbols)
        return DaySignals(day, s_scores, speeds, notes, np.zeros(0, dtype=np.int64), None)

    length = settings.regression_window
    signals = residual_signals(sample.returns, n_factors=settings.n_factors, regression_window=length)
    s_scores[sample.columns], speeds[sample.columns] = signals.s_scores, signals.speeds
    notes = [sample.left_out.get(symbol) for symbol in panel.symbols]
    counts = np.isfinite(sample.returns[-length:]).sum(axis=0)
    for position in np.flatnonzero(np.isnan(signals.s_scores)):
        notes[sample.columns[position]] = (
            f"observed on {counts[position]} of {length} days"
            if counts[position] < min_observed(length)
            else f"does not revert within {MAX_REVERSION_DAYS} days"
        )
    return DaySignals(day, s_scores, speeds, notes, sample.columns, signals)


def _hedged_weights(result: DaySignals, positions: Ints) -> Floats:
    """Each position is as large as one symbol's equal share of the account."""
    weights = np.zeros(len(positions))
    if result.signals:
        weights[result.columns] = result.signals.hedged(positions[result.columns] / len(result.columns))
    return weights


def _positions_before(step: AnalysisContext, panel: Panel) -> Ints:
    """What stat_arb held on the last day that this run does not rewrite."""
    held: dict[str, int] = {}
    if first := step.calendar.position(step.since):
        day = step.calendar.days[first - 1]
        held = dict(step.read("s_scores", ["symbol", "position"], since=day, until=day).drop_nulls().iter_rows())
    return np.array([held.get(symbol, 0) for symbol in panel.symbols], dtype=np.int64)


RESIDUALS = Step(
    name="residuals",
    work=compute_residuals,
    settings=("residuals", "portfolios.has_stat_arb"),
    reads=(*PRICES, "memberships", "trading_weeks"),
    writes=("s_scores",),
    lookback=lambda settings: settings.residuals.window,
)
