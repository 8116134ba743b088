"""One series of dated interest rates, as FRED, the ECB and other central banks publish them."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Literal

import polars as pl

from eigenmart.errors import UserError
from eigenmart.readers.column_map import Relabelled, relabel_all
from eigenmart.readers.column_setting import ColumnMap, ColumnSetting
from eigenmart.readers.dates import DateOrder, is_written_date
from eigenmart.readers.grids import Body, open_grids, stack
from eigenmart.readers.headers import PRICES, Names, candidates, choose
from eigenmart.readers.numbers import NO_VALUE, PERCENT, to_numbers
from eigenmart.readers.records import Listener, Records, ignore, on_two_sheets, plain_text, to_records
from eigenmart.words import some

Unit = Literal["percent", "fraction"]

_NAMES: Names = {
    "date": f"effective date, {PRICES['date']}, time period, period, month",
    "rate": "rate, cash rate, interest rate, risk-free rate, yield, obs value, value, close",
}
_SAYS_PERCENT = re.compile(r"%|per ?cent|\bpct\b", re.IGNORECASE)
# As fractions a year. Turkey's overnight rate has been above 50%, and most prices of a fund are above this range.
_LOWEST, _HIGHEST = -0.1, 0.7
# No interest rate rises on so many dates in a row, but an index of compounded interest does.
_RISES_OF_AN_INDEX = 60
_SAYS_RATE = re.compile(r"(?<![a-z])(rates?|yield|interest)(?![a-z])", re.IGNORECASE)
# In percent. Few currencies usually pay more than this, and most shares of a fund cost more.
_HIGHEST_USUAL = 15
_CURE_FOR_PRICES = "add the file to `prices` and give cash_rate the fund's symbol"


def read_cash_rates(
    path: Path,
    *,
    date_order: DateOrder | None = None,
    columns: ColumnMap | None = None,
    unit: Unit | None = None,
    describe: Listener = ignore,
) -> pl.DataFrame:
    """Returns `date` and `rate`, a fraction a year, in order. A date with no value, such as a holiday, is left out."""
    records = _find_records(path, ColumnSetting("portfolios.cash_rate_columns", columns or {}))
    records.describe_to(describe)
    body, column = records.body, records.roles["rate"]
    # No interest rate has thousands, so a comma can only be the decimal mark.
    has_comma = records.text("rate").str.contains(r",\d").any()
    numbers = to_numbers(body, stack(records.rows, [column]), "," if has_comma else ".", PERCENT)
    records, numbers = records.where(numbers.is_not_null()), numbers.drop_nulls()
    if numbers.is_empty():
        raise UserError(f"{path} has no rate under {body.header[column]!r}. If a download failed, fetch it again.")
    days = _dates(records, date_order)

    has_sign = records.text("rate").str.contains("%")
    if not has_sign.all():
        _refuse_prices(records, numbers.filter(~has_sign), unit)
        unit = unit or _unit(records, numbers.filter(~has_sign))
    describe(f"The rates are read as {'fractions' if unit == 'fraction' and not has_sign.all() else 'percent'} a year.")
    rates = numbers.zip_with(has_sign, numbers / (100 if unit == "percent" else 1))
    cure = 'set portfolios.cash_rate_unit = "percent"' if unit == "fraction" else "correct it"
    records.refuse(
        ~rates.is_between(_LOWEST, _HIGHEST),
        "rate",
        f"this is no interest rate from {_LOWEST:.0%} to {_HIGHEST:.0%} a year. If it is a price, "
        f"{_CURE_FOR_PRICES}. Otherwise, {cure}.",
    )
    rows = pl.DataFrame({"line": records.rows["line"], "date": days, "rate": rates})
    rows = rows.unique(["date", "rate"], keep="first").sort("date", "line")
    _refuse_other_series(records, rows)
    return rows.drop("line")


def _find_records(path: Path, setting: ColumnSetting) -> Records:
    tables = relabel_all(open_grids(path), setting, _NAMES, str(path))
    found = [records for table in tables if (records := _records_in(table, setting))]
    if len(found) > 1:
        raise on_two_sheets(found[0].body.grid, found[1].body.grid)
    if not found:
        raise UserError(
            f"{path} has no header with a date and a rate. Head the columns date and rate, or give their headers or "
            f"positions: for example, {setting.advice(date=1, rate=2)}."
        )
    return found[0]


def _records_in(table: Relabelled, setting: ColumnSetting) -> Records | None:
    grid, headless = table.grid, table.without_header()
    for body in [headless] if headless else [Body(grid, i + 1, row) for i, row in enumerate(grid.top)]:
        found = candidates(body.header, _NAMES)
        if "date" not in found or not ("rate" in found or (others := _number_columns(body, found["date"]))):
            continue
        if "Mkt-RF" in table.as_written(body).header:
            raise UserError(
                f"{grid.name} is a file of Fama and French's factors, whose RF is the return of a day or a month. "
                "cash_rate needs rates a year, such as FRED's DTB3."
            )
        if "rate" not in found and len(others) > 1:
            headers = [body.header[column] for column in others]
            raise UserError(
                f"{grid.name} has several columns of numbers: {some(headers, 8)}. Say which is the rate on cash: "
                f"for example, {setting.advice(rate=headers[0])}."
            )
        roles = choose(found if "rate" in found else found | {"rate": others}, body.header, grid.name, setting)
        # A row is known by its date, as those of the other small files are by their symbol.
        return replace(to_records(table.as_written(body), roles | {"symbol": roles["date"]}), roles=roles)
    return None


def _number_columns(body: Body, date_columns: list[int]) -> list[int]:
    """Returns the columns that may hold the rate. Publishers head it with a code, such as DTB3, or a long title."""
    named = [column for column, name in enumerate(body.header) if name and column not in date_columns]
    rows = [row for row in body.grid.top[body.skip :] if len(row) == len(body.header)]
    return named if len(named) == 1 else [column for column in named if not _is_text([row[column] for row in rows])]


def _is_text(cells: list[str]) -> bool:
    """An empty column does not count as text, since it may be a series that starts later."""
    filled = [cell for cell in cells if cell.lower() not in NO_VALUE]
    return bool(filled) and all(is_written_date(cell) or not re.match(r"\W*\d", cell) for cell in filled)


def _dates(records: Records, date_order: DateOrder | None) -> pl.Series:
    """The ECB writes a month as 2024-01. It is dated by its first day, as FRED would date it."""
    cells = records.text("date").str.replace(r"^(\d{4}-\d\d)$", "${1}-01").alias(str(records.roles["date"]))
    (days,) = replace(records, rows=records.rows.with_columns(cells)).dates(["date"], date_order)
    records.refuse(days.is_null(), "date", "the date is missing. Fill it in, or delete the row.")
    return days


def _refuse_prices(records: Records, numbers: pl.Series, unit: Unit | None) -> None:
    """Refuses a fund's prices. Numbers that may be either prices or rates are accepted once the user gives a unit."""
    name, header = records.body.grid.name, records.body.header[records.roles["rate"]]
    if _SAYS_RATE.search(header) or _SAYS_PERCENT.search(header):
        return
    # FRED and the ECB head their rates VALUE and OBS_VALUE.
    is_headed_as_price = "value" not in header.lower() and bool(
        candidates([header], PRICES).keys() & {"open", "high", "low", "close", "adj_close"}
    )
    if is_headed_as_price and (evidence := _evidence_of_a_fund(records)):
        raise UserError(
            f"{name} holds a fund's prices and no interest rates, since {evidence}. To earn the fund's return, "
            f"{_CURE_FOR_PRICES}. If the column {header!r} does hold interest rates, head it rate."
        )
    if unit is None and (is_headed_as_price or (numbers > _HIGHEST_USUAL).sum() > len(numbers) / 2):
        raise UserError(
            f"{name} does not show whether {numbers[-1]:g} under {header!r} is a price or an interest rate. If it is "
            f'a price, {_CURE_FOR_PRICES}. If it is a rate, set portfolios.cash_rate_unit = "percent" where 5 '
            'means 5% a year, as in Yahoo\'s ^IRX, or "fraction" where 0.05 does.'
        )


