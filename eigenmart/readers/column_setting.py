"""A setting that names a file's columns, and the settings line that a refusal offers for it."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

# For each role a header, a position counted from 1, or "" for none.
ColumnMap = Mapping[str, str | int]


@dataclass(frozen=True)
class ColumnSetting:
    name: str = "columns"
    columns: ColumnMap = field(default_factory=dict)  # what the user has set so far
    # The other keys of the file's entry in `attributes`, where the setting stands inside such an entry.
    entry: Mapping[str, object] = field(default_factory=dict)

    def advice(self, **roles: str | int) -> str:
        """Returns words such as `set columns = { symbol = "..." }`, which keep what the user has set already."""
        columns = {**self.columns, **roles}
        if self.entry:
            entry = {**self.entry, self.name: columns} if columns else self.entry
            return f"write the file's entry in `attributes` as {inline_table(entry)}"
        return f"set {self.name} = {inline_table(columns)}"


PLAIN_COLUMNS = ColumnSetting()


def inline_table(values: Mapping[str, object]) -> str:
    """Writes the values as TOML does on one line."""
    pairs = (
        f"{key if re.fullmatch('[A-Za-z0-9_-]+', key) else json.dumps(key, ensure_ascii=False)} = "
        f"{inline_table(value) if isinstance(value, Mapping) else json.dumps(value, ensure_ascii=False)}"
        for key, value in values.items()
    )
    return f"{{ {', '.join(pairs)} }}"
