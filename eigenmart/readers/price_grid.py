"""Read one price table into daily bars."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date

import polars as pl

from eigenmart.errors import UserError
from eigenmart.readers.column_setting import ColumnMap
from eigenmart.readers.dates import DateOrder, find_order, not_a_date, to_dates
from eigenmart.readers.grids import repeat_each, stack
from eigenmart.readers.headers import LISTINGS, squeeze
from eigenmart.readers.layouts import ADJUSTMENTS, EVENTS, FIELDS, OPTIONAL, Layout
from eigenmart.readers.numbers import MAGNITUDES, PERCENT, DecimalMark, find_mark, to_numbers, to_splits
from eigenmart.readers.price_checks import (
    refuse_billionths,
    refuse_coarse_bars,
    refuse_cut_off,
    refuse_cut_price,
    refuse_intraday,
    refuse_shared_ticker,
    refuse_short_year_first,
)
from eigenmart.readers.returns import ReturnUnit, take_returns
from eigenmart.readers.scratch import Scratch
from eigenmart.readers.sessions import EveningStamps, is_evening
from eigenmart.readers.symbols import TOTAL, to_symbols
from eigenmart.readers.turnover import with_stated_units

SCHEMA = pl.Schema({"line": pl.UInt32, "symbol": pl.String, "date": pl.Date, **dict.fromkeys(FIELDS, pl.Float64)})
# The series of India's National Stock Exchange between which a share moves. The others are bonds, warrants and blocks.
_SHARE_SERIES = ["EQ", "BE", "BZ", "SM", "ST", "SZ"]
# In CRSP's files, a minus marks the midpoint of bid and ask on a day with no trade.
_CRSP_COLUMNS = {"prc", "dlyprc", "permno", "cfacpr"}


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The settings that say how to read what a file does not show."""

    symbol: str | None = None  # of the one table that has none, in place of its file's name
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    columns: ColumnMap = field(default_factory=dict)
    returns: ReturnUnit | None = None
    evening_stamps: EveningStamps | None = None


@dataclass(frozen=True)
class PriceTable:
    layout: Layout
    reading: Reading
    symbol: str  # where the table names none
    day: date | None  # where it has no dates
    order: DateOrder | None
    mark: DecimalMark


def settle_spelling(layout: Layout, reading: Reading, symbol: str, day: date | None) -> PriceTable:
    refuse_cut_off(layout)
    order = find_order(layout.body, layout.dates, reading.date_order)
    # Returns and factors have three decimals as often as not, so they raise no doubt of their own beside prices.
    numbers = layout.columns(*FIELDS) or layout.columns()
    mark = find_mark(layout.body, numbers, layout.columns("volume"), reading.decimal)
    return PriceTable(layout, reading, symbol, day, order, mark)


def read_bars(table: PriceTable, scratch: Scratch) -> pl.DataFrame:
    """The rows in the table's own order: those of `SCHEMA`, and any columns that are settled among all tables."""
    layout = table.layout
    batches = layout.body.batches([0, *layout.keys.values(), *layout.dates, *layout.columns()])
    is_large, parts = scratch.is_needed(layout.body.grid.height * len(layout.series)), []
    for batch in batches:
        blocks = [_read_batch(table, block, batch) for block in layout.blocks()]
        parts += scratch.frames(blocks) if is_large else blocks
    bars = pl.concat([SCHEMA.to_frame(), *parts], how="diagonal", rechunk=False)
    refuse_billionths(bars, layout)
    refuse_cut_price(bars, layout)
    refuse_short_year_first(bars, layout)
    if not (layout.is_yfinance or layout.columns("adj_close", "factor")) and _has_cumulative_splits(bars):
        bars = bars.with_columns(factor=pl.col("split").fill_null(1), split=pl.lit(None, pl.Float64))
    if layout.is_yfinance and all({"close", "adj_close"} <= own.keys() for own in layout.series.values()):
        bars = _without_unadjusted_copies(bars)
    bars = with_stated_units(bars, layout) if bars.height else bars
    if "id" in bars.columns:
        refuse_shared_ticker(bars, layout)
    if "series" in bars.columns:
        bars = _with_series_apart(bars, is_asked_for="series" in table.reading.columns)
    if _CRSP_COLUMNS.intersection(map(squeeze, layout.body.header)) and "" in layout.series:
        # A midpoint is an observed price, which a volume of 0 would mark as a suspension.
        volume = pl.when(pl.col("close") >= 0).then("volume")
        bars = bars.with_columns(volume, pl.col("open", "high", "low", "close").abs())
    returns = take_returns(bars, layout, table.reading.returns)
    if returns is None:
        refuse_coarse_bars(bars, layout.body.grid.name)
    else:
        refuse_coarse_bars(returns.with_columns(close="given_return"), layout.body.grid.name)
    return bars if returns is None else returns


