"""Which of ingest's settings were edited since the universe was last built."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter

from eigenmart.settings.attributes import AttributeFiles
from eigenmart.tasks.ingest.context import IngestContext

# These decide which bars a symbol has.
READING = (
    "prices",
    "start",
    "end",
    "symbol",
    "date_order",
    "columns",
    "returns",
    "evening_stamps",
    "renames",
    "renames_columns",
)
# These also decide which symbols are loaded.
SELECTION = (*READING, "symbols", "members", "members_columns", "members_end", "benchmark", "portfolios.cash_symbol")
# These say how the other small files are read.
OTHER_COLUMNS = ("sectors_columns", "overrides_columns", "fx_columns")


def edited_settings(step: IngestContext) -> dict[str, Any]:
    """Each one's earlier value, as JSON has it. Empty in a first build."""
    last_build = step.query("ingest/last_build")["settings"]
    before = json.loads(last_build.item()) if len(last_build) else {}
    now = json.loads(step.declaration.settings_json(step.settings))
    if before:
        before = dict.fromkeys([*SELECTION, *OTHER_COLUMNS]) | before  # an earlier version lacks the newer ones
    return {name: before[name] for name in now.keys() & before.keys() if before[name] != now[name]}


def reads_other_attributes(step: IngestContext, edited: Mapping[str, Any]) -> bool:
    """Returns whether other files, columns or rows of `attributes` are read. `max_age` changes none of those."""
    if "attributes" not in edited:
        return False
    before = TypeAdapter(AttributeFiles).validate_python(edited["attributes"])
    now = step.settings.attributes
    return [(own.file, own.columns, own.where) for own in before] != [(own.file, own.columns, own.where) for own in now]
