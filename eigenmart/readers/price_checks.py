"""Price tables that can be parsed, but would give wrong daily bars."""

import re

import polars as pl

from tasks.files.layouts import Layout
from warehouse.errors import UserError

# Days from one bar to the next, with room for holidays.
_SPACINGS = {"weekly": (5, 9), "monthly": (25, 36), "quarterly": (85, 96), "yearly": (359, 371)}
_SPACING_SAMPLE_ROWS = 200_000
_TAIL_BYTES = 20_000


def refuse_cut_off(layout: Layout) -> None:
    """A download that stopped inside its last row would give a close of 1 for 152.3."""
    table = layout.body.table
    if not table.separator:
        return
    with table.path.open("rb") as file:
        file.seek(max(0, table.path.stat().st_size - _TAIL_BYTES))
        lines = re.sub(rb'"[^"\r\n]*"', b"0", file.read()).replace(b"\r", b"\n").split(b"\n")
    *_, before, last = [b"", *filter(None, lines[:-1]), lines[-1]]
    separator, width = table.separator.encode(), len(layout.body.header)
    if before.count(separator) + 1 == width > last.count(separator) + 1 and re.search(rb"[,;|\t]\W?\d", last):
        raise UserError(f"{table.name} stops in the middle of its last line. Fetch it again, or delete that line.")


def refuse_intraday(rows: pl.DataFrame, layout: Layout) -> None:
    if rows["clock"].n_unique() == 1:
        return
    days = rows.group_by("symbol", "date", maintain_order=True).agg(pl.col("clock").n_unique())
    # One day under two stamps is a duplicate, which is settled by its prices.
    if days["clock"].sum() > 1.5 * days.height:
        symbol, day, count = days.filter(pl.col("clock") > 1).row(0)
        raise UserError(
            f"{layout.body.table.name} holds intraday bars: {symbol} has {count} on {day}. Export daily bars instead."
        )


def refuse_short_year_first(bars: pl.DataFrame, layout: Layout) -> None:
    """Read with the year last, 24-01-15, 24-01-16, ... fall on one day of the month in many years."""
    first = layout.first_date
    if re.match(r"\d\d[-/.]\d\d?[-/.]\d\d?\b", first):
        days = bars["date"].unique()
        if days.dt.day().n_unique() < min(days.dt.year().n_unique(), 28):
            raise UserError(
                f"{layout.body.table.name}: dates such as {first!r} seem to start with a year of two digits. "
                "Write them as YYYY-MM-DD."
            )


def refuse_coarse_bars(bars: pl.DataFrame, source: str) -> None:
    """Judged on the table as a whole, and by regular spacing, so that thin trading does not count."""
    gaps = (
        bars.lazy()
        .head(_SPACING_SAMPLE_ROWS)
        .drop_nulls("close")
        .select("symbol", "date")
        .sort("symbol", "date")
        .select(gap=pl.col("date").diff().dt.total_days().filter(pl.col("symbol") == pl.col("symbol").shift()))
        .filter(pl.col("gap") > 0)
        .collect()["gap"]
    )
    if bars["date"].head(_SPACING_SAMPLE_ROWS).n_unique() < 5:
        return
    for name, (least, most) in _SPACINGS.items():
        if gaps.is_between(least, most).sum() > 0.8 * len(gaps):
            raise UserError(
                f"{source} holds {name} bars: its dates are about {gaps.sort()[len(gaps) // 2]} days apart. "
                "Export daily bars instead."
            )
