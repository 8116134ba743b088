"""Rolling features as polars expressions on one symbol's rows, one for each trading day in date order.

For many symbols add `.over("symbol", order_by="date")`. `level` is the total-return index, carried across gaps.
"""

import polars as pl

from eigenmart.numerics.windows import min_observed

# A rolling variance of equal values can come out as rounding noise in place of zero.
_CONSTANT = 1e-12


def has_window(level: pl.Expr, n_current: pl.Expr, n: int) -> pl.Expr:
    """Whether the symbol has n days behind it, and its level was current on 90% of the last n.

    `n_current` is the running count of the days on which it was.
    """
    return level.shift(n).is_not_null() & (n_current - n_current.shift(n) >= min_observed(n))


def momentum(level: pl.Expr, n: int) -> pl.Expr:
    return level / level.shift(n) - 1


def volatility(returns: pl.Expr, n: int) -> pl.Expr:
    """Daily standard deviation of the last n returns; null when under 90% of them exist."""
    return returns.rolling_std(n, min_samples=min_observed(n))


def zscore(level: pl.Expr, n: int) -> pl.Expr:
    """Standard deviations from the mean of the last n levels; null where they are constant."""
    # polars would compute a rolling expression again for each time that it is named.
    deviation = (level.rolling_std(n) / level).clip(_CONSTANT).replace(_CONSTANT, None)
    return (1 - level.rolling_mean(n) / level) / deviation


def forward_return(level: pl.Expr, is_observed: pl.Expr, horizon: int) -> pl.Expr:
    """The return over the next `horizon` days. This alone looks ahead.

    It is null unless both closes were observed: nobody could trade at a carried level.
    """
    return pl.when(is_observed & is_observed.shift(-horizon)).then(level.shift(-horizon) / level - 1)
