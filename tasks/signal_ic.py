"""Each day's IC, quantile returns and turnover, of the built-in features and of the user's signals."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Bools, Floats, Ints
from eigenmart.numerics.long_form import long_rows, with_keys
from eigenmart.prices.panel import Panel
from eigenmart.signals.scoring import MIN_SYMBOLS, Outcomes, Sorts
from eigenmart.tasks.batches import DateBatch, batched, batches_from
from eigenmart.tasks.context import AnalysisContext, RowsByTable
from eigenmart.tasks.signal_values import built_in_names, feature_matrices, signal_matrices, stored_signals
from eigenmart.tasks.step import PRICES, Step

DELAYS = (1, 2, 5, 10, 21)
_VALUES_PER_BATCH, _MOST_DAYS, _SIGNALS_PER_BATCH = 4_000_000, 1024, 16

Loader = Callable[[AnalysisContext, Sequence[str], list[date], list[str]], dict[str, Floats]]


@dataclass(frozen=True)
class Members:
    """The part of a panel that judging needs."""

    days: list[date]
    levels: Floats
    is_observed: Bools
    histories: Ints
    is_member: Bools

    @classmethod
    def of(cls, panel: Panel, columns: Ints) -> "Members":
        def own(cells: np.ndarray) -> np.ndarray:
            return cells.take(columns, axis=1)

        histories, is_member = own(panel.starts_history).cumsum(axis=0), own(panel.is_member & ~panel.is_gone)
        return cls(panel.days, own(panel.levels), own(panel.is_observed), histories, is_member)

    def outcomes(self, delay: int, n_days: int) -> Outcomes:
        return Outcomes.of(self.levels, self.is_observed, self.histories, delay, n_days)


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
    n_days = max(3 * lookback, min(_MOST_DAYS, _VALUES_PER_BATCH // (len(names) * len(panel.symbols))))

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


def ic_rows(
    members: Members, values: dict[str, Floats], horizons: list[int], n_quantiles: int, delays: Sequence[int] = DELAYS
) -> RowsByTable:
    """Those of the first days lack the turnover since earlier ones, and are for the write to pass over."""
    spans = {(1, horizon) for horizon in horizons} | {(delay, 1) for delay in delays}
    outcomes, days = {span: members.outcomes(*span) for span in spans}, pl.Series(members.days, dtype=pl.Date)
    is_judged = np.count_nonzero(members.is_member, axis=1) >= MIN_SYMBOLS
    rows: RowsByTable = defaultdict(list)
    for name, own in values.items():
        sorts = Sorts(own, members.is_member, n_quantiles)
        for (delay, n_days), outcome in outcomes.items():
            (ic, n_symbols), ends = sorts.ic(outcome), days.shift(-delay - n_days)
            tables = {}
            if n_days == 1 and delay in delays:
                tables["signal_delays"] = pl.DataFrame({"date": ends, "ic": ic, "delay_days": delay}).drop_nans("ic")
            if delay == 1 and n_days in horizons:
                reasons = sorts.left_out(outcome, ic, n_symbols)
                counts = np.column_stack(list(reasons.values())) * is_judged[:, None]
                left_out = long_rows({"date": ends}, {"reason": list(reasons)}, n_symbols=counts)
                means, sizes = sorts.quantile_returns(outcome)
                daily = {
                    "ic": ic,
                    "n_symbols": n_symbols,
                    "spread": sorts.spreads(means),
                    "turnover": sorts.turnover(n_days),
                }
                by_table = {
                    "signal_ic": pl.DataFrame({"date": ends, "signal_date": days} | daily).drop_nans("ic"),
                    "signal_quantiles": _quantile_rows(ends, means, sizes * np.isfinite(ic)[:, None]),
                    "signal_exclusions": left_out.filter(pl.col("n_symbols") > 0).drop_nulls("date"),
                }
                tables |= {table: with_keys(frame, horizon_days=n_days) for table, frame in by_table.items()}
            for table, frame in tables.items():
                rows[table].append(with_keys(frame, signal=name))
    return rows


def _quantile_rows(ends: pl.Series, means: Floats, sizes: Ints) -> pl.DataFrame:
    overall = np.vecdot(np.nan_to_num(means), sizes) / sizes.sum(axis=1).clip(min=1)
    figures = {"mean_return": means, "excess_return": means - overall[:, None], "n_symbols": sizes}
    rows = long_rows({"date": ends}, {"quantile": np.arange(means.shape[1]) + 1}, **figures)
    return rows.filter(pl.col("n_symbols") > 0)


SIGNAL_IC = Step(
    name="signal_ic",
    work=judge_signals,
    settings=("features", "verdicts.quantiles"),
    reads=(*PRICES, "features", "memberships", "signal_definitions", "signals"),
    writes=("signal_ic", "signal_quantiles", "signal_delays", "signal_exclusions"),
    # Turnover compares with the quantiles of one more horizon before.
    lookback=lambda settings: max(2 * max(settings.features.horizons, default=0), *DELAYS) + 1,
)
