"""Files that hold several series in one column of numbers, such as yearly and quarterly revenue.

Another column then says which series a row belongs to, and the setting `where` chooses the rows to read.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from fnmatch import fnmatchcase

import polars as pl

from eigenmart.errors import UserError
from eigenmart.readers.column_map import columns_named
from eigenmart.readers.column_setting import ColumnSetting
from eigenmart.readers.dates import DateOrder, to_dates
from eigenmart.readers.headers import squeeze
from eigenmart.readers.records import Records, plain_text
from eigenmart.words import some

# For each header, the value or values of the rows to read. They may have the wildcards * and ?.
RowFilter = Mapping[str, str | int | list[str | int]]

_MOST_SERIES = 16
_SERIES_HEADER = re.compile(
    r"dimension|freq(uency)?|periodicity|timeframe|duration|qtrs|months|basis|horizon|"
    r"(period|report|statement|fiscal)(type|length|months)"
)
_PERIOD_START = re.compile(r"(fiscal)?(period)?(start|begin)(date)?")
_DAYS_A_MONTH = 30.4
_YEARLY = r"(?i)^(FY.*|A|Y|ANN(UAL)?|YEAR(LY)?|12 ?M.*|TTM|LTM|[AM]R[YT]|10-?K.*|20-?F.*|\?{4}(\W?FY)?)$"
_QUARTERLY = r"(?i)^((FY ?)?(\?{4}\W?)?Q[1-4]?(\W?\?{4})?|QTR|QUARTER(LY)?|3 ?M.*|[AM]RQ|10-?Q.*)$"
# A year's flow is about four times a quarter's, and a balance is the same in both reports.
_OTHER_SIZE = 2
# A revision moves a number by less than this share of it.
_OTHER_NUMBER = 0.1
_SERIES = ["symbol", "attribute"]
# One or two rows can fall on the ends of quarters by chance.
_FEWEST_QUARTER_ENDS = 3
_MOST_ALTERNATING_KINDS = 6
_FEWEST_SWITCHES = 6
# A yearly figure among quarterly ones switches the kind on half of the rows. A rating switches far less often.
_LOWEST_SWITCH_SHARE = 1 / 3
# Within one series, the next row is about as near as the next row of the same kind, or nearer.
_OTHER_STEP = 2
_PART_OF_A_YEAR = r"(?i)^(FY ?)?(\?{4}\W?)?([QHST][1-4]|[1-4][QHST])(\W?\?{4})?$"


def with_months(records: Records, order: DateOrder | None) -> Records:
    """Adds a column `months` if periods have a first and a last day, so that `where` can choose their length."""
    header = records.body.header
    starts = [column for column, name in enumerate(header) if _PERIOD_START.fullmatch(squeeze(name))]
    if not starts or "period" not in records.roles or columns_named(header, "months"):
        return records
    first, last = (to_dates(_cells(records, column), order)[0] for column in (starts[0], records.roles["period"]))
    months = ((last - first).dt.total_days() / _DAYS_A_MONTH).round().cast(pl.Int32).alias(str(len(header)))
    body = replace(records.body, header=[*header, "months"])
    return Records(body, records.roles | {"months": len(header)}, records.rows.with_columns(months))


def chosen_rows(records: Records, where: RowFilter) -> Records:
    for header, wanted in where.items():
        found = columns_named(records.body.header, header)
        if not found:
            raise UserError(f"`where` names {header!r}, but {records.body.grid.name} has no such column. Correct it.")
        cells = _cells(records, found[0])
        patterns = [str(value).casefold() for value in (wanted if isinstance(wanted, list) else [wanted])]
        values = cells.unique().sort().to_list()
        kept = [value for value in values if any(fnmatchcase(value.casefold(), own) for own in patterns)]
        if values and not kept:
            raise UserError(
                f"`where` leaves no row of {records.body.grid.name}, whose column {header} has {some(values, 8)}. "
                "Correct it."
            )
        records = records.where(cells.is_in(kept))
    return records


def names_a_series(header: str) -> bool:
    """Returns whether such a column says what kind of row it is, even if it says so with a number."""
    return bool(_SERIES_HEADER.fullmatch(squeeze(header)))


def refuse_several_series(
    records: Records, rows: pl.DataFrame, unused: list[int], where: RowFilter, setting: ColumnSetting
) -> None:
    """`rows` have line, symbol, attribute, date, period and value. A column that `where` names is settled."""
    header = records.body.header
    settled = {column for name in where for column in columns_named(header, name)}
    for column in sorted(set(unused) - settled, key=lambda column: (not names_a_series(header[column]), column)):
        kinds = _kinds(records, column)
        if not header[column] or not 1 < kinds["kind"].n_unique() <= _MOST_SERIES:
            continue
        is_period = column == records.roles.get("period")
        mixed = rows.join(kinds, on="line").filter(pl.col("kind").n_unique().over(_SERIES) > 1)
        early = _kinds_dated_early(mixed) if not is_period else []
        if (
            early
            or _differ_in_size(mixed, header[column])
            or (not is_period and _disagree(mixed))
            or _alternate(mixed, is_period=is_period)
        ):
            raise _question(records, column, mixed, early, where, setting)


def _kinds(records: Records, column: int) -> pl.DataFrame:
    """Returns each line's kind, for the symbols that have several. Days tell rows apart, but are no kinds."""
    varying = records.where(records.rows.select(pl.col(str(column)).n_unique().over("symbol") > 1).to_series())
    # Without their years, FY2023 and 2024Q1 are kinds of period.
    kinds = varying.rows.select("line", kind=_cells(varying, column).str.replace(r"(19|20)\d\d", "????"))
    return kinds.clear() if kinds["kind"].unique().str.contains(r"\?{4}\W?\d|\d\W\?{4}").any() else kinds


