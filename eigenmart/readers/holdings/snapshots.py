"""Which day each line of a statement describes. The day of a purchase is not that of a snapshot."""

from collections.abc import Callable
from datetime import date

import polars as pl

from eigenmart.readers.dates import DateOrder
from eigenmart.readers.headers import squeeze
from eigenmart.readers.records import Records

_BARE_HEADERS = ("date", "datum", "日期")


def lists_purchases(records: Records, unit: str, amounts: pl.Series) -> bool:
    """Under a bare `Date`, snapshots repeat their symbols, and each is a whole book."""
    rows = pl.DataFrame([records.text("date"), records.text("symbol"), amounts.alias("amount")]).drop_nulls("date")
    is_bare = squeeze(records.body.header[records.roles["date"]]) in _BARE_HEADERS
    if not is_bare or rows["date"].n_unique() < 2 or rows["symbol"].n_unique() < 2:
        return False
    days = rows.group_by("date", maintain_order=True).agg("symbol", pl.col("amount").sum())
    n_kept = days.select(pl.col("symbol").list.set_intersection(pl.col("symbol").shift()).list.len().sum()).item()
    is_disjoint = n_kept < (rows.height - len(days["symbol"][0])) / 2
    if is_disjoint and records.text("cost").count():
        return True
    if unit == "weight":
        total, largest = days["amount"].sum(), days["amount"].to_numpy().max()
        return is_disjoint and any(total <= 1.02 * whole and 0.02 * whole < largest < 0.9 * whole for whole in (1, 100))
    return bool((days["symbol"].list.len() == 1).sum() >= 0.75 * days.height)


def snapshot_dates(
    records: Records, lines: pl.DataFrame, order: DateOrder | None, note: Callable[[str], None]
) -> pl.Series:
    """From the column of dates; null throughout if it is empty."""
    (days,) = records.dates(["date"], order)
    if not days.count():
        return days
    is_balance = lines["kind"].is_in(["cash", "net_value"])
    records.refuse(days.is_null() & ~is_balance, "date", "the date is missing. Date every row, or none.")
    by_account = pl.DataFrame([days, lines["account"]]).drop_nulls().group_by("account").agg(pl.col("date").n_unique())
    if days.drop_nulls().n_unique() > 1 and by_account.height > 1 and (by_account["date"] == 1).all():
        note(f"its accounts have different dates, and count as one book on the last, {days.max()!s}.")
        days = days.clear(len(days)).fill_null(days.max())
    # A balance in the title is that of the newest snapshot.
    return days.fill_null(days.max())


def title_dates_of(lines: pl.DataFrame, by_line: dict[int, date]) -> pl.Series:
    """Exports that were pasted one below the other each have their own title."""
    titles = pl.DataFrame(list(by_line.items()), schema={"line": pl.UInt32, "date": pl.Date}, orient="row")
    days = lines.select("line").join_asof(titles, on="line")["date"]
    days = days.fill_null(titles["date"][0]) if titles.height else days
    is_one_book = lines.select(days, "account").group_by("account").agg(pl.col("date").n_unique())["date"].max() == 1
    return days.clear(len(days)).fill_null(days.max()) if is_one_book and days.count() else days
