"""Each day's IC, quantile returns and turnover, of the built-in features and of the user's signals."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date
from typing import Any

import numpy as np

from eigenmart.numerics.arrays import Floats
from eigenmart.signals.scoring import MIN_SYMBOLS
from eigenmart.tasks.batches import DateBatch, batched, batches_from
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.signal_ic.rows import DELAYS, Members, ic_rows
from eigenmart.tasks.signal_values import built_in_names, feature_matrices, signal_matrices, stored_signals
from eigenmart.tasks.step import PRICES, Step

_VALUES_PER_BATCH, MOST_DAYS, _SIGNALS_PER_BATCH = 3_000_000, 400, 16

Loader = Callable[[AnalysisContext, Sequence[str], list[date], list[str]], dict[str, Floats]]


def judge_signals(step: AnalysisContext) -> None:
    own = stored_signals(step)
    built_in, edited = built_in_names(step, own), step.changed_parts("signal_definitions", "signal")
    changed = step.changed_parts("signals", "signal") | edited
    for names, load, others in ((built_in, feature_matrices, ()), (own, signal_matrices, ("features",))):
        since, by_day = step.since_apart_from("signals", "signal_definitions", *others), defaultdict(list)
        for name in names:
            by_day[min(since, changed.get(name, since))].append(name)
        for day in sorted(by_day.keys() - {date.max}):
            for some in batched(by_day[day], _SIGNALS_PER_BATCH):
                _judge(step, some, load, day)
    may_be_stale = edited or step.since == date.min
    if may_be_stale and (gone := sorted(set(step.query("signals/judged")["signal"]) - {*built_in, *own})):
        for table in SIGNAL_IC.writes:
            step.write(table, [], signal=gone)


def _judge(step: AnalysisContext, names: list[str], load: Loader, since: date) -> None:
    panel, lookback = step.panel(since), step.lookback
    # Each batch reads its lookback again, so a batch much shorter than that would be mostly waste.
    n_days = max(4 * lookback, min(MOST_DAYS, _VALUES_PER_BATCH // (len(names) * len(panel.symbols))))

    def arguments(batch: DateBatch) -> tuple[Any, ...]:
        first = panel.row(batch.since)
        part = panel.part(slice(max(0, first - lookback), first + len(batch.days)))
        columns = np.flatnonzero(part.is_member.any(axis=0))
        symbols = [part.symbols[column] for column in columns]
        values = load(step, names, part.days, symbols) if len(symbols) >= MIN_SYMBOLS else {}
        return Members.of(part, columns), values, step.settings.features.horizons, step.settings.verdicts.quantiles

    for batch, rows in step.map(ic_rows, batches_from(since, panel.days[panel.row(since) :], n_days), arguments):
        for table in SIGNAL_IC.writes:
            step.write(table, rows.get(table, []), since=batch.since, until=batch.until, signal=names)


SIGNAL_IC = Step(
    name="signal_ic",
    work=judge_signals,
    settings=("features", "verdicts.quantiles"),
    reads=(*PRICES, "features", "memberships", "signal_definitions", "signals"),
    writes=("signal_ic", "signal_quantiles", "signal_delays", "signal_exclusions"),
    # Turnover compares with the quantiles of one more horizon before.
    lookback=lambda settings: max(2 * max(settings.features.horizons, default=0), *DELAYS) + 1,
)
