"""Which currency each of a statement's figures is in, and its rate."""

from collections.abc import Callable
from datetime import date

import polars as pl

from eigenmart.numerics.arrays import Floats
from eigenmart.prices.bars import Days
from eigenmart.prices.currencies import main_unit, unit_size
from eigenmart.prices.exchanges import Listing
from eigenmart.readers import Statement


def own_currency(statement: Statement) -> str | None:
    """For a universe whose prices name none."""
    named = statement.lines.select(pl.coalesce(pl.col("value_currency").replace(["", "LOCAL"], None), "currency"))
    codes = [main_unit(code) for code in named.to_series().drop_nulls()]
    commonest = max(sorted(set(codes)), key=codes.count, default=None)
    return statement.base_currency or ("USD" if "USD" in codes else commonest)


def with_currencies(
    lines: pl.DataFrame, base: str | None, home: str | None, listings: dict[str, Listing]
) -> pl.DataFrame:
    """Adds those of the account, the line and its value, as `base`, `own` and `value_unit`."""
    listed = {symbol: listing.currency for symbol, listing in listings.items()}
    account = pl.lit(base or home, pl.String)
    own = pl.coalesce(
        "currency", pl.col("underlying").replace_strict(listed, default=None, return_dtype=pl.String), account
    )
    stated = pl.col("value_currency").replace("¥", "CNY" if home == "CNY" else "JPY")
    unit = pl.when(stated == "LOCAL").then(own).when(stated == "").then(account)
    is_unsaid = pl.all_horizontal(pl.col("value_currency", "currency", "shares").is_null()) & (base is None)
    return lines.with_columns(
        base=account,
        own=own,
        value_unit=pl.coalesce(unit, stated, "currency", account),
        is_value_sure=stated.is_not_null(),
        is_currency_open=(is_unsaid & pl.col("value").is_not_null() & (own != account)).fill_null(False),
    )


def with_rates(
    lines: pl.DataFrame, home: str | None, last_day: date, rates_of: Callable[[str, Days], Floats]
) -> pl.DataFrame:
    """Into `home`, and null where there is none."""
    days, rates = lines["date"].clip(upper_bound=last_day).to_numpy(), {}
    in_money = lines.filter(pl.any_horizontal(pl.col("value", "shares").is_not_null()))
    for code in {code for role in ("own", "base", "value_unit") for code in in_money[role].drop_nulls()}:
        rate = 1.0 if main_unit(code) == main_unit(home or "") else rates_of(main_unit(code), days)
        rates[code] = pl.lit(rate * unit_size(code) / unit_size(home or "")).fill_nan(None)

    def rate_of(role: str) -> pl.Expr:
        known = [pl.when(pl.col(role) == code).then(rate) for code, rate in rates.items()]
        # The broker's own rate is for the line's currency, and serves where the universe has none.
        brokers = pl.when(pl.col(role) == pl.col("currency"), pl.col("base").eq_missing(home)).then("rate")
        return pl.coalesce(pl.when(pl.col(role).is_null()).then(1.0), *known, brokers)

    sizes = {code: unit_size(code) for code in rates}
    return lines.with_columns(
        value_rate=rate_of("value_unit"),
        base_rate=rate_of("base"),
        own_rate=rate_of("own"),
        own_unit=pl.col("own").replace_strict(sizes, default=1, return_dtype=pl.Float64),
    )
