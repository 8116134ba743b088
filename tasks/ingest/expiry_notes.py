"""Says which attributes have expired, and which have too short a record to show how long their values hold."""

from collections import defaultdict
from collections.abc import Callable
from datetime import date

import polars as pl

from eigenmart.readers.column_setting import inline_table
from eigenmart.settings.attributes import AttributeFile
from eigenmart.tasks.ingest.expiry import LIMIT_WITHOUT_GAP
from eigenmart.tasks.ingest.inputs import Inputs
from eigenmart.words import count, some

# A member that has had no bar for this many days is gone, and is not expected to get new values.
_DAYS_UNTIL_GONE = 15


def note_expiries(
    note: Callable[[str], None], entry: AttributeFile, rows: pl.DataFrame, inputs: Inputs, stored_until: date
) -> None:
    """`rows` are the values of the entry's attributes, and their expiries, which have a `max_age` and no value."""
    recently = inputs.trading_days[-_DAYS_UNTIL_GONE:][0]
    members = [symbol for symbol in inputs.members & inputs.bars.keys() if inputs.bars[symbol].date[-1] >= recently]
    latest = (
        rows.filter(pl.col("symbol").is_in(pl.Series(members, dtype=pl.String).implode()))
        .sort("date")
        .group_by("attribute", "symbol")
        .agg(pl.last("date", "max_age"), n_values=pl.col("value").count())
        .sort("attribute", "symbol")
    )
    # Attributes of one file often share their dates, and then they share a sentence.
    names_by_sentence = defaultdict(list)
    for (name,), symbols in latest.partition_by("attribute", as_dict=True).items():
        if sentence := _state(entry, symbols, stored_until):
            names_by_sentence[sentence].append(name)
    for sentence, names in names_by_sentence.items():
        note(f"the values of {some(names)} {sentence}")


def _state(entry: AttributeFile, latest: pl.DataFrame, stored_until: date) -> str | None:
    """`latest` has each member's last row of one attribute."""
    expired = latest.drop_nulls("max_age").sort("date", "symbol")
    if 2 * len(expired) > len(latest):
        day, limit = expired.select("date", "max_age").row(-1)
        return (
            f"have expired for {len(expired):,} of {count(len(latest), 'member')}, the last on {day}, because they are "
            f"over {count(limit, 'trading day')} old. Bring the file up to date. {_how_to_extend(entry, limit)}"
        )
    if entry.max_age is not None:
        return None
    if 2 * (latest["n_values"] == 1).sum() > len(latest):
        return (
            f"have only one date for most members, so no usual gap is known, and they expire after {LIMIT_WITHOUT_GAP} "
            f"trading days. To choose the limit, {_advice(entry, 21)}"
        )
    if len(newly := expired.filter(pl.col("date") > stored_until)):
        return (
            f"have expired for {some(newly['symbol'].to_list())}, after {count(newly['max_age'][-1], 'trading day')} "
            f"with no new value. {_how_to_extend(entry, newly['max_age'][-1])}"
        )
    return None


def _how_to_extend(entry: AttributeFile, limit: int) -> str:
    return f"If the values hold for longer, {_advice(entry, max(1, 2 * limit))}"


def _advice(entry: AttributeFile, max_age: int) -> str:
    line = inline_table(entry.model_copy(update={"max_age": max_age}).model_dump(exclude_none=True))
    return f'write the entry in `attributes` as {line}, with your own number of trading days or "never".'
