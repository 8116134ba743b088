"""Finds the price source's symbol for a broker's: DKNG for DKNG UW, and 7203.T for a 7203 that is in yen."""

import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

import polars as pl

from eigenmart.errors import UserError
from eigenmart.prices.currencies import main_unit
from eigenmart.prices.exchanges import NEW_YORK, Listing, city, completed, split_symbol, with_suffix, zone_of_exchange
from eigenmart.prices.spelling import speller
from eigenmart.tasks.ingest.names import Names


def with_tickers(lines: pl.DataFrame, names: Names, priced: Collection[str], path: Path) -> pl.DataFrame:
    """`priced` is empty for Yahoo, which has every exchange."""
    by_root, by = defaultdict(list), ["underlying", "exchange", "currency"]
    for symbol in priced:
        root, zone = split_symbol(symbol)
        by_root[root].append((symbol, completed(Listing(None, zone))))
    spell_root, is_priced = speller(by_root), set(priced).__contains__

    has_currencies = lines.drop_nulls("underlying")["currency"].drop_nulls().n_unique() > 1
    # Index funds write BRK.B as BRKB.
    unmarked = {re.sub(r"\W", "", root): root for root in by_root if re.fullmatch(r"[A-Z]+\W[A-Z]", root)}

    def find(written: str, exchange: str | None, currency: str | None) -> str:
        root, zone = split_symbol(written)
        if zone and is_priced(names.spell(written)):
            return written
        on_exchange = zone_of_exchange(exchange) if exchange else None
        if not priced:
            # A currency that all lines have may be the account's, and the euro has many exchanges.
            is_telling = currency not in (None, "USD") and (has_currencies or root.isdigit())
            if is_telling and currency == "EUR" and not (zone or on_exchange):
                return f"{written} (EUR)"
            zone = zone or on_exchange or (completed(Listing(currency)).time_zone if is_telling else None)
            return with_suffix(root, zone) if zone and (zone == NEW_YORK or "." not in written) else written
        listed = by_root.get(spell_root(root)) or by_root.get(unmarked.get(root, ""), [])
        return _among(listed, written, root, zone, zone or on_exchange, currency)

    wanted = lines.select(by).drop_nulls("underlying").unique()
    wanted = wanted.with_columns(ticker=pl.Series([find(*row) for row in wanted.iter_rows()], dtype=pl.String))
    lines = lines.join(wanted, on=by, how="left", nulls_equal=True, maintain_order="left")
    held = lines.drop_nulls("ticker").rename({"symbol": "written", "ticker": "symbol"})
    _refuse_shared_tickers(held.filter(kind="security"), path)
    held = names.of(held, "date").with_columns(underlying="symbol")
    held = held.with_columns(pl.when(pl.col("kind") == "option").then("written").otherwise("symbol").alias("symbol"))
    columns = lines.drop("ticker").columns
    return pl.concat([own.select(columns) for own in (held, lines.filter(pl.col("ticker").is_null()))]).sort("line")


def _among(
    listed: list[tuple[str, Listing]],
    written: str,
    root: str,
    suffixed: str | None,
    zone: str | None,
    currency: str | None,
) -> str:
    """`listed` are the priced symbols of that root."""
    plain = [symbol for symbol, listing in listed if not listing.time_zone]
    in_zone = [symbol for symbol, listing in listed if zone and listing.time_zone == zone]
    in_currency = [s for s, own in listed if currency and main_unit(own.currency or "") == main_unit(currency)]
    # Without its suffix, a foreign ticker may be that of its ADR, or of another company.
    is_abroad = suffixed not in (None, NEW_YORK) and not root.isdigit()
    if zone and (found := in_zone or ([] if is_abroad else plain)):
        return found[0]
    if suffixed:
        return root if suffixed == NEW_YORK else written  # the renames may know it
    if zone and listed:
        return f"{written} ({city(zone)})"
    candidates = in_currency or plain or [s for s, own in listed if root.isdigit() or own.time_zone == NEW_YORK]
    return candidates[0] if len(candidates) == 1 else written


def _refuse_shared_tickers(held: pl.DataFrame, path: Path) -> None:
    """Identifiers tell two companies apart. Without them, the first word of the name does."""
    name = pl.col("name").str.to_uppercase().str.strip_prefix("THE ").str.extract(r"(\w+)")
    company = pl.when(pl.col("id").count().over("date", "symbol") > 1).then(pl.col("id").str.strip_chars_start("0"))
    rows = held.with_columns(company=company.otherwise(name)).drop_nulls("company")
    rows = rows.unique(["date", "symbol", "company"], keep="first").filter(pl.len().over("date", "symbol") > 1)
    if rows.height:
        one, other = rows.sort("date", "symbol", "line").head(2).to_dicts()
        raise UserError(
            f"{path}, lines {one['line']} and {other['line']} have two securities under the ticker {one['symbol']}: "
            f"{' and '.join(row['name'] or row['id'] for row in (one, other))}. "
            "Give each the symbol that the prices have for it, such as one with its exchange's suffix."
        )
