"""A universe's trading days, merged from those of its markets, and each market's holidays."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from functools import cached_property, reduce

import numpy as np

from eigenmart.numerics.arrays import Bools
from eigenmart.numerics.lags import MIN_HOURS_APART
from eigenmart.prices.bars import Days
from eigenmart.prices.exchanges import city, closing_hour, longest_closure
from eigenmart.prices.trading_days import Spell, days_since_session, find_holidays, find_trading_days
from eigenmart.tasks.ingest.context import IngestContext
from eigenmart.tasks.ingest.exchange_calendar import closed_days
from eigenmart.tasks.ingest.listings import Listings
from eigenmart.tasks.ingest.received import Received
from eigenmart.words import some

Zone = str | None
_NO_DAYS: Days = np.array([], dtype="datetime64[D]")


@dataclass(frozen=True)
class Markets:
    trading_days: Days
    holidays: dict[Zone, Days]  # of every market, also one that has no member
    is_merged: Bools  # for each trading day, whether the members trade in more than one market

    @cached_property
    def own_days(self) -> dict[Zone, Days]:
        """The trading days without each market's holidays."""
        return {zone: np.setdiff1d(self.trading_days, own) for zone, own in self.holidays.items()}


def member_sessions(received: Received, listings: Listings, candidates: set[str]) -> dict[Zone, Days]:
    """The days on which half of a market's listed members have a bar, for each market that has any."""
    spells = received.roster.spells_until(date.max)
    # Before the membership record begins, every candidate counts: its first windows need those days.
    record_start = min((own[0][0] for own in spells.values()), default=None)

    def counted(symbol: str) -> tuple[Days, list[Spell]]:
        before: list[Spell] = [(date.min, record_start)] if symbol in candidates else []
        return received.bars[symbol].quoted_days, before + spells.get(symbol, [])

    markets = listings.by_time_zone(listings.by_symbol)
    sessions = {zone: find_trading_days(list(map(counted, symbols))) for zone, symbols in markets.items()}
    return {zone: days for zone, days in sessions.items() if len(days)}


def merged(days: Iterable[Days]) -> Days:
    return reduce(np.union1d, days, _NO_DAYS)


def settle_markets(step: IngestContext, received: Received, listings: Listings, sessions: dict[Zone, Days]) -> Markets:
    """`sessions` are those of the members."""
    days, markets = merged(sessions.values()), listings.by_time_zone(listings.by_symbol)
    if len(days) > 1 and (still_open := _yet_to_close(step, received, markets, sessions, days[-1:])):
        step.note(f"{days[-1]} waits for the close in {_cities(still_open)}.")
        days = days[:-1]
    holidays = dict.fromkeys(markets, _NO_DAYS)
    for zone, symbols in markets.items() if len(markets) > 1 else ():
        own = find_trading_days([(received.bars[symbol].quoted_days, [(date.min, None)]) for symbol in symbols])
        holidays[zone] = find_holidays(merged([own, sessions.get(zone, _NO_DAYS)]), days, longest_closure(zone))
    if closed := [zone for zone, own in holidays.items() if days[-1] in own[-1:]]:
        step.note(f"There are no bars from {_cities(closed)} on {days[-1]}, which is taken for a holiday there.")
    n_trading = sum(_is_trading(zone, own, days).astype(int) for zone, own in sessions.items())
    return Markets(days, holidays, np.asarray(n_trading) > 1)


def _is_trading(zone: Zone, sessions: Days, days: Days) -> Bools:
    """Open, or closed for no longer than a holiday can last."""
    return days_since_session(sessions, days) <= longest_closure(zone)


def _yet_to_close(
    step: IngestContext, received: Received, markets: dict[Zone, list[str]], sessions: dict[Zone, Days], last_day: Days
) -> list[Zone]:
    """The markets that have no bars of the last day, and may still get them.

    An exchange's calendar tells which will not, and so does Yahoo. Files were saved after the latest close that they
    have, so a market that closes by then is on holiday.
    """
    absent = [zone for zone, own in sessions.items() if own[-1] < last_day[0] and _is_trading(zone, own, last_day)[0]]
    day: date = last_day[0].item()
    absent = [zone for zone in absent if day not in closed_days(step, zone, day.year)]
    if not received.over:
        latest = max(closing_hour(zone) for zone, own in sessions.items() if own[-1] == last_day[0])
        return [zone for zone in absent if closing_hour(zone) - latest >= MIN_HOURS_APART / 2]

    def is_over(symbols: list[str]) -> bool:
        asked = received.over.keys() & symbols
        answers = [received.over[symbol] >= day and day not in received.late_days[symbol] for symbol in asked]
        return 2 * sum(answers) > len(answers)

    return [zone for zone in absent if not is_over(markets[zone])]


def _cities(zones: list[Zone]) -> str:
    return some(sorted(city(zone) for zone in zones if zone), 8)
