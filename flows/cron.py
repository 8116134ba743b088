"""Reads the schedule's cron with the parser that Prefect's scheduler uses, since parsers disagree."""

from datetime import datetime
from importlib import import_module
from zoneinfo import ZoneInfo

from prefect.schedules import Cron

from eigenmart.errors import UserError
from eigenmart.settings.operations import ScheduleSettings

croniter = import_module("prefect._vendor.croniter").croniter  # it has no type annotations


def require_valid(settings: ScheduleSettings) -> None:
    try:
        Cron(settings.cron, timezone=settings.timezone)
        next_due(settings)  # February 30 parses, and never comes
    except ValueError:
        raise UserError(
            f"schedule.cron = {settings.cron!r}: should be minute, hour, day of month, month and day of week, "
            'such as "0 21 * * 1-5".'
        ) from None


def next_due(settings: ScheduleSettings) -> datetime:
    due: datetime = croniter(settings.cron, datetime.now(ZoneInfo(settings.timezone))).get_next(datetime)
    return due


def last_due(cron: str, now: datetime) -> datetime:
    due: datetime = croniter(cron, now).get_prev(datetime)
    return due
