"""The closes that value shares, and the splits that would make a count mean something else."""

from collections.abc import Callable

import numpy as np
import polars as pl

from eigenmart.errors import UserError
from eigenmart.prices.restated import has_restated_closes, looks_traded, trades_every_day
from eigenmart.prices.splits import usual_split
from eigenmart.tasks.context import IngestContext
from eigenmart.tasks.ingest.books.files import BookFile, Record
from eigenmart.tasks.ingest.inputs import Inputs
from eigenmart.words import some


def with_closes(lines: pl.DataFrame, prices: pl.DataFrame) -> pl.DataFrame:
    closes = prices.rename({"symbol": "underlying"})
    return lines.sort("date").join_asof(closes, on="date", by="underlying", check_sortedness=False)


def with_traded_closes(step: IngestContext, inputs: Inputs, book: BookFile, lines: pl.DataFrame) -> pl.DataFrame:
    """A past count needs the close of its own day, which the source may have restated for a split without a word."""
    if step.settings.is_yahoo or any((bars.split > 0).any() for bars in inputs.bars.values()):
        return lines
    decided = inputs.roster.overrides.drop_nulls("split")["symbol"].implode()
    is_open = pl.col("is_past") & (pl.col("kind") == "security") & pl.col("price").is_null()
    is_open &= pl.col("close").is_not_null() & ~pl.col("underlying").is_in(decided)
    stored = book.stored.where(pl.col("unit") == "shares").positions.filter(pl.col("amount") != 0, kind="security")
    known = stored.group_by("date", "underlying").agg(stored_close=(pl.col("value") / pl.col("amount")).first())
    lines = lines.join(known, on=["date", "underlying"], how="left", maintain_order="left")
    if not book.settings.splits_checked:
        _refuse_doubtful(step, inputs, lines.filter(is_open, pl.col("stored_close").is_null()), book.settings.file)
    ratios = lines.select(pl.when(is_open).then(pl.col("stored_close") / pl.col("close"))).to_series()
    splits = {ratio: usual_split(ratio) or 1.0 for ratio in ratios.drop_nulls().round(3).unique()}
    return lines.with_columns(close=pl.col("close") * ratios.round(3).replace_strict(splits, default=1.0))


def _refuse_doubtful(step: IngestContext, inputs: Inputs, counted: pl.DataFrame, file: str) -> None:
    if counted.is_empty():
        return
    closes = {symbol: bars.close[bars.is_priced] for symbol, bars in inputs.bars.items()}
    # A source that has left a split in its closes, or does not round what it restates, hides nothing in whole cents.
    is_telling = any(map(has_restated_closes, closes.values()))
    is_telling = is_telling or step.read("data_issues", ["symbol"], kind="unlisted_split").height > 0
    for symbol, day in counted.group_by("underlying", maintain_order=True).agg(pl.col("date").min()).rows():
        bars = inputs.bars[symbol]
        if trades_every_day(bars.date[bars.is_priced]):
            continue
        # Later closes are restated for fewer splits, so the first day tells.
        row = int(np.searchsorted(bars.date[bars.is_priced], np.datetime64(day), "right")) - 1
        if not looks_traded(closes[symbol], row):
            cause = "the closes of those days were not traded: they look restated for a later split or dividend"
        elif not is_telling:
            cause = "nothing shows whether those closes were restated for a later split"
        else:
            continue
        raise UserError(
            f"{file} counts the shares of {symbol} on {day}, but {cause}, and the prices list no splits. Add a column "
            "of values or prices. Or put any later splits in the overrides file, and set splits_checked = true."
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
