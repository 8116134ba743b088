"""The user's outside numbers, as far as they were known by the last trading day and had not expired."""

from collections.abc import Mapping
from datetime import date
from typing import Any

import polars as pl

from eigenmart.errors import UserError
from eigenmart.prices.names import Names, refuse_two_spellings
from eigenmart.prices.spelling import speller
from eigenmart.settings.attributes import AttributeFile, MaxAge
from eigenmart.tasks.ingest.context import IngestContext
from eigenmart.tasks.ingest.edits import reads_other_attributes
from eigenmart.tasks.ingest.expiry import find_expiries
from eigenmart.tasks.ingest.expiry_notes import note_expiries
from eigenmart.tasks.ingest.inputs import Inputs
from eigenmart.tasks.ingest.losses import review_lost_attributes
from eigenmart.tasks.ingest.small_files import SmallFiles, refuse_repeated_attributes
from eigenmart.words import some

_KEY = ["symbol", "attribute", "date"]
_NO_VALUE = pl.lit(None, pl.Float64)


def write_attributes(step: IngestContext, inputs: Inputs, stored_until: date, edited: Mapping[str, Any]) -> None:
    """Call it after the prices are written. A bad file leaves its stored numbers, and the night goes on."""
    parts, refused = [], []
    files_by_attribute: dict[str, str] = {}
    for entry in step.settings.attributes:
        try:
            values = _read_values(step, inputs, entry, files_by_attribute, edited)
        except UserError as error:
            step.warn(f"{error} The stored attributes of that file stay as they were, until they expire.")
            refused.append(entry)
            continue
        files_by_attribute |= dict.fromkeys(values["attribute"].unique(), entry.file)
        rows = _with_expiries(values.filter(pl.col("date") <= inputs.last_day), inputs, entry.max_age)
        note_expiries(step.note_about(entry.file), entry, rows, inputs, stored_until)
        parts.append(_within_listings(step, inputs, rows))
    if refused:
        parts.append(_stored_rows(step, inputs, refused, list(files_by_attribute), stored_until))
    if step.write("attributes", parts):
        day = step.store.first_changed_day("attributes", step.universe)
        step.changes.add("attributes", "attributes" if day <= stored_until else "new days", day)


def _read_values(
    step: IngestContext,
    inputs: Inputs,
    entry: AttributeFile,
    files_by_attribute: Mapping[str, str],
    edited: Mapping[str, Any],
) -> pl.DataFrame:
    """Returns all of the file's values under the latest tickers, in order of date."""
    file, note = entry.file, step.note_about(entry.file)
    rows = SmallFiles(step.home, step.settings, step.note_about).attributes(entry)
    refuse_repeated_attributes(file, rows, files_by_attribute)
    n_spellings = rows["symbol"].n_unique()
    rows = Names(speller(inputs.bars), inputs.roster.tickers).of(rows, "date")
    if rows["symbol"].n_unique() < n_spellings:
        refuse_two_spellings(rows.filter(~pl.col("is_renamed")), _KEY, "value", file)
    priced = rows.filter(pl.col("symbol").is_in(list(inputs.bars)))
    if priced.is_empty():
        listed = some(rows["symbol"].unique().sort().to_list()) or "none"
        raise UserError(f"No symbol in {file} has prices. It has numbers for {listed}.")
    if unpriced := sorted(set(rows["symbol"].unique()) - inputs.bars.keys()):
        note(f"passed over, as symbols with no prices: {some(unpriced)}.")
    if not reads_other_attributes(step, edited):
        review_lost_attributes(step, file, priced, inputs, edited)
    # Symbols with no prices still count towards the usual gap. Else a later listing would change earlier expiries.
    return rows.sort("date", ~pl.col("is_renamed"), "value").select(*_KEY, "value")


def _with_expiries(values: pl.DataFrame, inputs: Inputs, max_age: MaxAge | None) -> pl.DataFrame:
    """Adds a row with no value on each day on which a value expires. Only those rows have a `max_age`."""
    expiries = [
        find_expiries(rows, inputs.trading_days, max_age).with_columns(attribute=pl.lit(name))
        for (name,), rows in values.partition_by("attribute", as_dict=True).items()
    ]
    rows = pl.concat([values.with_columns(max_age=pl.lit(None, pl.Int64)), *expiries], how="diagonal")
    return rows.sort("date", maintain_order=True)


def _within_listings(step: IngestContext, inputs: Inputs, rows: pl.DataFrame) -> pl.DataFrame:
    """Starts each symbol's values with its first bar, and ends them when another company takes its ticker."""
    first_bars = pl.DataFrame(
        [(symbol, bars.date[0].item()) for symbol, bars in inputs.bars.items()], ["symbol", "first_bar"], orient="row"
    )
    # Of what was known before a symbol's first bar, the latest holds from that bar.
    known = rows.join(first_bars, on="symbol", maintain_order="left")
    known = known.select("symbol", "attribute", pl.max_horizontal("date", "first_bar").alias("date"), "value")
    handovers = step.query("ingest/handovers").join(known.group_by(_KEY[:2]).agg(first=pl.min("date")), on="symbol")
    ends = handovers.filter(pl.col("first") < pl.col("date")).select(*_KEY, value=_NO_VALUE)
    return pl.concat([ends, known]).unique(_KEY, keep="last").sort("attribute", "date", "symbol")


def _stored_rows(
    step: IngestContext, inputs: Inputs, refused: list[AttributeFile], renewed: list[str], stored_until: date
) -> pl.DataFrame:
    """Returns the stored attributes that no file gave tonight. They go on ageing, or a lost file would feed orders."""
    stored = step.read("attributes", until=inputs.last_day).filter(~pl.col("attribute").is_in(renewed))
    in_force = stored.unique(_KEY[:2], keep="last").drop_nulls("value").select(*_KEY[:2], known_on="date")
    # The table does not say which file gave an attribute, so the strictest limit of the refused files counts.
    aged = pl.concat(_with_expiries(stored.drop_nulls("value"), inputs, entry.max_age) for entry in refused)
    expiries = aged.drop_nulls("max_age").join(in_force, on=_KEY[:2]).filter(pl.col("date") > pl.col("known_on"))
    expiries = expiries.sort("date").unique(_KEY[:2], keep="first").drop("known_on")
    note = step.note_about(some([entry.file for entry in refused]))
    note_expiries(note, refused[0], aged.unique(_KEY), inputs, stored_until)
    return pl.concat([stored, expiries], how="diagonal").select(*_KEY, "value")
