"""The day on which each value of an attribute expires. That day depends only on what was known by then."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from eigenmart.prices.bars import Days
from eigenmart.settings.attributes import MaxAge

Ints = NDArray[np.int64]

# By default a value holds for this many usual gaps, so that one or two late updates do no harm.
GAPS_ALLOWED = 3
# Daily values outlast a week of holidays in one market.
SHORTEST_DEFAULT = 5
# The limit until a gap is known. Half a year carries quarterly accounts to their second filing.
LIMIT_WITHOUT_GAP = 126
# A symbol that has had no value for two years has no say in the usual gap, and no gap counts as longer than this.
_LONGEST_GAP = 504
_RECENT_GAPS = 5


def find_expiries(values: pl.DataFrame, trading_days: Days, max_age: MaxAge | None) -> pl.DataFrame:
    """Returns symbol, date and max_age for each value that expires before the symbol's next one comes.

    `values` has the symbol and date of one attribute's values, up to the last trading day. A value is 0 days old on
    the first trading day on which it is known. The date returned is the first on which it is older than the limit.
    """
    if max_age == "never" or values.is_empty():
        return pl.DataFrame(schema={"symbol": pl.String, "date": pl.Date, "max_age": pl.Int64})
    known_on = values["date"].to_numpy()
    days = _with_earlier_weekdays(trading_days, known_on.min())
    symbols = values["symbol"].unique().sort()
    symbol_numbers = values["symbol"].cast(pl.Enum(symbols)).to_physical()
    arrivals = _arrivals(symbol_numbers, np.searchsorted(days, known_on), len(days))
    limits = _default_limits(arrivals, len(days)) if max_age is None else np.full(len(days), max_age)
    # A value that has expired does not come back when the limit grows later.
    oldest_in_force = np.maximum.accumulate(np.arange(len(days)) - limits)
    expiry = np.searchsorted(oldest_in_force, arrivals["day"].to_numpy(), side="right")
    is_reached = expiry < arrivals["next_day"].to_numpy()
    expiry = expiry[is_reached]
    return pl.DataFrame(
        {
            "symbol": symbols.gather(arrivals["symbol"].filter(is_reached)),
            "date": days[expiry],
            "max_age": limits[expiry],
        }
    )


def _arrivals(symbol_numbers: pl.Series, day_numbers: Ints, n_days: int) -> pl.DataFrame:
    """Returns each distinct symbol and day in order, with the day of that symbol's next value, or else `n_days`."""
    # One integer for each pair sorts many times faster than a name and a day.
    pairs = (symbol_numbers.cast(pl.Int64) * n_days + pl.Series(day_numbers)).sort().unique(maintain_order=True)
    arrivals = pl.DataFrame({"symbol": pairs // n_days, "day": pairs % n_days})
    has_next = pl.col("symbol").shift(-1) == pl.col("symbol")
    return arrivals.with_columns(next_day=pl.when(has_next).then(pl.col("day").shift(-1)).otherwise(n_days))


def _with_earlier_weekdays(trading_days: Days, first: np.datetime64) -> Days:
    """Before the prices begin there is no calendar, so weekdays stand in for trading days."""
    earlier = np.arange(first, trading_days[0], dtype="datetime64[D]")
    return np.concatenate([earlier[np.is_busday(earlier)], trading_days])


def _default_limits(arrivals: pl.DataFrame, n_days: int) -> Ints:
    """Returns the limit on each day: a few times the median, over the symbols, of each symbol's own gap.

    Gaps are measured symbol by symbol, because some company files its quarterly accounts on almost every day.
    """
    # The second longest of the recent gaps ignores both a single outage and the corrections that follow a filing.
    own_gap = pl.col("day").diff().rolling_quantile(0.75, "lower", window_size=_RECENT_GAPS, min_samples=1)
    spans = arrivals.select(
        first="day",
        stop=pl.min_horizontal("next_day", pl.col("day") + _LONGEST_GAP),
        gap=own_gap.over("symbol").fill_null(LIMIT_WITHOUT_GAP / GAPS_ALLOWED).clip(1, _LONGEST_GAP).cast(pl.Int64),
    )
    update_days = np.unique(spans["first"])
    gaps, gap_numbers = np.unique(spans["gap"], return_inverse=True)
    # How many symbols have each gap, on each day that brings a value: shape (n_update_days, n_gaps).
    changes = np.zeros((len(update_days) + 1, len(gaps)), dtype=np.int32)
    np.add.at(changes, (np.searchsorted(update_days, spans["first"]), gap_numbers), 1)
    np.add.at(changes, (np.searchsorted(update_days, spans["stop"]), gap_numbers), -1)
    n_at_most = changes[:-1].cumsum(axis=0).cumsum(axis=1)
    usual_gaps = gaps[np.argmax(2 * n_at_most >= n_at_most[:, -1:], axis=1)]
    last_update = np.searchsorted(update_days, np.arange(n_days), side="right") - 1
    limits: Ints = np.maximum(SHORTEST_DEFAULT, GAPS_ALLOWED * usual_gaps)[last_update.clip(0)]
    return limits
