"""The exchange rates that take each symbol's prices into the universe's currency."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from eigenmart.errors import UserError
from eigenmart.numerics.arrays import Floats
from eigenmart.prices.bars import Days
from eigenmart.prices.currencies import (
    MAX_RATE_AGE,
    Quotes,
    Rates,
    main_unit,
    moved_to_end_of_day,
    rates_into,
    unit_size,
    without_wild_quotes,
)
from eigenmart.prices.revisions import is_same
from eigenmart.tasks.ingest.context import IngestContext
from eigenmart.tasks.ingest.inputs import Inputs
from eigenmart.tasks.ingest.listings import Listings
from eigenmart.tasks.ingest.small_files import SmallFiles
from eigenmart.tasks.ingest.yahoo_stored import NotDownloadedError
from eigenmart.words import some

_NO_RATES = Rates(np.array([], dtype="datetime64[D]"), np.array([]))


@dataclass(frozen=True)
class Conversion:
    listings: Listings
    rates: dict[str, Rates]  # by currency, into the universe's
    revised: set[str]  # the symbols whose stored bars have other rates tonight

    def on(self, symbol: str, days: Days) -> Floats | None:
        """None for a symbol that is priced in the universe's own unit."""
        unit, home = self.listings.by_symbol[symbol].currency, self.listings.currency
        if not unit or not home or unit == home:
            return None
        rates = np.ones(len(days)) if main_unit(unit) == main_unit(home) else self.rates[main_unit(unit)].on(days)
        return rates * unit_size(unit) / unit_size(home)


def settle_rates(step: IngestContext, inputs: Inputs, stored_until: date) -> Conversion:
    """Also writes `fx_rates`. Call it before `universes` is written."""
    listings, by_currency = inputs.listings, defaultdict(list)
    home = main_unit(listings.currency or "")
    for symbol, listing in listings.by_symbol.items():
        if listing.currency and main_unit(listing.currency) != home:
            by_currency[main_unit(listing.currency)].append(symbol)
    stored, rates = _stored_rates(step, listings), {}
    if by_currency:
        first_day = min(inputs.bars[s].date[0] for symbols in by_currency.values() for s in symbols)
        quotes = _quotes(step, home, by_currency, (first_day - MAX_RATE_AGE).item())
        for currency, symbols in sorted(by_currency.items()):
            fresh = _sound_rates(step, quotes, currency, home, symbols)
            is_wanted = (fresh.date >= first_day - MAX_RATE_AGE) & (fresh.date <= np.datetime64(inputs.last_day))
            fresh = Rates(fresh.date[is_wanted], fresh.rate[is_wanted])
            rates[currency] = _settled(fresh, stored.get(currency, _NO_RATES), keeps_lost=_is_yahoo(step))
        _review_coverage(step, inputs, rates, by_currency)
        why = "" if step.settings.currency else " Set `currency` for another."
        step.note(
            f"Returns, backtests and risk are in {listings.currency}, converted from {some(sorted(rates), 8)}.{why}"
        )
    step.write("fx_rates", [pl.DataFrame(vars(own)).with_columns(currency=pl.lit(code)) for code, own in rates.items()])

    past = np.arange(inputs.trading_days[0] - MAX_RATE_AGE, np.datetime64(stored_until + timedelta(days=1)))
    revised = [
        code for code, own in rates.items() if not is_same(own.on(past), stored.get(code, _NO_RATES).on(past), 0).all()
    ]
    return Conversion(listings, rates, {symbol for code in revised for symbol in by_currency[code]})


def quotes_for_books(step: IngestContext, home: str | None, first_day: date, currency: str | None) -> Quotes:
    """A book may be in a currency that no symbol is priced in. A file gives all its quotes, and Yahoo that one's."""
    if not home or not (currency if _is_yahoo(step) else step.settings.fx):
        return {}
    return _quotes(step, main_unit(home), {currency or home: []}, first_day - MAX_RATE_AGE.item())


def _is_yahoo(step: IngestContext) -> bool:
    return step.settings.fx == "yahoo" or (step.settings.is_yahoo and not step.settings.fx)


def _has_only_stored_rates(step: IngestContext) -> bool:
    return step.is_offline and _is_yahoo(step)


def _stored_rates(step: IngestContext, listings: Listings) -> dict[str, Rates]:
    if step.read("universes")["currency"].to_list() != [listings.currency]:
        return {}
    return _rates_by_currency(step)


