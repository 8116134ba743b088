"""Index membership, sectors and price overrides."""

from pathlib import Path

import polars as pl

from eigenmart.bars import PLAIN_SPLIT
from tasks.files.dates import DateOrder, is_date
from tasks.files.headers import MEMBERS, OVERRIDES, SECTORS
from tasks.files.numbers import NO_VALUE, DecimalMark, find_mark, to_numbers, to_splits
from tasks.files.records import Records, read_records
from tasks.files.tables import stack
from warehouse.errors import UserError


def read_members(path: Path, *, date_order: DateOrder | None = None) -> pl.DataFrame:
    """One row a spell: symbol, start (null where the cell is empty) and end (null while a member)."""
    records = read_records(path, MEMBERS, ("start",))
    records.refuse_unnamed()
    if records.rows.is_empty():
        raise UserError(f"{path} lists no member. Add rows of symbol, start and end, or remove `members`.")
    if "end" not in records.roles:
        _refuse_unnamed_end(records)
    start, end = records.dates(["start", "end"], date_order, blanks=("present", "current", "now", "active"))
    records.refuse(end < start, "end", "the membership ends before it starts. Correct one of the dates.")
    return pl.DataFrame([records.rows["symbol"], start, end]).unique(maintain_order=True)


def _refuse_unnamed_end(records: Records) -> None:
    """To overlook the end dates would keep every company in the index for ever."""
    for column, name in enumerate(records.body.header):
        cells = records.rows[str(column)]
        if column in records.roles.values() or cells.dtype.is_nested():
            continue
        texts = [text for text in cells.drop_nulls().head(100).cast(pl.String) if text.strip()]
        if texts and all(is_date(text) and len(text) > 7 for text in texts):
            raise UserError(
                f"{records.body.table.name} has no end column, but has dates in column {name or column + 1}. "
                "If they end the membership, name that column end. If not, add an empty column named end."
            )


def read_sectors(path: Path) -> pl.DataFrame:
    """One row a symbol: symbol, name and sector."""
    records = read_records(path, SECTORS, ("sector", "name"))
    records.refuse_unnamed()
    rows = records.rows.select("line", "symbol", records.text("name"), records.text("sector"))
    # Energy and ENERGY are one sector, spelled as it first was.
    lower = pl.col("sector").str.to_lowercase()
    rows = rows.with_columns(pl.when(~lower.is_in(NO_VALUE)).then(pl.col("sector").first().over(lower)))
    _refuse_disagreement(records, rows.drop_nulls("sector"), ["symbol"], "sector")
    return rows.group_by("symbol", maintain_order=True).agg(pl.col("name", "sector").first(ignore_nulls=True))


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
        _refuse_disagreement(records, rows, ["symbol", "date"], column)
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
    # A cell that was meant as a split must not exclude the bar instead.
    is_meant = records.text("close").is_null() & (records.text("split").is_not_null() | ("close" not in records.roles))
    is_ratio = (split.is_finite() & (split > 0)).fill_null(~is_meant)
    records.refuse(~is_ratio, "split", "this is no split. Write new shares per old share, such as 2 or 1:10.")
    records.refuse(
        (split > 1 / PLAIN_SPLIT) & (split < PLAIN_SPLIT),
        "split",
        "a split under 5-for-4 looks like an ordinary move, so it could be counted twice. Delete the row.",
    )
    return split


def _refuse_disagreement(records: Records, rows: pl.DataFrame, key: list[str], column: str) -> None:
    versions = rows.unique([*key, column], keep="first").filter(pl.len().over(key) > 1).sort(*key, "line")
    if versions.height:
        one, other = versions.head(2).rows(named=True)
        nothing = "exclude" if column == "close" else "none"
        raise UserError(
            f"{records.body.table.at(one['line'])} and {other['line']} disagree on the {column} of "
            f"{' on '.join(str(one[name]) for name in key)}: {one[column] or nothing} and "
            f"{other[column] or nothing}. Delete one of them."
        )
