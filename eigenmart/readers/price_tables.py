"""The bars of one file, or of one database table, as far as they can be read without the others."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from eigenmart.errors import UserError
from eigenmart.readers.archives import unpack
from eigenmart.readers.column_map import relabel
from eigenmart.readers.dates import DateOrder
from eigenmart.readers.file_names import day_in_name, symbol_in_name
from eigenmart.readers.forms import OR_USE_COLUMNS, find_layout
from eigenmart.readers.grids import Grid, grids_in, open_frame, reading
from eigenmart.readers.headers import LISTINGS, PRICES
from eigenmart.readers.layouts import Layout
from eigenmart.readers.limits import (
    count_sampled,
    refuse_many_bars,
    refuse_many_files,
    refuse_many_small_files,
    refuse_many_symbols,
)
from eigenmart.readers.listings import stated_listings
from eigenmart.readers.price_grid import Reading, read_bars, settle_spelling
from eigenmart.readers.price_notes import PriceNotes
from eigenmart.readers.price_paths import is_data
from eigenmart.readers.scratch import Scratch


@dataclass
class PriceTables:
    notes: PriceNotes
    frames: list[pl.DataFrame] = field(default_factory=list)  # one for each table that has bars
    sources: list[tuple[str, str]] = field(default_factory=list)  # the name of each, and its word for a line
    stated: list[pl.DataFrame] = field(default_factory=list)  # what they say of currencies and exchanges
    mapped: set[str] = field(default_factory=set)  # the roles of `columns` that were found
    unnamed: dict[tuple[Path, str], str] = field(default_factory=dict)  # the tables that name no symbol
    n_bars: int = 0  # as estimated before they were read
    n_bars_held: int = 0  # of those, in memory
    _n_moved: int = 0

    def extend(self, other: "PriceTables") -> None:
        self.notes.extend(other.notes)
        self.frames += other.frames
        self.sources += other.sources
        self.stated += other.stated
        self.mapped |= other.mapped
        self.unnamed |= other.unnamed
        self.n_bars += other.n_bars
        self.n_bars_held += other.n_bars_held

    def add_frame(self, frame: pl.DataFrame, scratch: Scratch) -> None:
        self.frames.append(frame)
        self.n_bars_held += 0 if scratch.is_needed(frame.height) else frame.height
        self.make_room(scratch)

    def without_frames(self) -> "PriceTables":
        return replace(self, frames=[], n_bars_held=0, _n_moved=0)

    def make_room(self, scratch: Scratch) -> None:
        """Many small tables add up. A large one has been moved as it was read."""
        if scratch.is_needed(self.n_bars_held):
            rows = [
                row for row in range(self._n_moved, len(self.frames)) if not scratch.is_needed(len(self.frames[row]))
            ]
            for row, moved in zip(rows, scratch.frames([self.frames[row] for row in rows]), strict=True):
                self.frames[row] = moved
            self.n_bars_held, self._n_moved = 0, len(self.frames)


@dataclass(frozen=True)
class TableReader:
    """Its repr has all that the result depends on, besides the file."""

    base: Path
    settings: Reading
    order_in_names: DateOrder | None
    scratch: Scratch = field(repr=False)

    def read_file(self, path: Path, n_bars_before: int) -> PriceTables:
        tables = PriceTables(PriceNotes(self.base))
        with reading(path):
            members = list(unpack(path))
        refuse_many_files(len(members), f"{path} holds")
        refuse_many_small_files([file.size for file in members], f"{path} holds")
        if not members:
            tables.notes.add_file(path)
        for file in members:
            if file.path == path or is_data(file.path):
                tables.notes.add_file(file.path)
                self._add(tables, grids_in(file), n_bars_before)
            else:
                tables.notes.pass_over(file.path)
        return tables

    def read_frame(self, name: str, frame: pl.DataFrame, n_bars_before: int) -> PriceTables:
        tables = PriceTables(PriceNotes(self.base))
        tables.notes.add_file(Path(name))
        self._add(tables, [open_frame(name, frame)], n_bars_before)
        return tables

    def _add(self, tables: PriceTables, grids: list[Grid], n_bars_before: int) -> None:
        settings = self.settings
        layouts = _layouts(grids, settings, tables.mapped, tables.notes)
        price_sheets = [layout.body.grid for layout in layouts if layout.columns("close", "adj_close", "return")]
        for layout in layouts:
            grid = layout.body.grid
            tables.n_bars += grid.height * len(layout.series)
            refuse_many_bars(n_bars_before + tables.n_bars, grid.name)
            symbol = symbol_in_name(grid, price_sheets)
            if "symbol" not in layout.keys and "" in layout.series:
                tables.unnamed.setdefault((grid.path, symbol), grid.name)
            day = None if layout.dates else day_in_name(grid, settings.date_order, self.order_in_names)
            table = settle_spelling(layout, settings, settings.symbol or symbol, day)
            bars = read_bars(table, self.scratch)
            refuse_many_symbols(count_sampled(bars["symbol"]), grid.name)
            tables.notes.add_table(table, bars)
            if bars.height:
                tables.sources.append((grid.name, grid.word_for_line))
                tables.stated += stated_listings(bars, layout)
                # `drop` would copy every column.
                kept = [name for name in bars.columns if name not in ("id", "series", *LISTINGS)]
                tables.add_frame(bars[kept], self.scratch)


def _layouts(grids: list[Grid], settings: Reading, mapped: set[str], notes: PriceNotes) -> list[Layout]:
    """An empty file has none, nor have a workbook's other sheets. `mapped` gains the roles of `columns` found."""
    layouts = []
    for grid in grids:
        table = relabel(grid, settings.columns, {**PRICES, **LISTINGS})
        mapped.update(table.positions)
        if layout := find_layout(table):
            layouts.append(layout)
        else:
            notes.skip(grid)
    first_rows = [row for grid in grids for row in grid.top if any(row)]
    if first_rows and not layouts:
        raise UserError(
            f"{grids[0].path} has no header that names a date and a closing price. "
            f"It starts with {', '.join(first_rows[0])[:80]!r}. Name the columns symbol, date and close, "
            f"or date and then one column for each symbol. {OR_USE_COLUMNS} "
            "If the file holds no prices, leave it out of `prices`."
        )
    return layouts
