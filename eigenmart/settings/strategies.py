"""`[portfolios.custom.NAME]`: a strategy of the user's own."""

from collections.abc import Collection
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from eigenmart.prices.calendar import Interval
from eigenmart.settings.section import SettingsSection, fraction


def _rising(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] >= bounds[1]:
        raise ValueError("should be a range from low to high, such as [-0.1, 0.1]")
    return bounds


def _as_range(value: object) -> object:
    return (value, value) if isinstance(value, int | float) else value


Range = Annotated[tuple[float, float], AfterValidator(_rising)]
Net = Annotated[float, Field(ge=-3, le=3)]
Style = Literal["beta", "liquidity", "momentum", "reversal", "size", "volatility"]
# What a manager who is measured against a target asks for a unit of variance is far more than an investor does.
_AVERSIONS = {"min_variance": 2, "signal": 2, "track": 40}


class CustomStrategy(SettingsSection):
    objective: Literal["min_variance", "track", "signal"]
    target: str | None = None
    signal: str | None = None
    alpha: Annotated[float, Field(ge=-1, le=1)] = 0.02
    risk_aversion: Annotated[float, Field(ge=0.01, le=10_000)] | None = None
    shrink_betas: bool | None = None
    rebalance: Interval = "monthly"

    long_only: bool | None = None
    net: Annotated[tuple[Net, Net], BeforeValidator(_as_range)] | None = None
    max_gross: Annotated[float | None, fraction(10)] = None
    max_position: Annotated[float | None, fraction(1)] = None
    min_position: Annotated[float | None, fraction(0.5)] = None
    max_names: Annotated[int, Field(ge=1)] | None = None
    max_sector: Annotated[float | None, fraction(1)] = None
    max_cluster: Annotated[float | None, fraction(1)] = None
    beta: Range | None = None
    styles: dict[Style, Range] = {}
    max_volatility: Annotated[float | None, fraction(1)] = None
    max_tracking_error: Annotated[float | None, fraction(0.5)] = None
    max_turnover: Annotated[float | None, fraction(4)] = None
    max_volume_share: Annotated[float | None, fraction(1)] = None
    do_not_trade: list[str] = []

    @property
    def is_long_only(self) -> bool:
        return self.max_gross is None if self.long_only is None else self.long_only

    @property
    def has_raw_betas(self) -> bool:
        """A ban on short sales shrinks the betas already (Jagannathan and Ma, 2003), and twice is too much."""
        return (
            self.is_long_only and self.objective == "min_variance"
            if self.shrink_betas is None
            else not self.shrink_betas
        )

    @property
    def is_against_cash(self) -> bool:
        return not self.target and self.net == (0, 0)

    @property
    def has_active_bet(self) -> bool:
        """Whether the optimiser weighs or limits the risk of the weights less the benchmark's."""
        is_relative = self.max_tracking_error or (self.target and self.objective != "min_variance")
        return bool(is_relative) and not self.is_against_cash

    @property
    def aversion(self) -> float:
        return self.risk_aversion or _AVERSIONS[self.objective]

    def without(self, limits: Collection[str]) -> Self:
        """`limits` may have any of `LIMIT_NAMES`."""
        styles = {style: bounds for style, bounds in self.styles.items() if f"styles.{style}" not in limits}
        lifted = dict.fromkeys(type(self).model_fields.keys() & limits)
        return self.model_copy(update=lifted | {"styles": styles, "long_only": self.is_long_only})

    @model_validator(mode="after")
    def _check(self) -> Self:
        low, high = self.net or (1, 1)
        faults = {
            'the objective "track" needs a target, such as "benchmark"': self.objective == "track" and not self.target,
            'a signal goes with the objective "signal", and that needs one': (self.objective == "signal")
            != bool(self.signal),
            "net should be a number, or a range from low to high": low > high,
            "with that net it must sell short, so give it a max_gross": self.is_long_only and high <= 0,
            "min_position is above max_position": (self.min_position or 0) > (self.max_position or 1),
        }
        if fault := next((words for words, holds in faults.items() if holds), None):
            raise ValueError(fault)
        return self


LIMIT_NAMES = (
    *(name for name in CustomStrategy.model_fields if name.startswith(("max_", "min_"))),
    "beta",
    *(f"styles.{style}" for style in get_args(Style)),
)
