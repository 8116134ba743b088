"""Writes each trading day's week, holidays and coverage, and finds what their changes mean for the analyses."""

from datetime import date

import polars as pl

from eigenmart.prices.calendar import Calendar
from eigenmart.prices.coverage import daily_coverage
from eigenmart.tasks.ingest.context import IngestContext
from eigenmart.tasks.ingest.inputs import Inputs

_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


def write_trading_weeks(step: IngestContext, inputs: Inputs) -> None:
    calendar, fixed = Calendar(inputs.trading_days.tolist()), step.settings.days_per_year
    rows = pl.DataFrame(
        {
            "date": calendar.days,
            "weekdays": [" ".join(_WEEKDAYS[weekday] for weekday in sorted(week)) for week in calendar.weeks],
            "days_per_year": [fixed or calendar.days_per_year(*pair) for pair in enumerate(inputs.markets.is_merged)],
        }
    )
    cause = next(iter(step.own_causes), "corrected prices")
    step.changes.add("trading_weeks", cause, _first_revised(rows, step.read("trading_weeks"), ["days_per_year"]))
    step.write("trading_weeks", rows)


def write_holidays(step: IngestContext, inputs: Inputs, stored_until: date) -> set[str]:
    """Returns the symbols whose market has other holidays than it had on the stored days."""
    markets = inputs.listings.by_time_zone(inputs.bars)
    rows = {(zone, day) for zone in markets for day in inputs.markets.holidays[zone].tolist()}
    stored = step.read("holidays")
    revised = [(zone, day) for zone, day in rows ^ set(stored.rows()) if day <= stored_until]
    cause = next(iter(step.own_causes), "corrected prices")
    step.changes.add("holidays", cause, min((day for _, day in revised), default=None))
    step.write("holidays", pl.DataFrame(sorted(rows), schema=stored.schema, orient="row"))
    return {symbol for zone in dict(revised) for symbol in markets.get(zone, [])}


def write_coverage(step: IngestContext, inputs: Inputs) -> None:
    members = (
        (inputs.bars[symbol].quoted_days if symbol in inputs.bars else inputs.trading_days[:0], spells)
        for symbol, spells in inputs.spells.items()
    )
    rows = daily_coverage(inputs.trading_days, members)
    # Other prices are a cause already. A member that has none shows only here.
    revised = _first_revised(rows, step.read("coverage"), ["n_members", "is_incomplete"])
    step.changes.add("coverage", "membership", revised)
    step.write("coverage", rows)

    has_leavers = inputs.roster.has_leavers
    if (not has_leavers) in step.read("membership_records")["has_leavers"]:
        step.changes.add("membership_records", "membership", date.min)
    step.write("membership_records", pl.DataFrame({"has_leavers": [has_leavers]}))


def _first_revised(rows: pl.DataFrame, stored: pl.DataFrame, columns: list[str]) -> date | None:
    """The first stored day on which all of `columns` have other values."""
    both = rows.join(stored, on="date", suffix="_stored")
    revised = both.filter(pl.col(column) != pl.col(f"{column}_stored") for column in columns)
    return min(revised["date"], default=None)
