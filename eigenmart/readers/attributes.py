"""Outside numbers about symbols, such as market caps, fundamentals or scores, each with the day that it was known."""

from collections.abc import Callable
from pathlib import Path

import polars as pl

from eigenmart.errors import UserError
from eigenmart.readers.dates import DateOrder
from eigenmart.readers.grids import stack
from eigenmart.readers.headers import ATTRIBUTES, candidates, repeated_column
from eigenmart.readers.numbers import MAGNITUDES, NO_VALUE, PERCENT, DecimalMark, find_mark, is_number, to_numbers
from eigenmart.readers.records import Records, plain_text, read_records, refuse_disagreement
from eigenmart.signals.columns import LABEL_COLUMNS, MARKET_CAP, OWN_COLUMNS, attribute_name
from eigenmart.words import some

_SUFFIXES = MAGNITUDES | PERCENT
# Of a plain `date`. Month ends give a third.
_MOST_QUARTER_ENDS = 0.6
_CELLS_TRIED = 200
_KNOWN = "Add a column `known` with the day on which each row was first published"


def read_attributes(
    path: Path,
    *,
    date_order: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    note: Callable[[str], None] = lambda _: None,
) -> pl.DataFrame:
    """One row a number: symbol, date, attribute and value. The file has a column for each, or a row."""
    records = read_records(path, ATTRIBUTES)
    records.refuse_unnamed()
    role = next((role for role in ("known", "date") if role in records.roles), None)
    if role is None:
        raise UserError(f"{path} does not say when its numbers were known, so they would look ahead. {_KNOWN}.")
    (days,) = records.dates([role], date_order)
    keys = records.rows.select("line", "symbol", date=days, period=_periods(records, date_order))
    rows = pl.concat(_numbers(records, keys, decimal, note)).filter(pl.col("value").is_finite())
    is_undated = records.rows["line"].is_in(rows.filter(pl.col("date").is_null())["line"].implode())
    records.refuse(is_undated, role, "the date is missing. Give the day on which this was first known.")
    if role == "date" and _are_quarter_ends(rows.filter(~pl.col("attribute").str.starts_with(MARKET_CAP))["date"]):
        raise UserError(
            f"Most dates in {path} are the ends of quarters, and accounts are published weeks after those. {_KNOWN}. "
            "If these are those days, head their column `known`."
        )
    if rows["period"].count():
        # A filing that restates an older period, or compares with one, is no news of the latest.
        rows = rows.sort("date", "period", descending=[False, True])
        rows = rows.remove(pl.col("period") < pl.col("period").cum_max().over("symbol", "attribute"))
    key = ["symbol", "attribute", "date"]
    if rows.select(key).is_duplicated().any():
        refuse_disagreement(records, rows, key, "value")
        rows = rows.unique(key)
    return rows.select(*key, "value")


def _periods(records: Records, order: DateOrder | None) -> pl.Series:
    """They may be written as 2024Q1, which is no date and does no harm."""
    try:
        return records.dates(["period"], order)[0]
    except UserError:
        return pl.Series(dtype=pl.Date).clear(records.rows.height)


def _numbers(
    records: Records, keys: pl.DataFrame, decimal: DecimalMark | None, note: Callable[[str], None]
) -> list[pl.DataFrame]:
    body, roles = records.body, records.roles
    is_long = {"attribute", "value"} <= roles.keys() and not _holds_numbers(records, roles["attribute"])
    columns = {"": roles["value"]} if is_long else _number_columns(records, note)
    mark = find_mark(body, list(columns.values()), [], decimal)
    parts = []
    for name, column in columns.items():
        values = to_numbers(body, stack(records.rows, [column]), mark, _SUFFIXES)
        parts.append(keys.with_columns(attribute=_row_names(records) if is_long else pl.lit(name), value=values))
    return parts


def _row_names(records: Records) -> pl.Series:
    written = records.text("attribute").fill_null("")
    names = written.replace({name: attribute_name(name) for name in written.unique()})
    is_taken = names.is_in(["", *OWN_COLUMNS, *LABEL_COLUMNS])
    records.refuse(is_taken, "attribute", "this name is missing, or is one of Eigenmart's own. Give it another.")
    return names


def _number_columns(records: Records, note: Callable[[str], None]) -> dict[str, int]:
    header, source, found = records.body.header, records.body.grid.name, candidates(records.body.header, ATTRIBUTES)
    labels = {column for role in found.keys() - {"attribute", "value"} for column in found[role]}
    columns: dict[str, int] = {}
    passed_over = []
    for column, name in enumerate(map(attribute_name, header)):
        if column in labels or not name or name.startswith("unnamed_"):
            continue
        if name in (*OWN_COLUMNS, *LABEL_COLUMNS) or not _holds_numbers(records, column):
            passed_over.append(header[column])
        elif columns.setdefault(name, column) != column:
            raise repeated_column(source, name, columns[name], column)
    if not columns:
        raise UserError(f"{source} has no column of numbers beside its symbols and dates.")
    if passed_over:
        note(f"passed over, as no numbers or under a name of Eigenmart's own: {some(passed_over)}.")
    return columns


def _holds_numbers(records: Records, column: int) -> bool:
    cells = records.rows[str(column)]
    if cells.dtype.is_numeric() or cells.dtype.is_nested():
        return cells.dtype.is_numeric()
    text = plain_text(cells).drop_nulls()
    tried = text.filter(~text.str.to_lowercase().is_in(NO_VALUE)).head(_CELLS_TRIED).to_frame("text")
    either = is_number(pl.col("text"), ".", _SUFFIXES) | is_number(pl.col("text"), ",", _SUFFIXES)
    return bool(2 * tried.select(either.sum()).item() > len(tried))


def _are_quarter_ends(days: pl.Series) -> bool:
    is_end = (days.dt.month() % 3 == 0) & (days.dt.day() >= 24)  # many firms close their books on a Saturday
    return bool(is_end.sum() > _MOST_QUARTER_ENDS * len(days))
