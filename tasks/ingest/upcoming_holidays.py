"""Finds and stores the coming days on which no close is due, so that no reader of the warehouse needs a calendar."""

from datetime import date, timedelta

import polars as pl

from eigenmart.prices.calendar import Week, days_of_week, trading_week
from eigenmart.prices.exchanges import NEW_YORK, city
from eigenmart.tasks.ingest.context import IngestContext
from eigenmart.tasks.ingest.exchange_calendar import closed_days
from eigenmart.tasks.ingest.inputs import Inputs
from eigenmart.words import some

_YEAR = timedelta(days=365)
# Any three holidays in a row of the New York Stock Exchange include one that other countries do not have.
_HOLIDAYS_TO_RECOGNISE = 3
_MOST_OTHER_GAPS = 2


def write_upcoming_holidays(step: IngestContext, inputs: Inputs) -> set[date]:
    """Returns the days of the market's week, in the year after the last close, on which no member's exchange opens."""
    days = inputs.trading_days.tolist()
    week = trading_week(days)
    # Coins trade every day, whichever market their currency suggests.
    holidays = set() if step.settings.simulated or len(week) == 7 else _find_holidays(step, inputs, days, week)
    step.write("upcoming_holidays", pl.DataFrame({"closed_on": sorted(holidays)}, {"closed_on": pl.Date}))
    return holidays


def _find_holidays(step: IngestContext, inputs: Inputs, days: list[date], week: Week) -> set[date]:
    zones = list(inputs.listings.by_time_zone(inputs.members & inputs.bars.keys()))
    if zones == [None] and _keeps_new_yorks_holidays(step, days, week):
        zones = [NEW_YORK]
    ahead = days_of_week(days[-1], days[-1] + _YEAR, week)
    if unknown := sorted(city(zone) for zone in zones if zone and not closed_days(step, zone, ahead[0].year)):
        step.note(
            f"No calendar has the holidays of {ahead[0].year} in {some(unknown)}, so a holiday there may count as a "
            "close behind. A newer version of exchange_calendars may have them."
        )
    return set.intersection(*(_closed_among(step, zone, ahead) for zone in zones or [None]))


def _keeps_new_yorks_holidays(step: IngestContext, days: list[date], week: Week) -> bool:
    """Plain tickers name no exchange, but the days that their last year of prices lacks can show it."""
    past = days_of_week(max(days[0], days[-1] - _YEAR), days[-1], week)
    gaps = set(past).difference(days)
    if len(gaps) < _HOLIDAYS_TO_RECOGNISE:
        return False
    holidays = _closed_among(step, NEW_YORK, past)
    return len(holidays) >= _HOLIDAYS_TO_RECOGNISE and holidays <= gaps and len(gaps - holidays) <= _MOST_OTHER_GAPS


def _closed_among(step: IngestContext, time_zone: str | None, days: list[date]) -> set[date]:
    years = {day.year for day in days}
    return {day for year in years for day in closed_days(step, time_zone, year)}.intersection(days)
