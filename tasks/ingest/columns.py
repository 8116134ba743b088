"""Between long frames, as files and the warehouse have them, and each symbol's own arrays."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from eigenmart.prices.bars import Bars
from eigenmart.readers.scratch import Scratch, whole_symbols

Columns = dict[str, NDArray[Any]]


def by_symbol(columns: dict[str, pl.Series], scratch: Scratch | None = None) -> dict[str, Columns]:
    """Split columns that are sorted by symbol. Empties `columns`, so that only one is ever held twice."""
    runs = columns.pop("symbol").rle().struct.unnest()
    if scratch is None or not scratch.is_needed(int(runs["len"].sum())):
        return _split(runs, {name: columns.pop(name).to_numpy() for name in list(columns)})
    found: dict[str, Columns] = {}
    for symbols in whole_symbols(runs["len"], columns["date"].chunk_lengths()):
        rows = slice(runs["len"][: symbols.start].sum(), runs["len"][: symbols.stop].sum())
        parts = {name: own[rows] for name, own in columns.items() if own[rows].count()}
        arrays = {name: own.to_numpy() for name, own in parts.items()}
        copied = {name: arrays[name] for name, own in parts.items() if not _is_array_already(own)}
        found |= _split(runs[symbols], arrays | scratch.arrays(copied))
    columns.clear()
    return found


def _is_array_already(column: pl.Series) -> bool:
    """If so, it can stay in the scratch file that it was read into."""
    return column.dtype.is_float() and column.n_chunks() == 1 and not column.has_nulls()


def _split(runs: pl.DataFrame, arrays: Columns) -> dict[str, Columns]:
    return {
        symbol: {name: values[end - length : end] for name, values in arrays.items()}
        for (length, symbol), end in zip(runs.iter_rows(), runs["len"].cum_sum(), strict=True)
    }


def to_bars(columns: Columns) -> Bars:
    missing = np.broadcast_to(np.nan, len(columns["date"]))
    return Bars(**{field.name: columns.get(field.name, missing) for field in fields(Bars)})


def to_frame(symbols: Mapping[str, Columns]) -> pl.DataFrame:
    parts = list(symbols.values())
    if not parts:
        return pl.DataFrame()
    positions = np.repeat(np.arange(len(parts)), [len(part["date"]) for part in parts])
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return pl.DataFrame({"symbol": pl.Series(list(symbols)).gather(positions), **columns})
