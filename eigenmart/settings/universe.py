"""What a universe's settings may hold, with their defaults."""

from datetime import date
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from eigenmart.numerics import spectrum
from eigenmart.prices.calendar import Interval
from eigenmart.settings.attributes import AttributeFiles
from eigenmart.settings.books import Books, BookSettings, Limits
from eigenmart.settings.cash import CashRate, CashRateColumns, is_file
from eigenmart.settings.ingest import Currency, ListingSettings, PriceSource, QualitySettings, YahooSettings
from eigenmart.settings.risk import ResidualSettings, RiskSettings
from eigenmart.settings.scenarios import CRISES, Scenario
from eigenmart.settings.section import LocalPath, SettingsSection, column_map
from eigenmart.settings.strategies import CustomStrategy
from eigenmart.signals.indicators import Average, Family, RangeAverage
from eigenmart.structure.clustering import Distance, Linkage
from eigenmart.structure.excess_coherence import Basis
from eigenmart.structure.factors import Extraction
from eigenmart.structure.rotation import Rotation


def _sorted_distinct(values: list[int]) -> list[int]:
    return sorted(set(values))


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | dict) else value


def _retention_rule(value: object) -> object:
    is_count = type(value) is int and value >= 1
    is_share = type(value) is float and 0 < value < 1
    if is_count or is_share or value in ("noise-edge", "kaiser", "parallel"):
        return value
    raise ValueError('should be "noise-edge", "kaiser", "parallel", a share such as 0.7, or a count')


def _borrow_rate(rate: float) -> float:
    if not 0 <= rate <= 0.5:
        raise ValueError("should be a fraction a year from 0 to 0.5, such as 0.04 for 4%")
    return rate


Distinct = AfterValidator(_sorted_distinct)
NotEmpty = Field(min_length=1)
WindowDays = Annotated[int, Field(ge=10, le=2520)]
LookbackDays = Annotated[int, Field(ge=2, le=2520)]
RetentionSetting = Annotated[spectrum.Retention, BeforeValidator(_retention_rule)]
PRICE_COLUMNS = (
    "symbol", "date", "time", "series", "id", "open", "high", "low", "close", "adj_close", "volume", "dividend",
    "split", "capital_gain", "return", "factor", "divisor", "previous_close", "currency", "exchange",
)  # fmt: skip
PriceColumns = Annotated[dict[str, str | int], column_map(*PRICE_COLUMNS)]
MemberColumns = Annotated[
    dict[str, str | int], column_map("symbol", "start", "end", "date", "action", "added", "removed")
]
SectorColumns = Annotated[
    dict[str, str | int], column_map("symbol", "name", "sector", "industry", "company", "isin", "date", "start")
]
OverrideColumns = Annotated[
    dict[str, str | int], column_map("symbol", "date", "close", "split", "final_return", "note")
]
RenameColumns = Annotated[dict[str, str | int], column_map("symbol", "new", "date", "action")]
RateColumns = Annotated[
    dict[str, str | int],
    column_map(
        *("date", "currency", "base", "rate"),
        pattern="[A-Z]{3}|[A-Z]{6}|(per|in)_[a-z]{3}",
        examples="names such as USD, EURUSD, per_eur and in_usd",
    ),
]
Strategy = Literal["eigen", "market", "equal", "min_variance", "cap_weighted", "fully_invested", "stat_arb"]


class FeatureSettings(SettingsSection):
    windows: Annotated[list[LookbackDays], NotEmpty, Distinct] = [5, 21, 63, 252]
    horizons: Annotated[list[Annotated[int, Field(ge=1, le=2520)]], Distinct] = [1, 5, 21]


class VerdictSettings(SettingsSection):
    quantiles: Annotated[int, Field(ge=2, le=20)] = 5
    max_correlation: Annotated[float, Field(gt=0, lt=1)] = 0.7
    years: Annotated[float, Field(ge=0.5, le=50)] = 3


class FactorMethod(SettingsSection):
    n_factors: RetentionSetting = "noise-edge"
    extraction: Extraction = "components"
    rotation: Rotation = "promax"
    kaiser_normalization: bool = True


class FactorSettings(FactorMethod):
    window: WindowDays = 252


class ClusterSettings(SettingsSection):
    n_clusters: Annotated[int, Field(ge=1)] | None = None
    linkage: Linkage = "average"
    distance: Distance = "eigenvector"


