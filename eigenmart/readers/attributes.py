"""Outside numbers about symbols, such as market caps, fundamentals or scores, each with the day that it was known."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import polars as pl

from eigenmart.errors import UserError
from eigenmart.readers.attribute_series import (
    RowFilter,
    chosen_rows,
    names_a_series,
    refuse_several_series,
    with_months,
)
from eigenmart.readers.column_setting import ColumnMap, ColumnSetting
from eigenmart.readers.dates import DateOrder, to_dates
from eigenmart.readers.grids import stack
from eigenmart.readers.headers import ATTRIBUTES, candidates, repeated_column, squeeze
from eigenmart.readers.numbers import MAGNITUDES, NO_VALUE, PERCENT, DecimalMark, find_mark, is_number, to_numbers
from eigenmart.readers.records import (
    Listener,
    Records,
    describe_columns,
    ignore,
    plain_text,
    read_records,
    refuse_disagreement,
)
from eigenmart.signals.columns import MARKET_CAP, attribute_name, is_taken
from eigenmart.words import some

_SUFFIXES = MAGNITUDES | PERCENT
# Ask if over 60% of an attribute's dates are the ends of quarters. Monthly data has 33%.
_MOST_ENDS = 0.6
# The first trading day of a month is its first day about 60% of the time, and is a day on which something is known.
_MOST_STARTS = 0.9
_DAYS_BETWEEN_QUARTERS = 80
# A score may be known at a month's end, but a month's accounts are published later.
_ACCOUNTS = (
    r"(^|_)(total|net|gross|operating|free)?(revenues?|sales|sold|turnover|income|earnings|profits?|eps|ebit|ebitda|"
    r"cash_?flows?|expenses?|capex|assets|liabilities|equity|debt|book_?value|inventory|inventories|receivables)"
    r"(usd|eur|gbp|ttm)?(_|\d|$)"
)
# These words name what the market or a model says about the accounts, which can be known on any day.
_OPINIONS = r"(^|_)(z?score|rank|signal|sentiment|yield|beta|momentum|estimates?|forecasts?|revisions?)(_|$)"
_DAY_OF_AN_EVENT = re.compile("effective|trade")
_QUARTER = r"^(?:FY ?)?(?P<year>\d{4})(?:\W?Q(?P<quarter>[1-4]))?$|^Q(?P<quarter_first>[1-4])\W?(?P<year_last>\d{4})$"
_CELLS_TRIED = 200
_KNOWN = "Add a column `known` with the day on which each row was first published"


def read_attributes(
    path: Path,
    *,
    date_order: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    columns: ColumnMap | None = None,
    where: RowFilter | None = None,
    entry: Mapping[str, object] | None = None,
    note: Listener = ignore,
    describe: Listener = ignore,
) -> pl.DataFrame:
    """One row a number: symbol, date, attribute and value. The file has a column for each, or a row.

    `entry` has the other keys of the file's entry in the settings, which a refusal repeats in the line that it offers.
    """
    setting = ColumnSetting("columns", columns or {}, entry or {"file": path.name})
    records = read_records(path, ATTRIBUTES, setting=setting)
    records = replace(records, rows=records.rows.cast({pl.Boolean: pl.Int8}))
    records = chosen_rows(with_months(records, date_order), where or {})
    records.refuse_unnamed()
    role = next((role for role in ("known", "date") if role in records.roles), None)
    if role is None:
        raise UserError(
            f"{path} does not say when its numbers were known, so they would look ahead. {_KNOWN}. "
            f"If the file has that column under another name, {setting.advice(known='...')}."
        )
    (days,) = records.dates([role], date_order)
    keys = records.rows.select("line", "symbol", date=days, period=_periods(records, role, date_order))
    is_long = {"attribute", "value"} <= records.roles.keys() and not _holds_numbers(records, records.roles["attribute"])
    _describe(records, role, is_long, describe)
    numbers = {"": records.roles["value"]} if is_long else _number_columns(records, setting, note)
    rows = pl.concat(_numbers(records, keys, numbers, decimal)).filter(pl.col("value").is_finite())
    is_undated = records.rows["line"].is_in(rows.filter(pl.col("date").is_null())["line"].implode())
    records.refuse(is_undated, role, "the date is missing. Give the day on which this was first known.")
    with_old_periods = rows
    if rows["period"].count():
        # A filing that restates an older period, or compares with one, is no news of the latest.
        period = pl.when(pl.col("period") <= pl.col("date")).then("period")
        rows = rows.sort("date", "period", descending=[False, True])
        rows = rows.remove(period < period.cum_max().over("symbol", "attribute"))
    used = {records.roles["symbol"], records.roles[role], records.roles["attribute"] if is_long else None}
    used |= {column for column in numbers.values() if not names_a_series(records.body.header[column])}
    unused = [column for column in range(len(records.body.header)) if column not in used]
    refuse_several_series(records, rows, unused, where or {}, setting)
    _refuse_period_dates(records, with_old_periods, role, setting)
    key = ["symbol", "attribute", "date"]
    if rows.select(key).is_duplicated().any():
        refuse_disagreement(records, rows, key, "value")
        rows = rows.unique(key)
    return rows.select(*key, "value")


def _describe(records: Records, dating_role: str, is_long: bool, describe: Listener) -> None:
    used = ["symbol", dating_role, "date", "period", *(["attribute", "value"] if is_long else [])]
    describe(describe_columns(records.body.header, {role: c for role, c in records.roles.items() if role in used}))
    describe(f"Layout: {'a row' if is_long else 'a column'} for each attribute.")


def _periods(records: Records, role: str, order: DateOrder | None) -> pl.Series:
    """The last day of each row's period, where a cell tells. Beside the day known, a plain `date` is that too."""
    periods = pl.Series(dtype=pl.Date).clear(records.rows.height)
    for own in ("period", "date") if role == "known" else ("period",):
        text = records.text(own)
        parts = text.str.to_uppercase().str.extract_groups(_QUARTER).struct.unnest().cast(pl.Int32)
        year, quarter = pl.coalesce("year", "year_last"), pl.coalesce("quarter", "quarter_first", pl.lit(4))
        ends = parts.select(pl.date(year, 3 * quarter, 1).dt.month_end()).to_series()
        periods = periods.fill_null(ends).fill_null(to_dates(text, order)[0])
    return periods


