"""Qlib and alphalens, each in an environment of its own: `python signal_peers.py NAME FOLDER`.

It reads its input from the folder, leaves its results there, and prints its best time in seconds.
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

REPEATS = 3


def qlib(folder: Path) -> float:
    import qlib
    from qlib.contrib.data.loader import Alpha158DL
    from qlib.data import D
    from qlib.data.cache import H

    bars = pd.read_parquet(folder / "bars.parquet").rename(columns={"level": "close", "dollar_volume": "volume"})
    bars["vwap"] = (bars["high"] + bars["low"] + bars["close"]) / 3
    days, symbols = [str(day)[:10] for day in sorted(set(bars["date"]))], sorted(set(bars["symbol"]))
    for name in ("calendars", "instruments", *(f"features/{symbol.lower()}" for symbol in symbols)):
        (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / "calendars/day.txt").write_text("\n".join(days))
    (folder / "instruments/all.txt").write_text("\n".join(f"{symbol}\t{days[0]}\t{days[-1]}" for symbol in symbols))
    for symbol, own in bars.groupby("symbol"):
        for field in ("open", "high", "low", "close", "volume", "vwap"):
            np.r_[0, own[field]].astype("<f").tofile(folder / "features" / symbol.lower() / f"{field}.day.bin")

    qlib.init(provider_uri=str(folder), kernels=os.cpu_count(), logging_level="ERROR")
    fields, names = Alpha158DL.get_feature_config()
    times = []
    for _ in range(REPEATS):
        H["f"].clear()
        started = time.perf_counter()
        features = D.features(symbols, fields)
        times.append(time.perf_counter() - started)
    features.set_axis(names, axis=1).reset_index(drop=True).to_parquet(folder / "features.parquet")
    return min(times)


def alphalens(folder: Path) -> float:
    from alphalens import performance, utils

    closes = pd.read_parquet(folder / "closes.parquet").astype({"date": "datetime64[ns]"}).set_index("date")
    values = pd.read_parquet(folder / "values.parquet").astype({"date": "datetime64[ns]"})
    started = time.perf_counter()
    # With tomorrow's close under today's date, its returns start a day late, as Eigenmart's do.
    factor, prices = values.set_index(["date", "symbol"])["value"], closes.shift(-1)
    data = utils.get_clean_factor_and_forward_returns(factor, prices, periods=(1, 5, 21), filter_zscore=None)
    data = data.round(dict.fromkeys(["1D", "5D", "21D"], 12))  # or it would rank two equal returns by their rounding
    ics = performance.factor_information_coefficient(data)
    means, _ = performance.mean_return_by_quantile(data, by_date=True, demeaned=False)
    seconds = time.perf_counter() - started
    ics.reset_index().to_parquet(folder / "ics.parquet")
    means.reset_index().to_parquet(folder / "quantiles.parquet")
    data.groupby(level="date").size().rename("n").reset_index().to_parquet(folder / "sizes.parquet")
    return seconds


if __name__ == "__main__":
    print({"qlib": qlib, "alphalens": alphalens}[sys.argv[1]](Path(sys.argv[2])))
