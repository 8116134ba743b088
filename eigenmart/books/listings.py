"""Finds the price source's symbol for a broker's: DKNG for DKNG UW, and 7203.T for a 7203 that is in yen.

What the file says of a line's exchange or currency decides. Any other listing of the same ticker is taken only if
the line's own price or value shows that it is the one.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

import polars as pl

from eigenmart.books.currencies import Denomination, with_currencies, with_rates
from eigenmart.books.line_values import gap_in_any_currency
from eigenmart.books.quotes import Quotes, with_closes
from eigenmart.books.statement import LOCAL
from eigenmart.errors import UserError
from eigenmart.prices.currencies import main_unit
from eigenmart.prices.exchanges import NEW_YORK, Listing, city, completed, split_symbol, with_suffix, zone_of_exchange
from eigenmart.prices.names import Names
from eigenmart.prices.spelling import speller

# Two companies of one ticker seldom have prices this near to each other.
_PROVING_GAP = 0.03
_NEAR_GAP, _EXACT_GAP = 0.005, 0.0002
_WRITTEN = ["underlying", "exchange", "currency", "country"]


class Options(NamedTuple):
    default: str  # a name that has no prices, if the file vouches for no listing
    others: list[str]  # the listings that need proof


class Directory:
    """The symbols that a ticker may mean. `priced` is empty for Yahoo, which has every exchange."""

    def __init__(self, priced: Collection[str], listings: Mapping[str, Listing], names: Names) -> None:
        self._priced, self._listings, self._names = priced, listings, names
        self._by_root = defaultdict(list)
        for symbol in sorted(priced):
            self._by_root[split_symbol(symbol)[0]].append(symbol)
        self._spell_root = speller(self._by_root)
        # Index funds write BRK.B as BRKB.
        self._unmarked = {
            re.sub(r"\W", "", root): root for root in self._by_root if re.fullmatch(r"[A-Z]+\W[A-Z]", root)
        }

    def options(self, lines: pl.DataFrame, exchange: str | None) -> pl.DataFrame:
        """Each written ticker with its `default` and `others`. `exchange` is the time zone of the book's setting."""
        held = lines.select(_WRITTEN).drop_nulls("underlying").unique(maintain_order=True)
        zones = [(zone_of_exchange(name) if name else None) or exchange for name in held["exchange"]]
        has_currencies = held["currency"].drop_nulls().n_unique() > 1
        known = [zone for zone in zones if zone]
        # Where the prices do not say where plain tickers trade, they are of one market at most.
        usual = NEW_YORK if NEW_YORK in known else max(sorted(set(known)), key=known.count, default=None)
        found = [
            self._options(written, zone, currency, country, has_currencies, usual)
            for (written, _, currency, country), zone in zip(held.iter_rows(), zones, strict=True)
        ]
        schema = {"default": pl.String(), "others": pl.List(pl.String)}
        return held.hstack(pl.DataFrame(found, schema=schema, orient="row"))

    def candidates(self, lines: pl.DataFrame, exchange: str | None) -> pl.DataFrame:
        """The `symbol` and `date` of all that needs prices before the lines can be matched."""
        dated = (
            lines.select("date", *_WRITTEN).unique().join(self.options(lines, exchange), on=_WRITTEN, nulls_equal=True)
        )
        is_stand_in = (pl.col("others").list.len() > 0) & ~pl.col("default").is_in(list(self._priced))
        symbols = pl.when(is_stand_in).then("others").otherwise(pl.concat_list("default", "others"))
        return self._names.of(dated.select("date", symbol=symbols).explode("symbol"), "date").select("symbol", "date")

    def _options(
        self,
        written: str,
        zone: str | None,
        currency: str | None,
        country: str | None,
        has_currencies: bool,
        usual: str | None,
    ) -> Options:
        root, suffixed = split_symbol(written)
        if suffixed and self._names.spell(written) in self._priced:
            return Options(written, [])
        # London pads a ticker of two letters, as in BP. and BP/ LN.
        root, zone = root.rstrip("./") or root, suffixed or zone
        if self._priced:
            listed = self._by_root.get(self._spell_root(root)) or self._by_root.get(self._unmarked.get(root, ""), [])
        else:
            # A currency that all lines have may be the account's, and the euro has many exchanges.
            if currency not in (None, "USD") and (has_currencies or root.isdigit()) and not zone:
                if currency == "EUR":
                    return Options(f"{written} (EUR)", [])
                zone = completed(Listing(currency)).time_zone
            if zone:
                return Options(
                    with_suffix(root, zone) if zone == NEW_YORK or "." not in written.rstrip(".") else written, []
                )
            listed = [self._names.spell(written)]
        vouched = self._vouched(listed, root, suffixed, zone, currency, usual)
        if len(listed) > 1 and not (zone or currency) and any(_is_listed_in(country, symbol) for symbol in listed):
            return Options(f"{written} ({country})", listed)
        if len(vouched) == 1 or (vouched and zone):
            return Options(vouched[0], [symbol for symbol in listed if symbol != vouched[0] and not zone])
        if suffixed:
            return Options(root if suffixed == NEW_YORK and not listed else written, listed)  # the renames may know it
        place = city(zone) if zone else currency
        is_taken = any(split_symbol(symbol)[1] is None for symbol in listed)
        return Options(f"{written} ({place})" if place and (is_taken or (zone and listed)) else written, listed)

    def _vouched(
        self,
        listed: list[str],
        root: str,
        suffixed: str | None,
        zone: str | None,
        currency: str | None,
        usual: str | None,
    ) -> list[str]:
        """The listings that agree with all that the line says of its market."""
        by_suffix = {symbol: completed(Listing(None, split_symbol(symbol)[1])) for symbol in listed}
        plain = {symbol: self._listings.get(symbol, Listing()) for symbol in listed if not by_suffix[symbol].time_zone}
        if zone:
            # Without its suffix, a foreign ticker may be that of its ADR, or of another company.
            is_abroad = suffixed not in (None, NEW_YORK) and not root.isdigit()
            default_zone = zone if suffixed or root.isdigit() else usual
            at_home = [symbol for symbol, own in plain.items() if _may_trade_in(own, zone, default_zone)]
            return [symbol for symbol, own in by_suffix.items() if own.time_zone == zone] or at_home * (not is_abroad)
        code = main_unit(currency or "")
        in_currency = [symbol for symbol, own in by_suffix.items() if code and main_unit(own.currency or "") == code]
        at_home = [symbol for symbol, own in plain.items() if not code or main_unit(own.currency or code) == code]
        implied = [s for s, own in by_suffix.items() if own.time_zone and (root.isdigit() or own.time_zone == NEW_YORK)]
        return in_currency or at_home or implied