def _evidence_of_a_fund(records: Records) -> str | None:
    """Yahoo exports a yield in the layout of a price, but with no volume and with nothing adjusted."""
    found = candidates(records.body.header, PRICES)
    cells = {role: plain_text(records.rows[str(columns[0])]) for role, columns in found.items()}
    if "volume" in cells and cells["volume"].str.contains("[1-9]").any():
        return "it has a traded volume"
    if {"close", "adj_close"} <= cells.keys():
        close, adjusted = (
            cells[role].str.replace(",", ".").cast(pl.Float64, strict=False) for role in ("close", "adj_close")
        )
        # The two columns may be rounded differently.
        if ((close - adjusted).abs() > 0.01).any():
            return "its closes are adjusted for payouts"
    return None


def _unit(records: Records, numbers: pl.Series) -> Unit:
    """Only percent can be proved: 0.05 is 5% as a fraction, and it is also what bills paid in percent in 2021."""
    grid, header = records.body.grid, records.body.header[records.roles["rate"]]
    # A spreadsheet stores 0.05 where it shows 5%, whatever the header says.
    if not numbers.is_between(_LOWEST, 1).all() or (grid.separator and _SAYS_PERCENT.search(header)):
        return "percent"
    example = max(numbers, key=abs)
    raise UserError(
        f"{grid.name} does not show whether {example:g} under {header!r} is {example:g}% or {100 * example:g}% a year. "
        'Set portfolios.cash_rate_unit = "percent" for the first, as FRED and the ECB write rates, or "fraction" for '
        "the second."
    )


def _refuse_other_series(records: Records, rows: pl.DataFrame) -> None:
    """Refuses what is not one series of rates in one unit. `rows` are in order of date."""
    grid, rate = records.body.grid, pl.col("rate")
    pairs = rows.with_columns(pl.all().shift().name.prefix("last_"))
    for row in pairs.filter(pl.col("date") == pl.col("last_date")).head(1).to_dicts():
        raise UserError(
            f"{grid.at(row['last_line'])} and {row['line']} give two rates for {row['date']}. "
            "Export a single series, or delete one of the rows."
        )
    larger, smaller = pl.max_horizontal(rate, "last_rate"), pl.min_horizontal(rate, "last_rate")
    for row in pairs.filter(larger > 0.01, (larger / smaller).is_between(80, 125)).head(1).to_dicts():
        raise UserError(
            f"{grid.at(row['line'])}: the rate goes from {row['last_rate']:.3%} to {row['rate']:.3%}, so the file "
            "mixes percent with fractions. Write all rates in one unit."
        )
    if len(rows) > _RISES_OF_AN_INDEX and (rows["rate"].diff() > 0).all():
        raise UserError(
            f"{grid.name} rises on every date, so it holds an index and no interest rate. Export the rate itself, or "
            "add the index to `prices` and give cash_rate its symbol."
        )