def _has_cumulative_splits(bars: pl.DataFrame) -> bool:
    """A split happens once. A value that stands day after day is the product of all splits before or since."""
    if bars["split"].count() < 2:
        return False
    listed = bars["symbol", "date", "split"].drop_nulls().unique().sort("symbol", "date")
    is_repeat = (pl.col("date").diff() <= pl.duration(days=4)) & (pl.col("split").diff() == 0)
    return bool(listed.select(is_repeat.over("symbol").fill_null(False).mean() >= 0.5).item())


def _without_unadjusted_copies(bars: pl.DataFrame) -> pl.DataFrame:
    """Where Yahoo has adjusted for no dividend, its adjusted close repeats the raw one, and the dividends must count.

    Whole cents tell that from two copies of an adjusted close.
    """
    close = pl.col("close")
    is_raw = (close - close.round(2)).abs() <= (1e-7 * close).clip(upper_bound=1e-4)
    is_copy = (is_raw & (close == pl.col("adj_close"))).all() & (pl.col("dividend").count() > 0)
    return bars.with_columns(pl.when(~is_copy.over("symbol")).then("adj_close"))


def _with_series_apart(bars: pl.DataFrame, is_asked_for: bool) -> pl.DataFrame:
    """The share keeps the symbol, and its bond becomes SYMBOL.N2."""
    is_share = pl.col("series").str.to_uppercase().is_in(_SHARE_SERIES)
    if not (is_asked_for or bars.select(is_share.any()).item()):
        return bars.with_columns(series=pl.lit(None, pl.String))
    bars = bars.with_columns(series=pl.when(~is_share).then("series"))
    return bars.with_columns(symbol=pl.concat_str("symbol", "series", separator=".", ignore_nulls=True))


def _read_batch(table: PriceTable, layout: Layout, batch: pl.DataFrame) -> pl.DataFrame:
    keys = layout.keys
    cells = batch[str(keys["date"])] if "date" in keys else repeat_each(pl.Series([table.day]), batch.height)
    days, clocks = to_dates(cells, table.order)
    batch = batch.hstack([days.alias("date")])
    if "time" in keys:
        clocks = batch[str(keys["time"])]
    if clocks is not None:
        batch = batch.hstack([clocks.alias("clock")])
    if days.has_nulls() or table.day:
        batch = _without_stray_rows(layout, batch, table.order)
    if batch.is_empty():
        return SCHEMA.to_frame()

    names = {role: to_symbols(batch[str(keys[role])]) for role in keys.keys() & {"symbol", "series", "id"}}
    if "symbol" in keys:
        layout.body.refuse_error_cells(batch["line"], names["symbol"], keys["symbol"])
    else:
        symbols = to_symbols(pl.Series([name or table.symbol for name in layout.series]))
        names = {"symbol": repeat_each(symbols, batch.height)}
    for role in keys.keys() & LISTINGS.keys():
        names[role] = batch[str(keys[role])].cast(pl.String).cast(pl.Categorical)
    adjustments = list(filter(layout.columns, ADJUSTMENTS))
    values = {name: _read_field(table, layout, batch, name) for name in (*FIELDS, *filter(layout.columns, OPTIONAL))}
    shared = batch[[name for name in ("line", "date", "clock") if name in batch.columns]]
    rows = pl.concat([shared] * len(layout.series), rechunk=True).with_columns(**names, **values)
    if rows["close"].has_nulls() and layout.columns("adj_close"):
        rows = rows.with_columns(
            _or_else("close", "adj_close"), has_raw_close=pl.col("close").count().over("symbol") > 0
        )
    if layout.is_yfinance:
        rows = rows.with_columns(_or_else("adj_close", "close"))
    if rows["close"].has_nulls():
        # CRSP has a row with a factor, but no ticker or price, before a listing and after it.
        adjusts = (pl.col(name).is_not_null() & pl.col("symbol").is_not_null() for name in adjustments)
        rows = rows.filter(pl.any_horizontal(pl.col("close", *EVENTS).is_not_null(), *adjusts))
    if rows["symbol"].has_nulls():
        cure = f', or set columns = {{ symbol = "{layout.body.header[keys["id"]]}" }}' if "id" in keys else ""
        line = rows.filter(pl.col("symbol").is_null())["line"][0]
        raise layout.body.problem(line, keys.get("symbol", 0), f"the symbol is missing. Fill it in on every row{cure}.")
    if clocks is None:
        return rows
    refuse_intraday(rows, layout)
    evenings = is_evening(rows["clock"], layout.first_date, table.reading.evening_stamps)
    return (rows if evenings is None else rows.with_columns(is_evening=evenings)).drop("clock")


