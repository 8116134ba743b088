"""Two ways in which Yahoo's bars differ from what their headers say, in its replies and in files saved from them."""

import re
from dataclasses import replace

import numpy as np

from eigenmart.numerics.arrays import Floats
from eigenmart.prices.bars import Bars, Days, is_price

_COIN = re.compile(r"[A-Z0-9]+-(USD|EUR|GBP|JPY|CAD|AUD|CNY|INR|KRW|RUB|BTC|ETH)")
# The currency market is shut for no more than this many weekdays in a row.
_LONGEST_CLOSURE = 2


def is_currency_pair(symbol: str) -> bool:
    return symbol.upper().endswith("=X")


def next_starts(days: Days, starts: Floats, last_rate: float = np.nan) -> Floats:
    """Returns the rate at which each day ends, which is where the next starts; NaN where that is not known.

    `last_rate` stands in for the start of the day that has not come yet.
    """
    rows, ends = np.flatnonzero(is_price(starts)), np.full(len(days), np.nan)
    is_next_day = np.busday_count(days[rows[:-1]], days[rows[1:]]) <= 1 + _LONGEST_CLOSURE
    ends[rows[:-1]], ends[rows[-1:]] = np.where(is_next_day, starts[rows[1:]], np.nan), last_rate
    return ends


def at_end_of_day(bars: Bars, last_rate: float = np.nan) -> Bars:
    """Returns a currency pair's bars with each day's last rate as its close. Yahoo's close is the day's first rate."""
    ends = next_starts(bars.date, np.where(is_price(bars.open), bars.open, bars.close), last_rate)
    close = np.where(is_price(ends), ends, bars.close)
    return replace(bars, close=close, adj_close=close)


def is_coin(symbol: str) -> bool:
    """Whether Yahoo would spell a coin so. Yahoo gives a coin's volume in money."""
    return bool(_COIN.fullmatch(symbol))
