"""Daily prices from files, folders and globs."""

import glob
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from eigenmart.errors import UserError
from eigenmart.prices.exchanges import Listing
from eigenmart.readers.adjustments import apply_adjustments
from eigenmart.readers.archives import PACKED, plain_name, unpack
from eigenmart.readers.column_map import refuse_unmatched, relabel
from eigenmart.readers.file_names import day_in_name, order_in_names, symbol_in_name
from eigenmart.readers.forms import OR_USE_COLUMNS, find_layout
from eigenmart.readers.grids import SUFFIXES, Grid, grids_in, open_frame, reading
from eigenmart.readers.headers import LISTINGS, PRICES
from eigenmart.readers.layouts import Layout
from eigenmart.readers.limits import count_sampled, refuse_many_symbols
from eigenmart.readers.listings import stated_listings, to_listings
from eigenmart.readers.merge import merge
from eigenmart.readers.price_grid import PriceTable, Reading, read_bars, settle_spelling
from eigenmart.readers.price_notes import PriceNotes
from eigenmart.readers.returns import compound_returns
from eigenmart.readers.sessions import move_to_next_day
from eigenmart.readers.symbols import join_slips
from eigenmart.words import some

MAX_FILES = 50_000
MAX_BYTES = 20 * 10**9
MAX_BARS = 150_000_000
_ENDINGS = (*SUFFIXES, *PACKED)


@dataclass(frozen=True)
class PriceFiles:
    # symbol, date, open, high, low, close, adj_close, volume, dividend, split, capital_gain; sorted, one row a bar
    bars: pl.DataFrame
    notes: list[str]  # how the files were understood, in full
    remarks: list[str]  # what every run should say: what was passed over, and what was assumed
    empty_files: list[str]  # those that gave no bar
    redated: list[str]  # the symbols whose bars are dated the day after their stamps
    listings: dict[str, list[Listing]]  # all that the files say of a symbol's currency and exchange, latest first


def read_prices(
    patterns: Sequence[str], base: Path, *, tables: Mapping[str, pl.DataFrame] | None = None, **options: Any
) -> PriceFiles:
    """Read every file that the patterns name, relative to `base`. `options` are the fields of `Reading`.

    `tables` are read beside them, each as a Parquet file of its name would be. With these, `patterns` may be empty.
    """
    settings = Reading(**{name: value for name, value in options.items() if value is not None})
    notes = PriceNotes(base)
    files = _find_files(patterns, base, notes) if patterns or not tables else []
    sources: list[tuple[str, str]] = []
    frames: list[pl.DataFrame] = []
    stated: list[pl.DataFrame] = []
    for table in _price_tables(files, tables or {}, settings, notes):
        bars = read_bars(table)
        refuse_many_symbols(count_sampled(bars["symbol"]), table.layout.body.grid.name)
        notes.add_table(table, bars)
        if bars.height:
            grid = table.layout.body.grid
            sources.append((grid.name, grid.word_for_line))
            stated += stated_listings(bars, table.layout)
            # `drop` would copy every column.
            frames.append(bars[[name for name in bars.columns if name not in ("id", "series", *LISTINGS)]])
        del bars  # `merge` frees memory only if `frames` holds the last reference

    if not any(map(_has_prices, frames)):
        raise UserError(
            f"There is no usable price in {some(notes.files, 3)}: "
            "no row has a date and a close above zero. If a download failed, fetch it again."
        )
    redated = move_to_next_day(frames, settings.evening_stamps)
    bars = merge(sources, frames)
    refuse_many_symbols(len(bars["symbol"].rle()), some(notes.files, 3))
    bars, slips = join_slips(bars)
    bars, misfits = apply_adjustments(compound_returns(bars) if "given_return" in bars.columns else bars)
    notes.add_symbols(bars, slips, redated, misfits)
    return PriceFiles(bars, notes.in_full(), notes.remarks(), notes.empty_files, redated, to_listings(stated, slips))


def _has_prices(bars: pl.DataFrame) -> bool:
    return "given_return" in bars.columns or ((bars["close"] > 0) & bars["close"].is_finite()).any()


