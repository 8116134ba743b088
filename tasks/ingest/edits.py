"""Which of ingest's settings were edited since the universe was last built."""

import json
from typing import Any

from eigenmart.tasks.context import IngestContext

# These decide which bars a symbol has.
READING = ("prices", "start", "end", "symbol", "date_order", "columns", "returns", "evening_stamps", "renames")
# These also decide which symbols are loaded.
SELECTION = (*READING, "symbols", "members", "members_columns", "members_end", "benchmark")


def edited_settings(step: IngestContext) -> dict[str, Any]:
    """Each one's earlier value, as JSON has it. Empty in a first build."""
    last_build = step.query("ingest/last_build")["settings"]
    before = json.loads(last_build.item()) if len(last_build) else {}
    now = json.loads(step.declaration.settings_json(step.settings))
    if before:
        before = dict.fromkeys(SELECTION) | before  # an earlier version lacks the newer ones
    return {name: before[name] for name in now.keys() & before.keys() if before[name] != now[name]}
