"""The closes that value shares, and the splits that would make a count mean something else."""

from collections.abc import Callable

import numpy as np
import polars as pl

from eigenmart.errors import UserError
from eigenmart.prices.restated import is_restated
from eigenmart.prices.splits import usual_split
from eigenmart.tasks.context import IngestContext
from eigenmart.tasks.ingest.books.files import Record
from eigenmart.tasks.ingest.inputs import Inputs
from eigenmart.words import some


def with_closes(lines: pl.DataFrame, prices: pl.DataFrame) -> pl.DataFrame:
    closes = prices.rename({"symbol": "underlying"})
    return lines.sort("date").join_asof(closes, on="date", by="underlying", check_sortedness=False)


def refuse_hidden_splits(step: IngestContext, inputs: Inputs, lines: pl.DataFrame, file: str) -> None:
    counted = lines.filter("is_past", pl.col("price").is_null(), pl.col("close").is_not_null(), kind="security")
    lists_splits = step.settings.is_yahoo or any((bars.split > 0).any() for bars in inputs.bars.values())
    decided = set(inputs.roster.overrides.drop_nulls("split")["symbol"])
    for symbol, days in [] if lists_splits else counted.group_by("underlying", maintain_order=True).agg("date").rows():
        bars = inputs.bars[symbol][inputs.bars[symbol].is_priced]
        # Later closes are restated for fewer splits, so the first day tells.
        row = int(np.searchsorted(bars.date, np.datetime64(days[0]), "right")) - 1
        if symbol not in decided and is_restated(bars.close, row):
            raise UserError(
                f"{file} counts the shares of {symbol} on {days[0]}, but the closes of those days were not traded: "
                "they look restated for a later split or dividend, which the prices do not list. Add a column of "
                f"values or prices, or give {symbol}'s split in the overrides file, with 1 if there was none."
            )


def with_counts_after_splits(
    lines: pl.DataFrame, before: Record, prices: pl.DataFrame, note: Callable[[str], None]
) -> pl.DataFrame:
    """An undated count that is the same on both sides of a split was not brought up to date."""
    if lines["is_dated"].any() or before.snapshots["unit"].to_list() != ["shares"]:
        return lines
    then = with_closes(before.positions.filter(kind="security"), prices)
    now = (
        lines.filter(kind="security")
        .group_by("underlying")
        .agg(pl.col("shares").sum(), pl.col("close", "return_index").first())
    )
    both = then.select("underlying", "amount", "value", index_then="return_index").join(now, on="underlying")
    ratio = pl.col("value") * pl.col("return_index") / pl.col("index_then") / (pl.col("shares") * pl.col("close"))
    ratios = (
        both.filter(pl.col("amount") == pl.col("shares"), pl.col("shares") != 0)
        .select("underlying", ratio)
        .drop_nulls()
    )
    splits = {symbol: split for symbol, moved in ratios.iter_rows() if (split := usual_split(moved))}
    if splits:
        listed = some([f"{symbol} by {split:g}" for symbol, split in sorted(splits.items())])
        note(f"counts that are as they were before a split are multiplied: {listed}. Bring them up to date.")
    by_symbol = pl.col("underlying").replace_strict(splits, default=1, return_dtype=pl.Float64)
    return lines.with_columns(pl.col("close") * pl.when(kind="security").then(by_symbol).otherwise(1))
