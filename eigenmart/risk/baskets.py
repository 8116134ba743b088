"""The baskets of symbols that stand for the market and for each asset class, and the exposures to those baskets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eigenmart.numerics.arrays import Bools, Floats
from eigenmart.risk.asset_classes import CASH, CLASSES, COMMODITIES, CREDIT, EQUITY, OTHER, RATES
from eigenmart.risk.model import RiskModel

MARKET = "Market"
THEME_OF_CLASS = {RATES: "Rates", CREDIT: "Credit", COMMODITIES: "Commodities", OTHER: "Other assets"}
# With fewer members outside the market's class, a universe is one of stocks, and each stock's market exposure is 1.
_MIXED_SHARE = 0.05
# Bonds and gold may have no name and be as volatile as stocks. Few stocks have so low a beta.
LOW_BETA, _UNNAMED_SHARE, _INDEX_LIKE = 0.3, 0.2, 0.95
# An index fund has almost no risk apart from the market, and would otherwise be the whole basket.
_LEAST_OWN_SHARE = 0.02
# Below this beta a member's weight fades, which keeps bond funds that have not been recognised out of the market.
_FULL_WEIGHT_BETA, _FADE_POWER = 0.65, 4
# Every member keeps a little weight, because a defensive sector's theme is made of its members in the basket.
_LEAST_BETA = 0.1


@dataclass(frozen=True)
class Baskets:
    """`weights` has the weights of each theme's basket. The market has a basket only in a universe of mixed assets."""

    classes: Sequence[str]
    sectors: Sequence[str | None]
    weights: dict[str, Floats]

    @property
    def is_in_market_class(self) -> Bools:
        """The market is made of equities, unless no member is one."""
        market_class = self.classes[int(self.weights[MARKET].argmax())] if MARKET in self.weights else EQUITY
        return np.equal(self.classes, market_class)

    @property
    def asset_themes(self) -> list[str]:
        return [theme for theme in THEME_OF_CLASS.values() if theme in self.weights]

    @property
    def other_sectors(self) -> dict[str, Bools]:
        """The symbols of each sector that is no theme, because they are outside the market's class."""
        labels = np.where(self.is_in_market_class, "", [sector or "" for sector in self.sectors])
        return {label: labels == label for label in sorted(set(labels.tolist()) - {""})}


def form_baskets(
    model: RiskModel,
    classes: Sequence[str],
    sectors: Sequence[str | None],
    is_member: Bools,
    is_benchmark: Bools | bool = False,
) -> Baskets:
    """A class's basket holds its members, or its other covered symbols if it has no members."""
    in_class = {name: np.equal(classes, name) & model.is_covered for name in CLASSES}
    market_class = next(name for name in CLASSES if (in_class[name] & is_member).any())
    weights = {}
    is_held, benchmark = in_class[market_class] & is_member, (in_class[market_class] & is_benchmark).astype(float)
    is_mixed = (is_member & ~in_class[EQUITY]).sum() >= _MIXED_SHARE * is_member.sum()
    if is_mixed or _has_unnamed_assets(model, is_held, benchmark):
        weights[MARKET] = _market_basket(model, is_held, benchmark)
    for name, theme in THEME_OF_CLASS.items():
        if name != market_class and in_class[name].any():
            is_held = in_class[name] & (is_member | ~(in_class[name] & is_member).any())
            equal_risks = np.where(is_held, model.variances, np.inf) ** -0.5
            weights[theme] = equal_risks / equal_risks.sum()
    return Baskets(classes, sectors, weights)


def _has_unnamed_assets(model: RiskModel, is_member: Bools, benchmark: Floats) -> bool:
    """Whether an index fund is among the members, and many of the others hardly move with the benchmark."""
    if not benchmark.any():
        return False
    betas = betas_to(model, benchmark)[is_member]
    correlations = betas * np.sqrt(model.variance(benchmark) / model.variances[is_member])
    return bool(correlations.max() >= _INDEX_LIKE and np.mean(betas < LOW_BETA) >= _UNNAMED_SHARE)


def _market_basket(model: RiskModel, is_held: Bools, benchmark: Floats) -> Floats:
    """A member weighs more the more closely it follows the market, so broad index funds lead where there are any.

    The first guess at the market is the benchmark, or else the members in equal weights.
    """
    has_benchmark = benchmark.any() and (betas_to(model, benchmark)[is_held] > 0).any()
    weights: Floats = benchmark if has_benchmark else is_held / is_held.sum()
    for _ in range(1 if has_benchmark else 2):
        betas = betas_to(model, weights) * is_held
        own = np.maximum(model.variances - betas**2 * model.variance(weights), _LEAST_OWN_SHARE * model.variances)
        betas = betas.clip(min=_LEAST_BETA * betas.max())
        fades = (betas / (_FULL_WEIGHT_BETA * min(1, betas.max()))).clip(max=1) ** _FADE_POWER
        unscaled = betas * fades / np.where(is_held, own, np.inf)
        weights = unscaled / unscaled.sum()
    return weights


def betas_to(model: RiskModel, portfolio: Floats) -> Floats:
    betas: Floats = model.covariances_with(portfolio) / model.variance(portfolio)
    return betas


def asset_exposures(model: RiskModel, baskets: Baskets, market: Floats) -> dict[str, Floats]:
    """Returns each symbol's exposure to each asset theme, given the `market` portfolio.

    A theme is its basket hedged against the market, and credit is hedged against rates too. The exposures are betas to
    that hedged basket, scaled so that the symbols in the basket have a mean of 1.
    """
    hedged: dict[str, Floats] = {}
    exposures = {}
    for name, theme in THEME_OF_CLASS.items():
        if theme not in baskets.weights:
            continue
        basket = baskets.weights[theme]
        hedges = [market, hedged[RATES]] if name == CREDIT and RATES in hedged else [market]
        hedged[name] = basket - sum(basket @ betas_to(model, hedge) * hedge for hedge in hedges)
        is_exposed = np.isin(baskets.classes, [RATES, CREDIT, CASH] if name == RATES else [name])
        betas = betas_to(model, hedged[name]) * is_exposed
        exposures[theme] = betas / betas[basket > 0].mean()
    return exposures
