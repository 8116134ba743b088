"""Each symbol's name, sector, industry, company and ISIN, which may be dated."""

from pathlib import Path

import polars as pl

from eigenmart.readers.column_setting import ColumnMap, ColumnSetting
from eigenmart.readers.dates import DateOrder
from eigenmart.readers.headers import SECTORS, candidates
from eigenmart.readers.numbers import NO_VALUE
from eigenmart.readers.records import Listener, Records, ignore, read_records, refuse_disagreement

GROUPINGS = ("sector", "industry")
# Symbols that have the same value in either column are listings of one company. Different values say nothing.
IDENTIFIERS = ("company", "isin")
LABELS = ("name", *GROUPINGS, *IDENTIFIERS)


def read_sectors(
    path: Path,
    *,
    date_order: DateOrder | None = None,
    columns: ColumnMap | None = None,
    note: Listener = ignore,
    describe: Listener = ignore,
) -> pl.DataFrame:
    """One row a symbol and date: symbol, date and the `LABELS`. A row with no date holds from the start.

    With no sector column, `Industry` serves as both. `Company` is both the name and the company.
    """
    setting = ColumnSetting("sectors_columns", columns or {})
    records = read_records(path, SECTORS, (*GROUPINGS, "name", *IDENTIFIERS), setting=setting)
    if all(records.roles[role] == records.roles["symbol"] for role in LABELS if role in records.roles):
        # The ISINs are the symbols, so this header says nothing about them.
        records = read_records(path, SECTORS, (*GROUPINGS, "name", "company"), setting=setting)
    records.describe_to(describe)
    header = records.body.header
    if isinstance(setting.columns.get("symbol"), int) and not candidates(header, SECTORS):
        # With no date in its rows, nothing shows whether such a file has a header.
        note(f"the row {', '.join(header)[:80]!r} is taken for the header. If it is data, add a header above it.")
    records.refuse_unnamed()
    rows = records.rows.select("line", "symbol", *(records.text(role) for role in LABELS))
    rows = rows.with_columns(date=_dates(records, rows, date_order, note)).sort("date", maintain_order=True)
    for grouping in GROUPINGS:
        # Energy and ENERGY are one sector, spelled as it first was. So are "& Service" and "and Services".
        lower = pl.col(grouping).str.to_lowercase()
        key = lower.str.replace_all(r"s\b|\band\b|[\s&,/-]", "")
        rows = rows.with_columns(pl.when(~lower.is_in(NO_VALUE)).then(pl.col(grouping).first().over(key)))
    for identifier in IDENTIFIERS:
        lower = pl.col(identifier).str.to_lowercase()
        rows = rows.with_columns(pl.when(~lower.is_in(NO_VALUE)).then(pl.col(identifier).first().over(lower)))
    row_key = ["symbol", "date"] if rows["date"].count() else ["symbol"]
    refuse_disagreement(records, rows.drop_nulls("sector"), row_key, "sector")
    # Industries only name factors, and returns can tell twins, so a value that is in doubt is not worth a refusal.
    rows = rows.with_columns(
        pl.when(pl.col(label).drop_nulls().n_unique().over(row_key) == 1).then(label)
        for label in ("industry", *IDENTIFIERS)
    )
    return rows.group_by("symbol", "date", maintain_order=True).agg(pl.col(LABELS).first(ignore_nulls=True))


def _dates(records: Records, rows: pl.DataFrame, order: DateOrder | None, note: Listener) -> pl.Series:
    """A `start` may be that of a membership, so it dates the sectors only if some symbol's sector changes."""
    has_changes = rows.drop_nulls("sector").select((pl.col("sector").n_unique().over("symbol") > 1).any()).item()
    role = "start" if "date" not in records.roles and has_changes else "date"
    texts = records.text(role)
    if texts.n_unique() > 1:
        return records.dates([role], order)[0]
    if texts.count():
        note("every row has the same date, so its sectors are used for all of history.")
    return pl.Series(dtype=pl.Date).clear(len(rows))
