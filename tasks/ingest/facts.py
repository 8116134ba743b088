"""Writes the small tables that describe a universe, and finds what their changes mean for the analyses."""

from datetime import date

import numpy as np
import polars as pl

from eigenmart.trading_days import infer_days_per_year
from tasks.ingest.changes import Changes
from tasks.ingest.universe import Universe
from tasks.step import Step
from tasks.words import some


def write_universe(step: Step, universe: Universe, changes: Changes) -> None:
    settings = step.settings
    facts = {
        "source": "yahoo" if settings.is_yahoo else "files",
        "benchmark": universe.roster.benchmark,
        "days_per_year": settings.days_per_year or infer_days_per_year(universe.trading_days),
        "uses_survivors": not universe.roster.has_leavers,
        "is_simulated": settings.simulated,
    }
    used_survivors = step.read("universes")["uses_survivors"].first()
    if step.write("universes", pl.DataFrame([facts])).retired:
        changes.add("new days" if used_survivors == facts["uses_survivors"] else "membership", date.min)
    if settings.members and facts["uses_survivors"]:
        step.note(f"No member ever leaves in {settings.members}, so history holds only today's survivors.")


def write_symbols(step: Step, universe: Universe, changes: Changes) -> None:
    sectors = universe.roster.sectors
    rows = pl.DataFrame({"symbol": list(universe.bars)}).join(sectors, on="symbol", how="left")
    if step.settings.sectors and not sectors["symbol"].is_in(list(universe.bars)).any():
        step.note(f"No symbol in {step.settings.sectors} has prices. Check their spelling.")
    both = rows.join(step.read("symbols"), on="symbol", suffix="_stored")
    if both["sector"].ne_missing(both["sector_stored"]).any():
        changes.add("sectors", date.min)
    step.write("symbols", rows)


def write_memberships(step: Step, universe: Universe, changes: Changes, since: date) -> None:
    """Without a membership file, a listing from `since` on is only part of the new days."""
    spells = [(symbol, *spell) for symbol, own in universe.spells.items() for spell in own]
    stored = step.read("memberships")
    moved = _entries_and_exits(spells) ^ _entries_and_exits(stored.rows())
    # A member with no prices is in no analysis.
    first = min((day for symbol, day, _ in moved if symbol in universe.bars), default=None)
    if first and (step.settings.members or first < since):
        changes.add("membership", first)
    step.write("memberships", pl.DataFrame(spells, schema=stored.schema, orient="row"))


def _entries_and_exits(spells: list[tuple[str, date, date | None]]) -> set[tuple[str, date, bool]]:
    entries = {(symbol, start, True) for symbol, start, _ in spells}
    return entries | {(symbol, end, False) for symbol, _, end in spells if end}


def write_holdings(step: Step, universe: Universe, changes: Changes) -> None:
    last_day = universe.last_day
    rows = universe.roster.holdings.with_columns(
        pl.col("date").fill_null(last_day), is_dated=pl.col("date").is_not_null()
    ).filter(pl.col("date") <= last_day)

    def positions(holdings: pl.DataFrame) -> set[tuple[date, str, bool, str, float]]:
        day = pl.when("is_dated").then("date").otherwise(last_day)
        return set(holdings.select(day, "symbol", "is_dated", "unit", "amount").rows())

    stored = positions(step.read("holdings"))
    if step.write("holdings", rows):
        changes.add("holdings", min((row[0] for row in stored ^ positions(rows)), default=None))


def write_problems(step: Step, universe: Universe, failures: dict[str, str]) -> None:
    roster, members = universe.roster, universe.members
    problems = [(symbol, "failed", reason) for symbol, reason in failures.items()]
    needed = members | roster.extras(universe.last_day) | set(roster.symbols or [])
    for symbol in sorted(needed - failures.keys()):
        if symbol not in universe.bars:
            problems.append((symbol, "no_prices", "The source has no prices for it."))
        elif symbol in members or symbol not in universe.spells:
            bars = universe.bars[symbol]
            last_bar = bars.date[-1] if np.isfinite(bars.close[-1]) else bars.quoted_days[-1]
            days_behind = len(universe.trading_days) - np.searchsorted(universe.trading_days, last_bar, "right")
            if days_behind >= step.settings.quality.stale_after_days:
                problems.append((symbol, "stale", f"Its last bar is dated {last_bar}."))
    step.write("symbol_problems", pl.DataFrame(problems, schema=["symbol", "kind", "reason"], orient="row"))

    first_day = universe.trading_days[0].item()
    past = [symbol for symbol, spells in universe.spells.items() if (spells[-1][1] or date.min) > first_day]
    if lost := sorted(set(past) - universe.bars.keys()):
        step.note(f"Past members with no prices, so history leans towards survivors: {some(lost, 3)}.")