def _is_listed_in(country: str | None, symbol: str) -> bool:
    """A currency's code starts with that of its country. Of the euro's countries, the suffix may name one."""
    currency = completed(Listing(None, split_symbol(symbol)[1])).currency or ""
    return country is not None and country in (currency[:2].upper(), symbol.partition(".")[2])


def _may_trade_in(listing: Listing, zone: str, default_zone: str | None) -> bool:
    if listing.time_zone:
        return listing.time_zone == zone
    if listing.currency:
        return main_unit(listing.currency) == main_unit(completed(Listing(None, zone)).currency or "")
    return zone == default_zone


def with_listings(
    lines: pl.DataFrame, options: pl.DataFrame, names: Names, quotes: Quotes, base: str | None, file: str
) -> pl.DataFrame:
    """Put the prices' symbol in `underlying`. `suggestion` is a listing that an unmatched line may mean."""
    lines = lines.join(options, on=_WRITTEN, how="left", nulls_equal=True, maintain_order="left")
    lines = lines.with_columns(ticker="default", suggestion=pl.col("others").list.first())
    if (open_lines := lines.filter(pl.col("others").list.len() > 0, kind="security")).height:
        proved = _proved(open_lines, names, quotes, None if base == LOCAL else base)
        lines = lines.join(proved, on=_WRITTEN, how="left", nulls_equal=True, maintain_order="left")
        lines = lines.with_columns(ticker=pl.coalesce("proved", "ticker")).drop("proved")
    held = lines.drop_nulls("ticker")
    _refuse_shared_tickers(held.filter(kind="security"), file)
    latest = names.of(held.select("date", symbol="ticker"), "date")["symbol"]
    held = held.with_columns(
        symbol=pl.when(pl.col("kind") == "option").then("symbol").otherwise(latest), underlying=latest
    )
    matched = pl.concat([held, lines.filter(pl.col("ticker").is_null())])
    return matched.drop("default", "others", "ticker").sort("line", maintain_order=True)


def _proved(lines: pl.DataFrame, names: Names, quotes: Quotes, base: str | None) -> pl.DataFrame:
    """For each written ticker, the listing whose close its newest line bears out, if any."""
    newest = lines.sort("date", maintain_order=True).unique(_WRITTEN, keep="last")
    trials = newest.with_columns(written="underlying", proved=pl.concat_list("default", "others")).explode("proved")
    trials = trials.with_columns(underlying=names.of(trials.select("date", symbol="proved"), "date")["symbol"])
    home = quotes.currency or base
    trials = with_currencies(with_closes(trials, quotes), Denomination("base", base or home), home, quotes)
    trials = with_rates(trials, home, quotes).with_columns(gap=gap_in_any_currency())
    # The default wins wherever it fits, unless it only comes near and another listing's close is the very price.
    gap, is_default = pl.col("gap"), pl.col("proved") == pl.col("default")
    rank = pl.when(is_default, gap < _NEAR_GAP).then(0).when(gap < _EXACT_GAP).then(1).when(is_default).then(2)
    fitting = trials.filter(gap <= _PROVING_GAP).sort(rank.otherwise(3), "gap", "proved")
    return fitting.select("proved", *_WRITTEN[1:], underlying="written").unique(_WRITTEN, keep="first")


def _refuse_shared_tickers(held: pl.DataFrame, file: str) -> None:
    """Identifiers tell two companies apart. Without them, the first word of the name does."""
    name = pl.col("name").str.to_uppercase().str.strip_prefix("THE ").str.extract(r"(\w+)")
    company = pl.when(pl.col("id").count().over("date", "ticker") > 1).then(pl.col("id").str.strip_chars_start("0"))
    rows = held.with_columns(company=company.otherwise(name)).drop_nulls("company")
    rows = rows.unique(["date", "ticker", "company"], keep="first").filter(pl.len().over("date", "ticker") > 1)
    if rows.height:
        one, other = rows.sort("date", "ticker", "line").head(2).to_dicts()
        raise UserError(
            f"{file}, lines {one['line']} and {other['line']} have two securities under the ticker {one['ticker']}: "
            f"{' and '.join(row['name'] or row['id'] for row in (one, other))}. "
            "Give each the symbol that the prices have for it, such as one with its exchange's suffix."
        )
