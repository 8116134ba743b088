"""Brings a universe's input tables, those of `sql/tables/prices.sql`, up to date."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from tasks.ingest import facts
from tasks.ingest.changes import Changes
from tasks.ingest.fingerprints import renew_fingerprints
from tasks.ingest.losses import review_losses
from tasks.ingest.prices import PriceWriter
from tasks.ingest.source import deliver_files
from tasks.ingest.universe import settle_universe
from tasks.step import Step

__all__ = ["Changes", "ingest"]


def ingest(step: Step, as_of: date | None, rebuild: bool) -> Changes:
    """Read nothing dated after `as_of`. `rebuild` says that settings or code changed, so take no shortcut.

    A `UserError` may come after writes, so call this inside a transaction.
    """
    until = min(filter(None, (as_of, step.settings.end)), default=None)
    stored_days = step.read("trading_days")["date"].to_numpy()
    stored_until: date = stored_days[-1].item() if len(stored_days) else date.min
    if step.settings.is_yahoo:
        # Importing yfinance takes time that users of files need not spend.
        from tasks.ingest.yahoo import deliver_yahoo

        delivery = deliver_yahoo(step, until, rebuild)
    else:
        delivery = deliver_files(step, until)
    universe = settle_universe(step, delivery)

    changes = Changes()
    first_moved: date = min(np.setxor1d(stored_days, universe.trading_days).tolist(), default=date.max)
    is_calendar_revised = first_moved <= stored_until
    new_days = universe.trading_days[universe.trading_days > np.datetime64(stored_until)]
    changes.add("new days", min(new_days.tolist(), default=None))
    if is_calendar_revised:
        changes.add("corrected prices", first_moved)

    unchanged = renew_fingerprints(step, universe.bars, stored_until)
    writer = PriceWriter(step, universe, changes, stored_until)
    writer.write(set() if rebuild or is_calendar_revised else unchanged)
    review_losses(step, delivery, universe, writer.lost, stored_until)
    step.write("trading_days", pl.DataFrame({"date": universe.trading_days}))
    facts.write_universe(step, universe, changes)
    facts.write_symbols(step, universe, changes)
    facts.write_memberships(step, universe, changes, since=stored_until + timedelta(days=1))
    facts.write_holdings(step, universe, changes)
    facts.write_problems(step, universe, delivery.failures)
    return changes
