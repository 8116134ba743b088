"""Which day each line of a statement describes. A column of dates may also give those of purchases or of prices."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

import polars as pl

from eigenmart.books.statement import Doubt
from eigenmart.readers.dates import DateOrder
from eigenmart.readers.headers import squeeze
from eigenmart.readers.records import Records
from eigenmart.words import some, toml_text

_BARE_HEADERS = ("date", "datum", "日期")
# Snapshots that share no symbol are believed if they are over a week apart, and alike in size.
_LEAST_DAYS_APART, _DAYS_IN_A_MONTH, _MOST_SIZE_RATIO = 8, 31, 1.5


@dataclass(frozen=True)
class Dating:
    """One reading of the column of dates."""

    days: pl.Series | None  # None if the lines are one book, whatever their dates
    doubt: Doubt | None = None


def datings(records: Records, lines: pl.DataFrame, unit: str, order: DateOrder | None, is_set: bool) -> list[Dating]:
    """`is_set` if the `columns` setting names the column, which makes its dates those of snapshots."""
    if not records.text("date").count():
        return [Dating(None)]
    header, is_position = records.body.header[records.roles["date"]], ~lines["kind"].is_in(["net_value", "total"])
    (days,) = records.dates(["date"], order)
    snapshots, one_book = Dating(days), Dating(None)
    rows = lines.with_columns(date=days).filter(is_position)
    if not days.count():
        return [one_book]
    by_account = rows.drop_nulls(["date", "account"]).group_by("account").agg(pl.col("date").n_unique())
    has_dates_by_account = by_account.height > 1 and (by_account["date"] == 1).all()
    if is_set or rows["date"].drop_nulls().n_unique() < 2 or has_dates_by_account:
        return [snapshots]

    is_bare, steps = squeeze(header) in _BARE_HEADERS, _from_date_to_date(rows.drop_nulls("date"), unit)
    has_prices = bool(rows["value"].count() or rows["price"].count())
    # Snapshots repeat their symbols, and each is a whole book.
    recurs = steps["n_kept"].sum() >= steps["n_lines"][1:].sum() / 2 if is_bare else steps["n_kept"].sum() > 0
    is_one_by_one = is_bare and (steps["n_lines"] == 1).all() and rows["symbol"].n_unique() > 1
    if recurs and not is_one_by_one:
        return [snapshots]
    if unit == "weight":
        each_is_whole = steps.select((_is_whole(pl.col("net")) | _is_whole(pl.col("gross"))).all()).item()
        if each_is_whole:
            return [snapshots]
        if steps.select(_is_whole(pl.sum("net")) | _is_whole(pl.sum("gross"))).item() and (is_bare or has_prices):
            return [one_book]
    # Weights that are short, or more than one account, were not bought one after another.
    whole = 1 if steps["gross"].to_numpy().max() < 10 else 100
    is_open = is_bare and not (unit == "weight" and ((rows["weight"] < 0).any() or steps["gross"].sum() > whole))
    if not (is_open or (has_prices and _are_near_or_unlike(steps))):
        return [snapshots]
    has_undated_cash = rows.filter(kind="cash")["date"].null_count() > 0
    if is_bare and (has_undated_cash or records.text("cost").count()):
        return [one_book]
    name = toml_text(header)
    question = (
        f"{records.body.grid.name}: few symbols recur from date to date, so each date under {header!r} may be that of "
        f"a whole book, or of a purchase or a price. If each date is a whole book, set columns = {{ date = {name} }}. "
        'If all lines together are what you hold now, set columns = { date = "" }. If they are trades, export the '
        "positions instead."
    )
    # The closes tell only on lines that are older than the few days by which an export may lag.
    old = rows.filter((pl.col("date").max() - pl.col("date")).dt.total_days() > _LEAST_DAYS_APART, kind="security")
    proof = Doubt(question, ("total", "todays_closes") if old.height else ("total",), tuple(old["line"]))
    return [Dating(None, proof), Dating(days, Doubt(question, ("total",)))]


def _from_date_to_date(rows: pl.DataFrame, unit: str) -> pl.DataFrame:
    """For each date, its lines, their net and gross sums, and how many of their symbols the date before had too."""
    size = pl.coalesce(unit if unit != "shares" else pl.col("shares") * pl.col("price"), pl.lit(0))
    symbols = pl.col("symbol")
    days = rows.group_by("date").agg(symbols.unique(), net=size.sum(), gross=size.abs().sum()).sort("date")
    return days.with_columns(
        n_lines=symbols.list.len(), n_kept=symbols.list.set_intersection(symbols.shift()).list.len()
    )


def _is_whole(weights: pl.Expr) -> pl.Expr:
    """As fractions or as percentages."""
    return weights.is_between(0.98, 1.02) | weights.is_between(98, 102)


def _are_near_or_unlike(steps: pl.DataFrame) -> bool:
    """Whether the dates may be those of prices: a few days apart, or on a small part of the book."""
    gap = pl.col("date").diff().dt.total_days()
    is_near, is_small_part = gap < _LEAST_DAYS_APART, pl.col("n_lines").last() > pl.sum("n_lines") / 2
    is_unlike = ~(pl.col("gross") / pl.col("gross").shift()).is_between(1 / _MOST_SIZE_RATIO, _MOST_SIZE_RATIO)
    return bool(steps.select((is_near | (is_unlike & (is_small_part | (gap <= _DAYS_IN_A_MONTH)))).any()).item())


def snapshot_dates(days: pl.Series, records: Records, lines: pl.DataFrame, note: Callable[[str], None]) -> pl.Series:
    """A date for every line. `days` are those of the file's column."""
    is_total, is_balance = lines["kind"] == "total", lines["kind"].is_in(["cash", "net_value", "total"])
    records.refuse(days.is_null() & ~is_balance, "date", "the date is missing. Date every row, or none.")
    by_account = pl.DataFrame([days, lines["account"]]).drop_nulls().group_by("account").agg(pl.col("date").n_unique())
    if days.drop_nulls().n_unique() > 1 and by_account.height > 1 and (by_account["date"] == 1).all():
        note(f"its accounts have different dates, and count as one book on the last, {days.max()!s}.")
        days = days.clear(len(days)).fill_null(days.max())
    last_days = pl.DataFrame([days, lines["account"]]).drop_nulls().group_by("account").agg(pl.col("date").max())
    if ended := sorted(last_days.filter(pl.col("date") < days.max())["account"]):
        note(f"accounts that have no lines on its last date, {days.max()!s}, count as closed: {some(ended)}.")
    # A total belongs to the lines above it, and a balance in the title to the newest snapshot.
    return days.forward_fill().zip_with(is_total, days).fill_null(days.max())


def title_dates_of(lines: pl.DataFrame, by_line: dict[int, date]) -> pl.Series:
    """Exports that were pasted one below the other each have their own title."""
    titles = pl.DataFrame(list(by_line.items()), schema={"line": pl.UInt32, "date": pl.Date}, orient="row")
    # Of several titles above one table, the earlier dates are those of other facts.
    table = pl.lit(lines["line"].sort()).search_sorted(pl.col("line"))
    titles = titles.with_columns(pl.col("date").max().over(table))
    days = lines.select("line").join_asof(titles, on="line")["date"]
    days = days.fill_null(titles["date"][0]) if titles.height else days
    is_one_book = lines.select(days, "account").group_by("account").agg(pl.col("date").n_unique())["date"].max() == 1
    return days.clear(len(days)).fill_null(days.max()) if is_one_book and days.count() else days
