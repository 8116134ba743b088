"""Where prices come from, and the `[yahoo]` and `[quality]` sections of the settings."""

from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from eigenmart.paths import NO_URL, is_url
from eigenmart.prices.currencies import currency_code
from eigenmart.prices.exchanges import zone_of_exchange
from eigenmart.settings.section import SettingsSection, VariableName


def _refuse_url(path: str) -> str:
    if is_url(path):
        raise ValueError(f'{NO_URL}. For PostgreSQL, write {{ url_env = "NAME", table = "..." }} and set NAME to it')
    return path


class DatabaseSource(SettingsSection):
    database: Annotated[str, AfterValidator(_refuse_url)] | None = None  # a DuckDB file
    url_env: VariableName | None = None  # PostgreSQL
    table: str | None = None
    query: str | None = None

    @model_validator(mode="after")
    def _check_choices(self) -> Self:
        if bool(self.database) == bool(self.url_env) or bool(self.table) == bool(self.query):
            raise ValueError("needs either database or url_env, and either table or query")
        return self

    def __str__(self) -> str:
        return f"{self.table or 'the query'} in {self.database or self.url_env}"


def _as_source(value: object) -> object:
    if isinstance(value, str):
        return _refuse_url(value)
    if isinstance(value, dict | DatabaseSource):
        return DatabaseSource.model_validate(value)
    raise ValueError("should be a path, or a table in a database")


PriceSource = Annotated[str | DatabaseSource, BeforeValidator(_as_source)]


def _as_currency(text: str) -> str:
    code = currency_code(text)
    if not (code.isalnum() and 3 <= len(code) <= 5):
        raise ValueError('should be a code such as "USD", or "GBp" for pence')
    return code


def _as_time_zone(exchange: str) -> str:
    if not (zone := zone_of_exchange(exchange)):
        raise ValueError('should be a MIC such as "XTKS", a city, or a time zone such as "Asia/Tokyo"')
    return zone


Currency = Annotated[str, AfterValidator(_as_currency)]
Exchange = Annotated[str, AfterValidator(_as_time_zone)]


class ListingSettings(SettingsSection):
    currency: Currency | None = None
    exchange: Exchange | None = None


class YahooSettings(SettingsSection):
    pause_seconds: Annotated[float, Field(ge=0, le=60)] = 0.5
    attempts: Annotated[int, Field(ge=1, le=8)] = 4
    backoff_seconds: Annotated[float, Field(ge=0, le=600)] = 5
    overlap_days: Annotated[int, Field(ge=1, le=3650)] = 30
    max_failed_share: Annotated[float, Field(ge=0, le=1)] = 0.1


class QualitySettings(SettingsSection):
    large_move: Annotated[float, Field(gt=0, lt=1)] = 0.5
    find_splits: bool = True
    stale_after_days: Annotated[int, Field(ge=1)] = 3
