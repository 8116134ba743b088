"""The demo one night later, with a known set of things that happened."""

from datetime import date

import numpy as np
import polars as pl
from homes import built_once, copy_of

DAY_BEFORE, NEW_DAY = date(2024, 12, 27), date(2024, 12, 30)
CORRECTED_DAY = date(2024, 12, 24)


def next_night(demo_home):
    """Run 2: FIN3 falls 15%, TEC1 pays a dividend, HEA2 leaves, a close of ENE2 is corrected by 1%. Only read it."""
    return built_once("demo-next", lambda home: _run_next_night(copy_of(demo_home, home.path)))


def _run_next_night(home):
    symbol, prices = pl.col("symbol"), pl.col("open", "high", "low", "close")
    bars = pl.read_parquet(home.path / "simulated/prices.parquet")
    last = bars.filter(date=DAY_BEFORE)
    calm = pl.Series(1 + np.random.default_rng(0).uniform(-0.004, 0.004, len(last)))
    new = last.with_columns(
        prices * pl.when(symbol == "FIN3").then(0.85).otherwise(calm),
        date=NEW_DAY,
        dividend=pl.when(symbol == "TEC1").then(pl.col("close") * 0.005).otherwise(0.0),
        split=0.0,
    )
    is_corrected = (symbol == "ENE2") & (pl.col("date") == CORRECTED_DAY)
    home.write(
        "simulated/prices.parquet",
        pl.concat([bars.with_columns(prices * pl.when(is_corrected).then(1.01).otherwise(1)), new]),
    )
    members = pl.read_csv(home.path / "simulated/members.csv", try_parse_dates=True)
    home.write(
        "simulated/members.csv", members.with_columns(end=pl.when(symbol == "HEA2").then(NEW_DAY).otherwise("end"))
    )
    home.run()
