"""What each line of a statement is worth, in the currency of the results."""

import polars as pl

_KIND, _VALUE = pl.col("kind"), pl.col("value")


def in_money(lines: pl.DataFrame) -> pl.DataFrame:
    """With `value` and `notional` converted, from shares where the file gives no value.

    Needs `close`, the underlying's, converted; `value_rate`, `base_rate` and `own_rate`, of the currencies of the
    value, the account and the line; `own_unit`, which is 0.01 for pence; `is_value_sure`, that the file names the
    value's own currency; and `is_past`, that the snapshot is older than the last close.
    """
    is_option, is_future = _KIND == "option", _KIND == "future"
    units = pl.col("shares") * pl.when(is_option | is_future).then("multiplier").otherwise(1)
    price, close = pl.col("price") * pl.col("own_rate"), pl.when(~is_option).then("close")
    rate = _likeliest_rate(units * pl.coalesce(pl.when(pl.col("currency").is_not_null()).then(price), close))

    # An old snapshot's own price is that of the shares of its day, which a later split may have changed.
    gap = (price / close).log().abs()
    is_other_share = pl.col("is_past") & (gap > 0.2) & ((gap - pl.lit(100).log()).abs() > 0.2)
    each = pl.coalesce(pl.when(_KIND == "cash").then("value_rate").when(is_other_share).then(price), close, price)
    value = pl.when(_VALUE.is_not_null()).then(_VALUE * rate).otherwise(units * each)

    # A future's value is its notional or only its gain. It is settled every day, so it adds nothing to the account.
    is_notional = value.abs() >= (pl.col("shares") * each).abs().fill_null(0)
    of_future = pl.coalesce(
        pl.col("notional") * rate, units * pl.coalesce(price, close), pl.when(is_notional).then(value)
    )
    of_option = units * pl.coalesce("close", pl.col("strike") * pl.col("own_rate"))
    return lines.with_columns(
        value=pl.when(is_future).then(0).otherwise(value),
        weight=pl.when(~is_future | of_future.is_null()).then("weight"),
        notional=pl.when(is_future).then(of_future).when(is_option).then(of_option),
        has_value=_VALUE.is_not_null(),
    )


def _likeliest_rate(expected: pl.Expr) -> pl.Expr:
    """Brokers give a foreign position's value in its currency or in the account's, and seldom say which."""

    def misfit(rate: pl.Expr) -> pl.Expr:
        return (_VALUE * rate / expected).log().abs().fill_nan(None)

    rate, own = pl.col("value_rate"), pl.col("own_rate")
    bar = pl.when(~pl.col("is_value_sure")).then((misfit(rate) / 3).fill_null(0.1).clip(upper_bound=0.1))
    others = [pl.col("base_rate"), own, own / pl.col("own_unit")]
    return pl.coalesce(*(pl.when(misfit(other) < bar).then(other) for other in others), rate)
