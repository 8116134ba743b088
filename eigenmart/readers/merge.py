"""Bring the bars of many tables into one frame, sorted and unique by symbol and date."""

from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate

import numpy as np
import polars as pl

from eigenmart.errors import UserError
from eigenmart.readers.limits import MAX_SYMBOLS
from eigenmart.readers.scratch import Scratch, whole_symbols

# Float32 and a CSV of the same price differ by this much.
_SAME_PRICE = 2e-7
_MOST_STRETCHES = 2000
_Place = tuple[str, str, int]  # such as prices.csv, "line" and 7


def merge(sources: list[tuple[str, str]], frames: list[pl.DataFrame], scratch: Scratch) -> pl.DataFrame:
    """Empties `frames`, so that sorting holds a second copy of one column and not of all.

    Each frame has a column `line`, and each source is a table's name and its word for a line.
    """
    ends = list(accumulate(frame.height for frame in frames))
    columns = pl.concat(frames, how="diagonal", rechunk=False).to_dict()
    frames.clear()
    lines, symbols = columns.pop("line"), columns["symbol"]

    def place(row: int) -> _Place:
        return *sources[bisect_right(ends, row)], lines[row]

    def merge_part(names: pl.Series) -> pl.DataFrame:
        is_own = symbols.is_between(pl.lit(names[0]), pl.lit(names[-1]))
        own = {name: column.filter(is_own) for name, column in columns.items()}
        return scratch.frames([_sorted(own, lambda row: place(is_own.arg_true()[row]))])[0]

    if stretches := _stretches_in_order(symbols, columns["date"]):
        whole = pl.DataFrame(columns)
        return pl.concat([whole.slice(*stretch) for stretch in stretches], rechunk=False)
    if not scratch.is_needed(len(symbols)):
        return _sorted(columns, place)
    counts = symbols.to_frame().lazy().group_by("symbol").len().sort("symbol").collect()
    return pl.concat([merge_part(counts["symbol"][own]) for own in whole_symbols(counts["len"])], rechunk=False)


def _sorted(columns: dict[str, pl.Series], place: Callable[[int], _Place]) -> pl.DataFrame:
    key = _sort_key(columns["symbol"], columns["date"])
    order = key.to_frame("key").select(pl.arg_sort_by("key", maintain_order=True)).to_series()
    key = key.gather(order)
    is_first = key.ne_missing(key.shift(1))
    is_repeated = ~is_first | key.eq_missing(key.shift(-1))
    repeated = pl.DataFrame({"key": key.filter(is_repeated), "row": order.filter(is_repeated)})
    del key
    if repeated.height:
        for name in ("close", *(name for name in columns if name not in ("symbol", "date", "close"))):
            columns[name] = _agreed(columns, name, repeated, place)
        order = order.filter(is_first)
    for name in columns:
        columns[name] = _gather(columns[name], order)
    return pl.DataFrame(columns)


def _stretches_in_order(symbols: pl.Series, dates: pl.Series) -> list[tuple[int, int]]:
    """The start and length of each, if every symbol's rows are together and in order. None need be copied then."""
    if len(symbols.head(2 * MAX_SYMBOLS).rle()) > MAX_SYMBOLS:
        return []
    runs = symbols.rle().struct.unnest().with_columns(start=pl.col("len").cum_sum() - pl.col("len"))
    days = dates.to_physical().to_numpy()
    if len(runs) > MAX_SYMBOLS or not np.isin(np.flatnonzero(days[1:] <= days[:-1]) + 1, runs["start"]).all():
        return []
    runs = runs.sort("value")
    number = pl.col("start").ne_missing((pl.col("start") + pl.col("len")).shift()).cum_sum().alias("number")
    stretches = runs.group_by(number, maintain_order=True).agg(pl.first("start"), pl.sum("len")).drop("number")
    return stretches.rows() if runs["value"].is_unique().all() and len(stretches) <= _MOST_STRETCHES else []


def _sort_key(symbols: pl.Series, dates: pl.Series) -> pl.Series:
    rank = symbols.cast(pl.Enum(symbols.unique().sort())).to_physical()
    return rank.cast(pl.Int64) * 2**32 + dates.to_physical()


def _gather(column: pl.Series, rows: pl.Series) -> pl.Series:
    return column.head(len(rows)) if column.null_count() == len(column) else column.gather(rows)


def _agreed(
    columns: dict[str, pl.Series], name: str, repeated: pl.DataFrame, place: Callable[[int], _Place]
) -> pl.Series:
    """The column, with the first of each set of repeated rows holding the value that they agree on."""
    rows = repeated.with_columns(value=columns[name].gather(repeated["row"]))
    if not rows["value"].count():
        return columns[name]
    if rows["value"].dtype == pl.Boolean:
        return columns[name]
    value = pl.col("value")
    groups = rows.set_sorted("key").group_by("key").agg(pl.col("row").first(), low=value.min(), high=value.max())
    clashes = groups.filter(~pl.col("low").is_close(pl.col("high"), rel_tol=_SAME_PRICE))
    # Late trades add to the volume, and that changes no return.
    if clashes.height and name not in ("volume", "turnover", "volume_price"):
        clash = rows.filter(pl.col("key") == clashes["key"].min()).drop_nulls().sort("value")
        (_, row, one), (_, other_row, other) = sorted([clash.row(0), clash.row(-1)])
        (first, word, line), (second, other_word, other_line) = place(row), place(other_row)
        where = f"{one:.10g} in {first} and {other:.10g} in {second}, on {word} {line} and {other_word} {other_line}"
        cure = "Delete the wrong one."
        if first == second:
            where = f"{one:.10g} and {other:.10g} in {first}, on {word}s {line} and {other_line}"
            cure += " If they are different securities, add a column named symbol, or name one in `columns`."
        raise UserError(
            f"{columns['symbol'][row]} has two different prices on {columns['date'][row]}: {name} is {where}. {cure}"
        )
    return columns[name].scatter(groups["row"], groups["high"])
