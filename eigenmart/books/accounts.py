"""Turns a statement's lines into fractions of the account's net value. A line has a `weight`, a `value` or both."""

import polars as pl

ACCOUNT = ["date", "account"]
_KIND, _VALUE, _WEIGHT = pl.col("kind"), pl.col("value"), pl.col("weight")
_IS_HELD = _KIND != "net_value"
_IS_CASH = (_KIND == "cash") & _VALUE.is_not_null()
# No account is levered this much. A net value that says so is that of one share of a fund, or in thousands.
MAX_LEVERAGE = 50
_LEAST_NET_VALUE = 1000
# Weights are rounded, and leave out accrued interest and dividends.
WHOLE_WITHIN = 0.02


def with_weights(lines: pl.DataFrame, nav: float | None, has_weights_by_account: bool) -> pl.DataFrame:
    """With `weight` as a fraction of all accounts together, and each date's `account_value` and its source.

    Where the net value cannot be known, values are divided by their gross sum, and `is_of_gross` is true. Each line
    also gets its own account's net value as the file states it (`stated`) and as its weights imply it (`implied`).
    """
    gross = _VALUE.abs().filter(_IS_HELD, _KIND != "cash").sum()
    is_stated = ~_IS_HELD & (_VALUE.abs() >= _LEAST_NET_VALUE) & (_VALUE.abs() * MAX_LEVERAGE >= gross.over("date"))
    lines = _pooled(lines, has_weights_by_account).with_columns(
        stated=_VALUE.filter(is_stated).first().over(ACCOUNT),
        whole=_VALUE.filter(is_stated, pl.col("account").is_null()).first().over("date"),
    )
    lines = _with_implied_values(lines.filter(_IS_HELD))
    if lines["weight"].count():
        lines = _with_implied_values(_without_weights_of_a_part(lines, has_nav=bool(nav)))
    else:
        lines = lines.with_columns(is_overruled=False)
    lines = lines.with_columns(
        added=pl.when(_IS_CASH.any().over("date"), _WEIGHT.is_null().all().over(ACCOUNT)).then(
            _VALUE.sum().over(ACCOUNT)
        ),
        is_leading=pl.struct(ACCOUNT).is_first_distinct(),
    )

    own = pl.coalesce("stated", "implied", "added").filter("is_leading")
    is_alone = (pl.col("is_leading").sum() == 1).over("date")
    lines = lines.with_columns(
        account_value=pl.coalesce(
            pl.lit(nav, pl.Float64), "whole", pl.when(own.null_count() == 0).then(own.sum()).over("date")
        ),
        has_fractions=_WEIGHT.is_not_null().any().over("date"),
    )
    net, has_values = pl.col("account_value"), pl.col("has_value").any().over("date")
    sources = {"file": pl.coalesce("whole", "stated"), "weights": pl.col("implied"), "lines": net}
    source = pl.coalesce(
        pl.when(own.is_not_null().any().over("date")).then(pl.lit(name)) for name, own in sources.items()
    )
    is_of_gross = net.is_null() & ~pl.col("has_fractions")
    basis = pl.when(is_of_gross).then(gross.over("date")).otherwise(net)
    # A fund's weights beside its share counts are the user's own weights, whatever the size of the user's account.
    share = (
        pl.when(is_alone, ~has_values | pl.col("implied").is_null())
        .then(1)
        .otherwise(pl.coalesce("implied", "stated") / net)
    )
    lines = lines.with_columns(
        account_value_source=pl.when(net.is_not_null()).then(pl.lit("nav") if nav else source),
        is_of_gross=is_of_gross,
        basis=basis,
        is_unscaled=_WEIGHT.is_not_null() & share.is_null(),
        weight=pl.coalesce(_WEIGHT * share, _VALUE / basis).fill_nan(0),
    )
    # Files round their weights, so a value that agrees with its weight is the more exact.
    basis = pl.col("basis")
    agrees = (_VALUE / basis - _WEIGHT).abs() < 5e-4
    return lines.with_columns(value=pl.when(agrees).then(_VALUE).otherwise(pl.coalesce(_WEIGHT * basis, _VALUE)))


