"""Files that hold returns in place of prices."""

from typing import Literal

import polars as pl

from eigenmart.errors import UserError
from eigenmart.readers.layouts import Layout

ReturnUnit = Literal["percent", "fraction"]

# What CRSP and Kenneth French's library write for a missing return.
MISSING_RETURN = [-55.0, -66.0, -77.0, -88.0, -99.0, -99.99, -999.0]
_FIRST_LEVEL = 100
_SAMPLE_ROWS = 200_000
_LEAST_NEGATIVE_SHARE = 0.15
# The median change of log |value| from one day to the next is about 1 for returns, and 0.01 for prices.
_LEAST_JUMP = 0.25


def take_returns(bars: pl.DataFrame, layout: Layout, unit: ReturnUnit | None) -> pl.DataFrame | None:
    """The table with its values as fractions under `given_return`; None if it holds prices."""
    has_closes = bool(layout.columns("close", "adj_close"))
    if bars.is_empty() or not (has_closes or layout.columns("return")):
        return None
    if has_closes and not _look_like_returns(bars, is_expected=unit is not None and "" not in layout.series):
        return None
    if unit is None:
        sign = "many of its values are negative" if has_closes else "it has a column of returns and no close"
        raise UserError(
            f"{layout.body.grid.name} holds returns, not prices: {sign}. "
            'Set returns = "percent" if 1.5 means 1.5%, or returns = "fraction" if 0.015 does. '
            'If a column does hold prices, name it, as in columns = { close = "Level" }.'
        )
    value = pl.col("close" if has_closes else "return")
    given = pl.when(~value.is_in(MISSING_RETURN)).then(value / (100 if unit == "percent" else 1))
    bars = bars.with_columns(given_return=given, close=pl.lit(None, pl.Float64)).drop("return", strict=False)
    for line, symbol, loss in bars.filter(pl.col("given_return") < -1)["line", "symbol", "given_return"].head(1).rows():
        raise UserError(
            f"{layout.body.grid.at(line)}: {symbol} loses {-loss:.0%} in a day. "
            + ("Correct it, or empty the cell." if unit == "percent" else 'Should it be returns = "percent"?')
        )
    return bars.drop_nulls("given_return")


def _look_like_returns(bars: pl.DataFrame, is_expected: bool) -> bool:
    """Prices can be negative too, as oil's was, but their size changes little from day to day."""
    close = pl.col("close")
    sample = bars.head(_SAMPLE_ROWS)["symbol", "date", "close"].filter(close.is_finite(), ~close.is_in(MISSING_RETURN))
    if is_expected and (sample["close"].abs().median() or 0) < 0.5:  # type: ignore[operator]
        return True
    if (sample["close"] < 0).sum() < 2:
        return False
    jump = close.abs().log().diff().over("symbol").abs()
    sample = sample.filter(close != 0).sort("symbol", "date").with_columns(jump=jump)
    is_jumpy = pl.col("jump").median().fill_null(_LEAST_JUMP) >= _LEAST_JUMP
    verdict = ((close < 0).mean() > _LEAST_NEGATIVE_SHARE) & is_jumpy
    by_symbol = sample.group_by("symbol").agg(verdict=verdict & (pl.len() >= 20))
    return bool(sample.select(verdict).item() or by_symbol["verdict"].any())


def compound_returns(bars: pl.DataFrame) -> pl.DataFrame:
    """A symbol with no close gets an index for one. Beside closes, its returns adjust them."""
    given = pl.col("given_return")
    index = (_FIRST_LEVEL * (1 + given).cum_prod()).over("symbol")
    has_closes = pl.col("close").count().over("symbol") > 0
    return bars.with_columns(
        pl.when(has_closes).then("close").otherwise(index).alias("close"),
        pl.coalesce(pl.when(has_closes).then(given), *({"return"} & set(bars.columns))).alias("return"),
        has_raw_close=pl.coalesce(*({"has_raw_close"} & set(bars.columns)), has_closes),
    ).drop("given_return")
