"""A dozen classic signals, each signed so that its literature expects the high values to do better.

A function returns a polars expression on one symbol's rows, in date order. It can read level (the total-return index),
open, high and low on that scale, returns, dollar_volume, each attribute as last known, and the other signals.
"""

import polars as pl

from eigenmart import signal

level, returns, dollar_volume = pl.col("level"), pl.col("returns"), pl.col("dollar_volume")


@signal(lookback=252)
def momentum_12_1() -> pl.Expr:
    """The last year's return, without its last month."""
    return level.shift(21) / level.shift(252) - 1


@signal(lookback=21, rank=True, neutral="beta")
def reversal() -> pl.Expr:
    """The last month's losers, apart from what their betas explain. With a sectors file, try neutral="sector"."""
    return 1 - level / level.shift(21)


@signal(lookback=252)
def near_year_high() -> pl.Expr:
    """The close over the highest of a year."""
    return level / level.rolling_max(252)


@signal(lookback=200)
def trend() -> pl.Expr:
    """The mean of 50 days over that of 200."""
    return level.rolling_mean(50) / level.rolling_mean(200) - 1


@signal(lookback=126, rank=True)
def low_volatility() -> pl.Expr:
    """Calm over half a year. With min_samples, a few gaps do not empty the window."""
    return -returns.rolling_std(126, min_samples=100)


@signal(lookback=21)
def no_lottery() -> pl.Expr:
    """No large gain on any day of the last month."""
    return -returns.rolling_max(21, min_samples=15)


@signal(lookback=126)
def negative_skew() -> pl.Expr:
    """More large losses than large gains, over half a year."""
    return -returns.rolling_skew(126, min_samples=100)


@signal(lookback=63)
def illiquidity() -> pl.Expr:
    """Amihud's: how far the price moves for the money that is traded."""
    return (returns.abs() / dollar_volume.replace(0, None)).rolling_mean(63, min_samples=40)


@signal(lookback=63)
def unusual_volume() -> pl.Expr:
    """A week's traded value over a quarter's."""
    return dollar_volume.rolling_mean(5, min_samples=3) / dollar_volume.rolling_mean(63, min_samples=40)


@signal(lookback=22)
def overnight_gains() -> pl.Expr:
    """A month's mean return from the close to the next open."""
    return (pl.col("open") / level.shift() - 1).rolling_mean(21, min_samples=15)


@signal(lookback=252)
def oversold() -> pl.Expr:
    """100 less Wilder's RSI of 14 days. A recursive average needs a lookback of many times its length."""
    gains, losses = (
        (side * level.diff()).clip(0).ewm_mean(alpha=1 / 14, adjust=False, min_samples=14) for side in (1, -1)
    )
    return 100 * losses / (gains + losses)


@signal(lookback=0)
def calm_reversal() -> pl.Expr:
    """The mean of two ranks. One signal reads another by its name."""
    return (pl.col("low_volatility") + pl.col("reversal")) / 2