def with_exposures(lines: pl.DataFrame) -> pl.DataFrame:
    """`underlying` stays only where the line can be modelled. `written_on` stays for every option and future."""
    at_stake = pl.col("notional") / pl.col("basis") * pl.when(_KIND == "option").then("delta").otherwise(1)
    is_sized = (_KIND == "security") | at_stake.is_not_null() | ((_KIND == "future") & (_WEIGHT != 0))
    is_modelled = pl.col("close").is_not_null() & is_sized & ~pl.col("is_set_apart")
    weight = pl.when(_KIND == "option", is_modelled).then(_WEIGHT.fill_null(0)).otherwise(_WEIGHT)
    return lines.with_columns(
        pl.when(is_modelled).then("underlying"),
        written_on=pl.when(_KIND.is_in(["option", "future"])).then("underlying"),
        weight=weight,
        exposure=pl.when(is_modelled | (_KIND == "future")).then(pl.coalesce(at_stake, weight)).otherwise(weight),
    )


def _with_implied_values(lines: pl.DataFrame) -> pl.DataFrame:
    """Each account's net value as its values over its weights, without the lines that disagree with most."""
    lines = lines.with_columns(ratio=pl.when(_WEIGHT != 0, _VALUE * _WEIGHT > 0).then(_VALUE / _WEIGHT))
    lines = lines.with_columns(
        agrees=(pl.col("ratio") / pl.col("ratio").quantile(0.5, "lower").over(ACCOUNT) - 1).abs() < 0.1
    )
    implied = (_VALUE.abs().filter("agrees").sum() / _WEIGHT.abs().filter("agrees").sum()).fill_nan(None)
    total = _VALUE.filter(_IS_HELD, _WEIGHT.is_not_null()).sum()
    is_whole = (total / implied - 1).abs() < 0.002
    return lines.with_columns(implied=pl.when(is_whole).then(total).otherwise(implied).over(ACCOUNT))


def _without_weights_of_a_part(lines: pl.DataFrame, has_nav: bool) -> pl.DataFrame:
    """Percentages may be of each side or class, or of the positions without the cash. The values then count."""
    is_weighted = _WEIGHT.is_not_null()

    # Only rounding may keep them from 100%, or a file that has lost a line would pass for one of these.
    steps = (
        pl.when(((_WEIGHT / step).round() - _WEIGHT / step).abs().max() < 1e-6).then(step) for step in (0.01, 0.001)
    )
    rounding = pl.coalesce(*steps, 1e-4) * _WEIGHT.count().sqrt()

    def is_whole(weights: pl.Expr) -> pl.Expr:
        return (weights - 1).abs() < rounding + 2e-4

    disagrees = (pl.col("has_value") & ~pl.col("agrees") & (_WEIGHT.abs() > 0.01)).any()
    has_whole_longs = is_whole(_WEIGHT.filter(_KIND == "security", _WEIGHT > 0).sum())
    is_net_known = has_nav | _IS_CASH.any() | pl.coalesce("stated", "whole").is_not_null().any()
    is_by_part = disagrees & (is_net_known | has_whole_longs)
    # Beside weighted cash, cash that has no weight is a pending amount, which the broker does not count yet.
    is_left_out = ~is_weighted & (_VALUE != 0) & ~(_IS_CASH & (_IS_CASH & is_weighted).any())
    is_of_some = _IS_CASH.any() & is_left_out.any() & (is_whole(_WEIGHT.sum()) | is_whole(_WEIGHT.abs().sum()))
    is_of_gross = (_IS_CASH & (_VALUE > 0)).any() & is_whole(_WEIGHT.abs().sum()) & ~is_whole(_WEIGHT.sum())
    are_values_known = _VALUE.is_not_null().filter(is_weighted).all()
    lines = lines.with_columns(is_overruled=(are_values_known & (is_by_part | is_of_some | is_of_gross)).over(ACCOUNT))
    return lines.with_columns(pl.when(~pl.col("is_overruled")).then("weight"))


def _pooled(lines: pl.DataFrame, has_weights_by_account: bool) -> pl.DataFrame:
    """With no accounts on the dates whose weights are fractions of all accounts together."""
    if has_weights_by_account or lines["account"].n_unique() == 1 or not lines["weight"].count():
        return lines
    accounts = (
        _with_implied_values(lines).filter(_IS_HELD).group_by(ACCOUNT).agg(_WEIGHT.sum(), pl.col("implied").first())
    )
    implied = pl.col("implied")
    is_one_pool = ~((_WEIGHT - 1).abs() < 0.05).all() & (
        pl.when(implied.count() > 1).then(implied.max() < 1.1 * implied.min()).otherwise(_WEIGHT.sum() <= 1.05)
    )
    pooled = accounts.group_by("date").agg(is_pooled=is_one_pool)
    lines = lines.join(pooled, on="date", how="left", maintain_order="left")
    # The accounts' own net values are then no denominators.
    lines = lines.filter(_IS_HELD | ~pl.col("is_pooled") | pl.col("account").is_null())
    return lines.with_columns(pl.when(~pl.col("is_pooled")).then("account"))
