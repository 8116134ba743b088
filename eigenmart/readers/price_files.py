"""Daily prices from files, folders and globs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from eigenmart.errors import UserError
from eigenmart.prices.exchanges import Listing
from eigenmart.readers.adjustments import apply_adjustments, with_adjusted_closes_in_step, with_gains_counted
from eigenmart.readers.column_map import refuse_unmatched
from eigenmart.readers.file_names import order_in_names
from eigenmart.readers.limits import refuse_many_symbols
from eigenmart.readers.listings import to_listings
from eigenmart.readers.merge import merge
from eigenmart.readers.parsed_files import ParsedFiles
from eigenmart.readers.price_grid import Reading
from eigenmart.readers.price_notes import PriceNotes
from eigenmart.readers.price_paths import find_files
from eigenmart.readers.price_tables import PriceTables, TableReader
from eigenmart.readers.refusals import Refusals, collecting
from eigenmart.readers.returns import compound_returns
from eigenmart.readers.scratch import ROWS_PER_PART, Scratch
from eigenmart.readers.sessions import move_to_next_day
from eigenmart.readers.symbols import join_slips
from eigenmart.readers.turnover import settle_turnover
from eigenmart.words import some


@dataclass(frozen=True)
class PriceFiles:
    # symbol, date, open, high, low, close, adj_close, volume, dividend, split, capital_gain, and perhaps turnover.
    # They are sorted, with one row a bar.
    bars: pl.DataFrame
    notes: list[str]  # how the files were understood, in full
    remarks: list[str]  # what every run should say: what was passed over, and what was assumed
    empty_files: list[str]  # those that gave no bar
    redated: list[str]  # the symbols whose bars are dated the day after their stamps
    listings: dict[str, list[Listing]]  # all that the files say of a symbol's currency and exchange, latest first


def read_prices(
    patterns: Sequence[str],
    base: Path,
    *,
    tables: Mapping[str, pl.DataFrame] | None = None,
    cache: Path | None = None,
    refusals: Refusals = None,
    **options: Any,
) -> PriceFiles:
    """Read every file that the patterns name, relative to `base`. `options` are the fields of `Reading`.

    `tables` are read beside them, each as a Parquet file of its name would be. With these, `patterns` may be empty.
    `cache` is a folder in which to keep what was parsed, and the bars of a large source while they are in use.
    With a list for `refusals`, a file that cannot be read is named there, and the result lacks its bars.
    """
    settings = Reading(**{name: value for name, value in options.items() if value is not None})
    found = PriceTables(notes := PriceNotes(base))
    files = find_files(patterns, base, notes, refusals) if patterns or not tables else []
    scratch = Scratch(cache)
    reader = TableReader(base, settings, order_in_names(files), scratch)
    parsed = ParsedFiles(cache, reader) if cache else None
    for path in files:
        with collecting(refusals):
            found.extend((parsed or reader).read_file(path, found.n_bars))
        found.make_room(scratch)
    for name, frame in (tables or {}).items():
        with collecting(refusals):
            found.extend(reader.read_frame(name, frame, found.n_bars))
    if parsed:
        parsed.forget_others()
    _check_settings(found, settings)
    if not any(map(_has_prices, found.frames)):
        raise UserError(
            f"There is no usable price in {some(notes.files, 3)}: "
            "no row has a date and a close above zero. If a download failed, fetch it again."
        )

    redated = move_to_next_day(found.frames, settings.evening_stamps)
    bars = merged = merge(found.sources, found.frames, scratch)
    refuse_many_symbols(len(bars["symbol"].rle()), some(notes.files, 3))
    bars, slips = join_slips(bars)
    bars, turnover_remarks = settle_turnover(compound_returns(bars) if "given_return" in bars.columns else bars)
    bars, adjustment_remarks = apply_adjustments(with_adjusted_closes_in_step(bars))
    bars = with_gains_counted(bars)
    if bars is not merged and scratch.is_needed(bars.height):
        bars = scratch.joined(bars.iter_slices(ROWS_PER_PART))
    del merged
    notes.add_symbols(bars, slips, redated)
    for remark in [*adjustment_remarks, *turnover_remarks]:
        notes.add_remark(remark)
    listings = to_listings(found.stated, slips)
    return PriceFiles(bars, notes.in_full(), notes.remarks(), notes.empty_files, redated, listings)


def _check_settings(found: PriceTables, settings: Reading) -> None:
    if settings.symbol and len(found.unnamed) > 1:
        first, second, *_ = found.unnamed.values()
        raise UserError(
            f'symbol = "{settings.symbol}" names one series, but {first} and {second} lack a '
            "symbol. Remove the setting, and name each file after its symbol."
        )
    refuse_unmatched("columns", settings.columns, found.mapped, some(found.notes.files, 3))
    if settings.symbol and not found.unnamed:
        found.notes.add_remark(f'symbol = "{settings.symbol}" is not used: the files name their symbols.')


def _has_prices(bars: pl.DataFrame) -> bool:
    return "given_return" in bars.columns or ((bars["close"] > 0) & bars["close"].is_finite()).any()
