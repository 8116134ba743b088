"""The user's outside numbers, as far as they were known by the last trading day."""

from collections.abc import Collection
from datetime import date

import polars as pl

from eigenmart.errors import UserError
from eigenmart.prices.spelling import speller
from eigenmart.readers import read_attributes
from eigenmart.tasks.context import IngestContext
from eigenmart.tasks.ingest.books.files import failing_alone
from eigenmart.tasks.ingest.inputs import Inputs
from eigenmart.tasks.ingest.losses import review_lost_attributes
from eigenmart.tasks.ingest.names import Names, refuse_two_spellings
from eigenmart.words import some

_KEY = ["symbol", "attribute", "date"]


def write_attributes(step: IngestContext, inputs: Inputs, stored_until: date, edited: Collection[str]) -> None:
    """Call it after the prices are written. A bad file leaves the stored numbers, and the night goes on."""
    file = step.settings.attributes
    try:
        with failing_alone(file or "", "symbol, known and numbers"):
            rows = [_known_rows(step, inputs, file, edited)] if file else []
    except UserError as error:
        step.warn(f"{error} The stored attributes stay as they were.")
        return
    if step.write("attributes", rows):
        day = step.store.first_changed_day("attributes", step.universe)
        step.changes.add("attributes", "attributes" if day <= stored_until else "new days", day)


def _known_rows(step: IngestContext, inputs: Inputs, file: str, edited: Collection[str]) -> pl.DataFrame:
    settings = step.settings
    path, note = step.home / file, step.note_about(file)
    rows = read_attributes(path, date_order=settings.date_order, decimal=settings.decimal, note=note)
    n_spellings = rows["symbol"].n_unique()
    rows = Names(speller(inputs.bars), inputs.roster.tickers).of(rows, "date")
    if rows["symbol"].n_unique() < n_spellings:
        refuse_two_spellings(rows.filter(~pl.col("is_renamed")), _KEY, "value", file)
    first_bars = pl.DataFrame(
        [(symbol, bars.date[0].item()) for symbol, bars in inputs.bars.items()], ["symbol", "first_bar"], orient="row"
    )
    priced = rows.join(first_bars, on="symbol")
    if priced.is_empty():
        listed = some(rows["symbol"].unique().sort().to_list()) or "none"
        raise UserError(f"No symbol in {file} has prices. It has numbers for {listed}.")
    if unpriced := sorted(set(rows["symbol"].unique()) - inputs.bars.keys()):
        note(f"passed over, as symbols with no prices: {some(unpriced)}.")
    review_lost_attributes(step, file, priced, inputs, edited)
    # Of what was known before a symbol's first bar, the latest holds from that bar.
    known = priced.filter(pl.col("date") <= inputs.last_day).sort("date", ~pl.col("is_renamed"), "value")
    known = known.select("symbol", "attribute", pl.max_horizontal("date", "first_bar").alias("date"), "value")
    handovers = step.query("ingest/handovers").join(known.group_by(_KEY[:2]).agg(first=pl.min("date")), on="symbol")
    ends = handovers.filter(pl.col("first") < pl.col("date")).select(*_KEY, value=pl.lit(None, pl.Float64))
    return pl.concat([ends, known]).unique(_KEY, keep="last").sort("attribute", "date", "symbol")
