"""The sections of the settings that say how nights are run and delivered. None of them changes a result."""

from typing import Annotated
from zoneinfo import available_timezones

from pydantic import Field, field_validator

from eigenmart.settings.section import SettingsSection, VariableName

Count = Annotated[int, Field(ge=1)]


class ComputeSettings(SettingsSection):
    threads: Count | None = None
    dask_scheduler: str | None = None


class ScheduleSettings(SettingsSection):
    # After the close in New York, and after midnight in UTC, where crypto's day ends.
    cron: str = "0 21 * * *"
    timezone: str = "America/New_York"
    name: Annotated[str, Field(pattern=r"^[\w .-]+$")] = "nightly"
    port: Annotated[int, Field(ge=0, le=65535)] = 4200
    retries: Annotated[int, Field(ge=0, le=11)] = 3

    @field_validator("timezone")
    @classmethod
    def _check_timezone(cls, name: str) -> str:
        if name not in available_timezones():
            raise ValueError('should be a time zone\'s IANA name, such as "Europe/London"')
        return name


class NotifySettings(SettingsSection):
    alerts: bool = True


class PrefectSettings(SettingsSection):
    # The server that Eigenmart starts itself always gets the details. This is for any other.
    send_details: bool = False


class ReportSettings(SettingsSection):
    enabled: bool = True


class VersionSettings(SettingsSection):
    keep_runs: Count | None = None
    pinned_runs: list[Count] = []


class MirrorSettings(SettingsSection):
    schema_name: Annotated[str, Field(alias="schema", min_length=1)] = "eigenmart"
    url_env: VariableName = "EIGENMART_MIRROR_URL"
