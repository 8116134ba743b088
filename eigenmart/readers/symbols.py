"""Symbols are text, and keep their case and their leading zeros."""

from collections import defaultdict

import polars as pl

# SUM is a ticker, so only its usual spellings as a word count.
TOTAL = r"^\s*((?i:(grand |sub-? ?|account |portfolio )?totals?|totals? .*|summe|gesamt)|[Ss]um|合计|总计):?\s*$"


def to_symbols(cells: pl.Series) -> pl.Series:
    """Without padding, invisible characters, or the guard against spreadsheets in '000001 and ="000001"."""
    if cells.dtype.is_float():
        cells = cells.cast(pl.String).str.strip_suffix(".0")
    cells = cells.cast(pl.String)
    distinct = cells.unique()
    clean = distinct.str.normalize("NFKC").str.replace_all(r"[\p{Cc}\p{Cf}]", "").str.strip_chars()
    clean = clean.str.replace('^\'|^="(.*)"$', "$1").replace("", None)
    return cells if clean.equals(distinct) else cells.replace_strict(distinct, clean)


def alike_symbols(bars: pl.DataFrame) -> list[list[str]]:
    """The groups of symbols that differ only in letter case or a final point, each with its commonest first."""
    groups = defaultdict(list)
    for _, symbol in bars["symbol"].rle().struct.unnest().sort("len", descending=True, maintain_order=True).rows():
        groups[symbol.upper().removesuffix(".")].append(symbol)
    return [group for group in groups.values() if len(group) > 1]


def join_slips(bars: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, str]]:
    """Sorted bars with aapl, Aapl and AAPL. as AAPL, unless two of them share a day. Also returns what was respelled.

    A small letter within, as in BCpC, marks a preferred share and is no slip.
    """
    slips: dict[str, str] = {}
    for usual, *others in alike_symbols(bars):
        days = bars.filter(pl.col("symbol").is_in([usual, *others]))["date"]
        if days.is_unique().all() and all(s in (s.upper(), s.lower(), s.capitalize()) for s in (usual, *others)):
            slips |= dict.fromkeys(others, usual)
    return bars.with_columns(pl.col("symbol").replace(slips)).sort("symbol", "date") if slips else bars, slips
