"""The closes that value counts of shares, and the splits that would make a count mean something else."""

from collections.abc import Callable

import numpy as np
import polars as pl

from eigenmart.books.quotes import Quotes, with_closes
from eigenmart.books.record import Record
from eigenmart.errors import UserError
from eigenmart.prices.restated import has_restated_closes, looks_traded, trades_every_day
from eigenmart.prices.splits import usual_split
from eigenmart.tasks.positions.context import PositionsContext
from eigenmart.words import some


def closes_used(record: Record) -> pl.DataFrame:
    """The `date`, `underlying` and `used_close` of each count of shares that the record has valued."""
    counted = record.where(pl.col("unit") == "shares").positions.filter(pl.col("amount") != 0, kind="security")
    used = counted.group_by("date", "underlying").agg(used_close=(pl.col("value") / pl.col("amount")).first())
    return used.drop_nulls()


def with_traded_closes(
    step: PositionsContext, lines: pl.DataFrame, used: pl.DataFrame, splits_checked: bool, file: str
) -> pl.DataFrame:
    """A past count needs the close of its own day, which the source may have restated for a split without a word."""
    is_open = pl.col("is_past") & (pl.col("kind") == "security") & pl.col("price").is_null()
    is_open &= pl.col("close").is_not_null()
    if not lines.select(is_open.any()).item() or step.settings.is_yahoo or step.query("positions/lists_splits").item():
        return lines
    is_open &= ~pl.col("underlying").is_in(step.read("overrides").drop_nulls("split")["symbol"].implode())
    lines = lines.join(
        used.unique(["date", "underlying"], keep="first"), on=["date", "underlying"], how="left", maintain_order="left"
    )
    if not splits_checked:
        _refuse_doubtful(step, lines.filter(is_open, "is_dated", pl.col("used_close").is_null()), file)
    ratios = lines.select(pl.when(is_open).then(pl.col("used_close") / pl.col("close"))).to_series()
    splits = {ratio: usual_split(ratio) or 1.0 for ratio in ratios.drop_nulls().round(3).unique()}
    return lines.with_columns(close=pl.col("close") * ratios.round(3).replace_strict(splits, default=1.0))


def _refuse_doubtful(step: PositionsContext, counted: pl.DataFrame, file: str) -> None:
    if counted.is_empty():
        return
    # A source that has left a split in its closes, or does not round what it restates, hides nothing in whole cents.
    is_telling = any(
        has_restated_closes(own.to_numpy()) for own in step.query("positions/closes_at_the_ends")["closes"]
    )
    is_telling = is_telling or step.read("data_issues", ["symbol"], kind="unlisted_split").height > 0
    first_days = counted.group_by("underlying", maintain_order=True).agg(pl.col("date").min())
    bars = step.read("prices", ["symbol", "date", "close"], symbol=first_days["underlying"].to_list())
    by_symbol = bars.filter(pl.col("close") > 0).partition_by("symbol", as_dict=True)
    for symbol, day in first_days.rows():
        days, closes = (by_symbol[symbol,][name].to_numpy() for name in ("date", "close"))
        if trades_every_day(days):
            continue
        # Later closes are restated for fewer splits, so the first day tells.
        if not looks_traded(closes, int(np.searchsorted(days, np.datetime64(day), "right")) - 1):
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
    step: PositionsContext, lines: pl.DataFrame, before: Record, quotes: Quotes, note: Callable[[str], None]
) -> pl.DataFrame:
    """An undated count that is the same on both sides of a split was not brought up to date."""
    counted = before.positions.filter(kind="security")
    if lines["is_dated"].any() or before.snapshots["unit"].to_list() != ["shares"] or counted.is_empty():
        return lines
    now = (
        lines.filter(kind="security")
        .group_by("underlying")
        .agg(pl.col("shares").sum(), pl.col("close", "return_index").first())
    )
    then = with_closes(counted, quotes).select("underlying", "amount", "value", index_then="return_index")
    ratio = pl.col("value") * pl.col("return_index") / pl.col("index_then") / (pl.col("shares") * pl.col("close"))
    ratios = (
        then.join(now, on="underlying")
        .filter(pl.col("amount") == pl.col("shares"), pl.col("shares") != 0)
        .select("underlying", ratio)
        .drop_nulls()
    )
    splits = {symbol: split for symbol, moved in ratios.iter_rows() if (split := usual_split(moved))}
    if splits:
        # A move that may be a split is kept out of the returns until it is decided, and proves no split.
        since = before.snapshots["date"].item()
        undecided = set(step.read("data_issues", ["symbol"], since=since, kind="possible_split")["symbol"])
        splits = {symbol: split for symbol, split in splits.items() if symbol not in undecided}
    if splits:
        listed = some([f"{symbol} by {split:g}" for symbol, split in sorted(splits.items())])
        note(f"counts that are as they were before a split are multiplied: {listed}. Bring them up to date.")
    by_symbol = pl.col("underlying").replace_strict(splits, default=1, return_dtype=pl.Float64)
    return lines.with_columns(pl.col("close") * pl.when(kind="security").then(by_symbol).otherwise(1))
