"""Rolling features and forward returns for every symbol and trading day."""

from collections import defaultdict
from datetime import date
from itertools import product

import numpy as np
import polars as pl

from eigenmart.prices.panel import Panel
from eigenmart.signals import features
from eigenmart.tasks.batches import DateBatch, batches_from
from eigenmart.tasks.context import AnalysisContext, RowsByTable
from eigenmart.tasks.step import PRICES, Step

_CELLS_PER_BATCH = 600_000
_SYMBOLS_PER_BATCH = 320


def compute_features(step: AnalysisContext) -> None:
    windows, horizons = step.settings.features.windows, step.settings.features.horizons
    lookback, look_ahead = step.lookback, max(horizons, default=0)
    calendar = step.calendar
    # A new day completes the forward returns of the days before it.
    first = max(0, calendar.position(step.since) - look_ahead)
    since = min(step.since, calendar.days[first])
    panel = step.panel(since)
    # Each batch reads its lookback again, so a batch much shorter than that would be mostly waste.
    n_days = max(2 * lookback, _CELLS_PER_BATCH // len(panel.symbols))
    # Symbols are split too, so that each worker holds little however wide the universe is.
    groups = [slice(start, start + _SYMBOLS_PER_BATCH) for start in range(0, len(panel.symbols), _SYMBOLS_PER_BATCH)]

    def arguments(item: tuple[DateBatch, slice]) -> tuple[Panel, date, list[int], list[int], date | None]:
        batch, columns = item
        rows = slice(max(0, panel.row(batch.since) - lookback), panel.row(batch.days[-1]) + look_ahead + 1)
        return panel.part(rows, columns), batch.since, windows, horizons, batch.until

    items = list(product(batches_from(since, calendar.days[first:], n_days), groups))
    rows: RowsByTable = defaultdict(list)
    for (batch, columns), (feature_rows, target_rows) in step.map(feature_tables, items, arguments):
        rows["features"] += feature_rows
        rows["targets"] += target_rows
        if columns == groups[-1]:
            step.write("features", rows["features"], since=max(batch.since, step.since), until=batch.until)
            step.write("targets", rows["targets"], since=batch.since, until=batch.until)
            rows.clear()
    if too_long := [str(n) for n in windows if n >= len(calendar.days)]:
        step.note(f"The {', '.join(too_long)}-day features are null: there are {len(calendar.days)} trading days.")


def feature_tables(
    panel: Panel, since: date, windows: list[int], horizons: list[int], until: date | None
) -> tuple[list[pl.DataFrame], list[pl.DataFrame]]:
    """Rows of `features` and of `targets`, for the days in range on which a symbol has a bar."""
    level, returns, is_observed = pl.col("level"), pl.col("returns"), pl.col("is_observed")
    history = pl.col("history")
    # Every symbol has a row for every day, in date order, and nothing here reorders rows. So one pass
    # serves all symbols, provided that values which reach into a neighbour's rows are masked.
    bars = _long_form(panel)
    is_wanted = bars.select(pl.col("has_bar") & pl.col("date").is_between(since, until or date.max)).to_series()
    keys = bars.select("symbol", "date").filter(is_wanted)

    def rows(is_ready: pl.Expr, **columns: pl.Expr) -> pl.DataFrame:
        values = bars.select(is_ready=is_ready, **columns).filter(is_wanted)
        return keys.hstack(values.select(pl.when("is_ready").then(name) for name in columns))

    feature_rows = [
        rows(
            (pl.col("row") >= n) & (history == history.shift(n)) & features.has_window(level, pl.col("n_current"), n),
            momentum=features.momentum(level, n),
            volatility=features.volatility(returns, n),
            zscore=features.zscore(level, n),
        ).with_columns(window_days=n)
        for n in windows
    ]
    target_rows = [
        rows(
            (pl.col("row") + h < len(panel.days)) & (history == history.shift(-h)),
            forward_return=features.forward_return(level, is_observed, h),
        )
        .drop_nulls("forward_return")
        .with_columns(horizon_days=h)
        for h in horizons
    ]
    return feature_rows, target_rows


def _long_form(panel: Panel) -> pl.DataFrame:
    n_days, n_symbols = panel.levels.shape
    rows = np.tile(np.arange(n_days, dtype=np.int32), n_symbols)
    columns = {
        "symbol": pl.Series(panel.symbols).gather(np.repeat(np.arange(n_symbols), n_days)),
        "date": pl.Series(panel.days).gather(rows),
        "row": rows,
        "level": panel.levels.T.ravel(),
        "returns": panel.returns.T.ravel(),
        "has_bar": panel.has_bar.T.ravel(),
        "is_observed": panel.is_observed.T.ravel(),
        "n_current": panel.is_current.T.ravel().cumsum(dtype=np.int32),
        "history": panel.starts_history.T.ravel().cumsum(dtype=np.int32),  # changes when a ticker passes on
    }
    return pl.DataFrame(columns, nan_to_null=True)


FEATURES = Step(
    name="features",
    work=compute_features,
    settings=("features",),
    reads=PRICES,
    writes=("features", "targets"),
    lookback=lambda settings: max(settings.features.windows),
)
