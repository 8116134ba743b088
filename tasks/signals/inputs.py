"""The rows that signals are computed on, for some of a panel's symbols."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Floats
from eigenmart.numerics.long_form import places
from eigenmart.numerics.windows import carry_forward
from eigenmart.prices.panel import Panel
from eigenmart.signals.columns import BAR_COLUMNS, OWN_COLUMNS, attribute_name
from eigenmart.signals.definitions import SealedSignal
from eigenmart.signals.evaluation import Histories
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.signal_values import signal_matrices
from eigenmart.tasks.signals.plan import Plan


def load_histories(step: AnalysisContext, panel: Panel, signals: Sequence[SealedSignal], plan: Plan) -> Histories:
    """A row for each trading day from a symbol's first close, with the columns that `signals` read."""
    wanted = {column for signal in signals for column in signal.columns}
    others = sorted({name for signal in signals for name in plan.inputs(signal)})
    columns = {"level": panel.levels, "returns": panel.returns}
    columns |= _bar_columns(step, panel) if wanted.intersection(BAR_COLUMNS) else {}
    columns |= signal_matrices(step, others, panel.days, panel.symbols)
    columns |= {name: _last_known(step, panel, attribute_name(name)) for name in wanted - {*OWN_COLUMNS, *others}}
    labels = {"date": pl.Series(panel.days), "symbol": pl.Series(panel.symbols)}
    return Histories.of_matrices(labels, columns, np.isfinite(panel.levels), panel.starts_history, panel.is_current)


def _bar_columns(step: AnalysisContext, panel: Panel) -> dict[str, Floats]:
    bars = step.query("signals/bars", since=panel.days[0], first=panel.symbols[0], last=panel.symbols[-1])
    bars = bars.filter(pl.col("date").is_in(pl.Series(panel.days).implode()))
    cells, columns = (places(panel.days, bars["date"]), places(panel.symbols, bars["symbol"])), {}
    for name in BAR_COLUMNS:
        # On a holiday the price stands still, and nothing is traded.
        columns[name] = np.where(panel.is_on_holiday, 0 if name == "dollar_volume" else panel.levels, np.nan)
        columns[name][cells] = bars[name].to_numpy()
    return columns


def _last_known(step: AnalysisContext, panel: Panel, attribute: str) -> Floats:
    own = {"since": panel.days[0], "first": panel.symbols[0], "last": panel.symbols[-1]}
    rows = step.query("signals/attribute_changes", attribute=attribute, **own)
    # What comes out on a weekend counts from the next trading day, and the latest of it.
    rows = rows.with_columns(row=places(panel.days, rows["date"])).unique(["symbol", "row"], keep="last")
    values = np.full(panel.levels.shape, np.nan)
    values[rows["row"].to_numpy(), places(panel.symbols, rows["symbol"])] = rows["value"].to_numpy()
    values = carry_forward(values)
    return np.where(np.isinf(values), np.nan, values)
