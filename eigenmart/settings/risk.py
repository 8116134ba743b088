"""The `[risk]` and `[residuals]` sections of the settings."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from eigenmart.settings.section import SettingsSection


class RiskSettings(SettingsSection):
    window: Annotated[int, Field(ge=126, le=2520)] = 504
    half_life: Annotated[float, Field(ge=42)] = 126
    confidence: Annotated[float, Field(ge=0.9, le=0.999)] = 0.99
    one_trade_correlation: Annotated[float, Field(gt=0, lt=1)] = 0.7
    crises: bool = True


class ResidualSettings(SettingsSection):
    window: Annotated[int, Field(ge=60, le=2520)] = 252
    n_factors: Annotated[int, Field(ge=1)] = 15
    regression_window: Annotated[int, Field(ge=20)] = 60
    entry: Annotated[float, Field(gt=0)] = 1.25
    long_exit: float = 0.5
    short_exit: float = 0.75

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if not 2 * self.n_factors <= self.regression_window <= self.window:
            raise ValueError("regression_window must be at least twice n_factors, and at most window")
        if max(abs(self.long_exit), abs(self.short_exit)) >= self.entry:
            raise ValueError("long_exit and short_exit must be nearer to 0 than entry")
        return self
