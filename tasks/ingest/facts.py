"""Writes the small tables that describe a universe, and finds what their changes mean for the analyses."""

from datetime import date

import numpy as np
import polars as pl

from eigenmart.prices.exchanges import Listing
from eigenmart.tasks.changes import SETTINGS
from eigenmart.tasks.ingest.context import IngestContext
from eigenmart.tasks.ingest.inputs import Inputs
from eigenmart.words import some


def write_universe(step: IngestContext, inputs: Inputs) -> None:
    settings = step.settings
    facts = {
        "source": "yahoo" if settings.is_yahoo else "files",
        "benchmark": inputs.roster.benchmark,
        "days_per_year": step.read("trading_weeks")["days_per_year"][-1],
        "uses_survivors": not inputs.roster.has_leavers or step.read("coverage")["is_incomplete"].any(),
        "is_simulated": settings.simulated,
        "currency": inputs.listings.currency,
    }
    if any(stored != facts["benchmark"] for stored in step.read("universes")["benchmark"]):
        step.changes.add("universes.benchmark", SETTINGS, date.min)
    step.write("universes", pl.DataFrame([facts]))
    if settings.members and not inputs.roster.has_leavers:
        step.note(f"No member ever leaves in {settings.members}, so history holds only today's survivors.")


def write_symbols(step: IngestContext, inputs: Inputs, labels: pl.DataFrame) -> None:
    """`labels` has the name, sector and industry of some."""
    listings = [(symbol, *listing) for symbol, listing in inputs.listings.by_symbol.items()]
    rows = pl.DataFrame(listings, schema=dict.fromkeys(["symbol", *Listing._fields], pl.String), orient="row")
    step.write("symbols", rows.join(labels, on="symbol", how="left"))


def relisted_symbols(step: IngestContext, inputs: Inputs) -> set[str]:
    """Those whose returns are now in another currency, or on another market's days."""
    stored = {symbol: Listing(*own) for symbol, *own in step.read("symbols", ["symbol", *Listing._fields]).iter_rows()}
    now = inputs.listings.by_symbol
    both = stored.keys() & now.keys()
    cause = next(iter(step.own_causes), "listings")
    if any(stored[symbol].time_zone != now[symbol].time_zone for symbol in both):
        step.changes.add("symbols.time_zone", cause, date.min)
    if step.read("universes")["currency"].to_list() != [inputs.listings.currency]:
        return set(now)
    return {symbol for symbol in both if stored[symbol] != now[symbol]}


def write_memberships(step: IngestContext, inputs: Inputs, since: date) -> None:
    """Without a membership file, a symbol that is first listed on `since` or later counts as new days."""
    spells = [(symbol, *spell) for symbol, own in inputs.spells.items() for spell in own]
    stored = step.read("memberships")
    moved = _entries_and_exits(spells) ^ _entries_and_exits(stored.rows())
    # A member with no prices is in no analysis.
    first = min((day for symbol, day, _ in moved if symbol in inputs.bars), default=None)
    if first and (step.settings.members or first < since):
        step.changes.add("memberships", "membership", first)
    step.write("memberships", pl.DataFrame(spells, schema=stored.schema, orient="row"))


def _entries_and_exits(spells: list[tuple[str, date, date | None]]) -> set[tuple[str, date, bool]]:
    entries = {(symbol, start, True) for symbol, start, _ in spells}
    return entries | {(symbol, end, False) for symbol, _, end in spells if end}


def write_problems(step: IngestContext, inputs: Inputs, failures: dict[str, str]) -> None:
    roster, members = inputs.roster, inputs.members
    problems = [(symbol, "failed", reason) for symbol, reason in failures.items()]
    needed = members | roster.extras(inputs.last_day) | set(roster.symbols or [])
    # The user has said what became of these.
    settled = set(step.read("delistings").filter(pl.col("back_on").is_null()).drop_nulls("final_return")["symbol"])
    for symbol in sorted(needed - failures.keys() - settled):
        if symbol not in inputs.bars:
            problems.append((symbol, "no_prices", "The source has no prices for it."))
        elif symbol in members or symbol not in inputs.spells:
            bars = inputs.bars[symbol]
            last_bar = bars.date[-1] if np.isfinite(bars.close[-1]) else bars.quoted_days[-1]
            days = inputs.days_of(symbol)
            if len(days) - np.searchsorted(days, last_bar, "right") >= step.settings.quality.stale_after_days:
                problems.append((symbol, "stale", f"Its last bar is dated {last_bar}."))
    step.write("symbol_problems", pl.DataFrame(problems, schema=["symbol", "kind", "reason"], orient="row"))

    first_day = inputs.trading_days[0].item()
    past = [symbol for symbol, spells in inputs.spells.items() if (spells[-1][1] or date.min) > first_day]
    if lost := sorted(set(past) - inputs.bars.keys()):
        step.note(f"Past members with no prices, so history leans towards survivors: {some(lost, 3)}.")
