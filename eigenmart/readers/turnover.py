"""Where the money traded is not volume times close: a file has a column for it, or the two are on different bases."""

import math
import re
from datetime import date

import polars as pl

from eigenmart.prices.bars import UNKNOWN_TURNOVER
from eigenmart.prices.dividends import MISDATED_BARS
from eigenmart.prices.yahoo_habits import is_coin
from eigenmart.readers.headers import squeeze
from eigenmart.readers.layouts import Layout
from eigenmart.words import some

_BARS_COMPARED = 20
# The day's mean price is this near the close, as a median and in powers of ten.
_SAME_UNIT = 0.01
# Adjusted closes can hit a power of ten by chance, but not for this share of the symbols.
_COMMON_UNIT = 0.1
# Against volume times close, a turnover that proves no unit is money from the first ratio on, and under the second it
# is a share of the float, which some vendors call turnover too.
_MONEY_RATIO, _RATE_RATIO = 0.9, 1e-3
_LARGEST_RATE = 100
# No vendor counts money in a larger unit than millions.
_LEAST_POWER = -6.5
# Volumes vary too much to show a smaller split.
_TELLING_SPLIT = math.log(1.9)
_UNITS = {
    "亿": 1e8,
    r"百万|million|\bmn?\)": 1e6,
    "万": 1e4,
    r"千|\b000s?\b|thousand": 1e3,
    "lacs|lakh": 1e5,
    r"crore|\bcr\b": 1e7,
}
# The exports of CoinGecko and CoinMarketCap.
_VOLUME_IN_MONEY = ({"snappedat", "totalvolume"}, {"timeopen", "volume", "marketcap"})
_TURNOVER, _VOLUME, _CLOSE = pl.col("turnover"), pl.col("volume"), pl.col("close")


