"""Read one price table into daily bars."""

import polars as pl

from tasks.files.checks import refuse_coarse_bars, refuse_cut_off, refuse_intraday, refuse_short_year_first
from tasks.files.dates import DateOrder, find_order, not_a_date, spelling, to_dates
from tasks.files.layouts import FIELDS, Layout
from tasks.files.numbers import MAGNITUDES, MARK_NAMES, DecimalMark, find_mark, to_numbers, to_splits
from tasks.files.symbols import TOTAL, to_symbols
from tasks.files.tables import repeat_each, stack

SCHEMA = pl.Schema({"symbol": pl.String, "date": pl.Date, **dict.fromkeys(FIELDS, pl.Float64)})


def read_bars(
    layout: Layout, symbol: str, date_order: DateOrder | None, decimal: DecimalMark | None
) -> tuple[pl.DataFrame, tuple[str, ...]]:
    """The bars in the table's own order, and notes on how it was read. `symbol` serves if it names none."""
    body = layout.body
    refuse_cut_off(layout)
    order = find_order(body, [layout.date], date_order)
    mark = find_mark(body, layout.columns(), layout.columns("volume"), decimal)
    keys = [column for column in (layout.date, layout.symbol, layout.time) if column is not None]
    batches = body.batches([0, *keys, *layout.columns()])
    parts = [_read_batch(layout, batch, symbol, order, mark) for batch in batches]
    bars = pl.concat([SCHEMA.to_frame(), *parts], rechunk=False)
    refuse_short_year_first(bars, layout)
    refuse_coarse_bars(bars, body.table.name)
    return bars, _describe(layout, order, mark)


def _read_batch(
    layout: Layout, batch: pl.DataFrame, symbol: str, order: DateOrder | None, mark: DecimalMark
) -> pl.DataFrame:
    days, clocks = to_dates(batch[str(layout.date)], order)
    batch = batch.hstack([days.alias("date")])
    if layout.time is not None:
        clocks = batch[str(layout.time)]
    if clocks is not None:
        batch = batch.hstack([clocks.alias("clock")])
    if days.has_nulls():
        batch = _without_stray_rows(layout, batch, order)
    if batch.is_empty():
        return SCHEMA.to_frame()

    if layout.symbol is None:
        symbols = repeat_each(to_symbols(pl.Series([name or symbol for name in layout.series])), batch.height)
    else:
        symbols = to_symbols(batch[str(layout.symbol)])
    shared = batch[[name for name in ("line", "date", "clock") if name in batch.columns]]
    rows = pl.concat([shared] * len(layout.series), rechunk=True).hstack(
        [symbols.alias("symbol"), *(_read_field(layout, batch, name, mark).alias(name) for name in FIELDS)]
    )
    if rows["close"].has_nulls() and layout.columns("adj_close"):
        rows = rows.with_columns(_or_else("close", "adj_close"))
    if layout.is_yfinance:
        rows = rows.with_columns(_or_else("adj_close", "close"))
    if rows["close"].has_nulls():
        rows = rows.filter(pl.any_horizontal(pl.col("close", "dividend", "split").is_not_null()))
    if rows["symbol"].has_nulls():
        line = rows.filter(pl.col("symbol").is_null())["line"][0]
        raise layout.body.problem(line, layout.symbol or 0, "the symbol is missing. Fill it in on every row.")
    if clocks is not None:
        refuse_intraday(rows, layout)
    return rows[SCHEMA.names()]


def _or_else(name: str, other: str) -> pl.Expr:
    """The other column stands in for a symbol that has none of this one, never for a single gap."""
    return pl.when(pl.col(name).count().over("symbol") > 0).then(name).otherwise(other)


def _read_field(layout: Layout, batch: pl.DataFrame, name: str, mark: DecimalMark) -> pl.Series:
    """One field for each of the layout's symbols in turn."""
    columns = layout.columns(name)
    if not columns:
        return pl.Series(dtype=pl.Float64).clear(batch.height * len(layout.series))
    if len(columns) < len(layout.series):
        batch = batch.with_columns(pl.lit(None, pl.Float64).alias("-1"))
        columns = [found.get(name, -1) for found in layout.series.values()]
    cells = stack(batch, columns)
    if name == "split":
        return to_splits(layout.body, cells, mark)
    numbers = to_numbers(layout.body, cells, mark, MAGNITUDES if name == "volume" else None)
    return numbers.replace(0, None) if name == "dividend" else numbers


def _without_stray_rows(layout: Layout, batch: pl.DataFrame, order: DateOrder | None) -> pl.DataFrame:
    """Drop empty rows, units, repeated headers, footers and totals. A price with no date is an error."""
    undated = batch.filter(pl.col("date").is_null())
    values = stack(undated, layout.columns()).cast({"cell": pl.String})
    priced = values.filter(pl.col("cell").str.contains(r"^\W*\d"))["line"]
    labels = pl.col("0", *{str(c) for c in (layout.date, layout.symbol) if c}).cast(pl.String)
    is_total = pl.any_horizontal(labels.str.contains(TOTAL)).fill_null(False)
    for row in undated.filter(pl.col("line").is_in(priced.implode()), ~is_total).iter_rows(named=True):
        if row[str(layout.date)] != layout.body.header[layout.date]:
            raise layout.body.problem(row["line"], layout.date, not_a_date(row[str(layout.date)], order))
    return batch.drop_nulls("date")


def _describe(layout: Layout, order: DateOrder | None, mark: DecimalMark) -> tuple[str, ...]:
    header = layout.body.header
    used = {"symbol": layout.symbol, "date": layout.date, **layout.series.get("", {})}
    columns = [
        role if header[column].lower() in (role, "") else f"{header[column]} as {role}"
        for role, column in used.items()
        if column is not None
    ]
    if "" not in layout.series:
        columns.append(f"and each symbol's {', '.join(filter(layout.columns, FIELDS))}")
    notes = [f"Layout: {layout.kind}.", f"Columns: {', '.join(columns)}."]
    if layout.ignored:
        notes.append(f"Not used: {', '.join(layout.ignored[:12])}{', ...' * (len(layout.ignored) > 12)}.")
    if not layout.body.table.numeric:
        notes.append(f"Dates: {spelling(layout.first_date, order)}. Numbers: {MARK_NAMES[mark]}.")
    if layout.is_yfinance and not layout.columns("adj_close"):
        notes.append("As in yfinance's exports, the closes are taken to include the dividends and splits.")
    elif not layout.columns("adj_close", "dividend", "split"):
        notes.append("No adjusted close, dividend or split: the closes are taken as already adjusted.")
    return tuple(notes)
