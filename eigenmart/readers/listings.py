"""What price files say of each symbol's currency and exchange."""

import re
from collections import defaultdict

import polars as pl

from eigenmart.prices.currencies import currency_code
from eigenmart.prices.exchanges import Listing, zone_of_exchange
from eigenmart.readers.headers import CURRENCIES, LISTINGS
from eigenmart.readers.layouts import Layout
from eigenmart.readers.numbers import NO_VALUE
from eigenmart.readers.symbols import to_symbols

_IN_HEADER = re.compile(rf"[ _(\[]({CURRENCIES}|GBp)[)\]]?$")


def stated_listings(bars: pl.DataFrame, layout: Layout) -> list[pl.DataFrame]:
    """One table's symbol, currency and exchange, with the last date of each such row. Nothing if it names neither."""
    named = [role for role in LISTINGS if role in bars.columns]
    closes = layout.columns("close", "adj_close")[:1] if "" in layout.series else []
    in_header = [found[1] for column in closes if (found := _IN_HEADER.search(layout.body.header[column]))]
    if not (named or in_header):
        return []
    rows = bars.group_by("symbol", *named).agg(pl.col("date").max())
    rows = rows.with_columns(to_symbols(rows[role]).str.strip_suffix(".") for role in named)
    return [rows.with_columns(currency=pl.lit(in_header[0])) if in_header else rows]


def to_listings(stated: list[pl.DataFrame], slips: dict[str, str]) -> dict[str, list[Listing]]:
    """Latest first. `slips` are the symbols that were respelled."""
    listings: dict[str, list[Listing]] = defaultdict(list)
    for row in pl.concat(stated, how="diagonal").sort("date", descending=True).to_dicts() if stated else []:
        currency, exchange = (_filled(row.get(role)) for role in LISTINGS)
        code = currency_code(currency) if currency else None
        # Files of coins have the coin itself under Currency.
        is_asset = code and re.match(rf"{re.escape(code)}($|[-/_]|{CURRENCIES})", row["symbol"].upper())
        listing = Listing(None if is_asset else code, zone_of_exchange(exchange) if exchange else None)
        if listing not in (own := listings[slips.get(row["symbol"], row["symbol"])]):
            own.append(listing)
    return dict(listings)


def _filled(cell: str | None) -> str | None:
    return cell if cell and cell.lower() not in NO_VALUE else None
