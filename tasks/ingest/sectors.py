"""Each symbol's sector, industry, company and ISIN over time. No row holds before its own date."""

from datetime import date

import polars as pl

from eigenmart.readers.sectors import GROUPINGS, IDENTIFIERS, LABELS
from eigenmart.tasks.ingest.context import IngestContext
from eigenmart.tasks.ingest.inputs import Inputs


def write_sector_history(step: IngestContext, inputs: Inputs) -> pl.DataFrame:
    """Returns each symbol's name, sector and industry as of the last day. Call it before `symbols` is written."""
    known = inputs.roster.sectors.filter(pl.col("symbol").is_in(list(inputs.bars)))
    if step.settings.sectors and known.is_empty():
        step.note(f"No symbol in {step.settings.sectors} has prices. Check their spelling.")
    first_day, is_past = inputs.trading_days[0].item(), pl.col("date").fill_null(date.min) <= inputs.last_day
    if known.height and known.filter(is_past).is_empty():
        step.note(f"{step.settings.sectors} starts after {inputs.last_day}, so no symbol has a sector yet.")
    # An empty cell, like a snapshot that lacks the symbol, leaves the last label in force.
    labelled = known.filter(is_past).with_columns(pl.col(LABELS).forward_fill().over("symbol"))
    days = labelled.with_columns(start_date=pl.col("date").fill_null(first_day).clip(first_day))
    days = days.unique(["symbol", "start_date"], keep="last", maintain_order=True)
    days = days.with_columns(is_dated=pl.col("date").is_not_null())
    facts = pl.col(*GROUPINGS, *IDENTIFIERS, "is_dated")
    is_change = pl.any_horizontal(facts.ne_missing(facts.shift().over("symbol")))
    rows = days.filter(is_change).with_columns(end_date=pl.col("start_date").shift(-1).over("symbol"))

    # A new symbol is a cause already.
    is_old = pl.col("symbol").is_in(sorted(inputs.bars.keys() & set(step.read("symbols", ["symbol"])["symbol"])))
    both = rows.filter(is_old), step.read("sector_history").filter(is_old)
    for grouping in (*GROUPINGS, *IDENTIFIERS):
        label = pl.col(grouping)
        changes = (own.filter(label.ne_missing(label.shift().over("symbol"))) for own in both)
        now, before = (set(own.select("start_date", "symbol", grouping).rows()) for own in changes)
        step.changes.add(f"sector_history.{grouping}", "sectors", min((row[0] for row in now ^ before), default=None))
    step.write("sector_history", rows)
    return labelled.unique("symbol", keep="last").select("symbol", "name", *GROUPINGS)
