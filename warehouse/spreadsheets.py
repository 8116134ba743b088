"""Keeps text from being taken for a formula when a spreadsheet opens a CSV file."""

import re

from duckdb import DuckDBPyRelation

from eigenmart.warehouse.quoting import quote_name, quote_text

# The first characters that OWASP lists for CSV injection. Python and DuckDB read this pattern alike.
_FORMULA = r"^([\t\r]|\s*[=+\-@])"


def as_inert(text: str) -> str:
    return re.sub(_FORMULA, r"'\1", text)


def as_inert_text(rows: DuckDBPyRelation) -> DuckDBPyRelation:
    """Every column as text, with an apostrophe before each name or text value that starts like a formula."""
    columns = []
    for position, (name, kind) in enumerate(zip(rows.columns, rows.types, strict=True), start=1):
        value = f"#{position}::varchar"
        if kind.id in ("varchar", "enum", "blob", "union", "variant"):
            value = f"regexp_replace({value}, {quote_text(_FORMULA)}, '''\\1')"
        columns.append(f"{value} as {quote_name(as_inert(name))}")
    return rows.project(", ".join(columns))
