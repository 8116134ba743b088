"""Each symbol's name, sector and industry."""

from pathlib import Path

import polars as pl

from eigenmart.readers.headers import SECTORS
from eigenmart.readers.numbers import NO_VALUE
from eigenmart.readers.records import read_records, refuse_disagreement

GROUPINGS = ("sector", "industry")


def read_sectors(path: Path) -> pl.DataFrame:
    """One row a symbol: symbol, name, sector and industry. With no sector column, `Industry` serves as both."""
    records = read_records(path, SECTORS, ("sector", "industry", "name"))
    records.refuse_unnamed()
    rows = records.rows.select("line", "symbol", *(records.text(role) for role in ("name", *GROUPINGS)))
    for grouping in GROUPINGS:
        # Energy and ENERGY are one sector, spelled as it first was.
        lower = pl.col(grouping).str.to_lowercase()
        rows = rows.with_columns(pl.when(~lower.is_in(NO_VALUE)).then(pl.col(grouping).first().over(lower)))
    refuse_disagreement(records, rows.drop_nulls("sector"), ["symbol"], "sector")
    # Industries only name factors, so one that is in doubt is not worth a refusal.
    rows = rows.with_columns(pl.when(pl.col("industry").drop_nulls().n_unique().over("symbol") == 1).then("industry"))
    return rows.group_by("symbol", maintain_order=True).agg(pl.col("name", *GROUPINGS).first(ignore_nulls=True))
