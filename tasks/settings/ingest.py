"""The `[yahoo]` and `[quality]` sections of the settings."""

from typing import Annotated

from pydantic import Field

from tasks.settings.section import Section


class YahooSettings(Section):
    pause_seconds: Annotated[float, Field(ge=0, le=60)] = 0.5
    attempts: Annotated[int, Field(ge=1, le=8)] = 4
    backoff_seconds: Annotated[float, Field(ge=0, le=600)] = 5
    overlap_days: Annotated[int, Field(ge=1, le=3650)] = 30
    max_failed_share: Annotated[float, Field(ge=0, le=1)] = 0.1


class QualitySettings(Section):
    large_move: Annotated[float, Field(gt=0, lt=1)] = 0.5
    stale_after_days: Annotated[int, Field(ge=1)] = 3
