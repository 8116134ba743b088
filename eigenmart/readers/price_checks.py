"""Price tables that can be parsed, but would give wrong daily bars."""

import re

import polars as pl

from eigenmart.errors import UserError
from eigenmart.readers.layouts import Layout

# Days from one bar to the next, with room for holidays.
_SPACINGS = {"weekly": (5, 9), "monthly": (25, 36), "quarterly": (85, 96), "yearly": (359, 371)}
_SPACING_SAMPLE_ROWS = 200_000
_ROWS_TO_COMPARE = 10
_LEAST_BILLIONTHS = 10_000_000  # one cent
_PRICES = ("open", "high", "low", "close", "adj_close")
_NUMBER = rb"\d+([.,]\d*)?"


def refuse_cut_off(layout: Layout) -> None:
    """A download that stopped inside its last row would give a close of 1 for 152.3."""
    *earlier, last = _last_rows(layout)
    width = len(layout.body.header)
    has_number = any(re.match(rb"\W?\d", cell) for cell in last[1:])
    if earlier and len(earlier[-1]) == width > len(last) and has_number:
        raise _cut_off(layout)
    if len(last) == width and width - 1 in layout.columns(*_PRICES) and re.fullmatch(_NUMBER, last[-1]):
        above = [row[-1] for row in earlier[1:] if len(row) == width and re.fullmatch(_NUMBER, row[-1])]
        is_short = len(above) >= _ROWS_TO_COMPARE and _n_decimals(last[-1]) + 2 <= min(map(_n_decimals, above))
        if is_short or not last[-1][-1:].isdigit():
            raise _cut_off(layout, last[-1])


def refuse_billionths(bars: pl.DataFrame, layout: Layout) -> None:
    """Databento writes each price as a whole number of billionths, unless it is asked for decimals."""
    if {"ts_event", "rtype"} <= set(layout.body.header) and (bars["close"] >= _LEAST_BILLIONTHS).any():
        raise UserError(
            f"{layout.body.grid.name} has Databento's prices in billionths. Export it again with decimal prices."
        )


def refuse_cut_price(bars: pl.DataFrame, layout: Layout) -> None:
    """Where decimals come and go, as in 99.5 and 101, a last price that was cut shows by its size."""
    last, width = _last_rows(layout)[-1], len(layout.body.header)
    for found in layout.series.values():
        for field in (name for name in _PRICES if found.get(name) == width - 1 == len(last) - 1):
            if bars.height and last[-1].isdigit() and bars[field][-1] == int(last[-1]):
                own = bars.filter(symbol=bars["symbol"][-1]).drop_nulls(field)
                others = own.head(-1).sort((pl.col("date") - own["date"][-1]).abs())
                if others.height and own[field][-1] < others[field][0] / 5:
                    raise _cut_off(layout, last[-1])


def _last_rows(layout: Layout) -> list[list[bytes]]:
    """The cells of a text file's last lines. The very last is empty if the file ends with a line break."""
    grid = layout.body.grid
    if not grid.separator:
        return [[b""]]
    tail = grid.tail.replace(b"\0", b"")  # what UTF-16 puts between digits
    lines = re.sub(rb'"[^"\r\n]*"', b'"0"', tail).replace(b"\r", b"\n").split(b"\n")
    return [line.split(grid.separator.encode()) for line in [*filter(None, lines[:-1]), lines[-1]]]


def _n_decimals(number: bytes) -> int:
    return len(number.replace(b",", b".").partition(b".")[2])


def _cut_off(layout: Layout, price: bytes = b"") -> UserError:
    if_whole = f" If {price.decode()} is the whole price, end the line with a line break." if price else ""
    return UserError(
        f"{layout.body.grid.name} stops in the middle of its last line. Fetch it again, or delete that line.{if_whole}"
    )


def refuse_intraday(rows: pl.DataFrame, layout: Layout) -> None:
    if rows["clock"].n_unique() == 1:
        return
    days = rows.group_by("symbol", "date", maintain_order=True).agg(pl.col("clock").n_unique())
    # One day under two stamps is a duplicate, which is settled by its prices.
    if days["clock"].sum() > 1.5 * days.height:
        symbol, day, count = days.filter(pl.col("clock") > 1).row(0)
        raise UserError(
            f"{layout.body.grid.name} holds intraday bars: {symbol} has {count} on {day}. Export daily bars instead."
        )


def refuse_shared_ticker(rows: pl.DataFrame, layout: Layout) -> None:
    """A ticker passes from one company to another, and their prices must not become one series."""
    pairs = rows.drop_nulls("id").unique(["symbol", "id"], keep="first", maintain_order=True)
    shared = pairs.filter(pl.len().over("symbol") > 1).sort("symbol", "line")
    if shared.height:
        name, (one, other) = layout.body.header[layout.keys["id"]], shared.head(2).rows(named=True)
        raise UserError(
            f"{layout.body.grid.at(one['line'])} and {other['line']}: {one['symbol']} is the ticker of two securities, "
            f'{name} {one["id"]} and {other["id"]}. Set columns = {{ symbol = "{name}" }} to keep them apart.'
        )


def refuse_short_year_first(bars: pl.DataFrame, layout: Layout) -> None:
    """Read with the year last, 24-01-15, 24-01-16, ... fall on one day of the month in many years."""
    first = layout.first_date
    if re.match(r"\d\d[-/.]\d\d?[-/.]\d\d?\b", first):
        days = bars["date"].unique()
        if days.dt.day().n_unique() < min(days.dt.year().n_unique(), 28):
            raise UserError(
                f"{layout.body.grid.name}: dates such as {first!r} seem to start with a year of two digits. "
                "Write them as YYYY-MM-DD."
            )


def refuse_coarse_bars(bars: pl.DataFrame, source: str) -> None:
    """Weekly or monthly bars are told by their regular spacing over the whole table, so thin trading passes."""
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
