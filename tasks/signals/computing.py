"""Computes some signals from one day on, tests them, and stores those that pass."""

from datetime import date
from typing import Any

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Floats
from eigenmart.numerics.long_form import with_keys
from eigenmart.prices.panel import Panel
from eigenmart.signals.definitions import SealedSignal
from eigenmart.signals.trials import fingerprint
from eigenmart.tasks.batches import batched, batches_from
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.signals.cross_section import across_members
from eigenmart.tasks.signals.inputs import load_histories
from eigenmart.tasks.signals.plan import Plan
from eigenmart.user_code.signal_runner import Lost, SignalRunner

# Each night looks for a peek among these last days, which may hold the first event of its kind.
_DAYS_WATCHED = 21
_CELLS_PER_BATCH, _VALUES_HELD, _VALUES_PER_WRITE = 600_000, 24_000_000, 3_000_000


def compute(
    step: AnalysisContext,
    runner: SignalRunner,
    signals: list[SealedSignal],
    plan: Plan,
    since: date,
    *,
    is_stored: bool = True,
) -> tuple[dict[str, Floats], dict[str, str]]:
    """Returns the fingerprints from `since` of those that pass, and the faults of the others."""
    first = step.calendar.position(since)
    # Twice the lookback squares the share of its past that a recursive average has lost.
    n_before = 2 * max(signal.lookback for signal in signals) + _DAYS_WATCHED
    panel = step.panel(step.calendar.days[max(0, min(first, len(step.calendar.days) - 1) - n_before)])
    fingerprints: dict[str, Floats] = {}
    faults: dict[str, str] = {}
    for some in batched(signals, max(1, _VALUES_HELD // panel.levels.size)):
        values, own_faults = _values(step, runner, panel, some, plan, since)
        written = panel.part(slice(panel.row(since), None))
        matrices = {
            s.name: across_members(step, written, s, values.pop(s.name)) for s in some if s.name not in own_faults
        }
        for name, matrix in matrices.items():
            fingerprints[name] = fingerprint(np.where(written.is_current, matrix, np.nan), written.symbols)
        if is_stored:
            _write(step, written, matrices, since)
        faults |= own_faults
    return fingerprints, faults


def _values(
    step: AnalysisContext, runner: SignalRunner, panel: Panel, signals: list[SealedSignal], plan: Plan, since: date
) -> tuple[dict[str, Floats], dict[str, str]]:
    """Each one's matrix from `since`, and the faults."""
    first, width = panel.row(since), max(1, _CELLS_PER_BATCH // len(panel.days))
    groups = [slice(start, start + width) for start in range(0, len(panel.symbols), width)]
    values = {signal.name: np.full(panel.levels[first:].shape, np.nan) for signal in signals}
    faults: dict[str, str] = {}

    def arguments(columns: slice) -> tuple[Any, ...]:
        return load_histories(step, panel.part(slice(None), columns), signals, plan), signals, since == date.min

    for columns, results in step.map(runner.values, groups, arguments):
        is_listed = np.isfinite(panel.levels[:, columns].T)
        for signal, result in zip(signals, results, strict=True):
            if isinstance(result, Lost):
                runner.lost[signal.name] = result  # On Dask, only a copy of the runner knows of it so far.
            if isinstance(result, str):
                faults.setdefault(signal.name, result)
            else:
                matrix = np.full(is_listed.shape, np.nan)
                matrix[is_listed] = result
                values[signal.name][:, columns] = matrix.T[first:]
    return values, faults


def _write(step: AnalysisContext, panel: Panel, matrices: dict[str, Floats], since: date) -> None:
    days, symbols, is_current = pl.Series(panel.days), pl.Series(panel.symbols), panel.is_current
    # A signal's rows stay together, so that a query for one reads few others.
    for names in batched(list(matrices), max(1, _VALUES_PER_WRITE // max(1, panel.levels.size))):
        for batch in batches_from(since, panel.days, max(1, _VALUES_PER_WRITE // len(symbols))):
            first = panel.row(batch.since)
            rows, frames = slice(first, first + len(batch.days)), []
            for name in names:
                cells = day_numbers, columns = np.nonzero(np.isfinite(matrices[name][rows]) & is_current[rows])
                keys = {"date": days[rows].gather(day_numbers), "symbol": symbols.gather(columns)}
                frames.append(with_keys(pl.DataFrame(keys | {"value": matrices[name][rows][cells]}), signal=name))
            step.write("signals", frames, since=batch.since, until=batch.until, signal=names)
