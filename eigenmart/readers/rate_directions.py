"""Which way round a rate is quoted, as far as its size shows that."""

from datetime import date
from typing import NamedTuple

import polars as pl

# Since 1999, a pound, a euro, a dollar and a franc have each been worth more than each of the small currencies.
_LARGE = ("GBP", "EUR", "USD", "CHF")
_SMALL = "JPY CNY HKD SEK NOK DKK INR KRW MXN ZAR SGD NZD PLN CZK HUF THB ILS BRL TWD IDR"
_BELOW_THE_POUND = ("EUR", "USD", "CHF", "AUD", "CAD")
# The exception is the franc, which fell to 0.96 Singapore dollars in 2000. Rates nearer to 1 than this show nothing.
_LOWEST_RATES = {("CHF", "SGD"): 0.9}
# Dealers quote these as the price of one unit in the base, and all other currencies as their units for one of the base.
_DEALERS_INVERT = {"USD": ("EUR", "GBP", "AUD", "NZD"), "GBP": ("EUR",)}
# Only the earliest rates that show a direction are asked, so that later ones cannot turn a stored history over.
_RATES_ASKED = 21


class Floor(NamedTuple):
    """On these days, one `dear` cost at least `rate` of `cheap`."""

    dear: str
    cheap: str
    rate: float
    first: date
    last: date = date.max


# These pairs have crossed parity, so a rate shows its direction only by its date, or by its distance from 1.
_FLOORS = (
    Floor("EUR", "USD", 0.99, date(1999, 1, 1), date(2000, 1, 26)),
    Floor("USD", "EUR", 0.975, date(2000, 1, 27), date(2002, 12, 5)),
    Floor("EUR", "USD", 0.99, date(2002, 12, 6), date(2002, 12, 31)),
    Floor("EUR", "USD", 1.0, date(2003, 1, 1), date(2022, 6, 30)),
    Floor("EUR", "USD", 1.0, date(2022, 12, 1), date(2025, 12, 31)),
    Floor("EUR", "USD", 0.95, date(2003, 1, 1)),
    Floor("CHF", "USD", 0.96, date(2011, 1, 1)),
    Floor("USD", "CHF", 1.0, date.min, date(2007, 12, 31)),
    Floor("USD", "AUD", 0.9, date(1983, 1, 1)),
    Floor("USD", "AUD", 1.0, date(1983, 1, 1), date(2010, 9, 30)),
    Floor("AUD", "USD", 0.93, date(2010, 10, 1), date(2013, 5, 31)),
    Floor("USD", "AUD", 1.0, date(2013, 6, 1), date(2025, 12, 31)),
    Floor("CHF", "SGD", 1.0, date(2002, 1, 1)),
    Floor("USD", "CAD", 0.9, date.min),
)


def _is_always_dearer(dear: str, cheap: str) -> bool:
    return (dear in _LARGE and cheap in _SMALL.split()) or (dear == "GBP" and cheap in _BELOW_THE_POUND)


def floors(dear: str, cheap: str) -> list[Floor]:
    """Returns all that is known of the least that one `dear` has cost in `cheap`."""
    always = Floor(dear, cheap, _LOWEST_RATES.get((dear, cheap), 1), date(1999, 1, 1))
    dated = [floor for floor in _FLOORS if (floor.dear, floor.cheap) == (dear, cheap)]
    return [always, *dated] if _is_always_dearer(dear, cheap) else dated


def direction_by_size(base: str, currency: str, rates: pl.Series) -> bool | None:
    """Returns whether the rates are the currency's units for one of the base. None if their size cannot tell."""
    for dear, cheap in ((base, currency), (currency, base)):
        if _is_always_dearer(dear, cheap):
            lowest = _LOWEST_RATES.get((dear, cheap), 1)
            n_above, n_below = (rates > 1 / lowest).sum(), (rates < lowest).sum()
            return (n_above > n_below) == (dear == base) if n_above or n_below else None
    return None


def direction(base: str, currency: str, rows: pl.DataFrame) -> bool | None:
    """Like `direction_by_size`, but it also knows the history of pairs near parity. `rows` have `date` and `rate`."""
    if (by_size := direction_by_size(base, currency, rows["rate"])) is not None:
        return by_size
    rate = pl.col("rate")
    verdicts = [
        pl.when(
            pl.col("date").is_between(floor.first, floor.last), pl.min_horizontal(rate, 1 / rate) < floor.rate
        ).then((rate > 1) == (floor.dear == base))
        for floor in _FLOORS
        if {floor.dear, floor.cheap} == {base, currency}
    ]
    votes = rows.sort("date").select(pl.coalesce(*verdicts, pl.lit(None, pl.Boolean))).to_series().drop_nulls()
    return bool(2 * votes.head(_RATES_ASKED).sum() > min(len(votes), _RATES_ASKED)) if len(votes) else None


def inverted_by_dealers(base: str, currencies: set[str]) -> frozenset[str]:
    return frozenset(currencies.intersection(_DEALERS_INVERT.get(base, ())))


def fitting_conventions(base: str, directions: dict[str, bool | None]) -> set[frozenset[str]]:
    """Returns the usual conventions that no known direction contradicts, each as the currencies priced in the base."""
    conventions = {frozenset[str](), frozenset(directions), inverted_by_dealers(base, set(directions))}
    return {
        inverted
        for inverted in conventions
        if all(is_per_base in (None, code not in inverted) for code, is_per_base in directions.items())
    }
