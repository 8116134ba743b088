"""Brings a universe's input tables, with its calendar and coverage, up to date. It runs every night."""

from collections import Counter
from contextlib import AbstractContextManager, nullcontext
from datetime import date, timedelta
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from eigenmart.tasks.book_files import Handover
from eigenmart.tasks.changes import SETTINGS
from eigenmart.tasks.ingest import daily_facts, facts
from eigenmart.tasks.ingest.attributes import write_attributes
from eigenmart.tasks.ingest.context import IngestContext, Lateness
from eigenmart.tasks.ingest.delistings import write_delistings
from eigenmart.tasks.ingest.edits import OTHER_COLUMNS, READING, SELECTION, edited_settings
from eigenmart.tasks.ingest.fingerprints import renew_fingerprints
from eigenmart.tasks.ingest.inputs import Inputs, settle_inputs
from eigenmart.tasks.ingest.losses import review_lost_bars, review_lost_rows
from eigenmart.tasks.ingest.price_writer import PriceWriter
from eigenmart.tasks.ingest.rates import quotes_for_books, settle_rates
from eigenmart.tasks.ingest.received import Received, receive_files
from eigenmart.tasks.ingest.renames import write_renames
from eigenmart.tasks.ingest.sectors import write_sector_history
from eigenmart.tasks.ingest.upcoming_holidays import write_upcoming_holidays
from eigenmart.tasks.ingest.yahoo_stored import receive_stored
from eigenmart.tasks.step import Step


def ingest(step: IngestContext) -> None:
    edited = edited_settings(step)
    stored_days = step.read("trading_days")["date"].to_numpy()
    stored_until: date = stored_days[-1].item() if len(stored_days) else date.min
    with _receiving(step, edited) as received:
        inputs = settle_inputs(step, received)
        conversion = settle_rates(step, inputs, stored_until)
    review_lost_rows(step, inputs, edited)

    has_new_selection = bool(edited.keys() & SELECTION)
    new_days = inputs.trading_days[inputs.trading_days > np.datetime64(stored_until)]
    step.changes.add("trading_days", "new days", min(new_days.tolist(), default=None))
    # Why bars that the source has not changed may be cleaned differently tonight.
    reasons = list(step.own_causes)
    first_moved: date = min(np.setxor1d(stored_days, inputs.trading_days).tolist(), default=date.max)
    if first_moved <= stored_until:
        reasons.insert(0, SETTINGS if has_new_selection else "corrected prices")
        step.changes.add("trading_days", reasons[0], first_moved)

    unchanged = renew_fingerprints(step, inputs.bars, stored_until)
    own_reasons = (
        dict.fromkeys(daily_facts.write_holidays(step, inputs, stored_until), "corrected prices")
        | dict.fromkeys(conversion.revised, "exchange rates")
        | dict.fromkeys(facts.relisted_symbols(step, inputs), "listings")
    )

    def cause_of_revision(symbol: str) -> str:
        if symbol in unchanged:
            return reasons[0] if reasons else own_reasons.get(symbol, "corrected prices")
        return SETTINGS if edited.keys() & READING else "corrected prices"

    writer = PriceWriter(step, inputs, conversion, stored_until, cause_of_revision)
    writer.write(set() if reasons else unchanged - own_reasons.keys())
    review_lost_bars(step, received, inputs, writer.lost, edited)
    step.write("trading_days", pl.DataFrame({"date": inputs.trading_days}))
    daily_facts.write_trading_weeks(step, inputs)
    daily_facts.write_coverage(step, inputs)
    facts.write_universe(step, inputs)
    facts.write_symbols(step, inputs, write_sector_history(step, inputs))
    write_renames(step, inputs.roster.tickers, inputs.bars)
    write_delistings(step, inputs)
    write_attributes(step, inputs, stored_until, edited)
    facts.write_memberships(step, inputs, since=stored_until + timedelta(days=1))
    facts.write_problems(step, inputs, received.failures)
    holidays = write_upcoming_holidays(step, inputs)
    if received.checked_through:
        step.lateness = _lateness(received, inputs, received.checked_through, holidays)
    else:
        step.lateness = step.lateness_by_the_clock(inputs.trading_days.tolist(), holidays)
    rate_quotes = partial(quotes_for_books, step, inputs.listings.currency, inputs.trading_days[0].item())
    checked_through = step.lateness.checked_through
    step.handover = Handover(inputs.roster.book_reader, step.as_of, checked_through, stored_until, rate_quotes)


def _receiving(step: IngestContext, edited: dict[str, Any]) -> AbstractContextManager[Received]:
    until = min(filter(None, (step.as_of, step.settings.end)), default=None)
    if not step.settings.is_yahoo:
        return nullcontext(receive_files(step, until))
    if step.is_offline:
        return nullcontext(receive_stored(step, until))
    # Importing yfinance takes time that users of files need not spend.
    from eigenmart.tasks.ingest.yahoo import receive_yahoo

    return receive_yahoo(step, until, edited)


def _lateness(received: Received, inputs: Inputs, checked_through: date, holidays: set[date]) -> Lateness:
    """A close is late if its day is over in every market, and half of the members' exchanges had a session."""
    members = sorted(inputs.members & received.late_days.keys())
    for symbols in inputs.listings.by_time_zone(filter(inputs.bars.__contains__, members)).values():
        checked_through = min(checked_through, max(received.over[symbol] for symbol in symbols))
    sessions = Counter(
        day
        for symbol in members
        for day in {*received.late_days[symbol], *received.bars[symbol].between(inputs.last_day, None).date.tolist()}
        if day not in holidays
    )
    is_due = [inputs.last_day < day <= checked_through and 2 * n >= len(members) for day, n in sessions.items()]
    return Lateness(checked_through, sum(is_due))


INGEST = Step(
    name="ingest",
    work=ingest,
    settings=(
        *SELECTION,
        *OTHER_COLUMNS,
        "attributes",
        "books_as_read",
        "currency",
        "days_per_year",
        "decimal",
        "fx",
        "indicator_studies",
        "is_yahoo",
        "listings",
        "overrides",
        "portfolio_names",
        "quality",
        "sectors",
        "simulated",
    ),
    # As the last run left them, to load the prices of what was held.
    reads=("book_positions", "book_snapshots", "holdings"),
    writes=(
        "attributes",
        "coverage",
        "data_issues",
        "delistings",
        "fx_rates",
        "holidays",
        "membership_records",
        "memberships",
        "overrides",
        "price_scales",
        "prices",
        "renames",
        "sector_history",
        "symbol_problems",
        "symbols",
        "trading_days",
        "trading_weeks",
        "universes",
        "upcoming_holidays",
    ),
)