def _refuse_period_dates(records: Records, rows: pl.DataFrame, role: str, setting: ColumnSetting) -> None:
    """Refuses dates that name a period, and not the day on which its numbers became known."""
    column, day = records.roles[role], pl.col("date")
    header, rows = records.body.header[column], rows.filter(~pl.col("attribute").str.starts_with(MARKET_CAP))
    is_quarter_end = (day.dt.month() % 3 == 0) & (day.dt.day() >= 24)  # many firms close their books on a Saturday
    is_end = (is_quarter_end & (role == "date")) | day.eq_missing(pl.col("period"))
    tests = {"ends of quarters": is_end.mean() > _MOST_ENDS}
    if role == "date" and not _DAY_OF_AN_EVENT.search(squeeze(header)):
        may_be_period = (day <= pl.col("period")).fill_null(True)
        rows = rows.with_columns(is_fiscal_end=_is_fiscal_end() & may_be_period)
        tests["ends of periods"] = (is_end | pl.col("is_fiscal_end")).mean() > _MOST_ENDS
        is_start = (day.dt.day() == 1) & may_be_period & ((day.n_unique() > 1) | (day.dt.month() == 1))
        tests["starts of periods"] = is_start.mean() > _MOST_STARTS
    verdicts = rows.group_by("attribute").agg(**tests).sort("attribute")
    for what in tests:
        if len(names := verdicts.filter(what)["attribute"]):
            no_periods = {other: "" for other in ("date", "period") if other in records.roles}
            advice = setting.advice(known=header or column + 1, **no_periods)
            raise UserError(
                f"Most dates of {names[0]} in {records.body.grid.path} are the {what}, and a period's numbers are "
                f"published after it is over. {_KNOWN}. If these dates are the days of publication, {advice}."
            )