def _or_else(name: str, other: str) -> pl.Expr:
    """A symbol with no value in this column takes the other one throughout. Single gaps are not filled."""
    return pl.when(pl.col(name).count().over("symbol") > 0).then(name).otherwise(other)


def _read_field(table: PriceTable, layout: Layout, batch: pl.DataFrame, name: str) -> pl.Series:
    """One field for each of the layout's symbols in turn."""
    columns = layout.columns(name)
    if not columns:
        return pl.Series(dtype=pl.Float64).clear(batch.height * len(layout.series))
    if len(columns) < len(layout.series):
        batch = batch.with_columns(pl.lit(None, pl.Float64).alias("-1"))
        columns = [found.get(name, -1) for found in layout.series.values()]
    cells = stack(batch, columns)
    if name == "split":
        return to_splits(layout.body, cells, table.mark)
    if name == "return" and cells["cell"].dtype == pl.String:
        # CRSP gives a letter as the reason why there is none.
        cells = cells.with_columns(pl.col("cell").str.replace(r"^\s*\.?[A-Z]\s*$", ""))
    if name == "turnover":
        # No return depends on it, and under this name some vendors give a percentage or a text.
        with suppress(UserError):
            return to_numbers(layout.body, cells, table.mark, MAGNITUDES)
        return pl.Series(dtype=pl.Float64).clear(cells.height)
    suffixes = MAGNITUDES if name == "volume" else None
    if name == "return" or (name == "close" and table.reading.returns):
        suffixes = {"%": ""} if table.reading.returns == "percent" else PERCENT
    numbers = to_numbers(layout.body, cells, table.mark, suffixes)
    return numbers.replace(0, None) if name in EVENTS else numbers


def _without_stray_rows(layout: Layout, batch: pl.DataFrame, order: DateOrder | None) -> pl.DataFrame:
    """Drop empty rows, units, repeated headers, footers and totals. A price with no date is an error."""
    labels = pl.col("0", *{str(layout.keys[role]) for role in ("date", "symbol") if layout.keys.get(role)})
    is_total = pl.any_horizontal(labels.cast(pl.String).str.contains(TOTAL)).fill_null(False)
    if "date" not in layout.keys:
        column = layout.columns()[0]
        is_header = pl.col(str(column)).cast(pl.String).eq_missing(layout.body.header[column])
        return batch.filter(~is_header, ~is_total)
    undated, column = batch.filter(pl.col("date").is_null()), layout.keys["date"]
    values = stack(undated, layout.columns()).cast({"cell": pl.String})
    priced = values.filter(pl.col("cell").str.contains(r"^\W*\d"))["line"]
    for row in undated.filter(pl.col("line").is_in(priced.implode()), ~is_total).iter_rows(named=True):
        if row[str(column)] != layout.body.header[column]:
            raise layout.body.problem(row["line"], column, not_a_date(row[str(column)], order))
    return batch.drop_nulls("date")