class IndicatorSettings(FactorMethod, ClusterSettings):
    families: Annotated[list[Annotated[list[Family], NotEmpty]], NotEmpty] = [
        ["ma", "atr"],
        ["cmma", "slope"],
    ]
    lookbacks: Annotated[list[LookbackDays], Field(min_length=3), Distinct] = list(range(2, 51, 2))
    moving_average: Average = "simple"
    atr: RangeAverage = "simple"
    years: Annotated[float, Field(ge=0.5, le=50)] = 3
    start: date | None = None
    end: date | None = None
    n_factors: RetentionSetting = "kaiser"
    linkage: Linkage = "complete"
    distance: Distance = "loading"
    max_correlation: Annotated[float, Field(gt=0, lt=1)] = 0.95

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if (self.start is None) != (self.end is None) or (self.start and self.end and self.start >= self.end):
            raise ValueError("a fixed range needs both start and end, with start the earlier")
        studies = [frozenset(families) for families in self.families]
        if len(set(studies)) < len(studies) or sum(map(len, studies)) < sum(map(len, self.families)):
            raise ValueError("families names a family twice in one study, or one study twice")
        return self


class CoherenceSettings(SettingsSection):
    windows: Annotated[list[WindowDays], NotEmpty, Distinct] = [60, 252]
    basis: Basis = "returns"
    baskets: dict[str, Annotated[list[str], Field(min_length=3)]] = {}

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if "all" in self.baskets:
            raise ValueError('the basket "all" is every member; give yours another name')
        return self


class PortfolioSettings(SettingsSection):
    strategies: list[Strategy] = ["eigen", "market", "equal", "min_variance", "cap_weighted"]
    start: date | None = None
    window: WindowDays = 126
    half_life: Annotated[float, Field(ge=2)] = 63
    variance_share: Annotated[float, Field(gt=0, lt=1)] = 0.7
    rebalance: Interval = "semiannual"
    cost_bps: Annotated[float, Field(ge=0, le=1000)] = 5
    max_weight: Annotated[float, Field(gt=0)] = 3
    account_value: Annotated[float, Field(gt=0)] | None = None
    impact: Annotated[float, Field(ge=0, le=10)] = 0
    borrow_rate: Annotated[float, AfterValidator(_borrow_rate)] = 0
    cash_rate: CashRate = 0.0
    cash_rate_columns: CashRateColumns | None = None
    cash_rate_unit: Literal["percent", "fraction"] | None = None
    custom: dict[str, CustomStrategy] = {}

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if not self.account_value and (self.impact or any(own.max_volume_share for own in self.custom.values())):
            raise ValueError(
                "impact and max_volume_share need the backtests' size in money, as portfolios.account_value"
            )
        return self

    @property
    def cash_file(self) -> str | None:
        return self.cash_rate if isinstance(self.cash_rate, str) and is_file(self.cash_rate) else None

    @property
    def cash_symbol(self) -> str | None:
        return self.cash_rate if isinstance(self.cash_rate, str) and not is_file(self.cash_rate) else None

    @property
    def has_stat_arb(self) -> bool:
        return "stat_arb" in self.strategies


# These say how prices are fetched, and how long a signal may take. An edit to them recomputes nothing.
WITHOUT_EFFECT_ON_RESULTS = ("yahoo", "signal_time_limit")


