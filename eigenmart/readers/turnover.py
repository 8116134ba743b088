"""Where the money traded is not volume times close: a file has a column for it, or the two are on different bases."""

import polars as pl

from eigenmart.prices.bars import UNKNOWN_TURNOVER
from eigenmart.words import some

_BARS_COMPARED = 20
# The day's mean price is this near the close, as a median and in powers of ten.
_SAME_UNIT = 0.01
# A share of the float, which some vendors call turnover, is far smaller than the money traded.
_LEAST_RATIO, _LEAST_MONEY = 3e-5, 100
# Volumes vary too much to show a smaller split.
_TELLING_SPLIT = 1.9
_TURNOVER, _VOLUME, _CLOSE = pl.col("turnover"), pl.col("volume"), pl.col("close")


def settle_turnover(bars: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Returns the sorted bars with a `turnover` wherever volume times close would be wrong, and remarks on that."""
    remarks = []
    has_raw_close = pl.col("has_raw_close").fill_null(True) if "has_raw_close" in bars.columns else pl.lit(True)
    if "turnover" in bars.columns:
        bars, misfits = _in_the_unit_of_prices(bars)
        if misfits:
            remarks.append(f"The turnover is a rate or in another unit, and is not used, for {some(misfits, 3)}.")
    restated = _last_splits_that_only_volumes_show(bars)
    if restated or "has_raw_close" in bars.columns:
        restated_on = pl.col("symbol").replace_strict(restated, default=None, return_dtype=pl.Date)
        given = _TURNOVER if "turnover" in bars.columns else pl.lit(None, pl.Float64)
        is_unknown = (~has_raw_close | (pl.col("date") < restated_on)) & given.is_null() & (_VOLUME > 0)
        if unknown := bars["symbol"].filter(bars.select(is_unknown).to_series()).unique().sort().to_list():
            bars = bars.with_columns(turnover=pl.when(is_unknown).then(UNKNOWN_TURNOVER).otherwise(given))
            remarks.append(
                f"The closes of {some(unknown, 3)} are adjusted and the volumes are not, so the money traded is "
                "unknown. For liquidity, impact and dollar_volume, add a raw close or a column named turnover."
            )
    return bars.drop("has_raw_close") if "has_raw_close" in bars.columns else bars, remarks


def with_turnover_before_dividends(bars: pl.DataFrame) -> pl.DataFrame:
    """yfinance's default export has taken later dividends off its closes. It lists them, so they can be put back."""
    later_yields = (pl.col("dividend").shift(-1) / _CLOSE.forward_fill()).fill_null(0).cum_sum(reverse=True)
    return bars.with_columns(turnover=_VOLUME * _CLOSE * (1 + later_yields.over("symbol", order_by="date")))


def _in_the_unit_of_prices(bars: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Checks each symbol's first turnovers against volume times close, and also returns the symbols that fail.

    Adjusted closes can put the two in any proportion, but only a unit makes that a power of ten. Volumes in lots make
    it 100. Chinese vendors that also count the money in thousands make it a tenth.
    """
    ratio = _TURNOVER / (_VOLUME * _CLOSE)
    first = bars.filter(_TURNOVER > 0).group_by("symbol").head(_BARS_COMPARED)
    usual = first.group_by("symbol").agg(_TURNOVER.median(), ratio=ratio.filter(ratio.is_finite()).median())
    power = pl.col("ratio").log10()
    unit = pl.when((power - power.round()).abs() < _SAME_UNIT).then(power.round())
    is_misfit = ((unit < -1).fill_null(False) | (pl.col("ratio") < _LEAST_RATIO)).fill_null(_TURNOVER < _LEAST_MONEY)
    factors = usual.select("symbol", factor=pl.when(unit == -1).then(1000).when(~is_misfit).then(1))
    factor = pl.col("symbol").replace_strict(factors["symbol"], factors["factor"], default=None)
    misfits = factors.filter(pl.col("factor").is_null())["symbol"].sort().to_list()
    return bars.with_columns(turnover=pl.when(_TURNOVER >= 0).then(_TURNOVER * factor)), misfits


def _last_splits_that_only_volumes_show(bars: pl.DataFrame) -> dict[str, object]:
    """Returns, by symbol, the last listed split across which the volume jumps by its ratio and the close does not."""
    size = pl.col("split").log()
    is_telling = size.abs() >= pl.lit(_TELLING_SPLIT).log()
    split_symbols = bars["symbol", "split"].filter(is_telling)["symbol"].unique()
    if split_symbols.is_empty():
        return {}
    rows = bars["symbol", "date", "close", "adj_close", "volume", "split"].filter(
        pl.col("symbol").is_in(split_symbols.implode()), _CLOSE > 0
    )
    level = pl.when(_VOLUME > 0).then(_VOLUME).log()
    before = level.shift().rolling_median(_BARS_COMPARED, min_samples=5)
    after = level.reverse().rolling_median(_BARS_COMPARED, min_samples=5).reverse()
    is_restated = (_CLOSE.log().diff() / size).abs() < 1 / 4
    shown = rows.filter(is_telling & (is_restated & ((after - before) / size > 3 / 4)).over("symbol"))
    # A source with both closes, as Yahoo is, restates its volumes too, so there a jump is chance.
    has_both = rows.filter(pl.col("adj_close") != _CLOSE).height > 0
    return {} if has_both else dict(shown.select("symbol", "date").iter_rows())
