"""What every symbol would return in a past period or under a shock."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from eigenmart.errors import UserError
from eigenmart.numerics.arrays import Bools, Floats
from eigenmart.risk.asset_classes import CREDIT, RATES
from eigenmart.risk.baskets import THEME_OF_CLASS
from eigenmart.risk.model import RiskModel
from eigenmart.risk.themes import Themes

_QUOTED_AS_YIELDS = THEME_OF_CLASS[RATES], THEME_OF_CLASS[CREDIT]


@dataclass(frozen=True)
class Outcome:
    returns: Floats  # NaN where nothing is known
    is_estimated: Bools

    def of(self, weights: Floats) -> dict[str, Floats]:
        """As `stress_results` names them. `weights` may go on with symbols that have no prices."""
        known, priced = np.nan_to_num(weights), np.nan_to_num(weights[..., : len(self.returns)])
        return {
            "total_return": priced @ np.nan_to_num(self.returns),
            "estimated_weight": np.abs(priced) @ self.is_estimated,
            "uncovered_weight": (np.abs(known).sum(axis=-1) - np.abs(priced) @ np.isfinite(self.returns)).round(12),
        }


def replay(model: RiskModel, returns: Floats) -> Outcome:
    """`returns` are each symbol's over the period. One that has none gets its expectation given the others'."""
    has_traded = np.isfinite(returns)
    if not (has_traded & model.is_covered & ~model.ties.is_replicated).any():
        return Outcome(returns, np.zeros_like(has_traded))
    # Over months, it is logarithms that add up, and no estimate is a loss of more than everything.
    growth = np.log1p(returns.clip(min=-0.999))
    expected = np.expm1(model.covariances_with(model.solve(growth, has_traded)))
    is_estimated = ~has_traded & model.is_covered
    return Outcome(np.where(is_estimated, expected, returns), is_estimated)


def shock(
    model: RiskModel,
    themes: Themes,
    symbols: Sequence[str],
    moves: Mapping[str, float],
    unmodelled: Sequence[str | None],
) -> Outcome:
    """Each symbol's expected return, given the `moves` of some symbols and themes.

    A currency's move comes on top of the others, by each symbol's exposure to it. That needs no model, so it also
    reaches the lines for which `unmodelled` has a currency. `unmodelled` has a place for each symbol, and may go on
    with lines that have no prices.
    """
    portfolios, sizes, growth = [], [], np.ones(len(symbols))
    is_told, converted = np.zeros(len(symbols), dtype=bool), np.full(len(unmodelled), np.nan)
    known = {("symbol", name): place for place, name in enumerate(symbols)}
    known |= {("currency", code): -1 for code in unmodelled if code}
    known |= {theme: place for place, theme in enumerate(zip(themes.kinds, themes.names, strict=True))}
    known = {("sector", name): -1 for name in themes.baskets.other_sectors} | known
    for subject, move in moves.items():
        kind, name = _find(subject, known)
        place = known[kind, name]
        if kind == "currency":
            growth *= 1 + move * themes.exposures[:, place] * (place >= 0)
            converted[[code == name for code in unmodelled]] = move
            continue
        if kind == "symbol":
            if not model.is_covered[place]:
                raise UserError(f"The risk model does not cover {subject}, so nothing follows from a shock to it.")
            held, is_told[place] = np.eye(1, len(symbols), place)[0], True
        else:
            held = _shocked_portfolio(themes, kind, name, place, symbols)
        portfolios.append(held)
        sizes.append(move)
    if portfolios:
        covariances = model.covariances_with(np.array(portfolios))
        expected = np.linalg.lstsq(covariances @ np.transpose(portfolios), sizes, rcond=1e-12)[0] @ covariances
        if not np.allclose(portfolios @ expected, sizes, atol=1e-6):
            raise UserError(f"The shocks to {', '.join(moves)} cannot all hold at once. Leave one out.")
        growth *= (1 + expected).clip(min=0)
    more = (0, len(unmodelled) - len(symbols))
    returns = np.where(np.pad(model.is_covered, more), np.pad(growth - 1, more), converted)
    return Outcome(returns, np.pad(model.is_covered & ~is_told, more))


def _shocked_portfolio(themes: Themes, kind: str, name: str, place: int, symbols: Sequence[str]) -> Floats:
    """Returns the portfolio whose return a shock to a theme sets. `place` is negative for a sector that is no theme."""
    baskets = themes.baskets
    if kind == "style":
        portfolio: Floats = themes.portfolios[place]
        return portfolio
    if kind == "market" and name in baskets.weights:
        return baskets.weights[name]
    if kind == "asset":
        is_held = baskets.weights[name] > 0
        if name in _QUOTED_AS_YIELDS:
            example = symbols[int(themes.exposures[:, place].argmax())]
            raise UserError(
                f"A shock to {name} could mean a change in yields or in prices, which have opposite signs. "
                f"Give the return of a bond fund instead, such as {example}=-5%."
            )
    elif place < 0:
        is_held = baskets.other_sectors[name]
    else:
        is_member = themes.portfolios[np.not_equal(themes.kinds, "asset")].any(axis=0) & baskets.is_in_market_class
        # A fund has an estimated exposure to every sector, and only a symbol that belongs to one has exactly 1.
        is_held = np.isclose(themes.exposures[:, place], 1, rtol=0) & is_member
    mean: Floats = is_held / is_held.sum()
    return mean


def _find(subject: str, known: Collection[tuple[str, str]]) -> tuple[str, str]:
    """Its kind and its name. The case counts only where there is a choice."""
    for spelled in (str, str.casefold):
        found = [own for own in known if spelled(subject) in (spelled(own[1]), spelled(":".join(own)))]
        # A sector such as Commodities is the asset class of that name.
        if len(found) == 1 or [kind for kind, _ in found] == ["sector", "asset"]:
            return found[-1]
        if found:
            raise UserError(f"Write {' or '.join(map(':'.join, found))} for {subject}.")
    names = ", ".join(name for kind, name in known if kind != "symbol")
    raise UserError(f"{subject} is no symbol with prices, and none of the themes: {names}.")
