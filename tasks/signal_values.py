"""Loads built-in features and stored signals as matrices of days by symbols."""

from collections.abc import Collection, Sequence
from datetime import date

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Floats
from eigenmart.tasks.context import AnalysisContext

FEATURE_KINDS = ("momentum", "volatility", "zscore")


def stored_signals(step: AnalysisContext) -> list[str]:
    return step.read("signal_definitions").filter(pl.col("error").is_null())["signal"].to_list()


def built_in_names(step: AnalysisContext, taken: Collection[str]) -> list[str]:
    """A signal of the user's takes the place of a feature of its name."""
    names = (f"{kind}_{n}" for kind in FEATURE_KINDS for n in step.settings.features.windows)
    return [name for name in names if name not in taken]


def signal_matrices(
    step: AnalysisContext, names: Sequence[str], days: list[date], symbols: list[str]
) -> dict[str, Floats]:
    matrices = np.full((len(names), len(days), len(symbols)), np.nan)
    if names:
        cells = step.query("signals/signal_cells", names=list(names), **_range(days, symbols))
        *places, values = (column.to_numpy() for column in cells)
        matrices[tuple(places)] = values
    return dict(zip(names, matrices, strict=True))


def feature_matrices(
    step: AnalysisContext, names: Sequence[str], days: list[date], symbols: list[str]
) -> dict[str, Floats]:
    cells, windows = step.query("signals/feature_cells", **_range(days, symbols)), step.settings.features.windows
    shape = len(windows), len(days), len(symbols)
    numbers = np.searchsorted(windows, cells["window_days"].to_numpy())
    places = np.ravel_multi_index((numbers, cells["day_number"].to_numpy(), cells["symbol_number"].to_numpy()), shape)
    matrices: dict[str, Floats] = {}
    for kind in FEATURE_KINDS:
        (values := np.full(shape, np.nan)).put(places, cells[kind].to_numpy())
        matrices |= {f"{kind}_{n}": own for n, own in zip(windows, values, strict=True)}
    return {name: matrices[name] for name in names}


def _range(days: list[date], symbols: list[str]) -> dict[str, object]:
    return {"days": days, "symbols": symbols, "first_day": days[0], "last_day": days[-1]}
