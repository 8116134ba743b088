"""The user's corrections of single bars, and what the holders of a delisted symbol got."""

from pathlib import Path

import polars as pl

from eigenmart.prices.bars import PLAIN_SPLIT
from eigenmart.readers.column_setting import ColumnMap, ColumnSetting
from eigenmart.readers.dates import DateOrder
from eigenmart.readers.grids import stack
from eigenmart.readers.headers import OVERRIDES
from eigenmart.readers.numbers import PERCENT, DecimalMark, find_mark, to_numbers, to_splits
from eigenmart.readers.records import Listener, Records, ignore, read_records, refuse_disagreement

VALUES = ("close", "split", "final_return")
# Above this, it is surely a percentage or a price.
MAX_FINAL_RETURN = 5


def read_overrides(
    path: Path,
    *,
    date_order: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    columns: ColumnMap | None = None,
    describe: Listener = ignore,
) -> pl.DataFrame:
    """One row a bar: symbol, date, close, split, final_return and note. With none of the three, the bar is excluded."""
    records = read_records(
        path, OVERRIDES, ("date",), VALUES, setting=ColumnSetting("overrides_columns", columns or {})
    )
    records.describe_to(describe)
    records.refuse_unnamed()
    (date,) = records.dates(["date"], date_order)
    records.refuse(date.is_null(), "date", "the date is missing. Give the day of the bar.")

    mark = find_mark(records.body, [records.roles[role] for role in VALUES if role in records.roles], [], decimal)
    close, split, final = _closes(records, mark), _splits(records, mark), _final_returns(records, mark)
    has_both = split.is_not_null() & records.text("close").is_not_null()
    records.refuse(has_both, "close", "a row gives a close or a split, not both. Empty one of the cells.")
    has_both = final.is_not_null() & (split.is_not_null() | records.text("close").is_not_null())
    records.refuse(has_both, "final_return", "a final return needs a row of its own. Empty the other cell.")

    rows = records.rows.select("line", "symbol", date, close, split, final, records.text("note"))
    for column in reversed(VALUES):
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
    is_only_choice = records.text("final_return").is_null() & ("close" not in records.roles)
    is_meant = records.text("close").is_null() & (records.text("split").is_not_null() | is_only_choice)
    is_ratio = (split.is_finite() & (split > 0)).fill_null(~is_meant)
    records.refuse(~is_ratio, "split", "this is no split. Write new shares per old share, such as 2 or 1:10.")
    records.refuse(
        (split > 1 / PLAIN_SPLIT) & (split < PLAIN_SPLIT) & (split != 1),
        "split",
        "a split under 5-for-4 looks like an ordinary move, so it could be counted twice. Delete the row.",
    )
    return split


def _final_returns(records: Records, mark: DecimalMark) -> pl.Series:
    if "final_return" not in records.roles:
        return records.text("final_return").cast(pl.Float64)
    column = records.roles["final_return"]
    final = to_numbers(records.body, stack(records.rows, [column]), mark, PERCENT).alias("final_return")
    if "%" in records.body.header[column]:
        final = final.zip_with(records.text("final_return").str.contains("%"), final / 100)
    is_meant = records.text("final_return").is_not_null() | (not records.roles.keys() & {"close", "split"})
    is_return = final.is_between(-1, MAX_FINAL_RETURN).fill_null(~is_meant)
    records.refuse(~is_return, "final_return", "this is no final return. Write a fraction from -1 to 5, or add a %.")
    return final
