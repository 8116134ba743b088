"""Currencies, their hundredths, and the rates between them. No rate is used before its own day."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from eigenmart.numerics.arrays import Floats
from eigenmart.prices.bars import Days

# Central banks publish no rate from Good Friday to Easter Monday.
MAX_RATE_AGE = np.timedelta64(7, "D")
# No currency has moved this much in a day. A quote that does is in another unit, or upside down.
MAX_DAILY_FACTOR = 5

_FRACTIONS = {
    "GBp": ("GBP", 0.01),
    "ZAc": ("ZAR", 0.01),
    "ILA": ("ILS", 0.01),
    "USX": ("USD", 0.01),
    "KWF": ("KWD", 0.001),
}
_SPELLINGS = {
    "GBp": "GBX, PENCE, P, GB PENCE",
    "ZAc": "ZAC, ZAX",
    "ILA": "AGOROT",
    "USX": "US CENTS",
    "USD": "$, US$, US DOLLAR, U.S. DOLLAR",
    "EUR": "€, EURO",
    "GBP": "£, POUND, POUND STERLING, BRITISH POUND",
    "JPY": "YEN, JAPANESE YEN",
    "CHF": "SWISS FRANC",
    "CNY": "RMB, YUAN, 人民币",
}
_CODE_OF = {spelling: code for code, spellings in _SPELLINGS.items() for spelling in spellings.split(", ")}
FOREIGN_CASH = "cash in "  # and the currency, names such a line of a book


def currency_code(text: str) -> str:
    """As Yahoo writes it. GBp is pence, and any other case of those letters is pounds."""
    text = text.strip()
    return text if text in _FRACTIONS else _CODE_OF.get(text.upper(), text.upper())


def main_unit(code: str) -> str:
    """GBP for GBp."""
    return _FRACTIONS.get(code, (code, 1))[0]


def unit_size(code: str) -> float:
    return _FRACTIONS.get(code, (code, 1.0))[1]


@dataclass(frozen=True)
class Rates:
    """What one unit of a currency costs in another, on the days on which that was quoted."""

    date: Days
    rate: Floats

    def on(self, days: Days) -> Floats:
        """The last quote up to each day; NaN if there is none that is recent."""
        if not len(self.date):
            return np.full(len(days), np.nan)
        rows = np.searchsorted(self.date, days, "right") - 1
        return np.where((rows >= 0) & (days - self.date[rows] <= MAX_RATE_AGE), self.rate[rows], np.nan)

    def times(self, other: "Rates") -> "Rates":
        days = np.union1d(self.date, other.date)
        product = self.on(days) * other.on(days)
        # Only while both are still quoted, or a cross would outlive its older leg by another week.
        is_known = np.isfinite(product) & (days <= min(self.date[-1], other.date[-1]) + MAX_RATE_AGE // 2)
        return Rates(days[is_known], product[is_known])

    def inverse(self) -> "Rates":
        return Rates(self.date, 1 / self.rate)


Quotes = Mapping[tuple[str, str], Rates]  # by (base, quote): EURUSD is the dollars that a euro costs


def rates_into(target: str, currency: str, quotes: Quotes) -> Rates | None:
    """By the shortest way, such as yen to euro to dollar. None if the quotes lead from one to the other in no way."""
    legs = {(quote, base): rates.inverse() for (base, quote), rates in quotes.items()} | dict(quotes)
    reached: dict[str, Rates | None] = {currency: None}
    waiting = [currency]
    for via in waiting:
        for (start, end), leg in sorted(legs.items(), key=lambda item: item[0]):
            if start == via and end not in reached:
                so_far = reached[via]
                reached[end] = rates = leg if so_far is None else so_far.times(leg)
                if end == target:
                    return rates
                waiting += [end] * bool(len(rates.date))
    return None


def without_wild_quotes(rates: Rates) -> tuple[Rates, Days]:
    """Also returns the days that were left out. Each quote is judged against the last one that was kept."""
    is_kept, last = np.ones(len(rates.rate), dtype=bool), rates.rate[0]
    for row, rate in enumerate(rates.rate.tolist()):
        is_kept[row] = 1 / MAX_DAILY_FACTOR < rate / last < MAX_DAILY_FACTOR
        last = rate if is_kept[row] else last
    return Rates(rates.date[is_kept], rates.rate[is_kept]), rates.date[~is_kept]


def moved_to_end_of_day(stored: Rates, fresh: Rates) -> Rates:
    """Returns the stored rates, each dated a quote earlier if they follow the fresh ones a day late."""
    moved = Rates(stored.date[:-1], stored.rate[1:])
    days = np.intersect1d(moved.date, fresh.date)
    error_if_moved, error = (np.abs(np.log(own.on(days) / fresh.on(days))).sum() for own in (moved, stored))
    return moved if error_if_moved < error / 2 else stored


def cash_currency(line: str) -> str | None:
    """That of a book's line of foreign cash; None for any other line."""
    return main_unit(line.removeprefix(FOREIGN_CASH)) if line.startswith(FOREIGN_CASH) else None


def foreign_unit(unit: str | None, home: str | None) -> str | None:
    """The currency of a listing that is quoted in `unit`, unless it is `home`."""
    return main_unit(unit) if unit and main_unit(unit) != main_unit(home or "") else None
