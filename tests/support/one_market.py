"""A simulated market with gaps, a split and a suspension, and settings that fill nearly every table."""

from datetime import date

import polars as pl
import world
from homes import Home

from eigenmart.simulation import simulate_attributes, simulate_market

SETTINGS = """
    [universes.sim]
    prices = "prices.parquet"
    members = "members.csv"
    sectors = "sectors.csv"
    holdings = {file = "holdings.csv", nav = 1e6, follows = "few"}
    attributes = "attributes.csv"
    signals = "signals.py"
    benchmark = "INDEX"
    indicator_studies = ["FIN1"]

    [indicators]
    lookbacks = [2, 5, 10, 20]
    moving_average = "exponential"

    [coherence]
    windows = [20, 60]
    baskets = {mixed = ["ENE1", "FIN2", "HEA3", "INDEX"]}

    [portfolios]
    strategies = ["eigen", "market", "equal", "fully_invested", "min_variance", "cap_weighted", "stat_arb"]
    rebalance = "quarterly"
    cash_rate = "cash.csv"
    borrow_rate = 0.01
    impact = 1
    account_value = 1e7
    custom.few = {objective = "track", target = "eigen", max_names = 8, max_sector = 0.4, max_turnover = 2}
    custom.tight = {objective = "min_variance", max_position = 0.08, max_turnover = 0.01}

    [scenarios]
    spring = {from = 2022-03-01, to = 2022-04-04}
    oil = {shocks = {Energy = -0.1}}
"""
# Before any study exists; around a month start that is also a rebalance; the day of its trade; after a long pause.
NIGHTS = ["2021-03-15", "2022-01-12", "2022-03-31", "2022-04-01", "2022-04-04", "2022-04-06", "2022-11-17", None]
HOLDINGS = "date,symbol,weight\n2022-02-01,ENE1,0.7\n2022-02-01,FIN3,-0.2\n2022-04-05,HEA2,0.5\n2022-04-05,INDEX,0.5\n"


def prepare(path):
    market = simulate_market(n_sectors=4, per_sector=5, n_days=560)
    symbol, day = pl.col("symbol"), pl.col("date")
    # A gap across a rebalance, and a suspension that one of the nights falls in.
    bars = market.bars.filter(~((symbol == "FIN2") & day.is_between(date(2022, 3, 29), date(2022, 4, 5))))
    # A member whose prices begin a year after its membership, and a split that the file does not list.
    bars = bars.filter((symbol != "ENE4") | (day >= date(2022, 4, 5)))
    is_split = (symbol == "HEA1") & (day >= date(2022, 4, 4))
    bars = bars.with_columns(pl.col("^open|high|low|close|adj_close$") / pl.when(is_split).then(3).otherwise(1))
    is_suspended = (symbol == "HEA4") & day.is_between(date(2022, 11, 1), date(2022, 12, 9))
    bars = bars.with_columns(
        close=pl.when(~is_suspended).then("close").forward_fill(),
        volume=pl.when(is_suspended).then(0).otherwise("volume"),
    )
    home = Home(path).settings(SETTINGS).write("holdings.csv", HOLDINGS)
    home.write("cash.csv", market.bars.filter(symbol="INDEX").select("date", DTB3=3 + pl.int_range(pl.len()) / 1000))
    home.write("attributes.csv", simulate_attributes(market)).write("signals.py", world.SIGNALS)
    return home.write("prices.parquet", bars).write("members.csv", market.members).write("sectors.csv", market.sectors)