def _is_fiscal_end() -> pl.Expr:
    """Returns where a date ends a month of accounts, or a fiscal quarter that is none of the calendar's."""
    day = pl.col("date")
    # A year of 52 weeks ends on a weekend near the end of a month, when nothing is published.
    is_weekend_end = (day.dt.weekday() > 5) & ~day.dt.day().is_between(4, 23) & (day.dt.day() != 1)
    is_end = (day == day.dt.month_end()) | is_weekend_end
    gap = day.unique().sort().diff().dt.total_days().median().over("symbol", "attribute")
    is_sparse = (gap >= _DAYS_BETWEEN_QUARTERS).fill_null(False)
    name = pl.col("attribute")
    return is_end & (is_sparse | (name.str.contains(_ACCOUNTS) & ~name.str.contains(_OPINIONS)))


def _numbers(
    records: Records, keys: pl.DataFrame, columns: dict[str, int], decimal: DecimalMark | None
) -> list[pl.DataFrame]:
    """`columns` are those of the numbers, by attribute. The name is "" where each row names its attribute."""
    body = records.body
    mark = find_mark(body, list(columns.values()), [], decimal)
    parts = []
    for name, column in columns.items():
        values = to_numbers(body, stack(records.rows, [column]), mark, _SUFFIXES)
        parts.append(keys.with_columns(attribute=pl.lit(name) if name else _row_names(records), value=values))
    return parts


def _row_names(records: Records) -> pl.Series:
    written = records.text("attribute").fill_null("")
    names = written.replace({name: attribute_name(name) for name in written.unique()})
    is_refused = names.is_in([name for name in names.unique() if not name or is_taken(name)])
    records.refuse(is_refused, "attribute", "this name is missing, or is one of Eigenmart's own. Give it another.")
    return names


def _number_columns(records: Records, setting: ColumnSetting, note: Listener) -> dict[str, int]:
    header, source, found = records.body.header, records.body.grid.name, candidates(records.body.header, ATTRIBUTES)
    labels = {column for role in found.keys() - {"attribute", "value"} for column in found[role]}
    labels |= {column for role, column in records.roles.items() if role not in ("attribute", "value")}
    columns: dict[str, int] = {}
    passed_over = []
    for column, name in enumerate(map(attribute_name, header)):
        if column in labels or not name or name.startswith("unnamed_"):
            continue
        if is_taken(name) or not _holds_numbers(records, column):
            passed_over.append(header[column])
        elif columns.setdefault(name, column) != column:
            raise repeated_column(source, name, columns[name], column, setting.advice(label=column + 1))
    if not columns:
        raise UserError(
            f"{source} has no column of numbers beside its symbols and dates. If each row names an attribute and gives "
            f"its value, {setting.advice(attribute='...', value='...')}."
        )
    if passed_over:
        note(f"passed over, as no numbers or under a name of Eigenmart's own: {some(passed_over)}.")
    return columns


def _holds_numbers(records: Records, column: int) -> bool:
    cells = records.rows[str(column)]
    if cells.dtype != pl.String:
        return cells.dtype.is_numeric()
    text = plain_text(cells).drop_nulls()
    tried = text.filter(~text.str.to_lowercase().is_in(NO_VALUE)).head(_CELLS_TRIED).to_frame("text")
    either = is_number(pl.col("text"), ".", _SUFFIXES) | is_number(pl.col("text"), ",", _SUFFIXES)
    return bool(2 * tried.select(either.sum()).item() > len(tried))
