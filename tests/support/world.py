"""Three markets that see one stream of news at different hours, with their own currencies and holidays."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl
from homes import Home

# Suffix, currency, and the third of the day at whose end it closes.
MARKETS = {"Tokyo": (".T", "JPY", 0), "London": (".L", "GBp", 1), "New York": ("", "USD", 2)}
HOLIDAYS = {
    "Tokyo": ["2021-04-29", "2021-05-03", "2021-05-04", "2021-05-05", "2021-12-31", "2022-01-03", "2022-01-04",
              "2022-04-29", "2022-05-02", "2022-05-03", "2022-05-04", "2022-05-05", "2022-08-11"],
    "London": ["2021-04-02", "2021-04-05", "2021-05-03", "2022-04-15", "2022-04-18", "2022-06-02", "2022-06-03"],
    "New York": ["2021-04-02", "2021-07-05", "2021-11-25", "2022-04-15", "2022-07-04"],
}  # fmt: skip
VOLATILITY = 0.01  # a day, both of the world's factor and of each company's own news


@dataclass(frozen=True)
class World:
    bars: pl.DataFrame  # symbol, date, close, volume, currency
    rates: pl.DataFrame  # as the ECB's: Date, and the units of USD, JPY and GBP for a euro
    dollars: pl.DataFrame  # the truth: symbol, date, close


def three_markets(n_days=520, per_market=6, seed=0):
    """The first company of Tokyo, TA.T, is also listed in New York, as NA."""
    random = np.random.default_rng(seed)
    days = np.busday_offset(np.datetime64("2021-01-04"), np.arange(n_days))
    news = random.normal(0, VOLATILITY / 3**0.5, (3 * n_days, 1 + 3 * per_market)).cumsum(axis=0)
    values = 50 * np.exp(news[:, :1] + news[:, 1:])
    values[:, 2 * per_market] = values[:, 0]
    per_euro = np.array([1.2, 130, 0.9]) * np.exp(random.normal(0, 0.004, (n_days, 3)).cumsum(axis=0))
    rates = pl.DataFrame({"Date": days} | dict(zip(["USD", "JPY", "GBP"], per_euro.T, strict=True)))
    per_dollar = {"JPY": per_euro[:, 1] / per_euro[:, 0], "GBp": 100 * per_euro[:, 2] / per_euro[:, 0], "USD": 1}
    frames = []
    for city, (suffix, currency, third) in MARKETS.items():
        for number in range(per_market):
            dollars = values[third::3, third * per_market + number]
            own = {"date": days, "dollars": dollars, "close": dollars * per_dollar[currency], "currency": currency}
            own |= {"symbol": f"{city[0]}{'ABCDEFGHIJKL'[number]}{suffix}", "volume": 1000 + np.arange(n_days)}
            frames.append(pl.DataFrame(own).filter(~pl.col("date").cast(pl.String).is_in(HOLIDAYS[city])))
    rows = pl.concat(frames).sort("symbol", "date")
    return World(rows.drop("dollars"), rates, rows.select("symbol", "date", close="dollars"))


SETTINGS = """
    [universes.world]
    prices = "prices.parquet"
    currency = "USD"
    fx = "rates.csv"
"""
EVENTFUL = """
    renames = "renames.csv"
    sectors = "sectors.csv"
    overrides = "overrides.csv"
    holdings = {file = "holdings.csv", splits_checked = true, nav = 3e4, follows = "equal"}
    attributes = "attributes.csv"
    signals = "signals.py"
    benchmark = "NF"

    [coherence]
    windows = [20, 60]
    baskets = {tokyo = ["TA.T", "TB.T", "OLD.T"]}

    [portfolios]
    strategies = ["eigen", "equal", "min_variance", "cap_weighted", "stat_arb"]
    rebalance = "weekly"
    custom.trends = {objective = "signal", signal = "trend", net = 0, max_gross = 1, rebalance = "weekly"}
"""
SIGNALS = """
import polars as pl
from eigenmart import signal

@signal(lookback=100)
def trend():
    return pl.col("level") / pl.col("level").ewm_mean(span=10)

@signal(lookback=10, rank=True, neutral="sector")
def liked():
    return pl.col("trend") * pl.col("analyst_score").shift(10)

@signal(lookback=5, neutral="beta")
def busy():
    return pl.col("dollar_volume").rolling_mean(5).log()
"""
# In holidays that hold a rebalance up across a month's start, on New York's, and while symbols are gone.
NIGHTS = [
    "2021-05-04",
    "2022-01-04",
    "2022-03-09",
    "2022-05-02",
    "2022-05-04",
    "2022-05-09",
    "2022-07-04",
    "2022-09-02",
    None,
]


def prepare_eventful(path):
    """With a renaming, a delisting, a final return, a suspension, a ticker that is used again and dated sectors."""
    world, symbol, day = three_markets(), pl.col("symbol"), pl.col("date")
    bars = world.bars.filter(
        (symbol != "LB.L") | (day <= date(2022, 2, 4)),
        (symbol != "LC.L") | (day <= date(2022, 3, 4)),
        (symbol != "NB") | ~day.is_between(date(2022, 3, 14), date(2022, 5, 6)),
        (symbol != "NC") | ~day.is_between(date(2022, 4, 1), date(2022, 8, 15)),
    ).with_columns(
        symbol=pl.when(symbol == "TC.T", day < date(2022, 2, 1)).then(pl.lit("OLD.T")).otherwise(symbol),
        close=pl.col("close") * pl.when(symbol == "NC", day > date(2022, 8, 15)).then(30).otherwise(1),
    )
    sectors = [(name, date(2021, 1, 4), "First" if name[1] in "ABCL" else "Second") for name in bars["symbol"].unique()]
    sectors = [row for row in sectors if row[0] != "TC.T"] + [("ND", date(2022, 5, 3), "First")]
    home = Home(path).settings(SETTINGS + EVENTFUL).write("prices.parquet", bars).write("rates.csv", world.rates)
    home.write("sectors.csv", pl.DataFrame(sectors, schema=["symbol", "date", "sector"], orient="row"))
    home.write("renames.csv", "date,old symbol,new symbol\n2022-02-01,OLD.T,TC.T\n")
    home.write("overrides.csv", "symbol,date,final_return\nLC.L,2022-03-04,-60%\n")
    # Known on Saturdays. That of NC must not pass to the next company with its ticker.
    saturdays = pl.date_range(date(2020, 12, 26), date(2022, 7, 30), "9w", eager=True).to_frame("known")
    numbers = saturdays.join(bars.select("symbol").unique().sort("symbol"), how="cross").remove(symbol="OLD.T")
    draws = np.random.default_rng(0).uniform(1, 9, (2, len(numbers)))
    home.write("attributes.csv", numbers.with_columns(analyst_score=draws[0], market_cap_usd=draws[1]))
    home.write("signals.py", SIGNALS)
    positions = {"OLD.T": 200, "LB.L": 100, "LC.L": 100, "NB": 50, "NC": 50, "NA": -80, "CASH": 6256}
    return home.write(
        "holdings.csv", "date,symbol,shares\n" + "".join(f"2022-01-20,{s},{n}\n" for s, n in positions.items())
    )
