"""What cash earns on each trading day, from dated yearly rates or from the returns of a fund of bills."""

from datetime import date

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Floats

# A rate holds for twice the usual gap between rates, and at least this long, which bridges any holiday.
LEAST_DAYS_IN_FORCE = 14
_GAPS_COMPARED, _DAYS_IN_MONTH = 5, 365.25 / 12

_YEAR, _LEAST_RETURNS = 252, 60
# A fund of bills has about 0.3%, one of two-year notes 1.5%, and a yield that is read as a price 5% or far more.
_MOST_VOLATILITY = 0.03
_LEAST_PAYOUT, _LEAST_PAYOUTS_A_YEAR = 0.001, 4


def rates_in_force(rates: pl.DataFrame) -> pl.DataFrame:
    """Returns each of `rates` with the day on whose close it was `known_on`, and the last day that it `holds_until`.

    `rates` has a `date` and a yearly `rate`, in order. Publishers date the average of a month, a quarter or a year by
    its first day, so such a rate is known only at the end of its period.
    """
    day = pl.col("date")
    usual_gap = day.diff().dt.total_days().backward_fill().rolling_median(_GAPS_COMPARED, min_samples=1).fill_null(1)
    starts_month = day.dt.day() == 1
    is_average = starts_month & starts_month.shift().fill_null(starts_month.shift(-1)).fill_null(False)
    months = (usual_gap / _DAYS_IN_MONTH).round().clip(lower_bound=1).cast(pl.Int64)
    period_end = day.dt.offset_by(pl.format("{}mo", months)) - pl.duration(days=1)
    known_on = pl.when(is_average).then(period_end).otherwise(day)
    lifetime = pl.duration(days=(2 * usual_gap).clip(lower_bound=LEAST_DAYS_IN_FORCE).cast(pl.Int64))
    return rates.with_columns(known_on=known_on, holds_until=known_on + lifetime).sort("known_on", "date")


def yearly_rates_on(days: list[date], rates: pl.DataFrame) -> pl.Series:
    """Returns for each day the last of `rates` that was known before it, and null where none is in force."""
    latest = pl.DataFrame({"day": days}).join_asof(
        rates_in_force(rates), left_on="day", right_on="known_on", allow_exact_matches=False
    )
    return latest.select(pl.when(pl.col("day") <= pl.col("holds_until")).then("rate")).to_series()


def why_not_cash(daily_returns: Floats) -> str | None:
    """Says why these cannot be the returns of a holding of cash, if they cannot. NaN is a day with no return."""
    returns = daily_returns[np.isfinite(daily_returns)]
    if len(returns) and (volatility := np.sqrt(np.mean(returns**2) * _YEAR)) > _MOST_VOLATILITY:
        return f"it has a volatility of {volatility:.1%} a year, so it is a yield or a risky asset"
    if len(returns) >= _LEAST_RETURNS and not returns.any():
        return "its price never moves, so it is a yield, or its payouts are missing"
    if any(_lacks_payouts(returns[start : start + _YEAR]) for start in range(0, len(returns), _YEAR // 4)):
        return "its price drops back again and again, so its payouts are missing. Give its dividends or adjusted closes"
    return None


def _lacks_payouts(returns: Floats) -> bool:
    """Without its payouts, a fund of bills creeps up and drops back, and goes nowhere."""
    drops = returns[returns < -_LEAST_PAYOUT]
    is_lopsided = len(drops) >= _LEAST_PAYOUTS_A_YEAR and not (returns > _LEAST_PAYOUT).any()
    return bool(is_lopsided and abs(returns.sum()) < -drops.sum() / 2)
