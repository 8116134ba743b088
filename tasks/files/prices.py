"""Daily prices from files, folders and globs."""

import glob
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from tasks.files.bars import read_bars
from tasks.files.dates import DateOrder
from tasks.files.headers import PRICES, role_of
from tasks.files.layouts import Layout, find_layout
from tasks.files.merge import merge
from tasks.files.numbers import DecimalMark
from tasks.files.tables import SUFFIXES, Table, open_tables
from tasks.words import count, some
from warehouse.errors import UserError

MAX_FILES = 100_000
MAX_BYTES = 20 * 10**9
MAX_BARS = 150_000_000
_KINDS_DESCRIBED = 5


@dataclass(frozen=True)
class PriceFiles:
    # symbol, date, open, high, low, close, adj_close, volume, dividend, split; sorted, one row a bar
    bars: pl.DataFrame
    notes: list[str]  # how the files were understood
    empty_files: list[str]  # those that gave no bar


def read_prices(
    patterns: Sequence[str],
    base: Path,
    *,
    symbol: str | None = None,
    date_order: DateOrder | None = None,
    decimal: DecimalMark | None = None,
) -> PriceFiles:
    """Read every file that the patterns name, relative to `base`.

    `symbol` names the one table that has no symbol in it, in place of its file's name.
    `date_order` and `decimal` decide for files that do not show theirs.
    """
    sources: list[str] = []
    frames: list[pl.DataFrame] = []
    kinds: dict[tuple[str, ...], list[str]] = {}
    skipped: list[str] = []
    unnamed: list[str] = []
    n_bars = 0
    files = _find_files(patterns, base)
    empty_files = dict.fromkeys(files)
    for table, layout in _price_tables(files):
        short_name = table.name.removeprefix(f"{base}/")
        if layout is None:
            skipped.append(short_name)
            continue
        n_bars += table.height * len(layout.series)
        if n_bars > MAX_BARS:
            raise _too_much(f"With {table.name} there are about {n_bars:,} bars", f"{MAX_BARS:,}")
        if layout.symbol is None and "" in layout.series:
            unnamed.append(table.name)
        if symbol and len(unnamed) > 1:
            raise UserError(
                f'symbol = "{symbol}" names one series, but {unnamed[0]} and {unnamed[1]} lack a symbol. '
                "Remove the setting, and name each file after its symbol."
            )
        bars, notes = read_bars(layout, symbol or _symbol_from_name(table), date_order, decimal)
        if bars.is_empty():
            skipped.append(short_name)
            continue
        sources.append(table.name)
        empty_files.pop(table.path, None)
        frames.append(bars)
        kinds.setdefault(notes, []).append(short_name)
        del bars  # `merge` frees memory only if `frames` holds the last reference

    if not any(((frame["close"] > 0) & frame["close"].is_finite()).any() for frame in frames):
        raise UserError(
            f"There is no usable price in {some(sources + skipped, 3)}: "
            "no row has a date and a close above zero. If a download failed, fetch it again."
        )
    bars = merge(sources, frames)
    unused = [f'symbol = "{symbol}" is not used: the files name their symbols.'] if symbol and not unnamed else []
    empty_names = [str(file).removeprefix(f"{base}/") for file in empty_files]
    return PriceFiles(bars, _notes(bars, kinds, skipped) + unused, empty_names)


def _find_files(patterns: Sequence[str], base: Path) -> list[Path]:
    files: dict[Path, None] = {}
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
        found = sorted(file for file in matches if _is_data(file, path.suffix))
        if not found:
            problem = "holds no CSV, Parquet or xlsx file" if root == path else "matches no file"
            problem = problem if root == path or glob.escape(inside) != inside else "does not exist"
            raise UserError(f"{path} {problem}. Check the path in `prices`.")
        files |= dict.fromkeys(found)
    if not files:
        raise UserError("`prices` names no file. Give it a file, a folder or a glob.")
    if len(files) > MAX_FILES:
        raise _too_much(f"`prices` names {len(files):,} files", f"{MAX_FILES:,}")
    if (size := sum(file.stat().st_size for file in files)) > MAX_BYTES:
        raise _too_much(f"The files in `prices` hold {size / 1e9:.1f} GB", f"{MAX_BYTES / 1e9:g} GB")
    return list(files)


def _glob(pattern: str, folder: Path) -> list[Path]:
    """Unlike `Path.glob`, this leaves hidden files and folders out."""
    return [folder / name for name in glob.glob(pattern, root_dir=folder, recursive=True)]  # noqa: PTH207


def _is_data(file: Path, wanted_suffix: str) -> bool:
    is_litter = file.name.startswith("~$") or file.stem.lower() in ("readme", "license")
    return file.suffix.lower() in SUFFIXES | ({wanted_suffix.lower()} - {""}) and not is_litter and file.is_file()


def _too_much(what: str, limit: str) -> UserError:
    return UserError(f"{what}, over the limit of {limit}. Split the prices between universes, or drop early years.")


def _price_tables(files: list[Path]) -> Iterator[tuple[Table, Layout | None]]:
    """No layout for an empty file, or for a workbook's other sheets."""
    for file in files:
        tables = open_tables(file)
        layouts = [find_layout(table) for table in tables]
        first_rows = [row for table in tables for row in table.top if any(row)]
        if first_rows and not any(layouts):
            raise UserError(
                f"{file} has no header that names a date and a closing price. "
                f"It starts with {', '.join(first_rows[0])[:80]!r}. Name the columns symbol, date and close, "
                "or date and then one column for each symbol. "
                "If the file holds no prices, leave it out of `prices`."
            )
        yield from zip(tables, layouts, strict=True)


def _symbol_from_name(table: Table) -> str:
    """The sheet's name, that of a partition such as symbol=AAPL, or else the file's."""
    partitions = (folder.partition("=") for folder in table.path.parent.parts)
    named = [value for key, _, value in partitions if value and role_of(key, PRICES) == "symbol"]
    return table.sheet or (unquote(named[-1]) if named else table.path.stem)


def _notes(bars: pl.DataFrame, kinds: dict[tuple[str, ...], list[str]], skipped: list[str]) -> list[str]:
    notes = []
    for lines, names in list(kinds.items())[:_KINDS_DESCRIBED]:
        notes += [f"{some(names, 3)}:", *(f"  {line}" for line in lines)]
    if others := [name for names in list(kinds.values())[_KINDS_DESCRIBED:] for name in names]:
        notes.append(f"In other layouts: {some(others, 3)}.")
    if skipped:
        notes.append(f"Skipped, with no prices: {some(skipped, 3)}.")
    symbols = bars["symbol"].rle().struct["value"].to_list()
    spellings = Counter(map(str.upper, symbols))
    if twins := [name for name in symbols if spellings[name.upper()] > 1]:
        notes.append(f"Kept apart, though they differ only in letter case: {some(twins, 3)}.")
    first, last = bars["date"].min(), bars["date"].max()
    named = f"{count(len(symbols), 'symbol')}: {some(symbols, 3)}"
    return [*notes, f"{bars.height:,} rows from {first!s} to {last!s}, for {named}."]
