"""Writes the spells in which symbols are gone."""

from datetime import date
from typing import Any

import polars as pl

from eigenmart.prices.delistings import Delisting, find_delistings, with_final_return
from eigenmart.tasks.ingest.context import IngestContext
from eigenmart.tasks.ingest.inputs import Inputs


def write_delistings(step: IngestContext, inputs: Inputs) -> None:
    # A file in which members do leave is believed when it says that one has not.
    spells = inputs.spells if inputs.roster.has_leavers else {}
    found = {
        symbol: list(find_delistings(bars.quoted_days, inputs.days_of(symbol), spells.get(symbol, [])))
        for symbol, bars in inputs.bars.items()
    }
    finals = step.read("overrides", ["symbol", "date", "final_return"]).drop_nulls()
    for symbol, day, final in finals.iter_rows():
        found[symbol] = with_final_return(found[symbol], day, final, inputs.bars[symbol], inputs.trading_days)
    rows = [(symbol, *delisting) for symbol, own in found.items() for delisting in own]

    stored = step.read("delistings", ["symbol", *Delisting._fields])
    for _, day, final in _events(rows) ^ _events(stored.rows()):
        step.changes.add("delistings", "delistings" if final is None else "overrides", day)
    step.write("delistings", pl.DataFrame(rows, schema=stored.schema, orient="row"))


def _events(rows: list[tuple[Any, ...]]) -> set[tuple[str, date, float | None]]:
    gone = {(symbol, gone_on, final) for symbol, gone_on, _, _, final in rows}
    return gone | {(symbol, back_on, None) for symbol, _, back_on, *_ in rows if back_on}