def _cells(records: Records, column: int) -> pl.Series:
    """Returns the column as text, which is empty where Parquet has lists or the like."""
    cells = records.rows[str(column)]
    is_plain = cells.dtype in (pl.String, pl.Date) or cells.dtype.is_numeric()
    return (
        plain_text(cells if is_plain else pl.Series(dtype=pl.String).clear(len(cells)))
        .str.strip_suffix(".0")
        .fill_null("")
    )


def _kinds_dated_early(rows: pl.DataFrame) -> list[str]:
    """Returns the kinds that are dated by their period, as restated rows are, while others are dated weeks later."""
    day = pl.col("date")
    is_quarter_end = (day == day.dt.month_end()) & (day.dt.month() % 3 == 0)
    has_period = pl.col("period").is_not_null().any()
    # Many reports are filed on the last day allowed, which is the same day each year.
    on_quarter_ends = (is_quarter_end.mean() > 0.8) & (day.dt.month().n_unique() > 1)
    on_quarter_ends &= pl.len() >= _FEWEST_QUARTER_ENDS
    is_early = pl.when(has_period).then((day <= pl.col("period")).mean() > 0.8).otherwise(on_quarter_ends)
    kinds = rows.group_by("kind").agg(is_early=is_early)
    return [] if kinds["is_early"].all() else kinds.filter("is_early")["kind"].to_list()


def _differ_in_size(rows: pl.DataFrame, header: str) -> bool:
    """Returns whether kinds that cover periods of different lengths have numbers of different sizes."""
    kind, size = pl.col("kind"), pl.col("size")
    length = pl.coalesce(
        pl.when(kind.str.contains(_QUARTERLY)).then(pl.lit("quarter")),
        pl.when(kind.str.contains(_YEARLY)).then(pl.lit("year")),
        pl.when(names_a_series(header)).then(kind),
    ).alias("length")
    sizes = rows.group_by(*_SERIES, length).agg(size=pl.col("value").abs().median()).drop_nulls("length")
    ratios = sizes.filter(size > 0, pl.len().over(_SERIES) > 1).group_by(_SERIES).agg(size.max() / size.min())
    return bool((ratios.group_by("attribute").agg(size.median())["size"] > _OTHER_SIZE).any())


