"""The `[scenarios]` section of the settings: past periods to replay, and shocks."""

from datetime import date
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from eigenmart.settings.section import SettingsSection


def _move(value: object) -> object:
    if isinstance(value, dict):
        raise ValueError('a name with a dot needs quotes, such as "7203.T" = -0.1')
    if isinstance(value, str | bool) or (isinstance(value, int | float) and not -1 <= value <= 3):
        raise ValueError("should be a return from -1 to 3, such as -0.1 for a fall of 10%")
    return value


class Scenario(SettingsSection):
    start: Annotated[date | None, Field(alias="from")] = None
    end: Annotated[date | None, Field(alias="to")] = None
    shocks: dict[str, Annotated[float, BeforeValidator(_move)]] = {}

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if bool(self.shocks) == bool(self.start or self.end) or bool(self.start) != bool(self.end):
            raise ValueError("needs either `from` and `to`, or `shocks`")
        if self.start and self.end and self.start >= self.end:
            raise ValueError("`from` must be earlier than `to`")
        return self


# From the close before the fall to the lowest, in the market where it began.
CRISES = {
    name: Scenario.model_validate({"from": start, "to": end})
    for name, start, end in (
        ("black_monday_1987", "1987-10-13", "1987-10-19"),
        ("russia_1998", "1998-07-17", "1998-08-31"),
        ("dot_com_2000", "2000-03-24", "2002-10-09"),
        ("lehman_2008", "2008-09-12", "2008-11-20"),
        ("euro_debt_2011", "2011-07-22", "2011-10-03"),
        ("china_2015", "2015-06-12", "2015-08-26"),
        ("volatility_2018", "2018-01-26", "2018-02-08"),
        ("covid_2020", "2020-02-19", "2020-03-23"),
        ("rates_2022", "2022-01-03", "2022-10-12"),
        ("yen_carry_2024", "2024-07-31", "2024-08-05"),
        ("tariffs_2025", "2025-04-02", "2025-04-08"),
    )
}
