"""Sets up skfolio's `CharacteristicsFactorModel`, and its inputs, from the data that we have.

The settings are those of the example in skfolio's user guide, "Factor Models". The styles that need company accounts
or analysts' estimates are left out, since the data has neither.
"""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
from skfolio import descriptor
from skfolio.containers import AssetPanel
from skfolio.factor_exposure import DerivedFactor, FixedWeightedFactor, GlobalFactor, OneHotCategoricalFactors
from skfolio.moments import EWCovariance, EWMu, RegimeAdjustedEWCovariance
from skfolio.prior import CharacteristicsFactorModel, EmpiricalPrior

from benchmarks.risk_books import Facts
from eigenmart.numerics.arrays import Floats
from eigenmart.prices.panel import Panel

MONTH, QUARTER, HALF_YEAR, YEAR = 21, 63, 126, 252
# The default warm-ups add up to two years, which would leave out a third of the CSI 300's record and every new listing.
_WARM_UP_DAYS = QUARTER
# Smaller gaps between the total return and the price return are rounding, and larger ones are spin-offs.
_DIVIDEND_RANGE = (1e-4, 0.05)
# The source gives each share class the market value of the whole company.
_TWO_CLASSES = ("GOOG", "GOOGL", "FOX", "FOXA", "NWS", "NWSA")
_OLD_SECTORS = {
    "Telecommunication Services": "Communication Services",
    "Telecommunications Services": "Communication Services",
}


@dataclass(frozen=True)
class Setup:
    """The settings that were tuned. The defaults are the guide's."""

    least_industry_size: int | None = None  # A sub-industry with this many names is split off from its sector.
    is_scored_by_industry: bool = True
    beta_half_life: int = YEAR
    variance_half_life: int = HALF_YEAR
    regime_half_life: int = MONTH
    inverse_variance_share: float = 0.5
    benchmark_cap_power: float = 1.0
    correlation_threshold: float = 0.0
    has_reversal: bool = False


_LEAST_VOLATILITY = Setup(
    least_industry_size=3, beta_half_life=QUARTER, variance_half_life=42, inverse_variance_share=1.0
)
# Both tuned setups were chosen on US 2010-2017. The first had the least volatile minimum-variance portfolio of 19
# setups. The second combines the changes that lowered the books' mean QLIKE in 13 more. A regime half-life of a year
# lowered QLIKE further, but skfolio warns against any over 138 days.
SETUPS = {
    "guide": Setup(),
    "tuned for volatility": _LEAST_VOLATILITY,
    "tuned for QLIKE": replace(
        _LEAST_VOLATILITY,
        is_scored_by_industry=False,
        variance_half_life=10,
        regime_half_life=HALF_YEAR,
        benchmark_cap_power=0.0,
        correlation_threshold=0.4,
        has_reversal=True,
    ),
}


def peer_model(inputs: AssetPanel, setup: Setup) -> CharacteristicsFactorModel:
    """Returns the unfitted model, with every factor that `inputs` has the fields for."""
    has_industries = "industry" in inputs.fields
    group = "industry" if has_industries and setup.is_scored_by_industry else None

    def style(*descriptors: descriptor.BaseDescriptor) -> FixedWeightedFactor:
        return FixedWeightedFactor(descriptors=[(type(d).__name__, d) for d in descriptors], transform_by_group=group)

    liquidity = [descriptor.EWAmihudIlliquidity()]
    if "adj_shares_outstanding" in inputs.fields:
        liquidity.append(descriptor.EWShareTurnover(half_life=QUARTER))
    factors = {
        "market": GlobalFactor(),
        "beta": style(descriptor.EWMarketBeta(half_life=setup.beta_half_life, min_periods=_WARM_UP_DAYS)),
        "momentum": style(descriptor.EWMomentum(half_life=HALF_YEAR, skip=MONTH, min_periods=_WARM_UP_DAYS)),
        "size": style(descriptor.LogMarketCap()),
        "non_linear_size": DerivedFactor(source="size", func=lambda size: size**3, transform_by_group=group),
        "liquidity": style(*liquidity),
        "volatility": style(
            descriptor.EWVolatility(half_life=QUARTER),
            descriptor.EWResidualVolatility(half_life=QUARTER, beta_half_life=QUARTER),
        ),
    }
    if setup.has_reversal:
        factors["reversal"] = style(descriptor.Reversal(window=MONTH))
    if "dividends_ttm" in inputs.fields:
        factors["dividend_yield"] = style(descriptor.DividendToPrice())
    if has_industries:
        factors["industry"] = OneHotCategoricalFactors(category="industry", family="industry")
    covariance = RegimeAdjustedEWCovariance(
        half_life=setup.variance_half_life,
        corr_half_life=YEAR,
        regime_half_life=setup.regime_half_life,
        min_observations=_WARM_UP_DAYS,
    )
    # Only the covariance is graded, so a short history saves the peer the time of building return scenarios.
    return CharacteristicsFactorModel(
        factors=list(factors.items()),
        neutralize_against={"non_linear_size": ["size"], "volatility": ["beta"]},
        constrained_families=[("industry", None)] if has_industries else None,
        benchmark_mcap_power=setup.benchmark_cap_power,
        inv_idio_variance_weight_shrinkage=setup.inverse_variance_share,
        factor_prior_estimator=EmpiricalPrior(
            EWMu(half_life=YEAR, min_observations=_WARM_UP_DAYS), covariance, max_history=MONTH
        ),
        idio_corr_estimator=EWCovariance(half_life=YEAR, min_observations=MONTH, nearest=False),
        idio_corr_threshold=setup.correlation_threshold,
        max_history=MONTH,
    )