class UniverseSettings(SettingsSection):
    """Paths are as the user wrote them, relative to the home folder."""

    prices: Annotated[list[PriceSource], BeforeValidator(_as_list), NotEmpty]
    symbols: Annotated[list[str], NotEmpty] | None = None
    members: LocalPath | None = None
    sectors: LocalPath | None = None
    attributes: AttributeFiles = []
    signals: LocalPath | None = None
    signal_time_limit: Annotated[float, Field(ge=1, le=86_400)] = 300  # in seconds
    benchmark: str | None = None
    indicator_studies: list[str] = []
    holdings: Books = {}
    overrides: LocalPath | None = None
    renames: LocalPath | None = None
    currency: Currency | None = None
    fx: LocalPath | None = None
    start: date | None = None
    end: date | None = None
    days_per_year: Annotated[int, Field(ge=200, le=366)] | None = None
    simulated: bool = False
    # For what the files do not show.
    symbol: str | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    decimal: Literal[".", ","] | None = None
    columns: PriceColumns | None = None
    returns: Literal["percent", "fraction"] | None = None
    evening_stamps: Literal["next day", "same day"] | None = None
    listings: dict[str, ListingSettings] | None = None  # by symbol, or by a pattern such as "*.L"
    members_columns: MemberColumns | None = None
    members_end: Literal["first day out", "last day in"] | None = None
    sectors_columns: SectorColumns | None = None
    overrides_columns: OverrideColumns | None = None
    renames_columns: RenameColumns | None = None
    fx_columns: RateColumns | None = None

    yahoo: YahooSettings = YahooSettings()
    quality: QualitySettings = QualitySettings()
    features: FeatureSettings = FeatureSettings()
    verdicts: VerdictSettings = VerdictSettings()
    factors: FactorSettings = FactorSettings()
    clusters: ClusterSettings = ClusterSettings()
    indicators: IndicatorSettings = IndicatorSettings()
    coherence: CoherenceSettings = CoherenceSettings()
    portfolios: PortfolioSettings = PortfolioSettings()
    risk: RiskSettings = RiskSettings()
    residuals: ResidualSettings = ResidualSettings()
    scenarios: dict[str, Scenario] = {}

    @property
    def is_yahoo(self) -> bool:
        return self.prices == ["yahoo"]

    @property
    def books_as_read(self) -> dict[str, BookSettings]:
        """Without the settings that have no say in how their files are read."""
        unset: dict[str, object] = {"limits": Limits(), "follows": None, "lot": {}}
        return {name: book.model_copy(update=unset) for name, book in self.holdings.items()}

    @property
    def followers(self) -> dict[str, BookSettings]:
        return {name: book for name, book in self.holdings.items() if book.follows}

    @property
    def followed_custom(self) -> dict[str, str]:
        """Each book that follows a strategy of the user's own, with that strategy."""
        return {name: book.follows for name, book in self.holdings.items() if book.follows in self.portfolios.custom}

    @property
    def all_scenarios(self) -> dict[str, Scenario]:
        """A crisis means nothing to made-up prices."""
        return (CRISES if self.risk.crises and not self.simulated else {}) | self.scenarios

    @property
    def strategies(self) -> list[Strategy]:
        """Without `cap_weighted` where no market caps can come."""
        return [name for name in self.portfolios.strategies if self.attributes or name != "cap_weighted"]

    @property
    def all_strategies(self) -> list[str]:
        return [*self.strategies, *self.portfolios.custom]

    @property
    def portfolio_names(self) -> list[str]:
        """What a book's benchmark can name, besides a symbol."""
        return [*self.holdings, *get_args(Strategy), *self.portfolios.custom]

    @model_validator(mode="after")
    def _check_books(self) -> Self:
        for name, book in self.holdings.items():
            limits, unused = book.limits, set(get_args(Strategy)).difference(self.strategies)
            faults = {
                "needs a name that no strategy has": not name.strip()
                or name in (*get_args(Strategy), *self.portfolios.custom),
                "cannot be its own benchmark": book.benchmark == name,
                f"has the benchmark {book.benchmark}, which is not in portfolios.strategies": book.benchmark in unused,
                f"follows {book.follows}, which is not among {', '.join(self.all_strategies)}": book.follows
                and book.follows not in self.all_strategies,
                "needs a benchmark for its limit on beta or tracking error": (limits.beta or limits.tracking_error)
                and not (book.benchmark or self.benchmark),
                "needs the universe's `sectors` for its limit on sectors": limits.sector and not self.sectors,
            }
            if fault := next((words for words, holds in faults.items() if holds), None):
                raise ValueError(f"the book {name} {fault}")
        return self

    @model_validator(mode="after")
    def _check_strategies(self) -> Self:
        others = {*self.portfolio_names}.difference(self.strategies)
        for name, own in self.portfolios.custom.items():
            needs_benchmark = own.target == "benchmark" or (own.max_tracking_error and not own.target)
            faults = {
                "needs a name that no built-in one has": not name.strip() or name in get_args(Strategy),
                f"has the target {own.target}, which must be a symbol or in portfolios.strategies": own.target
                in others,
                "needs the universe's `benchmark`, or another target": needs_benchmark and not self.benchmark,
                "needs the universe's `sectors` for max_sector": own.max_sector and not self.sectors,
                "needs market caps in `attributes` for the style size": "size" in own.styles and not self.attributes,
            }
            if fault := next((words for words, holds in faults.items() if holds), None):
                raise ValueError(f"the strategy {name} {fault}")
        return self

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if self.is_yahoo and not (self.symbols or self.members):
            raise ValueError('prices = "yahoo" needs symbols or members, to know what to download')
        if self.start and self.end and self.start >= self.end:
            raise ValueError("start must be earlier than end")
        return self
