"""Settles a delivery into a universe: its calendar, its members, and its bars up to the last trading day."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from eigenmart.bars import Bars, Days
from eigenmart.trading_days import Spell, find_trading_days
from tasks.ingest.roster import Roster
from tasks.ingest.source import Delivery
from tasks.step import Step
from tasks.words import some
from warehouse.errors import UserError


@dataclass(frozen=True)
class Universe:
    """Nothing here is dated after the last trading day, or depends on anything that is."""

    roster: Roster
    trading_days: Days
    bars: dict[str, Bars]
    spells: dict[str, list[Spell]]  # also of members that have no prices

    @property
    def last_day(self) -> date:
        day: date = self.trading_days[-1].item()
        return day

    @property
    def members(self) -> set[str]:
        """On the last day."""
        return {symbol for symbol, spells in self.spells.items() if spells[-1][1] is None}


def settle_universe(step: Step, delivery: Delivery) -> Universe:
    roster = delivery.roster
    candidates = _candidates(step, delivery)
    trading_days = _trading_days(step, delivery, candidates)
    last_day: date = trading_days[-1].item()

    spells = roster.spells_until(last_day)
    if step.settings.is_yahoo and roster.symbols is None:
        candidates &= spells.keys()
    wanted = candidates | roster.extras(last_day)
    if roster.symbols is None and not step.settings.is_yahoo:
        wanted |= delivery.bars.keys()
    received = {symbol: delivery.bars[symbol] for symbol in sorted(wanted & delivery.bars.keys())}
    clipped = {symbol: own.between(None, last_day) for symbol, own in received.items()}
    bars = {symbol: own for symbol, own in clipped.items() if np.isfinite(own.close).any()}

    if roster.spells is None:
        spells = {symbol: [(bars[symbol].quoted_days[0].item(), None)] for symbol in candidates & bars.keys()}
    elif not spells.keys() & bars.keys():
        raise _no_members(step, delivery)
    elif outsiders := sorted(set(roster.symbols or []) - roster.spells.keys()):
        step.note(f"In `symbols` but not in {step.settings.members}, so no members: {some(outsiders)}.")
    universe = Universe(roster, trading_days, bars, spells)
    if ahead := sorted(s for s in universe.members & bars.keys() if len(received[s]) > len(bars[s])):
        step.note(f"Bars after {last_day} wait until half of the members have one: {some(ahead)}.")
    return universe


def _candidates(step: Step, delivery: Delivery) -> set[str]:
    """The symbols that are loaded for their own sake, and not only as a benchmark, study or holding."""
    roster = delivery.roster
    if roster.symbols is not None:
        return set(roster.symbols)
    if step.settings.is_yahoo:
        return set(roster.spells or {})
    return delivery.bars.keys() - {roster.benchmark}


def _trading_days(step: Step, delivery: Delivery, candidates: set[str]) -> Days:
    spells = delivery.roster.spells_until(date.max)
    # Before the membership record begins, every candidate counts: its first windows need those days.
    record_start = min((own[0][0] for own in spells.values()), default=None)
    members = []
    for symbol, bars in delivery.bars.items():
        before: list[Spell] = [(date.min, record_start)] if symbol in candidates else []
        members.append((bars.quoted_days, before + spells.get(symbol, [])))
    trading_days = find_trading_days(members)
    if not len(trading_days):
        raise _no_members(step, delivery)
    return trading_days


def _no_members(step: Step, delivery: Delivery) -> UserError:
    priced = some([symbol for symbol, bars in delivery.bars.items() if bars]) or "no symbol"
    if step.settings.members:
        return UserError(
            f"No symbol in {step.settings.members} has a price while it is a member. "
            f"It lists {some(sorted(delivery.roster.spells or {})) or 'no dated spell'}, and there are prices for "
            f"{priced}. Check the spelling and the dates."
        )
    return UserError(
        f"No member has a price: there are prices for {priced} only. "
        "Check `symbols`, `start` and `end`. A benchmark is a member only if `symbols` names it."
    )
