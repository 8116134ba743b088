"""The 158 features of Qlib's Alpha158, as a signals file. Volume is in money, and the typical price stands for VWAP."""

import polars as pl

from eigenmart import signal

opening, high, low, close, volume = map(pl.col, ("open", "high", "low", "level", "dollar_volume"))
TINY, ROWS = 1e-12, 2**16
row = pl.int_range(pl.len())


def candles() -> dict[str, pl.Expr]:
    parts = {
        "KMID": close - opening,
        "KUP": high - pl.max_horizontal(opening, close),
        "KLOW": pl.min_horizontal(opening, close) - low,
        "KSFT": 2 * close - high - low,
    }
    prices = {"OPEN0": opening, "HIGH0": high, "LOW0": low, "VWAP0": (high + low + close) / 3}
    return (
        {name: part / opening for name, part in (parts | {"KLEN": high - low}).items()}
        | {f"{name}2": part / (high - low + TINY) for name, part in parts.items()}
        | {name: price / close for name, price in prices.items()}
    )


def place_of_highest(values: pl.Expr, n: int) -> pl.Expr:
    """From 1 to n. The row rides along in the low digits of the rolling maximum."""
    return n - row + (-((values * 1e9).cast(pl.Int64) * ROWS - row).rolling_max(n)) % ROWS


def balance(values: pl.Expr, n: int, prefix: str) -> dict[str, pl.Expr]:
    change = values.diff()
    parts = {"P": change.clip(0), "N": (-change).clip(0), "D": change}
    return {prefix + side: part.rolling_sum(n) / (change.abs().rolling_sum(n) + TINY) for side, part in parts.items()}


def windows(n: int) -> dict[str, pl.Expr]:
    time, highest, lowest = row.cast(pl.Float64), high.rolling_max(n), low.rolling_min(n)
    slope = pl.rolling_cov(time, close, window_size=n) / (n * (n + 1) / 12)
    growth, moved = close / close.shift(), (close / close.shift() - 1).abs() * volume
    prices = {
        "ROC": close.shift(n),
        "MA": close.rolling_mean(n),
        "STD": close.rolling_std(n),
        "BETA": slope,
        "RESI": close - close.rolling_mean(n) - slope * (n - 1) / 2,
        "MAX": highest,
        "MIN": lowest,
        "QTLU": close.rolling_quantile(0.8, "linear", n),
        "QTLD": close.rolling_quantile(0.2, "linear", n),
    }
    others = {
        "RSQR": pl.rolling_corr(time, close, window_size=n) ** 2,
        "RANK": close.rolling_rank(n) / n,
        "RSV": (close - lowest) / (highest - lowest + TINY),
        "IMAX": place_of_highest(high, n) / n,
        "IMIN": place_of_highest(-low, n) / n,
        "IMXD": (place_of_highest(high, n) - place_of_highest(-low, n)) / n,
        "CORR": pl.rolling_corr(close, volume.log1p(), window_size=n),
        "CORD": pl.rolling_corr(growth, (volume / volume.shift()).log1p(), window_size=n),
        "CNTP": (growth > 1).cast(pl.Float64).rolling_mean(n),
        "CNTN": (growth < 1).cast(pl.Float64).rolling_mean(n),
        "CNTD": close.diff().sign().rolling_mean(n),
        "VMA": volume.rolling_mean(n) / (volume + TINY),
        "VSTD": volume.rolling_std(n) / (volume + TINY),
        "WVMA": moved.rolling_std(n) / (moved.rolling_mean(n) + TINY),
    }
    return (
        {name: price / close for name, price in prices.items()}
        | others
        | balance(close, n, "SUM")
        | balance(volume, n, "VSUM")
    )


for name, expression in candles().items():
    signal(lookback=0, name=name)(lambda own=expression: own)
for n in (5, 10, 20, 30, 60):
    for name, expression in windows(n).items():
        signal(lookback=n, name=f"{name}{n}")(lambda own=expression: own)
