"""Loads the stored closes, and the rates of any currency that a book is in."""

from datetime import date
from functools import cache, partial

import numpy as np
import polars as pl

from eigenmart.books.quotes import Quotes
from eigenmart.numerics.arrays import Floats
from eigenmart.prices.bars import Days
from eigenmart.prices.currencies import Rates, main_unit, rates_into
from eigenmart.prices.exchanges import Listing
from eigenmart.tasks.positions.context import PositionsContext


def load_quotes(step: PositionsContext) -> Quotes:
    home, symbols = step.currency, step.read("symbols", ["symbol", *Listing._fields])
    by_currency = step.read("fx_rates").partition_by("currency", as_dict=True)
    stored = {code: Rates(own["date"].to_numpy(), own["rate"].to_numpy()) for (code,), own in by_currency.items()}
    rate_quotes = cache(step.ingested.rate_quotes)

    def rates_of(code: str, days: Days) -> Floats:
        rates = stored.get(code) or (rates_into(main_unit(home), code, rate_quotes(code)) if home else None)
        return rates.on(days) if rates else np.full(len(days), np.nan)

    def quoted_currencies() -> set[str]:
        return {*stored, *(code for pair in rate_quotes(None) for code in pair)} if home else set()

    listings = {symbol: Listing(*own) for symbol, *own in symbols.iter_rows()}
    return Quotes(step.last_day, home, listings, partial(_closes, step), rates_of, quoted_currencies)


def _closes(step: PositionsContext, symbols: list[str], since: date) -> pl.DataFrame:
    return step.query("positions/held_prices", symbols=symbols, since=since)
