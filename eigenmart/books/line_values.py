"""What each line of a statement is worth in the currency of the results, and how far that is from its close.

The lines have the columns that `with_closes` and `with_rates` add, and `is_past` for a snapshot before the last close.
"""

from collections.abc import Iterable

import polars as pl

from eigenmart.books.quotes import COMPARED_CLOSES

_KIND, _VALUE, _SHARES, _PRICE = pl.col("kind"), pl.col("value"), pl.col("shares"), pl.col("price")
# The price of one share as the file's value implies it, in the value's currency.
_VALUE_A_SHARE = pl.when(_SHARES != 0).then((_VALUE / _SHARES).abs())
_QUOTED_PRICE = pl.when(_PRICE > 0).then(_PRICE)
_RATES = [pl.col(f"{role}_rate") for role in ("value_unit", "own", "own_main", "listed")]


def gap_to_closes(price: pl.Expr, closes: Iterable[str] = COMPARED_CLOSES) -> pl.Expr:
    """The size of the logarithm of `price` over the nearest of `closes`, so about 0.05 for 5%."""
    return pl.min_horizontal((price / pl.col(close)).log().abs() for close in closes)


def gap_in_any_currency() -> pl.Expr:
    """How near the line's value or price comes to a recent close, in whichever of its currencies fits best.

    A line that names another currency than the listing's can be of that listing only if its figures are in that one.
    """
    is_open = (pl.col("currency").is_null() | (pl.col("own_main") == pl.col("listed").str.to_uppercase())).fill_null(
        True
    )
    others = (pl.when(is_open).then(f"{role}_rate") for role in ("value_unit", "listed", "base"))
    rates = [pl.col("own_rate"), pl.col("own_main_rate"), *others]
    return pl.min_horizontal(gap_to_closes(own * rate) for own in (_VALUE_A_SHARE, _QUOTED_PRICE) for rate in rates)


def with_share_prices(lines: pl.DataFrame) -> pl.DataFrame:
    """Add `quoted`, the file's price of a share, and `found`, that which its value implies, both converted.

    Brokers quote prices in the listing's currency or in the account's, in pounds or in pence, and seldom say which.
    """
    options = [_QUOTED_PRICE * rate for rate in _RATES]
    gaps = [gap_to_closes(option, ["close"]) for option in options]
    nearest = (pl.when(gap == pl.min_horizontal(gaps)).then(option) for option, gap in zip(options, gaps, strict=True))
    lines = lines.with_columns(quoted=pl.coalesce(*nearest, _QUOTED_PRICE * pl.col("own_rate")))
    found = pl.when(_VALUE.is_null()).then("quoted").otherwise(_VALUE_A_SHARE * pl.col("value_unit_rate"))
    return lines.with_columns(found=pl.when(_KIND == "security", _SHARES != 0).then(found))


def in_money(lines: pl.DataFrame) -> pl.DataFrame:
    """Convert `value`, `notional` and `exercise_value`. Where the file gives no value, it is taken from the shares."""
    is_option, is_future = _KIND == "option", _KIND == "future"
    units = _SHARES * pl.when(is_option | is_future).then("multiplier").otherwise(1)
    price = pl.coalesce(pl.when(_KIND == "security").then("quoted"), _PRICE * pl.col("own_rate"))
    close, rate = pl.when(~is_option).then("close"), pl.col("value_unit_rate")

    # An old snapshot's own price is that of the shares of its day, which a later split may have changed.
    is_other_share = pl.col("is_past") & ((price / close).log().abs() > 0.2)
    each = pl.coalesce(pl.when(_KIND == "cash").then(rate).when(is_other_share).then(price), close, price)
    value = pl.when(_VALUE.is_not_null()).then(_VALUE * rate).otherwise(units * each)

    # A future's value is its notional or only its gain. It is settled every day, so it adds nothing to the account.
    is_notional = (_SHARES.is_null() | (value.abs() >= (_SHARES * each).abs())) & (value != 0)
    of_future = pl.coalesce(
        pl.col("notional") * rate, units * pl.coalesce(price, close), pl.when(is_notional).then(value)
    )
    exercise_value = (
        units * pl.col("strike") * pl.when(pl.col("listed").is_null()).then("own_rate").otherwise("listed_rate")
    )
    return lines.with_columns(
        value=pl.when(is_future).then(0).otherwise(value),
        listed_value=value,
        weight=pl.when(~is_future | of_future.is_null()).then("weight"),
        listed_weight="weight",
        notional=pl.when(is_future)
        .then(of_future)
        .when(is_option)
        .then(pl.coalesce(units * pl.col("close"), exercise_value)),
        exercise_value=pl.when(is_option).then(exercise_value),
        has_value=_VALUE.is_not_null(),
    )
