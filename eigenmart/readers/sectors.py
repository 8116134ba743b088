"""Each symbol's name, sector and industry, which may be dated."""

from pathlib import Path

import polars as pl

from eigenmart.readers.column_setting import ColumnMap, ColumnSetting
from eigenmart.readers.dates import DateOrder
from eigenmart.readers.headers import SECTORS, candidates
from eigenmart.readers.numbers import NO_VALUE
from eigenmart.readers.records import Listener, Records, ignore, read_records, refuse_disagreement

GROUPINGS = ("sector", "industry")


def read_sectors(
    path: Path,
    *,
    date_order: DateOrder | None = None,
    columns: ColumnMap | None = None,
    note: Listener = ignore,
    describe: Listener = ignore,
) -> pl.DataFrame:
    """One row a symbol and date: symbol, date, name, sector and industry. A row with no date holds from the start.

    With no sector column, `Industry` serves as both.
    """
    setting = ColumnSetting("sectors_columns", columns or {})
    records = read_records(path, SECTORS, ("sector", "industry", "name"), setting=setting)
    records.describe_to(describe)
    header = records.body.header
    if isinstance(setting.columns.get("symbol"), int) and not candidates(header, SECTORS):
        # With no date in its rows, nothing shows whether such a file has a header.
        note(f"the row {', '.join(header)[:80]!r} is taken for the header. If it is data, add a header above it.")
    records.refuse_unnamed()
    rows = records.rows.select("line", "symbol", *(records.text(role) for role in ("name", *GROUPINGS)))
    rows = rows.with_columns(date=_dates(records, rows, date_order, note)).sort("date", maintain_order=True)
    for grouping in GROUPINGS:
        # Energy and ENERGY are one sector, spelled as it first was. So are "& Service" and "and Services".
        lower = pl.col(grouping).str.to_lowercase()
        key = lower.str.replace_all(r"s\b|\band\b|[\s&,/-]", "")
        rows = rows.with_columns(pl.when(~lower.is_in(NO_VALUE)).then(pl.col(grouping).first().over(key)))
    row_key = ["symbol", "date"] if rows["date"].count() else ["symbol"]
    refuse_disagreement(records, rows.drop_nulls("sector"), row_key, "sector")
    # Industries only name factors, so one that is in doubt is not worth a refusal.
    rows = rows.with_columns(pl.when(pl.col("industry").drop_nulls().n_unique().over(row_key) == 1).then("industry"))
    return rows.group_by("symbol", "date", maintain_order=True).agg(pl.col("name", *GROUPINGS).first(ignore_nulls=True))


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
