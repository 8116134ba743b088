"""The check that every reading of exchange rates must pass: the rates fit the known size of its currencies."""

from datetime import date

import polars as pl

from eigenmart.prices.currencies import Rates, without_wild_quotes
from eigenmart.readers.rate_directions import floors

_FIRST_KNOWN, _LAST_KNOWN = date(1999, 1, 1), date(2026, 4, 13)
# The fewest and the most units that a dollar has cost between those days, rounded outwards. They are from the ECB's
# rates, and are widened for the currencies that the ECB began to publish late.
_PER_DOLLAR = {
    "AUD": (0.9, 2.1), "BGN": (1.2, 2.4), "BRL": (1.2, 6.3), "CAD": (0.9, 1.7), "CHF": (0.72, 1.9), "CNY": (6, 8.3),
    "CZK": (14, 43), "DKK": (4.6, 9.1), "EUR": (0.62, 1.3), "GBP": (0.47, 0.95), "HKD": (7.6, 7.9), "HUF": (140, 450),
    "IDR": (6500, 18000), "ILS": (3, 5), "INR": (39, 95), "ISK": (58, 250), "JPY": (75, 170), "KRW": (900, 1600),
    "MXN": (8.9, 26), "MYR": (2.9, 4.8), "NOK": (4.9, 12), "NZD": (1.1, 2.6), "PHP": (37, 61), "PLN": (2, 5.1),
    "RON": (1.1, 5.2), "RUB": (20, 150), "SEK": (5.8, 12), "SGD": (1.2, 1.9), "THB": (28, 46), "TRY": (0.3, 45),
    "TWD": (27, 36), "ZAR": (5.6, 20),
}  # fmt: skip
_KNOWN = ("USD", *_PER_DOLLAR)
# A currency may be this much dearer than it has ever been, or this much cheaper. Falls are the more sudden.
_DEARER, _CHEAPER = 1.25, 2
_MOST_MISFITS = 0.25
# Another source or time of day may put a rate that is at parity slightly beyond it.
_HIGHEST_FLOOR = 0.98
# Each year after the last known day loosens the sizes and the floors by these factors, so that they never go stale.
_SIZE_DRIFT, _FLOOR_DRIFT = 1.25, 1.05


def misfits(rows: pl.DataFrame) -> pl.DataFrame:
    """Returns the rows whose `rate` cannot be the `quote` that one `base` cost on that `date`.

    Rates against a currency of unknown size are judged by the cross rates between them, which are then returned.
    """
    judged = pl.concat([rows, _crosses(rows)]).sort("date")
    found, rate = [rows.clear()], pl.col("rate")
    for (base, quote), own in judged.partition_by("base", "quote", as_dict=True).items():
        if base != quote and base in _KNOWN and quote in _KNOWN:
            is_misfit = _is_too_low(base, quote, rate) | _is_too_low(quote, base, 1 / rate)
            sound = _without_wild_quotes(own)
            # A wrong reading spoils a pair's rates throughout. A few odd ones are a bad print or a redenomination.
            if (wrong := sound.filter(is_misfit)).height > _MOST_MISFITS * sound.height:
                found.append(wrong)
    return pl.concat(found)


def _without_wild_quotes(rows: pl.DataFrame) -> pl.DataFrame:
    """A rate that jumps more than fivefold is left out later, with a note, and so says nothing of the reading."""
    _, wild_days = without_wild_quotes(Rates(rows["date"].to_numpy(), rows["rate"].to_numpy()))
    return rows.filter(~pl.col("date").is_in(pl.Series(wild_days, dtype=pl.Date).implode()))


def _crosses(rows: pl.DataFrame) -> pl.DataFrame:
    """Returns the rates from one known currency of each day to the others, through a currency of unknown size."""
    turned = rows.with_columns(base="quote", quote="base", rate=1 / pl.col("rate"))
    legs = pl.concat([rows, turned]).filter(~pl.col("base").is_in(_KNOWN), pl.col("quote").is_in(_KNOWN))
    legs = legs.sort(pl.col("quote") != "USD", "quote")
    first = pl.col("quote", "rate").first().over("base", "date").name.prefix("first_")
    crosses = legs.with_columns(first).with_columns(base="first_quote", rate=pl.col("rate") / pl.col("first_rate"))
    return crosses.select(rows.columns)


def _is_too_low(base: str, quote: str, rate: pl.Expr) -> pl.Expr:
    day = pl.col("date")
    years = (day - _LAST_KNOWN).dt.total_days().clip(lower_bound=0) / 365
    fewest = 1 if quote == "USD" else _PER_DOLLAR[quote][0] / _DEARER
    most = 1 if base == "USD" else _PER_DOLLAR[base][1] * _CHEAPER
    return pl.any_horizontal(
        (day >= _FIRST_KNOWN) & (rate * _SIZE_DRIFT**years < fewest / most),
        *(
            day.is_between(floor.first, floor.last) & (rate * _FLOOR_DRIFT**years < min(floor.rate, _HIGHEST_FLOOR))
            for floor in floors(base, quote)
        ),
    )
