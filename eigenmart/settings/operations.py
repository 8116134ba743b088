"""The sections of the settings that say how nights are run and delivered. None of them changes a result."""

from datetime import datetime
from typing import Annotated
from zoneinfo import available_timezones

from cronsim import CronSim, CronSimError
from pydantic import Field, field_validator

from tasks.settings.section import Section

Count = Annotated[int, Field(ge=1)]


class ComputeSettings(Section):
    threads: Count | None = None
    dask_scheduler: str | None = None


class ScheduleSettings(Section):
    # After the close in New York, and after midnight in UTC, where crypto's day ends.
    cron: str = "0 21 * * *"
    timezone: str = "America/New_York"
    name: Annotated[str, Field(pattern=r"^[\w .-]+$")] = "nightly"
    port: Annotated[int, Field(ge=0, le=65535)] = 4200

    @field_validator("cron")
    @classmethod
    def _check_cron(cls, cron: str) -> str:
        try:
            if len(cron.split()) == 5:
                next(CronSim(cron, datetime.now()))
                return cron
        except (CronSimError, StopIteration):
            pass
        raise ValueError('should be minute, hour, day of month, month and day of week, such as "0 21 * * 1-5"')

    @field_validator("timezone")
    @classmethod
    def _check_timezone(cls, name: str) -> str:
        if name not in available_timezones():
            raise ValueError('should be a time zone\'s IANA name, such as "Europe/London"')
        return name


class NotifySettings(Section):
    alerts: bool = True


class ReportSettings(Section):
    enabled: bool = True


class VersionSettings(Section):
    keep_runs: Count = 1
    pinned_runs: list[Count] = []


class MirrorSettings(Section):
    schema_name: Annotated[str, Field(alias="schema", min_length=1)] = "eigenmart"
    url_env: str = "EIGENMART_MIRROR_URL"

    @field_validator("url_env")
    @classmethod
    def _check_name(cls, name: str) -> str:
        if not name.isidentifier():
            raise ValueError("should be the name of an environment variable that holds the URL, not the URL itself")
        return name