def peer_inputs(panel: Panel, data: Path, facts: Facts | None, setup: Setup, has_real_caps: bool) -> AssetPanel:
    """Returns the peer's panel. `facts` is None for the CSI 300, which has no industries and no dividends.

    The peer covers every symbol that has started to trade, and estimates its factors on the members.
    """
    volumes = np.where(panel.dollar_volumes > 0, panel.dollar_volumes, np.nan).astype(float)
    caps = _carried(_frame(volumes).select(pl.all().rolling_mean(YEAR, min_samples=1)).to_numpy())
    fields = {"returns": panel.returns, "adj_close": panel.levels, "adj_volume": volumes / panel.levels}
    if facts:
        closes = _carried(_dense(panel, data / "us/prices.parquet", "close"))
        if has_real_caps:
            reported = _dense(panel, data / "us/as_traded_2021_2024.parquet", "market_cap")
            caps = _real_caps(reported / (1 + np.isin(panel.symbols, _TWO_CLASSES)), closes, caps)
            fields["adj_shares_outstanding"] = caps / panel.levels
        fields["dividends_ttm"] = _dividend_yields(panel, closes) * caps
    is_active = np.isfinite(caps) & np.isfinite(panel.levels)
    inputs = AssetPanel(
        fields={
            name: np.where(is_active, values, np.nan)[1:] for name, values in (fields | {"market_cap": caps}).items()
        },
        observations=np.array(panel.days[1:], "datetime64[D]"),
        asset_names=np.array(panel.symbols),
        active_mask=is_active[1:],
        estimation_mask=(is_active & panel.is_member)[1:],
    )
    if facts:
        levels, codes = np.unique(_industries(panel, data, facts, setup.least_industry_size), return_inverse=True)
        inputs.add_categorical_field("industry", np.where(is_active, codes, -1)[1:], levels=levels)
    return inputs


def _industries(panel: Panel, data: Path, facts: Facts, least_size: int | None) -> list[str]:
    """Returns each symbol's GICS label of March 2024, or its last sector if it left the index before then.

    A symbol that no file labels joins the sector whose returns, less the market's, it followed best before 2010.
    """
    snapshots = pl.read_parquet(data / "us/sector_snapshots.parquet").sort("date")
    snapshots = snapshots.with_columns(pl.col("sector").replace(_OLD_SECTORS))
    names = sorted(set(facts.sectors.values()))
    known = dict(snapshots.filter(pl.col("sector").is_in(names)).select("symbol", "sector").rows()) | facts.sectors
    sectors = np.array([known.get(symbol, "") for symbol in panel.symbols])
    early = panel.returns[1 : 4 * YEAR]
    relative = np.nan_to_num(early - np.nanmean(early, axis=1, keepdims=True))
    means = np.array([relative[:, sectors == name].mean(axis=1) for name in names])
    nearest = (means / np.linalg.norm(means, axis=1, keepdims=True) @ relative).argmax(axis=0)
    sectors = np.where(sectors == "", np.array(names)[nearest], sectors)

    # Counting the members of the first day keeps every industry occupied throughout.
    industries = np.array([facts.industries.get(symbol, "") for symbol in panel.symbols])
    sizes = Counter(industries[panel.is_member[0] & (industries != "")])
    is_split = [least_size is not None and sizes[industry] >= least_size for industry in industries]
    return list(np.where(is_split, industries, sectors))


def _real_caps(reported: Floats, closes: Floats, dollar_volumes: Floats) -> Floats:
    """Returns the reported market caps, with the gaps filled from the last known number of shares.

    The days before the first report, which only warm the peer up, use that report's number of shares. A symbol that
    has had no report gets its dollar volume times the day's median ratio of cap to dollar volume.
    """
    shares = _carried(np.where(reported > 0, reported, np.nan) / closes)
    first = np.isfinite(shares).any(axis=1).argmax()
    shares[:first] = shares[first]
    caps = shares * closes
    return np.where(np.isnan(caps), dollar_volumes * np.nanmedian(caps / dollar_volumes, axis=1, keepdims=True), caps)


def _dividend_yields(panel: Panel, closes: Floats) -> Floats:
    """Returns the last year's sum of the total returns less the price returns."""
    paid = panel.total_returns - np.diff(closes, axis=0, prepend=np.nan) / np.roll(closes, 1, axis=0)
    paid = np.where((paid > _DIVIDEND_RANGE[0]) & (paid < _DIVIDEND_RANGE[1]), paid, 0)
    return _frame(paid).select(pl.all().rolling_sum(YEAR, min_samples=1)).to_numpy().clip(min=0)


def _dense(panel: Panel, path: Path, column: str) -> Floats:
    """Reads one column of a long file as an array of the panel's days by its symbols."""
    days, symbols = pl.DataFrame({"date": panel.days}), pl.DataFrame({"symbol": panel.symbols})
    rows = pl.read_parquet(path, columns=["date", "symbol", column])
    rows = rows.join(days.with_row_index("row"), on="date").join(symbols.with_row_index("place"), on="symbol")
    values = np.full(panel.returns.shape, np.nan)
    values[rows["row"].to_numpy(), rows["place"].to_numpy()] = rows[column].to_numpy()
    return values


def _frame(values: Floats) -> pl.DataFrame:
    return pl.DataFrame(values, orient="row").fill_nan(None)


def _carried(values: Floats) -> Floats:
    return _frame(values).fill_null(strategy="forward").to_numpy(writable=True)
