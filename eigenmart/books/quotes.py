"""The closes and exchange rates that a statement is valued and checked with."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import date, timedelta

import polars as pl

from eigenmart.numerics.arrays import Floats
from eigenmart.prices.bars import Days
from eigenmart.prices.currencies import main_unit, unit_size
from eigenmart.prices.exchanges import Listing

# A close that is older than this values no shares.
OLDEST_CLOSE = timedelta(days=400)
# A file may have been exported some days before it is read, so its values are compared with this many closes.
RECENT_CLOSES = [f"close_{lag}" for lag in range(6)]
COMPARED_CLOSES = [*RECENT_CLOSES, "close_when_new", "close_as_kept"]


@dataclass(frozen=True)
class Quotes:
    last_day: date
    currency: str | None  # the universe's
    listings: dict[str, Listing]  # of the symbols that have prices
    # Given symbols and a first day: symbol, date, return_index, and the close in the universe's currency, by date.
    closes_of: Callable[[list[str], date], pl.DataFrame]
    rates_of: Callable[[str, Days], Floats]  # from a currency into the universe's, and NaN where there is no rate
    quoted_currencies: Callable[[], Collection[str]]  # those that the file of rates has
    # The closes that the file was first checked against, which the source may have restated since.
    kept_closes: dict[str, float] = field(default_factory=dict)

    def rate(self, code: str, home: str | None, days: Days) -> pl.Expr:
        """What one unit of `code` is worth in `home` on each of `days`, and null where that is unknown."""
        if main_unit(code) == main_unit(home or ""):
            return pl.lit(unit_size(code) / unit_size(home or ""))
        return pl.lit(self.rates_of(main_unit(code), days) * unit_size(code) / unit_size(home or "")).fill_nan(None)


def with_closes(lines: pl.DataFrame, quotes: Quotes, unchanged_since: date | None = None) -> pl.DataFrame:
    """Add each underlying's `close`, `closed_on` and `return_index` as of the line's date, and `COMPARED_CLOSES`.

    `unchanged_since` is the night on which an undated file was first seen. Its values may still be of that night.
    """
    symbols = lines["underlying"].drop_nulls().unique().to_list()
    first_day = min(filter(None, [*lines["date"].unique(), unchanged_since]))
    closes = quotes.closes_of(symbols, first_day - OLDEST_CLOSE).rename({"symbol": "underlying"})
    close = pl.col("close")
    closes = closes.with_columns(
        *(close.shift(lag).over("underlying").alias(name) for lag, name in enumerate(RECENT_CLOSES)),
        close_when_new=close.filter(pl.col("date") <= (unchanged_since or date.min)).last().over("underlying"),
        close_as_kept=pl.col("underlying").replace_strict(quotes.kept_closes, default=None, return_dtype=pl.Float64),
        closed_on="date",
    )
    lines = lines.sort("date", maintain_order=True)
    return lines.join_asof(closes, on="date", by="underlying", check_sortedness=False)
