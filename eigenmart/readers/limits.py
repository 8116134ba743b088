"""How much input is taken. Far more is a mistake, such as the wrong column, that would run for hours."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from eigenmart.errors import UserError
from eigenmart.prices.bars import Days

MAX_FILES = 50_000
# So many files with a few bars each are no market's history, and take as long to open as full ones.
MAX_SMALL_FILES, SMALL_FILE_BYTES = 20_000, 4_000
MAX_BYTES = 20 * 10**9
MAX_BARS = 150_000_000
MAX_COLUMNS = 100_000
MAX_SYMBOLS = 200_000
MAX_MEMBERS = 50_000
MAX_MEMBERS_A_DAY = 20_000
MAX_DAYS = 60_000
# The analyses hold arrays of days by members, however few of the cells have a bar.
MAX_SPARSE_CELLS, MIN_FILLED = 50_000_000, 0.01
_SAMPLE_ROWS = 500_000
_FEWER_BARS = "Split the prices between universes, or drop early years."
_FEWER_MEMBERS = "Choose the members with `symbols` or `members`, or split them between universes."


def refuse_many_files(n_files: int, subject: str) -> None:
    if n_files > MAX_FILES:
        raise UserError(
            f"{subject} too many files, over the limit of {MAX_FILES:,}. "
            "Name only those that you need in `prices`, or join them into fewer files in long form."
        )


def refuse_many_small_files(sizes: Sequence[int], subject: str) -> None:
    if len(sizes) > MAX_SMALL_FILES and sum(sizes) < SMALL_FILE_BYTES * len(sizes):
        raise UserError(
            f"{subject} {len(sizes):,} files that average under {SMALL_FILE_BYTES:,} bytes, "
            f"over the limit of {MAX_SMALL_FILES:,} for such small ones. Join them into fewer files in long form."
        )


def refuse_many_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise UserError(
            f"The files in `prices` hold {size / 1e9:.1f} GB, over the limit of {MAX_BYTES / 1e9:g} GB. {_FEWER_BARS}"
        )


def refuse_many_bars(n_bars: int, source: object) -> None:
    if n_bars > MAX_BARS:
        raise UserError(f"With {source} there are about {n_bars:,} bars, over the limit of {MAX_BARS:,}. {_FEWER_BARS}")


def refuse_many_columns(n_columns: int, source: object) -> None:
    if n_columns > MAX_COLUMNS:
        raise UserError(
            f"{source} has {n_columns:,} columns, over the limit of {MAX_COLUMNS:,}. "
            "Save it in long form, with a row for each symbol and day."
        )


def refuse_many_symbols(n_symbols: int, source: object) -> None:
    if n_symbols > MAX_SYMBOLS:
        raise UserError(
            f"There are at least {n_symbols:,} symbols in {source}, over the limit of {MAX_SYMBOLS:,}. "
            "Check that the column of symbols is the right one, or export only the symbols that you need."
        )


def count_sampled(symbols: pl.Series) -> int:
    """A lower bound on how many differ, which takes no longer for a long table."""
    return symbols.gather_every(len(symbols) // _SAMPLE_ROWS + 1).n_unique()


def refuse_long_list(symbols: pl.Series, source: object) -> None:
    """For members and holdings, each of which needs prices."""
    if (n_symbols := symbols.drop_nulls().n_unique()) > MAX_MEMBERS:
        raise UserError(
            f"{source} lists {n_symbols:,} symbols, over the limit of {MAX_MEMBERS:,}. "
            "Check that it is the right file, or split it."
        )


def refuse_large_universe(members: Sequence[Days], source: str) -> None:
    """`members` has the days of each one's bars."""
    if not (members := [days for days in members if len(days)]):
        return
    if len(members) > MAX_MEMBERS:
        raise UserError(
            f"{len(members):,} members have prices in {source}, over the limit of {MAX_MEMBERS:,}. {_FEWER_MEMBERS}"
        )
    first = min(days[0] for days in members)
    counts = np.zeros((max(days[-1] for days in members) - first).astype(int) + 1, dtype=np.int32)
    for days in members:
        counts[(days - first).astype(int)] += 1
    if counts.max() > MAX_MEMBERS_A_DAY:
        raise UserError(
            f"{counts.max():,} members have a price on {first + counts.argmax()} in {source}, "
            f"over the limit of {MAX_MEMBERS_A_DAY:,} for one day. {_FEWER_MEMBERS}"
        )
    if (n_days := np.count_nonzero(counts)) > MAX_DAYS:
        raise UserError(
            f"The prices in {source} have {n_days:,} days, from {first} to {first + len(counts) - 1}, "
            f"over the limit of {MAX_DAYS:,}. Check the dates, or set `start` and `end`."
        )
    if (n_cells := n_days * len(members)) > MAX_SPARSE_CELLS and counts.sum() < MIN_FILLED * n_cells:
        raise UserError(
            f"The {len(members):,} members in {source} have only {counts.sum():,} bars on {n_days:,} days, "
            f"under the limit of {MIN_FILLED:.0%} of the days for a universe of that size. "
            f"Check that the column of symbols is the right one. {_FEWER_MEMBERS}"
        )
