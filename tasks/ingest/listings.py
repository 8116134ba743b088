"""Settles each symbol's currency and market, and the universe's currency."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import reduce

from eigenmart.errors import UserError
from eigenmart.prices.currencies import main_unit
from eigenmart.prices.exchanges import NEW_YORK, Listing, completed, zone_of_symbol
from eigenmart.tasks.ingest.context import IngestContext
from eigenmart.tasks.ingest.received import Received
from eigenmart.words import some

_US_TICKER = re.compile(r"[A-Z]{1,5}([.-][A-Z])?")
SAY_CURRENCIES = 'Give the prices a currency column, or set listings = { "PATTERN" = { currency = "USD" } }.'


@dataclass(frozen=True)
class Listings:
    currency: str | None  # the universe's
    by_symbol: dict[str, Listing]

    def by_time_zone(self, symbols: Iterable[str]) -> dict[str | None, list[str]]:
        markets = defaultdict(list)
        for symbol in symbols:
            markets[self.by_symbol[symbol].time_zone].append(symbol)
        return dict(markets)


def settle_listings(step: IngestContext, received: Received, symbols: Collection[str], members: set[str]) -> Listings:
    """The settings come first, then the source, then the symbol's suffix. What is left is assumed, and said."""
    benchmark = received.roster.benchmark
    stated = {symbol: _stated(step, received, symbol) for symbol in symbols}
    known = {s: completed(own.filled_from(Listing(time_zone=zone_of_symbol(s)))) for s, own in stated.items()}
    known |= dict.fromkeys(_us_tickers(step, known, benchmark), Listing("USD", NEW_YORK))

    by_share = [known[symbol] for symbol in known if symbol in members] or list(known.values())
    currency = step.settings.currency or _usual_currency(known, by_share, benchmark)
    _require_plain_currencies(step, known, benchmark)
    usual = Listing(currency, _commonest(own.time_zone for own in by_share))
    listings = Listings(currency, {symbol: own.filled_from(usual) for symbol, own in known.items()})
    # With one currency and nothing to say otherwise, no result depends on which it is.
    if len({own.currency for own in known.values()} | {currency}) > 1 and any(own.currency for own in known.values()):
        _note_assumptions(step, listings, [symbol for symbol, own in stated.items() if not own.currency])
    return listings


def _stated(step: IngestContext, received: Received, symbol: str) -> Listing:
    patterns = (step.settings.listings or {}).items()
    given = [
        Listing(own.currency, own.exchange) for name, own in patterns if name == symbol or fnmatchcase(symbol, name)
    ]
    in_source = received.listings.get(symbol, [])
    currencies = sorted({main_unit(own.currency) for own in in_source if own.currency})
    if len(currencies) > 1 and not any(own.currency for own in given):
        raise UserError(
            f"{symbol} has prices in both {currencies[0]} and {currencies[1]}. Give each listing a symbol of its own. "
            f'If all are in one currency, set listings = {{ "{symbol}" = {{ currency = "{currencies[0]}" }} }}.'
        )
    return reduce(Listing.filled_from, [*given, *in_source], Listing())


def _us_tickers(step: IngestContext, known: dict[str, Listing], benchmark: str | None) -> list[str]:
    """Where other exchanges have a suffix, as at Yahoo, a plain ticker is American."""
    if not (step.settings.is_yahoo or any(zone_of_symbol(symbol) not in (None, NEW_YORK) for symbol in known)):
        return []
    plain = [symbol for symbol, own in known.items() if not own.currency and _US_TICKER.fullmatch(symbol)]
    # Beside one market's stocks, a benchmark such as NIFTY is more likely that market's index.
    is_at_home = not step.settings.fx and len({own.time_zone for own in known.values()} - {None}) == 1
    return [] if plain == [benchmark] and is_at_home else plain


def _usual_currency(known: dict[str, Listing], members: list[Listing], benchmark: str | None) -> str | None:
    units = {own.currency for own in known.values() if own.currency}
    if len(units) < 2:  # a market in pence stays in pence
        return min(units, default=None)
    unit = known.get(benchmark or "", Listing()).currency
    return _commonest(main_unit(code) for code in ([unit] if unit else [own.currency for own in members]) if code)


def _commonest(values: Iterable[str | None]) -> str | None:
    counts = Counter(value for value in values if value)
    return min(counts, key=lambda value: (-counts[value], value), default=None)


def _require_plain_currencies(step: IngestContext, known: dict[str, Listing], benchmark: str | None) -> None:
    """A symbol with no currency gets the universe's, unless that would be a mere guess."""
    settings, unknown = step.settings, [symbol for symbol, own in known.items() if not own.currency]
    currencies = sorted({main_unit(own.currency) for own in known.values() if own.currency})
    if not unknown or settings.is_yahoo:
        return
    if settings.fx and not currencies and settings.currency != "USD":
        raise UserError(
            f"`fx` is set, but no symbol's currency is known, so nothing can be converted. {SAY_CURRENCIES}"
        )
    may_be_american = any(_US_TICKER.fullmatch(symbol) for symbol in unknown if symbol != benchmark)
    if not settings.currency and (len(currencies) > 1 or (may_be_american and currencies not in ([], ["USD"]))):
        raise UserError(
            f"Some prices are in {some(currencies)}, and nothing says which currency these are in: {some(unknown)}. "
            + SAY_CURRENCIES
        )


def _note_assumptions(step: IngestContext, listings: Listings, unstated: list[str]) -> None:
    assumed = defaultdict(list)
    for symbol in sorted(unstated):
        assumed[listings.by_symbol[symbol].currency].append(symbol)
    if parts := [f"{currency} for {some(symbols, 2)}" for currency, symbols in assumed.items() if currency]:
        step.note(
            f"The source names no currency, so it is taken to be {some(parts, 8, '; ')}. `listings` corrects that."
        )
