"""The base of every section of the settings file."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

from eigenmart.paths import NO_URL, is_url


def _require_identifier(name: str) -> str:
    if not name.isidentifier():
        raise ValueError("should be the name of an environment variable that holds the URL, not the URL itself")
    return name


def require_no_url(path: str) -> str:
    if is_url(path):
        raise ValueError(NO_URL)
    return path


VariableName = Annotated[str, AfterValidator(_require_identifier)]
LocalPath = Annotated[str, AfterValidator(require_no_url)]


class SettingsSection(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def fraction(most: float) -> BeforeValidator:
    def check(value: object) -> object:
        if isinstance(value, str) or (isinstance(value, int | float) and not 0 < value <= most):
            raise ValueError(f"should be a fraction of the account up to {most:g}, such as 0.08 for 8%")
        return value

    return BeforeValidator(check)


def column_map(*roles: str, pattern: str = "", examples: str = "") -> BeforeValidator:
    """A key that matches `pattern` is allowed beside the roles, and `examples` shows such keys in the message."""

    def check(columns: object) -> object:
        if not isinstance(columns, dict):
            raise ValueError('should be a table, such as { symbol = "Code" }')
        for role, name in columns.items():
            if role not in roles and not (pattern and re.fullmatch(pattern, role)):
                raise ValueError(f"{role} is not among {', '.join(roles)}{examples and f', or {examples}'}")
            if not (isinstance(name, str) or (type(name) is int and name >= 1)):
                raise ValueError(f'{role} should be a header, a position from 1, or "" for none')
            if name and list(columns.values()).count(name) > 1:
                raise ValueError(f"the column {name} is given twice")
        return columns

    return BeforeValidator(check)
