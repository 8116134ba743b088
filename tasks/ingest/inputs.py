"""What the analyses take from the bars received: the calendar, the members, and the bars up to the last trading day."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from eigenmart.errors import UserError
from eigenmart.prices.bars import Bars, Days
from eigenmart.prices.trading_days import Spell, find_trading_days
from eigenmart.prices.twins import find_twins
from eigenmart.tasks.context import IngestContext
from eigenmart.tasks.ingest.received import Received
from eigenmart.tasks.ingest.roster import Roster
from eigenmart.tasks.ingest.strays import without_filled_days, without_future_bars, without_stray_days
from eigenmart.words import some


@dataclass(frozen=True)
class Inputs:
    """Nothing here is dated after the last trading day, or depends on anything that is."""

    roster: Roster
    trading_days: Days
    bars: dict[str, Bars]
    spells: dict[str, list[Spell]]  # also of members that have no prices
    filled_days: Days  # holidays that the source fills in, also after the last trading day

    @property
    def last_day(self) -> date:
        day: date = self.trading_days[-1].item()
        return day

    @property
    def members(self) -> set[str]:
        """On the last day."""
        return {symbol for symbol, spells in self.spells.items() if spells[-1][1] is None}


def settle_inputs(step: IngestContext, received: Received) -> Inputs:
    roster = received.roster
    candidates = _candidates(step, received)
    received = without_future_bars(step, received)
    trading_days = _trading_days(step, received, candidates)
    sound, filled_days = without_filled_days(step, without_stray_days(step, received, trading_days), candidates)
    if sound is not received:
        received, trading_days = sound, _trading_days(step, sound, candidates)
    last_day: date = trading_days[-1].item()

    spells = roster.spells_until(last_day)
    if step.settings.is_yahoo and roster.symbols is None:
        candidates &= spells.keys()
    wanted = candidates | roster.extras(last_day)
    if roster.symbols is None and not step.settings.is_yahoo:
        wanted |= received.bars.keys()
    whole = {symbol: received.bars[symbol] for symbol in sorted(wanted & received.bars.keys())}
    clipped = {symbol: own.between(None, last_day) for symbol, own in whole.items()}
    bars = {symbol: own for symbol, own in clipped.items() if np.isfinite(own.close).any()}

    if roster.spells is None:
        spells = {symbol: [(bars[symbol].quoted_days[0].item(), None)] for symbol in candidates & bars.keys()}
    elif not spells.keys() & bars.keys():
        raise _no_members(step, received)
    elif outsiders := sorted(set(roster.symbols or []) - roster.spells.keys()):
        step.note(f"In `symbols` but not in {step.settings.members}, so no members: {some(outsiders)}.")
    inputs = Inputs(roster, trading_days, bars, spells, filled_days)
    if ahead := sorted(s for s in inputs.members & bars.keys() if len(whole[s]) > len(bars[s])):
        step.note(f"Bars after {last_day} wait until half of the members have one: {some(ahead)}.")
    _note_twins(step, inputs)
    return inputs


def _note_twins(step: IngestContext, inputs: Inputs) -> None:
    """A membership file that ends one spell where the other starts has settled the matter."""

    def is_member(symbol: str, day: date) -> bool:
        return any(start <= day < (end or date.max) for start, end in inputs.spells[symbol])

    twins = find_twins({symbol: bars for symbol, bars in inputs.bars.items() if symbol in inputs.spells})
    pairs = [
        f"{one} and {other}, up to {day}"
        for (one, other), day in twins.items()
        if is_member(one, day) and is_member(other, day)
    ]
    if pairs:
        step.note(
            f"One series under two symbols, and so counted twice: {some(pairs, 3, '; ')}. If a company was renamed, "
            "leave its old symbol out of `symbols`, or end its membership where that of the new one starts."
        )


def _candidates(step: IngestContext, received: Received) -> set[str]:
    """The symbols that may be members, unlike those that are loaded only as a benchmark, study or holding."""
    roster = received.roster
    if roster.symbols is not None:
        return set(roster.symbols)
    if step.settings.is_yahoo:
        return set(roster.spells or {})
    return received.bars.keys() - {roster.benchmark}


def _trading_days(step: IngestContext, received: Received, candidates: set[str]) -> Days:
    spells = received.roster.spells_until(date.max)
    # Before the membership record begins, every candidate counts: its first windows need those days.
    record_start = min((own[0][0] for own in spells.values()), default=None)
    members = []
    for symbol, bars in received.bars.items():
        before: list[Spell] = [(date.min, record_start)] if symbol in candidates else []
        members.append((bars.quoted_days, before + spells.get(symbol, [])))
    trading_days = find_trading_days(members)
    if not len(trading_days):
        raise _no_members(step, received)
    return trading_days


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
