"""What the analyses take from the bars received: the calendar, the members, and the bars up to the last trading day."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from eigenmart.errors import UserError
from eigenmart.prices.bars import Bars, Days
from eigenmart.prices.filled_days import is_repeat
from eigenmart.prices.trading_days import Spell
from eigenmart.tasks.ingest.context import IngestContext
from eigenmart.tasks.ingest.listings import Listings, settle_listings
from eigenmart.tasks.ingest.markets import Markets, member_sessions, merged, settle_markets
from eigenmart.tasks.ingest.received import Received
from eigenmart.tasks.ingest.renames import note_unlisted_renames
from eigenmart.tasks.ingest.roster import Roster
from eigenmart.tasks.ingest.strays import without_filled_days, without_future_bars, without_stray_days
from eigenmart.words import some


@dataclass(frozen=True)
class Inputs:
    """Nothing here is dated after the last trading day, or depends on anything that is."""

    roster: Roster
    markets: Markets
    listings: Listings
    bars: dict[str, Bars]
    spells: dict[str, list[Spell]]  # also of members that have no prices
    filled_days: Days  # holidays that the source fills in, also after the last trading day

    @property
    def trading_days(self) -> Days:
        return self.markets.trading_days

    @property
    def last_day(self) -> date:
        day: date = self.trading_days[-1].item()
        return day

    @property
    def members(self) -> set[str]:
        """On the last day."""
        return {symbol for symbol, spells in self.spells.items() if spells[-1][1] is None}

    def days_of(self, symbol: str) -> Days:
        """The trading days without the holidays of its market, but with any on which it traded all the same."""
        zone, bars = self.listings.by_symbol[symbol].time_zone, self.bars[symbol]
        days, holidays = self.markets.own_days[zone], self.markets.holidays[zone]
        if not len(holidays):
            return days
        return np.union1d(days, np.intersect1d(holidays, bars.date[bars.is_priced & ~is_repeat(bars)]))


def settle_inputs(step: IngestContext, received: Received) -> Inputs:
    roster, candidates = received.roster, _candidates(step, received)
    received = without_future_bars(step, received)
    loaded = _loaded(step, received, candidates, date.max)
    members = candidates if roster.spells is None else set(roster.spells)
    listings = settle_listings(step, received, [symbol for symbol in loaded if received.bars[symbol]], members)

    sessions = member_sessions(received, listings, candidates)
    sound = without_stray_days(step, received, merged(sessions.values())) if sessions else received
    sound, filled_days = without_filled_days(step, sound, listings.by_time_zone(listings.by_symbol), candidates)
    if sound is not received:
        received, sessions = sound, member_sessions(sound, listings, candidates)
    if not sessions:
        raise _no_members(step, received)
    markets = settle_markets(step, received, listings, sessions)
    last_day: date = markets.trading_days[-1].item()

    whole = {symbol: received.bars[symbol] for symbol in _loaded(step, received, candidates, last_day)}
    clipped = {symbol: own.between(None, last_day) for symbol, own in whole.items()}
    bars = {symbol: own for symbol, own in clipped.items() if np.isfinite(own.close).any()}

    spells = roster.spells_until(last_day)
    if roster.spells is None:
        spells = {symbol: [(bars[symbol].quoted_days[0].item(), None)] for symbol in candidates & bars.keys()}
    elif not spells.keys() & bars.keys():
        raise _no_members(step, received)
    elif outsiders := sorted(set(roster.symbols or []) - roster.spells.keys()):
        step.note(f"In `symbols` but not in {step.settings.members}, so no members: {some(outsiders)}.")
    listings = replace(listings, by_symbol={symbol: listings.by_symbol[symbol] for symbol in bars})
    inputs = Inputs(roster, markets, listings, bars, spells, filled_days)
    ahead = sorted(s for s in inputs.members & bars.keys() if len(whole[s]) > len(bars[s]))
    if ahead and merged(sessions.values())[-1] == markets.trading_days[-1]:
        step.note(f"Bars after {last_day} wait until half of the members have one: {some(ahead)}.")
    note_unlisted_renames(step, bars, spells)
    return inputs


def _loaded(step: IngestContext, received: Received, candidates: set[str], day: date) -> list[str]:
    """The symbols whose bars are stored as of `day`."""
    roster = received.roster
    if roster.symbols is None and not step.settings.is_yahoo:
        return sorted(received.bars)
    if roster.symbols is None:
        candidates = candidates & roster.spells_until(day).keys()
    return sorted((candidates | roster.extras(day)) & received.bars.keys())


def _candidates(step: IngestContext, received: Received) -> set[str]:
    """The symbols that may be members, unlike those that are loaded only as a benchmark, study or holding."""
    roster = received.roster
    if roster.symbols is not None:
        return set(roster.symbols)
    if step.settings.is_yahoo:
        return set(roster.spells or {})
    return received.bars.keys() - roster.yardsticks


def _no_members(step: IngestContext, received: Received) -> UserError:
    priced = some([symbol for symbol, bars in received.bars.items() if bars]) or "no symbol"
    if step.settings.members:
        return UserError(
            f"No symbol in {step.settings.members} has a price while it is a member. "
            f"It lists {some(sorted(received.roster.spells or {})) or 'no dated spell'}, and there are prices for "
            f"{priced}. Check the spelling and the dates."
        )
    return UserError(
        f"No member has a price: there are prices for {priced} only. "
        "Check `symbols`, `start` and `end`. A benchmark is a member only if `symbols` names it."
    )
