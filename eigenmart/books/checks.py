"""What every check of a book returns: rows of `book_checks`, each with the refusal that its failure gives."""

import polars as pl

SCHEMA = {
    "date": pl.Date(),
    "check_name": pl.String(),
    "subject": pl.String(),
    "expected": pl.Float64(),
    "found": pl.Float64(),
    "is_passed": pl.Boolean(),
    "line": pl.UInt32(),
    "is_of_all": pl.Boolean(),  # whether the check covers every line, so that passing it proves the whole reading
}
NO_CHECKS = pl.DataFrame(schema=SCHEMA)


def as_checks(rows: pl.DataFrame, name: str | None = None) -> pl.DataFrame:
    """The columns of `SCHEMA`. Those that `rows` lacks are null."""
    rows = rows if name is None else rows.with_columns(check_name=pl.lit(name))
    return rows.select(
        (pl.col(column) if column in rows.columns else pl.lit(None)).cast(dtype).alias(column)
        for column, dtype in SCHEMA.items()
    )


def failures(checks: pl.DataFrame) -> pl.DataFrame:
    return checks.filter(~pl.col("is_passed"))