def _disagree(rows: pl.DataFrame) -> bool:
    """Returns whether the kinds give different numbers on one day, or for most periods, unlike a rare amendment."""
    value, n_kinds = pl.col("value"), pl.col("kind").n_unique()
    days = rows.group_by(*_SERIES, "date").agg(is_split=(n_kinds > 1) & (value.n_unique() > 1))
    is_apart = (n_kinds > 1) & (value.max() - value.min() > _OTHER_NUMBER * value.abs().max())
    periods = rows.drop_nulls("period").group_by(*_SERIES, "period").agg(is_split=is_apart)
    is_usual = (pl.col("is_split").mean() > 0.5) & (pl.len() > 1)
    return days["is_split"].any() or periods.group_by("attribute").agg(is_usual)["is_split"].any()


def _alternate(rows: pl.DataFrame, *, is_period: bool) -> bool:
    """Returns whether a few kinds keep taking turns within most symbols, and the numbers jump when the kind does."""
    kind, value, is_switch = pl.col("kind"), pl.col("value"), pl.col("is_switch")
    # Seasons move the numbers too, but Q1 to Q4 are one series, and so are H1 and H2.
    is_season = kind.str.contains(_PART_OF_A_YEAR) | (kind.str.contains(r"^[1-4]$") & is_period)
    rows = rows.with_columns(kind=pl.when(is_season).then(pl.lit("season")).otherwise(kind))
    if not 1 < rows["kind"].n_unique() <= _MOST_ALTERNATING_KINDS:
        return False
    steps = rows.sort("date", "line").with_columns(
        is_switch=(kind != kind.shift()).over(_SERIES),
        step=value.diff().abs().over(_SERIES),
        step_within_kind=value.diff().abs().over(*_SERIES, "kind"),
    )
    takes_turns = (is_switch.mean() >= _LOWEST_SWITCH_SHARE) & (is_switch.sum() >= kind.n_unique())
    jumps = pl.col("step").filter(is_switch).mean() > _OTHER_STEP * pl.col("step_within_kind").mean()
    series = steps.group_by(_SERIES).agg(is_split=takes_turns & jumps, n_switches=is_switch.sum())
    is_usual = (pl.col("is_split").mean() > 0.5) & (pl.col("n_switches").filter("is_split").sum() >= _FEWEST_SWITCHES)
    return series.group_by("attribute").agg(is_usual)["is_split"].any()


def _question(
    records: Records, column: int, rows: pl.DataFrame, early: list[str], where: RowFilter, setting: ColumnSetting
) -> UserError:
    header = records.body.header[column]
    kinds = rows.group_by("kind").len().sort(-pl.col("len").cast(pl.Int64), "kind")["kind"]
    sound = kinds.filter(~kinds.is_in(early))
    quarters = sound.filter(sound.str.contains(_QUARTERLY)).sort().to_list()
    # Q1 to Q4 are one series, and so are a form and its amendment. Sharadar's ARQ and MRQ are two.
    chosen = quarters[:1] if "ARQ" in quarters else quarters or [sound[0]]
    if "" not in kinds and "" in _cells(records, column):  # balances cover no period, and belong to every series
        chosen.append("")

    def advice(values: str | list[str]) -> str:
        return replace(setting, entry={**setting.entry, "where": {**where, header: values}}).advice()

    ahead = f" Rows of {some(sorted(early))} are dated by their period, so they would look ahead." if early else ""
    return UserError(
        f"{records.body.grid.name} has several series for one symbol, which the column {header} tells apart: "
        f"{some([kind or 'empty' for kind in kinds.sort()], 8)}.{ahead} Choose one. For example, "
        f"{advice(chosen[0] if len(chosen) == 1 else chosen)}. If all rows are one series, {advice('*')}."
    )
