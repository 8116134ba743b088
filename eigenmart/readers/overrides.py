"""The user's corrections of single bars."""

from pathlib import Path

import polars as pl

from eigenmart.prices.bars import PLAIN_SPLIT
from eigenmart.readers.dates import DateOrder
from eigenmart.readers.grids import stack
from eigenmart.readers.headers import OVERRIDES
from eigenmart.readers.numbers import DecimalMark, find_mark, to_numbers, to_splits
from eigenmart.readers.records import Records, read_records, refuse_disagreement


def read_overrides(
    path: Path, *, date_order: DateOrder | None = None, decimal: DecimalMark | None = None
) -> pl.DataFrame:
    """One row a bar: symbol, date, close, split and note. With neither close nor split, the bar is excluded."""
    records = read_records(path, OVERRIDES, ("date",), ("close", "split"))
    records.refuse_unnamed()
    (date,) = records.dates(["date"], date_order)
    records.refuse(date.is_null(), "date", "the date is missing. Give the day of the bar.")

    columns = [records.roles[role] for role in ("close", "split") if role in records.roles]
    mark = find_mark(records.body, columns, [], decimal)
    close, split = _closes(records, mark), _splits(records, mark)
    has_both = split.is_not_null() & records.text("close").is_not_null()
    records.refuse(has_both, "close", "a row gives a close or a split, not both. Empty one of the cells.")

    rows = pl.DataFrame([records.rows["line"], records.rows["symbol"], date, close, split, records.text("note")])
    for column in ("split", "close"):
        refuse_disagreement(records, rows, ["symbol", "date"], column)
    return rows.drop("line").unique(["symbol", "date"], keep="first", maintain_order=True)


def _closes(records: Records, mark: DecimalMark) -> pl.Series:
    if "close" not in records.roles:
        return records.text("close").cast(pl.Float64)
    has_none = records.text("close").str.to_lowercase().fill_null("exclude") == "exclude"
    cells = stack(records.rows, [records.roles["close"]]).with_columns(pl.when(~has_none).then("cell"))
    close = to_numbers(records.body, cells, mark).alias("close")
    is_price = (close.is_finite() & (close > 0)).fill_null(False)
    records.refuse(~(is_price | has_none), "close", 'this is no price. Write a number above zero, or "exclude".')
    return close


def _splits(records: Records, mark: DecimalMark) -> pl.Series:
    if "split" not in records.roles:
        return records.text("split").cast(pl.Float64)
    split = to_splits(records.body, stack(records.rows, [records.roles["split"]]), mark).alias("split")
    says_none = records.text("split").str.contains(r"^1([.,]0*|[:/]1)?$") & records.text("close").is_null()
    split = split.set(says_none.fill_null(False), 1)
    # A cell that was meant as a split must not exclude the bar instead.
    is_meant = records.text("close").is_null() & (records.text("split").is_not_null() | ("close" not in records.roles))
    is_ratio = (split.is_finite() & (split > 0)).fill_null(~is_meant)
    records.refuse(~is_ratio, "split", "this is no split. Write new shares per old share, such as 2 or 1:10.")
    records.refuse(
        (split > 1 / PLAIN_SPLIT) & (split < PLAIN_SPLIT) & (split != 1),
        "split",
        "a split under 5-for-4 looks like an ordinary move, so it could be counted twice. Delete the row.",
    )
    return split
