"""The list of tickers that have changed."""

from pathlib import Path

import polars as pl

from eigenmart.readers.column_setting import ColumnMap, ColumnSetting
from eigenmart.readers.dates import DateOrder
from eigenmart.readers.headers import RENAMES
from eigenmart.readers.numbers import NO_VALUE
from eigenmart.readers.records import Listener, ignore, read_records, refuse_disagreement
from eigenmart.words import count

# After these, the new symbol is the buyer, whose past is its own.
_NO_RENAMING = r"(?i)delist|merg|acqui|take.?over|spin|bankrupt|remov|liquidat"


def read_renames(
    path: Path,
    *,
    date_order: DateOrder | None = None,
    columns: ColumnMap | None = None,
    note: Listener = ignore,
    describe: Listener = ignore,
) -> pl.DataFrame:
    """One row a renaming: `date`, the first day under the new ticker, `symbol` and `new`."""
    records = read_records(path, RENAMES, ("new",), ("date",), setting=ColumnSetting("renames_columns", columns or {}))
    records.describe_to(describe)
    records.refuse_unnamed()
    new = records.symbols("new")
    # NA is a ticker.
    has_new = new.is_not_null() & (~new.str.to_lowercase().is_in(NO_VALUE) | new.is_in(["NA", "ND", "NAT", "NAN"]))
    is_other_event = records.text("action").str.contains(_NO_RENAMING).fill_null(False)
    is_renaming = has_new & ~is_other_event & new.ne_missing(records.rows["symbol"])
    if not is_renaming.all():
        note(f"passed over, as no change of ticker: {count(int((~is_renaming).sum()), 'row')}.")
    records = records.where(is_renaming)
    (date,) = records.dates(["date"], date_order)
    records.refuse(date.is_null(), "date", "the date is missing. Give the first day under the new ticker.")
    rows = records.rows.select("line", date, "symbol", new=new.filter(is_renaming))
    refuse_disagreement(records, rows.rename({"new": "new ticker"}), ["symbol", "date"], "new ticker")
    refuse_disagreement(records, rows.rename({"symbol": "old ticker"}), ["new", "date"], "old ticker")
    return rows.drop("line").unique().sort("date", "symbol")
