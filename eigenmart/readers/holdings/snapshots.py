"""Which day each line of a statement describes. The day of a purchase is not that of a snapshot."""

from collections.abc import Callable
from datetime import date

import polars as pl

from eigenmart.errors import UserError
from eigenmart.readers.dates import DateOrder
from eigenmart.readers.headers import squeeze
from eigenmart.readers.records import Records
from eigenmart.words import some

_BARE_HEADERS = ("date", "datum", "日期")


def lists_purchases(records: Records, unit: str, amounts: pl.Series, note: Callable[[str], None]) -> bool:
    """Under a bare `Date`, snapshots repeat their symbols, and each is a whole book."""
    rows = pl.DataFrame([records.text("date"), records.text("symbol"), amounts.alias("amount")]).drop_nulls("date")
    is_bare = squeeze(records.body.header[records.roles["date"]]) in _BARE_HEADERS
    if not is_bare or rows["date"].n_unique() < 2 or rows["symbol"].n_unique() < 2:
        return False
    symbols = pl.col("symbol")
    days = rows.group_by("date", maintain_order=True).agg(symbols, gross=pl.col("amount").abs().sum())
    days = days.with_columns(size=symbols.list.len(), n_kept=symbols.list.set_intersection(symbols.shift()).list.len())
    is_disjoint = days["n_kept"].sum() < days["size"][1:].sum() / 2
    if unit == "weight":
        total, largest = days["gross"].sum(), days["gross"].to_numpy().max()
        is_one_book = is_disjoint and any(total <= 1.02 * whole < 50 * largest < 45 * whole for whole in (1, 100))
    else:
        is_carried_over = days.filter(pl.col("size") > 1)["n_kept"].sum() > 0
        is_one_book = (days["size"] == 1).sum() >= 0.75 * days.height and not is_carried_over
    if is_one_book or (is_disjoint and records.text("cost").count()):
        note("its dates are taken for those of purchases, so it is one book. Head the dates of snapshots `as of`.")
        return True
    # Weights that are no one book, and short positions, were not bought one after another.
    if is_disjoint and unit != "weight" and not (rows["amount"] < 0).any():
        raise UserError(
            f"{records.body.grid.path}: few symbols recur from date to date, so each date may be "
            "a whole book or a day's purchases. Head that column `as of` for the first, or `acquired` for the second."
        )
    if is_disjoint:
        note("each date is taken for a whole book, though few symbols recur. Head the dates of purchases `acquired`.")
    return False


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
    last_days = pl.DataFrame([days, lines["account"]]).drop_nulls().group_by("account").agg(pl.col("date").max())
    if ended := sorted(last_days.filter(pl.col("date") < days.max())["account"]):
        note(f"accounts that have no lines on its last date, {days.max()!s}, count as closed: {some(ended)}.")
    # A balance in the title is that of the newest snapshot.
    return days.fill_null(days.max())


def title_dates_of(lines: pl.DataFrame, by_line: dict[int, date]) -> pl.Series:
    """Exports that were pasted one below the other each have their own title."""
    titles = pl.DataFrame(list(by_line.items()), schema={"line": pl.UInt32, "date": pl.Date}, orient="row")
    days = lines.select("line").join_asof(titles, on="line")["date"]
    days = days.fill_null(titles["date"][0]) if titles.height else days
    is_one_book = lines.select(days, "account").group_by("account").agg(pl.col("date").n_unique())["date"].max() == 1
    return days.clear(len(days)).fill_null(days.max()) if is_one_book and days.count() else days
