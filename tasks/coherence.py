"""Rolling coherence of every basket on every trading day, with its noise floor and its alerts."""

from datetime import date
from typing import Any

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Floats
from eigenmart.numerics.lags import SPAN, are_apart, span_for, trailing_sums
from eigenmart.numerics.long_form import with_keys
from eigenmart.numerics.windows import MIN_SYMBOLS
from eigenmart.prices.panel import Panel, too_few_days
from eigenmart.structure import alerts
from eigenmart.structure.coherence import Basket, basket_readings
from eigenmart.structure.excess_coherence import excess_coherence, noise_floor
from eigenmart.tasks.batches import DateBatch
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.step import PRICES, Step

ALL = "all"
_DAYS_PER_BATCH = 250

Floors = dict[tuple[int, int, int], float]  # by symbols, window and span


def compute_coherence(step: AnalysisContext) -> None:
    settings, panel = step.settings.coherence, step.panel()
    baskets = _baskets(step, panel)
    if settings.basis == "prices":
        by_span = {1: (np.where(panel.is_observed | panel.is_on_holiday, panel.levels, np.nan), baskets)}
    elif span_for(panel.closing_hours) == 1:
        by_span = {1: (panel.returns, baskets)}
    else:
        by_span = {span: (trailing_sums(panel.returns, span), _needing(span, baskets, panel)) for span in (1, SPAN)}
    floors = _stored_floors(step)

    def arguments(batch: DateBatch) -> tuple[Any, ...]:
        first, stop = panel.row(batch.days[0]), panel.row(batch.days[-1]) + 1
        rows = slice(max(0, first - max(settings.windows)), stop)
        in_batch = {
            span: (values[rows], {name: _on_days(basket, slice(first, stop)) for name, basket in own.items()})
            for span, (values, own) in by_span.items()
        }
        return in_batch, batch.days, settings.windows

    batches = step.date_batches(step.days(), _DAYS_PER_BATCH)
    for batch, readings in step.map(readings_by_span, batches, arguments):
        rows = [_with_floors(frame, floors, step) for frame in readings]
        step.write("coherence", rows, since=batch.since, until=batch.until)
    _note_skipped(step)
    _write_signals(step)


def readings_by_span(
    by_span: dict[int, tuple[Floats, dict[str, Basket]]], days: list[date], windows: list[int]
) -> list[pl.DataFrame]:
    return [
        with_keys(frame, return_days=span)
        for span, (values, baskets) in by_span.items()
        for frame in coherence_rows(values, days, windows, baskets)
    ]


def coherence_rows(
    values: Floats, days: list[date], windows: list[int], baskets: dict[str, Basket]
) -> list[pl.DataFrame]:
    """One frame for each window. `days` are the last rows of `values`, and the rows before are their lookback."""
    # Symbols that count in no basket on any of these days need no ranks.
    used = {name: _ever_counted(basket) for name, basket in baskets.items()}
    used = {name: basket for name, basket in used.items() if len(basket[0]) >= MIN_SYMBOLS}
    if not used:
        return []
    columns = np.unique(np.concatenate([basket[0] for basket in used.values()]))
    frames = []
    for window in windows:
        # A universe's first day has no return, so the first full window ends `window` days after it.
        n_days = min(len(days), len(values) - window)
        if n_days > 0:
            narrowed = [
                (np.searchsorted(columns, own), None if counts is None else counts[-n_days:])
                for own, counts in used.values()
            ]
            results = basket_readings(values[-(n_days + window - 1) :, columns], window, narrowed)
            by_basket = [
                with_keys(pl.DataFrame({"date": days[-n_days:], **vars(readings)}), basket=name, window_days=window)
                for name, readings in zip(used, results, strict=True)
            ]
            frames.append(
                pl.concat(by_basket).rename({"n_series": "n_symbols"}).filter(pl.col("n_symbols") >= MIN_SYMBOLS)
            )
    return frames


def _on_days(basket: Basket, rows: slice) -> Basket:
    columns, counts = basket
    return columns, None if counts is None else counts[rows]


def _needing(span: int, baskets: dict[str, Basket], panel: Panel) -> dict[str, Basket]:
    """Each basket on the days that need that span: the long one while its symbols close at different hours."""
    is_listed, needing = ~np.isnan(panel.levels) & ~panel.is_gone, dict[str, Basket]()
    for name, (columns, counts) in baskets.items():
        counts = np.ones((len(panel.days), len(columns)), dtype=bool) if counts is None else counts
        is_apart = are_apart(panel.closing_hours[columns], counts & is_listed[:, columns])
        needing[name] = columns, counts & (is_apart == (span > 1))[:, None]
    return needing


