"""Brings a universe's input tables, with its calendar and coverage, up to date. It runs every night."""

from collections import Counter
from datetime import date, timedelta

import numpy as np
import polars as pl

from eigenmart.tasks.changes import SETTINGS
from eigenmart.tasks.context import IngestContext, Lateness
from eigenmart.tasks.ingest import daily_facts, facts
from eigenmart.tasks.ingest.edits import READING, SELECTION, edited_settings
from eigenmart.tasks.ingest.fingerprints import renew_fingerprints
from eigenmart.tasks.ingest.inputs import Inputs, settle_inputs
from eigenmart.tasks.ingest.losses import review_lost_bars, review_lost_rows
from eigenmart.tasks.ingest.price_writer import PriceWriter
from eigenmart.tasks.ingest.received import Received, receive_files
from eigenmart.tasks.step import Step


def ingest(step: IngestContext) -> None:
    until, edited = min(filter(None, (step.as_of, step.settings.end)), default=None), edited_settings(step)
    stored_days = step.read("trading_days")["date"].to_numpy()
    stored_until: date = stored_days[-1].item() if len(stored_days) else date.min
    if step.settings.is_yahoo:
        # Importing yfinance takes time that users of files need not spend.
        from eigenmart.tasks.ingest.yahoo import receive_yahoo

        received = receive_yahoo(step, until, edited)
    else:
        received = receive_files(step, until)
    inputs = settle_inputs(step, received)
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

    def cause_of_revision(symbol: str) -> str:
        if reasons and symbol in unchanged:
            return reasons[0]
        return SETTINGS if edited.keys() & READING else "corrected prices"

    share_prices = facts.share_prices(step, inputs)
    writer = PriceWriter(step, inputs, stored_until, cause_of_revision)
    writer.write(set() if reasons else unchanged)
    review_lost_bars(step, received, inputs, writer.lost, edited)
    step.write("trading_days", pl.DataFrame({"date": inputs.trading_days}))
    daily_facts.write_trading_weeks(step, inputs)
    daily_facts.write_coverage(step, inputs)
    facts.write_universe(step, inputs)
    facts.write_symbols(step, inputs)
    facts.write_memberships(step, inputs, since=stored_until + timedelta(days=1))
    facts.write_holdings(step, inputs)
    facts.report_revalued_shares(step, inputs, share_prices)
    facts.write_problems(step, inputs, received.failures)
    if received.checked_through:
        step.lateness = Lateness(received.checked_through, _count_late_closes(received, inputs))


def _count_late_closes(received: Received, inputs: Inputs) -> int:
    """Days after the last trading day on which half of the members' exchanges had a session."""
    members = sorted(inputs.members & received.late_days.keys())
    sessions = Counter(
        day
        for symbol in members
        for day in {*received.late_days[symbol], *received.bars[symbol].between(inputs.last_day, None).date.tolist()}
    )
    return sum(day > inputs.last_day and 2 * n >= len(members) for day, n in sessions.items())


INGEST = Step(
    name="ingest",
    work=ingest,
    settings=(
        *SELECTION,
        "days_per_year",
        "decimal",
        "holdings",
        "indicator_studies",
        "is_yahoo",
        "overrides",
        "quality",
        "sectors",
        "simulated",
    ),
    writes=(
        "coverage",
        "data_issues",
        "holdings",
        "membership_records",
        "memberships",
        "overrides",
        "price_scales",
        "prices",
        "symbol_problems",
        "symbols",
        "trading_days",
        "trading_weeks",
        "universes",
    ),
)
