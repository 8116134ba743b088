"""A market that drops its Saturdays, lacks two members' prices, has gaps, and ends with a fall in coherence."""

from datetime import date

import numpy as np
import polars as pl
from homes import built_once, random_walks

SETTINGS = """
    [universes.u]
    prices = "prices.parquet"
    members = "members.csv"
    holdings = "holdings.csv"
    [portfolios]
    strategies = ["equal", "min_variance"]
"""
EVERY_DAY = np.arange("2019-01-01", "2023-01-01", dtype="datetime64[D]")
HAS_SATURDAYS = EVERY_DAY.astype("datetime64[Y]") < np.datetime64("2021")
DAYS = EVERY_DAY[np.is_busday(EVERY_DAY) | (np.is_busday(EVERY_DAY, weekmask="Sat") & HAS_SATURDAYS)].tolist()
MEMBERS = "symbol,start,end\nGONE,2019-01-01,2020-07-01\n" + "".join(f"{s},2019-01-01,\n" for s in [*"ABCDE", "LATE"])
LATE_FROM = date(2019, 10, 1)
SUSPENDED, MISSING = DAYS[-400:-390], DAYS[-480:-420]


def prepare(home):
    symbol, day = pl.col("symbol"), pl.col("date")
    tight, loose = (random_walks([*"ABCDE", "LATE"], len(DAYS), correlation=value) for value in (0.6, 0))
    growth = pl.col("close").pct_change().over("symbol").fill_null(0) + 1
    bars = tight.with_columns(date=pl.Series(DAYS * 6), tight=growth, loose=loose.select(growth).to_series())
    close = 50 * pl.when(day < DAYS[-45]).then("tight").otherwise("loose").cum_prod().over("symbol")
    bars = bars.select("symbol", "date", "volume", close=close)
    is_suspended = (symbol == "A") & day.is_in(SUSPENDED)
    bars = bars.with_columns(
        close=pl.when(~is_suspended).then("close").forward_fill(),
        volume=pl.when(is_suspended).then(0).otherwise("volume"),
    ).remove(((symbol == "B") & day.is_in(MISSING)) | ((symbol == "LATE") & (day < LATE_FROM)))
    home.write("holdings.csv", "date,symbol,weight\n2020-03-02,C,1\n")
    return home.settings(SETTINGS).write("prices.parquet", bars).write("members.csv", MEMBERS)


def built():
    return built_once("awkward", lambda home: prepare(home).run(DAYS[-1]))
