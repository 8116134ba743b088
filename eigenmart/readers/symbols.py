"""Symbols are text, and keep their case and their leading zeros."""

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