def _price_tables(
    files: list[Path], frames: Mapping[str, pl.DataFrame], settings: Reading, notes: PriceNotes
) -> Iterator[PriceTable]:
    order_of_names = cache(lambda: order_in_names(files))
    mapped: set[str] = set()
    unnamed: dict[tuple[Path, str], str] = {}
    n_bars = 0
    for grids in _open_all(files, frames, notes):
        layouts = _layouts(grids, settings, mapped, notes)
        price_sheets = [layout.body.grid for layout in layouts if layout.columns("close", "adj_close", "return")]
        for layout in layouts:
            grid = layout.body.grid
            n_bars += grid.height * len(layout.series)
            if n_bars > MAX_BARS:
                raise _too_much(f"With {grid.name} there are about {n_bars:,} bars", f"{MAX_BARS:,}")
            symbol = symbol_in_name(grid, price_sheets)
            if "symbol" not in layout.keys and "" in layout.series:
                unnamed.setdefault((grid.path, symbol), grid.name)
            if settings.symbol and len(unnamed) > 1:
                raise UserError(
                    f'symbol = "{settings.symbol}" names one series, but {" and ".join(unnamed.values())} lack a '
                    "symbol. Remove the setting, and name each file after its symbol."
                )
            day = None if layout.dates else day_in_name(grid, settings.date_order, order_of_names())
            yield settle_spelling(layout, settings, settings.symbol or symbol, day)
    refuse_unmatched("columns", settings.columns, mapped, some(notes.files, 3))
    if settings.symbol and not unnamed:
        notes.add_remark(f'symbol = "{settings.symbol}" is not used: the files name their symbols.')


def _open_all(files: list[Path], frames: Mapping[str, pl.DataFrame], notes: PriceNotes) -> Iterator[list[Grid]]:
    """The tables of each file in turn."""
    for path in files:
        with reading(path):
            members = list(unpack(path))
        if len(members) > MAX_FILES:
            raise _too_many_files(f"{path} holds")
        if not members:
            notes.add_file(path)
        for file in members:
            if file.path == path or _is_data(file.path):
                notes.add_file(file.path)
                yield grids_in(file)
            else:
                notes.pass_over(file.path)
    for name, frame in frames.items():
        notes.add_file(Path(name))
        yield [open_frame(name, frame)]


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


def _find_files(patterns: Sequence[str], base: Path, notes: PriceNotes) -> list[Path]:
    files: dict[Path, None] = {}
    others: dict[Path, None] = {}
    for pattern in patterns:
        pattern = str(Path(pattern).expanduser()) if pattern.startswith("~/") or pattern == "~" else pattern
        path = base / pattern
        if path.is_file():
            files[path] = None
            continue
        # Brackets in the name of an existing folder are not a pattern.
        root = next(folder for folder in (path, *path.parents) if folder.is_dir())
        inside = "**" if root == path else str(path.relative_to(root))
        matches = _glob(inside, root)
        if "**" not in inside:
            matches += [file for folder in matches if folder.is_dir() for file in _glob("**", folder)]
        matches = sorted(file for file in matches if file.is_file() and not file.name.startswith("~$"))
        found = [file for file in matches if _is_data(file, path.suffix, *PACKED)]
        others |= dict.fromkeys(matches)
        if not found:
            problem = "holds no CSV, Parquet, xlsx or zip file" if root == path else "matches no file"
            problem = problem if root == path or glob.escape(inside) != inside else "does not exist"
            raise UserError(f"{path} {problem}. Check the path in `prices`.")
        files |= dict.fromkeys(found)
    if not files:
        raise UserError("`prices` names no file. Give it a file, a folder or a glob.")
    if len(files) > MAX_FILES:
        raise _too_many_files("`prices` names")
    if (size := sum(file.stat().st_size for file in files)) > MAX_BYTES:
        raise _too_much(f"The files in `prices` hold {size / 1e9:.1f} GB", f"{MAX_BYTES / 1e9:g} GB")
    for file in sorted(others.keys() - files.keys()):
        notes.pass_over(file)
    return list(files)


def _glob(pattern: str, folder: Path) -> list[Path]:
    """Unlike `Path.glob`, this leaves hidden files and folders out."""
    names, n_files = [], 0
    for name in glob.iglob(pattern, root_dir=folder, recursive=True):  # noqa: PTH207
        names.append(name)
        # Counted as they come, since the folder may hold millions.
        if (n_files := n_files + name.lower().endswith(_ENDINGS)) > MAX_FILES:
            raise _too_many_files(f"{folder / pattern} matches")
    return [folder / name for name in names]


def _is_data(file: Path, *other_suffixes: str) -> bool:
    """A compressed file counts by the name within, so that prices.csv.gz does and backup.tar.gz does not."""
    inner = plain_name(file)
    suffixes = SUFFIXES | {suffix.lower() for suffix in other_suffixes if suffix}
    is_wanted = file.suffix.lower() in suffixes and (inner == file or inner.suffix.lower() in {"", *SUFFIXES})
    return is_wanted and inner.stem.lower() not in ("readme", "license")


def _too_many_files(subject: str) -> UserError:
    return UserError(
        f"{subject} too many files, over the limit of {MAX_FILES:,}. "
        "Name only those that you need in `prices`, or join them into fewer files in long form."
    )


def _too_much(what: str, limit: str) -> UserError:
    return UserError(f"{what}, over the limit of {limit}. Split the prices between universes, or drop early years.")