def _rates_by_currency(step: IngestContext) -> dict[str, Rates]:
    by_currency = step.read("fx_rates").partition_by("currency", as_dict=True)
    return {code: Rates(own["date"].to_numpy(), own["rate"].to_numpy()) for (code,), own in by_currency.items()}


def _quotes(step: IngestContext, home: str, by_currency: dict[str, list[str]], since: date) -> Quotes:
    settings = step.settings
    if _has_only_stored_rates(step):
        return _stored_quotes(step)
    if _is_yahoo(step):
        # Importing yfinance takes time that users of files need not spend.
        from eigenmart.tasks.ingest.yahoo_rates import download_quotes

        return download_quotes(step, {home, *by_currency}, since)
    if not settings.fx:
        examples = some([f"{symbols[0]} is in {code}" for code, symbols in sorted(by_currency.items())], 4)
        raise UserError(
            f"The universe is in {home}, but {examples}, and there are no exchange rates. "
            'Set fx = "yahoo", or name a file of daily rates such as the ECB\'s. '
            f'If the prices are converted already, set listings = {{ "*" = {{ currency = "{home}" }} }}.'
        )
    return SmallFiles(step.home, step.settings, step.note_about).rates(settings.fx, home)


def _stored_quotes(step: IngestContext) -> Quotes:
    """Returns the stored rates as quotes against the currency that the universe had when they were stored."""
    stored_in = step.read("universes")["currency"].drop_nulls()
    return {(code, main_unit(stored_in[0])): rates for code, rates in _rates_by_currency(step).items()}


def _sound_rates(step: IngestContext, quotes: Quotes, currency: str, home: str, symbols: list[str]) -> Rates:
    source, rates = step.settings.fx or "Yahoo", rates_into(home, currency, quotes)
    if rates is None or not len(rates.date):
        if _has_only_stored_rates(step):
            raise NotDownloadedError(
                f"No exchange rates from {currency} to {home} are stored yet, and {some(symbols, 3)} would need them. "
                "`eigenmart run` downloads them from Yahoo."
            )
        has = sorted({code for pair in quotes for code in pair})
        raise UserError(
            f"{source} has no rates from {currency} to {home}, which {some(symbols, 3)} would need. "
            f"It has {some(has, 12)}. Add them, or correct the currency with `listings`."
        )
    rates, wild = without_wild_quotes(rates)
    if len(wild):
        days = some([str(day) for day in wild], 3)
        step.note(f"{source}: rates of {currency} that jump more than fivefold are left out: {days}.")
    return rates


def _settled(fresh: Rates, stored: Rates, *, keeps_lost: bool) -> Rates:
    """With the stored rate wherever the fresh one differs only by noise, or, if so asked, is missing."""
    # Where Yahoo no longer serves a day, the rate that an earlier version stored for it may be a day late.
    stored = moved_to_end_of_day(stored, fresh) if keeps_lost else stored
    days = np.union1d(fresh.date, stored.date) if keeps_lost else fresh.date
    new, old = (np.where(np.isin(days, own.date), own.on(days), np.nan) for own in (fresh, stored))
    return Rates(days, np.where(np.isnan(new) | is_same(new, old), old, new))


def _review_coverage(
    step: IngestContext, inputs: Inputs, rates: dict[str, Rates], by_currency: dict[str, list[str]]
) -> None:
    """Rates that have stopped are an accident. Those that start late only shorten history."""
    last_bars = {code: max(inputs.bars[symbol].date[-1] for symbol in own) for code, own in by_currency.items()}
    stopped = sorted(code for code, own in rates.items() if np.isnan(own.on(np.array([last_bars[code]]))[0]))
    if not stopped:
        return
    ends = some(
        [f"{code} {f'ends on {rates[code].date[-1]}' if len(rates[code].date) else 'has none'}" for code in stopped]
    )
    text = f"The exchange rates from {step.settings.fx or 'Yahoo'} do not reach the last prices: {ends}."
    if len(stopped) == len(rates):
        if _has_only_stored_rates(step):
            raise NotDownloadedError(f"{text} `eigenmart run` downloads the later ones.")
        raise UserError(f"{text} Bring them up to date, or set `end`.")
    step.warn(f"{text} Later bars in {some(stopped)} are kept out.")
