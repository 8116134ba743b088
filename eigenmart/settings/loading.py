"""Reads eigenmart.toml, and turns each mistake in it into one message."""

import difflib
import tomllib
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import BaseModel, Field, ValidationError
from pydantic_core import ErrorDetails

from eigenmart.errors import UserError
from eigenmart.paths import is_url
from eigenmart.settings.books import BookSettings, Limits
from eigenmart.settings.home import require_settings
from eigenmart.settings.ingest import DatabaseSource, ListingSettings
from eigenmart.settings.operations import (
    ComputeSettings,
    MirrorSettings,
    NotifySettings,
    PrefectSettings,
    ReportSettings,
    ScheduleSettings,
    VersionSettings,
)
from eigenmart.settings.section import SettingsSection
from eigenmart.settings.strategies import CustomStrategy
from eigenmart.settings.universe import UniverseSettings

# Sections that stand at the top for every universe, or under one universe for that one alone.
_SHARED_SECTIONS = [
    *(name for name, field in UniverseSettings.model_fields.items() if isinstance(field.default, SettingsSection)),
    "scenarios",
]


class Settings(SettingsSection):
    universes: Annotated[dict[str, UniverseSettings], Field(min_length=1)]
    compute: ComputeSettings = ComputeSettings()
    schedule: ScheduleSettings = ScheduleSettings()
    notify: NotifySettings = NotifySettings()
    prefect: PrefectSettings = PrefectSettings()
    report: ReportSettings = ReportSettings()
    versions: VersionSettings = VersionSettings()
    mirror: MirrorSettings | None = None


def load_settings(home: Path) -> Settings:
    path = require_settings(home)
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text, as TOML must be. Save it again as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not valid TOML: {error}") from None
    except RecursionError:
        raise UserError(f"{path} nests its lists or tables too deeply. Check the brackets.") from None
    try:
        return Settings.model_validate(_share_sections(written))
    except ValidationError as error:
        problems = dict.fromkeys(_explain(problem, written) for problem in error.errors())
        raise UserError("\n".join(f"{path}: {problem}" for problem in problems)) from None


def _share_sections(written: dict[str, Any]) -> dict[str, Any]:
    """Move the shared sections into each universe, under whatever that universe sets itself."""
    shared = {name: written[name] for name in _SHARED_SECTIONS if name in written}
    settings = {name: value for name, value in written.items() if name not in shared}
    if isinstance(universes := settings.get("universes"), dict):
        settings["universes"] = {name: _override(shared, own) for name, own in universes.items()}
    return settings


def _override(defaults: Any, own: Any, depth: int = 2) -> Any:
    if depth == 0 or not (isinstance(defaults, dict) and isinstance(own, dict)):
        return own
    return defaults | {key: _override(defaults.get(key), value, depth - 1) for key, value in own.items()}


def _explain(problem: ErrorDetails, written: dict[str, Any]) -> str:
    location = [part for part in problem["loc"] if isinstance(part, str)]
    name = ".".join(_as_written(location, written))
    if problem["type"] == "extra_forbidden":
        known = _keys_beside(location)
        nearest = difflib.get_close_matches(location[-1], known, n=1)
        cure = f"Did you mean {nearest[0]}?" if nearest else f"The settings there are: {', '.join(known)}."
        return f"unknown setting {name}. {cure}"
    is_not_a_section = problem["type"] == "model_type"
    if location == ["universes"] or (is_not_a_section and location[:-1] == ["universes"]):
        return 'each universe needs a section such as [universes.us], with prices = "prices.csv".'
    if is_not_a_section:  # the value is left out, since after `mirror =` or `notify =` it would be a secret
        return f"{name} should be a section, [{name}], not a value."
    if problem["type"] == "missing":
        return f"{name} is required."
    message = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if isinstance(problem["input"], dict):
        return f"{name}: {message}."
    if location[-1] == "url_env" or is_url(str(problem["input"])):  # the mistake is to write the secret itself
        return f"{name}: {message}."
    return f"{name} = {problem['input']!r}: {message}."


def _as_written(location: list[str], written: dict[str, Any]) -> list[str]:
    """Point at the shared section where that, not the universe, holds the setting."""
    if len(location) > 3 and location[0] == "universes" and location[2] in _SHARED_SECTIONS:
        universe, section, key = location[1:4]
        if key not in written["universes"][universe].get(section, {}):
            return location[2:]
    return location


def _keys_beside(location: list[str]) -> list[str]:
    if len(location) == 1:
        return [*Settings.model_fields, *_SHARED_SECTIONS]
    if location[2:3] == ["listings"]:
        return list(ListingSettings.model_fields)
    if location[2:3] == ["scenarios"]:
        return ["from", "to", "shocks"]
    if location[2:4] == ["portfolios", "custom"]:
        return list(CustomStrategy.model_fields)
    if location[2:3] == ["holdings"]:
        return list((Limits if location[4:-1] else BookSettings).model_fields)
    model: type[BaseModel]
    model, path = (UniverseSettings, location[2:]) if location[0] == "universes" else (Settings, location)
    for part in path[:-1]:
        annotation: Any = model.model_fields[part].annotation
        model = DatabaseSource if part == "prices" else (*get_args(annotation), annotation)[0]  # perhaps optional
    return [field.alias or name for name, field in model.model_fields.items()]
