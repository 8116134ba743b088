"""The base of every section of the settings file."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict


def _require_identifier(name: str) -> str:
    if not name.isidentifier():
        raise ValueError("should be the name of an environment variable that holds the URL, not the URL itself")
    return name


VariableName = Annotated[str, AfterValidator(_require_identifier)]


class SettingsSection(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