def _ever_counted(basket: Basket) -> Basket:
    columns, counts = basket
    return basket if counts is None else (columns[counts.any(axis=0)], counts[:, counts.any(axis=0)])


def _baskets(step: AnalysisContext, panel: Panel) -> dict[str, Basket]:
    """`all` and the sectors hold each day's members. A named basket holds what the user listed."""
    named = step.settings.coherence.baskets
    baskets: dict[str, Basket] = {ALL: (np.arange(len(panel.symbols)), panel.is_member)}
    for (sector,), spells in step.sector_spells().sort("sector").group_by("sector", maintain_order=True):
        columns, places = np.unique(pl.Series(panel.symbols).search_sorted(spells["symbol"]), return_inverse=True)
        is_in = np.zeros((len(panel.days), len(columns)), dtype=bool)
        for place, start, end in zip(places, spells["start_date"], spells["end_date"], strict=True):
            is_in[panel.row(start) : panel.row(end or date.max), place] = True
        name = f"{sector} (sector)" if sector in (ALL, *named) else sector
        baskets[name] = columns.astype(np.int64), is_in & panel.is_member[:, columns]
    for name, written in named.items():
        symbols = [symbol if symbol in panel.symbols else step.latest_ticker(symbol) for symbol in written]
        baskets[name] = np.flatnonzero(np.isin(panel.symbols, symbols)), None
        if missing := sorted(set(symbols) - set(panel.symbols)):
            step.note(f"The basket {name} lacks {', '.join(missing)}: the universe has no prices for that.")
    return baskets


def _stored_floors(step: AnalysisContext) -> Floors:
    """Simulating the floors again would cost more than the rest of a night's coherence."""
    if step.since == date.min:  # the basis may have changed
        return {}
    return {(n, window, span): floor for n, window, span, floor in step.query("noise_floors").iter_rows()}


def _with_floors(rows: pl.DataFrame, floors: Floors, step: AnalysisContext) -> pl.DataFrame:
    sizes = list(rows.select("n_symbols", "window_days", "return_days").iter_rows())
    for n, window, span in set(sizes) - floors.keys():
        floors[n, window, span] = noise_floor(n, window, step.settings.coherence.basis, span)
    return rows.with_columns(noise_floor=pl.Series([floors[size] for size in sizes], dtype=pl.Float64)).with_columns(
        excess_coherence=excess_coherence(pl.col("coherence"), pl.col("noise_floor"))
    )


def _note_skipped(step: AnalysisContext) -> None:
    days, settings = step.calendar.days, step.settings.coherence
    latest = set(step.read("coherence", ["basket", "window_days"], since=days[-1]).iter_rows())
    for window in settings.windows:
        if len(days) <= window:
            step.note(f"Skipped {window}-day coherence: {too_few_days(len(days) - 1, window, 'days of returns')}.")
        elif skipped := [basket for basket in (ALL, *settings.baskets) if (basket, window) not in latest]:
            reason = f"a basket needs {MIN_SYMBOLS} symbols with 90% of the days"
            step.note(f"Skipped {window}-day coherence of {', '.join(skipped)}: {reason}.")


def _write_signals(step: AnalysisContext) -> None:
    # An alert stays on until its score comes back, however long ago it started, so this reads all history.
    shortest = min(step.settings.coherence.windows)
    history = step.read("coherence", ["basket", "date", "excess_coherence"], window_days=shortest)
    excess = pl.col("excess_coherence")
    kinds = {
        "jump": (alerts.jump_score(excess), alerts.is_jump),
        "shift": (alerts.shift_score(excess), alerts.is_shift),
    }
    rows = [
        history.with_columns(kind=pl.lit(kind), score=score.over("basket", order_by="date"))
        .with_columns(is_on=is_on(pl.col("score")).over("basket", order_by="date"))
        .drop_nulls("score")
        for kind, (score, is_on) in kinds.items()
    ]
    step.write("coherence_signals", rows, since=step.since)


COHERENCE = Step(
    name="coherence",
    work=compute_coherence,
    settings=("coherence",),
    reads=(*PRICES, "memberships", "renames", "sector_history.sector"),
    writes=("coherence", "coherence_signals"),
    lookback=lambda settings: max(settings.coherence.windows) + SPAN,
)