def settle_turnover(bars: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Returns the sorted bars with a `turnover` wherever volume times close would be wrong, and remarks on that."""
    remarks, given = [], pl.lit(None, pl.Float64)
    if "turnover" in bars.columns:
        factors, given = _turnover_factors(bars), _TURNOVER
        factor = pl.col("symbol").replace_strict(factors["symbol"], factors["factor"], default=None)
        bars = bars.with_columns(turnover=pl.when(_TURNOVER >= 0).then(_TURNOVER * factor).fill_nan(UNKNOWN_TURNOVER))
        if unused := factors.filter(~pl.col("factor").is_finite().fill_null(False))["symbol"].sort().to_list():
            remarks.append(f"The turnover is a rate or in an unknown unit, and is not used, for {some(unused, 3)}.")
    if coins := _coins_with_volume_in_money(bars, given):
        bars = bars.with_columns(turnover=pl.when(pl.col("symbol").is_in(coins)).then(_VOLUME).otherwise(given))
        given = _TURNOVER
        remarks.append(
            f"The volume of {some(coins, 3)} is taken to be in money, as Yahoo gives it. "
            "If it counts coins, add a column named turnover."
        )
    if "volume_price" in bars.columns:
        turnover = pl.coalesce(given, _VOLUME * pl.col("volume_price"))
        bars, given = bars.with_columns(turnover=turnover).drop("volume_price"), _TURNOVER
    restated = _last_splits_that_only_volumes_show(bars)
    if restated or "has_raw_close" in bars.columns:
        is_adjusted = ~pl.col("has_raw_close") if "has_raw_close" in bars.columns else pl.lit(False)
        restated_on = pl.col("symbol").replace_strict(restated, default=None, return_dtype=pl.Date)
        is_unknown = (is_adjusted | (pl.col("date") < restated_on)) & given.is_null() & (_VOLUME > 0)
        if unknown := bars["symbol"].filter(bars.select(is_unknown).to_series()).unique().sort().to_list():
            bars = bars.with_columns(turnover=pl.when(is_unknown).then(UNKNOWN_TURNOVER).otherwise(given))
            remarks.append(
                f"The closes of {some(unknown, 3)} are adjusted and the volumes are not, so the money traded is "
                "unknown. For liquidity, impact and dollar_volume, add a raw close or a column named turnover."
            )
        bars = bars.drop("has_raw_close", strict=False)
    return bars, remarks


def with_stated_units(bars: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """Applies one table's header. `volume_price` is the money for one unit of volume, where that is not the close."""
    # Where the header names the symbols, a ticker such as CR would pass for a unit.
    header = layout.body.header if "" in layout.series else [""] * len(layout.body.header)
    volume_unit, turnover_unit = (
        next((_unit_of(header[column]) for column in layout.columns(role)), 1) for role in ("volume", "turnover")
    )
    if turnover_unit != 1:
        bars = bars.with_columns(_TURNOVER * turnover_unit)
    if any(names <= set(map(squeeze, header)) for names in _VOLUME_IN_MONEY):
        return bars.with_columns(volume_price=1.0)
    if layout.is_yfinance and not layout.columns("adj_close"):
        # Its default export has taken later dividends off its closes. It lists them, so they can be put back.
        later_yields = (pl.col("dividend").shift(-1) / _CLOSE.forward_fill()).fill_null(0).cum_sum(reverse=True)
        return bars.with_columns(volume_price=_CLOSE * (1 + later_yields.over("symbol", order_by="date")))
    is_raw = pl.col("has_raw_close").fill_null(True) if "has_raw_close" in bars.columns else True
    return bars if volume_unit == 1 else bars.with_columns(volume_price=pl.when(is_raw).then(_CLOSE * volume_unit))


def _unit_of(header: str) -> float:
    lot = 100 if "手" in header else 1
    return lot * next((unit for words, unit in _UNITS.items() if re.search(words, header, re.IGNORECASE)), 1)


def _turnover_factors(bars: pl.DataFrame) -> pl.DataFrame:
    """Returns what takes each symbol's turnover into the unit of its prices: NaN if that is unknown, null for a rate.

    Adjusted closes can put a turnover and volume times close in any proportion. Where the closes are as traded, which
    they often are at one end of a history, it is a power of ten that gives the unit. Volumes in lots make it 100, and
    Chinese vendors that also count the money in thousands make it a tenth. Other symbols take the commonest unit.
    """
    ratios = (_TURNOVER / (_VOLUME * _CLOSE)).filter(_VOLUME * _CLOSE > 0).log10()
    ends = {"first": ratios.head(_BARS_COMPARED).median(), "last": ratios.tail(_BARS_COMPARED // 4).median()}
    rows = bars["symbol", "turnover", "volume", "close"].filter(_TURNOVER > 0)
    usual = rows.group_by("symbol").agg(_TURNOVER.median(), **ends)
    last, first = (
        pl.when((own - own.round()).abs() < _SAME_UNIT, own > _LEAST_POWER).then(own.round())
        for own in map(pl.col, ("last", "first"))
    )
    power, ratio = pl.col("power"), 10 ** pl.col("last")
    is_rate = (ratio < _RATE_RATIO).fill_null(_TURNOVER < _LARGEST_RATE)
    usual = usual.with_columns(power=pl.coalesce(last, first), is_steady=last == first)
    is_proven = pl.col("is_steady") | (pl.len().over("power") >= _COMMON_UNIT * pl.len())
    usual = usual.with_columns(pl.when(is_proven).then(power))
    commonest = power.drop_nulls().mode().max()
    usual = usual.with_columns(power.fill_null(pl.when(~is_rate | (ratio > 10**commonest / 100)).then(commonest)))
    unproven = pl.when(~is_rate).then(pl.when(ratio < _MONEY_RATIO).then(math.nan).otherwise(1))
    proven = pl.when(power == -1).then(1000).when(power < 0).then(10**-power).when(power >= 0).then(1)
    return usual.select("symbol", factor=pl.coalesce(proven, unproven))


def _coins_with_volume_in_money(bars: pl.DataFrame, given: pl.Expr) -> list[str]:
    """An exchange may spell a coin's symbol as Yahoo does, but then it counts the volume in fractions of a coin."""
    coins = list(filter(is_coin, bars["symbol"].rle().struct["value"]))
    if not coins:
        return []
    rows = bars.filter(pl.col("symbol").is_in(coins), _VOLUME > 0)
    is_yahoos = ((_VOLUME.round() == _VOLUME) & given.is_null()).all().over("symbol")
    return rows.filter(is_yahoos)["symbol"].unique().sort().to_list()


def _last_splits_that_only_volumes_show(bars: pl.DataFrame) -> dict[str, date]:
    """Returns, by symbol, the last split or factor at which the volume jumps by its ratio and the close does not."""
    factors = [name for name in ("factor", "divisor") if name in bars.columns]
    if not (factors or bars["split"].count()):
        return {}
    # A source with both closes, as Yahoo is, restates its volumes too, so there a jump is chance.
    if (bars["adj_close"] != bars["close"]).any():
        return {}
    steps = (pl.col(name).log().forward_fill().diff().over("symbol").abs() for name in factors)
    rows = bars.select("symbol", "date", "close", "volume", size=pl.max_horizontal(pl.col("split").log().abs(), *steps))
    size = pl.col("size")
    # A factor may be dated a few bars from its jump.
    jump = _CLOSE.log().diff().abs().rolling_max(2 * MISDATED_BARS + 3, min_samples=1, center=True)
    is_restated = (size >= _TELLING_SPLIT) & (jump < size / 2)
    rows = rows.filter(_CLOSE > 0).filter(is_restated.any().over("symbol"))
    level = pl.when(_VOLUME > 0).then(_VOLUME).log()
    before = level.shift().rolling_median(_BARS_COMPARED, min_samples=5)
    after = level.reverse().rolling_median(_BARS_COMPARED, min_samples=5).reverse()
    shown = rows.filter((is_restated & ((after - before).abs() > 3 / 4 * size)).over("symbol"))
    return dict(shown.select("symbol", "date").iter_rows())
