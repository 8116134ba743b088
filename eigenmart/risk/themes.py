"""Risk and return in words: by market, asset class, sector, style and currency (Menchero and Poduri, 2008).

A weighted regression of the members' returns on their exposures X gives each theme a portfolio, with an exposure of 1
to that theme and 0 to any other. The sectors' returns are beside the market's, and average to zero. A book is its
exposures times those portfolios, plus a remainder, so its return and its risk split into parts that add up exactly.
An asset class takes its return from its basket (`baskets.py`), and so does the market where the members are mixed.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Bools, Floats
from eigenmart.risk.baskets import MARKET, Baskets, asset_exposures, betas_to
from eigenmart.risk.groups import with_nearest_groups
from eigenmart.risk.measures import daily_volatility
from eigenmart.risk.model import RiskModel
from eigenmart.risk.styles import MIN_STYLE_MEMBERS, rank_scores

KINDS = ("market", "asset", "sector", "style", "currency")
# Of the median. A stock that is pinned by a takeover bid would else decide the regression.
_LEAST_VOLATILITY = 0.5
_LEAST_SECTOR_EXPOSURE = 0.5


@dataclass(frozen=True)
class Themes:
    kinds: list[str]
    names: list[str]
    exposures: Floats  # (n_symbols, n_themes)
    portfolios: Floats  # (n_themes, n_symbols)
    baskets: Baskets

    @classmethod
    def regressed(
        cls, themes: Sequence[tuple[str, str]], exposures: Floats, volatilities: Floats, baskets: Baskets
    ) -> "Themes":
        """`themes` are kinds and names. Only the members that are no funds have `volatilities`, and others have NaN."""
        kinds, names = ([theme[part] for theme in themes] for part in (0, 1))
        if MARKET in baskets.weights:
            # Index funds lead the basket. With equal weights, SPY would get the moves of the funds in its sector.
            counts = weights = baskets.weights[MARKET] * np.count_nonzero(baskets.weights[MARKET])
        else:
            is_member = np.isfinite(volatilities) & baskets.is_in_market_class
            typical = np.median(volatilities[is_member])
            counts = is_member.astype(float)
            weights = np.where(is_member, typical / volatilities.clip(min=_LEAST_VOLATILITY * typical), 0)
        # Each row is a portfolio whose return the themes must explain in full.
        explained = exposures.T * weights
        for place, (kind, name) in enumerate(themes):
            if kind in ("market", "asset") and name in baskets.weights:
                explained[place] = baskets.weights[name] * counts.sum()
        # The last row and column make the sectors' returns average to zero.
        sizes = np.where(np.equal(kinds, "sector"), counts @ exposures, 0)
        system = np.block([[explained @ exposures, sizes[:, None]], [sizes, 0]])
        return cls(kinds, names, exposures, np.linalg.pinv(system, rcond=1e-10)[:-1, :-1] @ explained, baskets)

    @property
    def labels(self) -> pl.DataFrame:
        """Of the parts: each theme, and last the remainder."""
        return pl.DataFrame({"kind": [*self.kinds, "other"], "theme": [*self.names, "Specific"]})

    def risk_figures(
        self, model: RiskModel, weights: Floats, benchmark: Floats, days_per_year: Floats, has_benchmark: Bools
    ) -> dict[str, Floats]:
        """As `risk_by_theme` names them, with the parts as their last axis."""
        active = np.where(has_benchmark[..., None], weights - benchmark, np.nan)
        figures = {}
        for prefix, own in (("", weights), ("active_", active)):
            exposures = own @ self.exposures
            figures[f"{prefix}exposure"] = np.concatenate([exposures, exposures[..., :1] * np.nan], axis=-1)
            figures[f"{prefix}contribution"] = self._risk_parts(model, own) * np.sqrt(days_per_year)[..., None]
        # A book that equals its benchmark has no active risk, which is not the same as an unknown one.
        figures["active_contribution"][has_benchmark] = np.nan_to_num(figures["active_contribution"][has_benchmark])
        return figures

    def _risk_parts(self, model: RiskModel, weights: Floats) -> Floats:
        volatility = daily_volatility(model, weights)[..., None]
        parts = (weights @ self.exposures) * (model.covariances_with(weights) @ self.portfolios.T) / volatility
        return np.concatenate([parts, volatility - parts.sum(axis=-1, keepdims=True)], axis=-1)

    def return_parts(self, weights: Floats, returns: Floats) -> Floats:
        """Each theme's part of a day's return, and last the remainder's."""
        parts = (weights @ self.exposures) * (returns @ self.portfolios.T)
        return np.concatenate([parts, (np.vecdot(weights, returns) - parts.sum(axis=-1))[..., None]], axis=-1)


def form_themes(
    model: RiskModel,
    is_fitted: Bools,
    baskets: Baskets,
    styles: Mapping[str, Floats],
    currencies: Sequence[str | None],
) -> Themes:
    """`is_fitted` marks the members that are no funds, and `currencies` has None for the universe's own.

    A member with no sector counts in the sector that it moves with most. A symbol outside the members, such as a fund,
    gets the exposures of the mix of themes that follows it best under the model, but for a sector or a foreign
    currency that it is known to have. Bonds, commodities and cash have a beta to the market, and no sector or style.
    """
    is_stock, basket = baskets.is_in_market_class & model.is_covered, baskets.weights.get(MARKET)
    is_member = is_fitted & is_stock
    filled = with_nearest_groups(baskets.sectors, model.covariances_with, is_member)
    in_sector, in_currency = (np.array([label or "" for label in labels]) for labels in (filled, currencies))
    known = sorted(set(in_sector[is_member].tolist()) - {""})
    market = np.ones(len(is_member)) if basket is None else betas_to(model, basket)
    columns: dict[tuple[str, str], Floats | Bools] = {("market", MARKET): market}
    columns |= {("sector", name): (in_sector == name) & is_stock for name in known}
    if is_member.sum() >= MIN_STYLE_MEMBERS:
        scores = {name: rank_scores(styles[name], is_member) for name in sorted(styles)}
        columns |= {("style", name): own for name, own in scores.items() if own.any()}
    foreign = set(in_currency[model.is_covered].tolist()) - {""}
    columns |= {("currency", name): in_currency == name for name in sorted(foreign)}
    stated = np.column_stack(list(columns.values())).astype(float)
    volatilities = np.where(is_fitted, np.sqrt(model.variances), np.nan)
    themes = Themes.regressed(list(columns), stated, volatilities, baskets)

    covariances = model.covariances_with(themes.portfolios)
    mixes = covariances.T @ np.linalg.pinv(covariances @ themes.portfolios.T, rcond=1e-10, hermitian=True)
    exposures = np.where(is_member[:, None], stated, mixes @ (themes.portfolios @ stated)) * is_stock[:, None]
    has_sector = np.isin(in_sector, known) & is_stock
    if basket is not None:
        # Among funds, a sector is often a label such as "Equity ETF", and a broad fund need not move with its peers.
        has_sector &= np.vecdot(exposures, stated * np.equal(themes.kinds, "sector")) >= _LEAST_SECTOR_EXPOSURE
    has_currency = (in_currency != "") & model.is_covered
    for kind, is_known in (("market", has_sector), ("sector", has_sector), ("currency", has_currency)):
        cells = np.ix_(is_known, np.equal(themes.kinds, kind))
        exposures[cells] = stated[cells]
    market_portfolio = themes.portfolios[0] if basket is None else basket
    has_beta = ~is_stock | (basket is not None)
    exposures[has_beta, 0] = betas_to(model, market_portfolio)[has_beta]

    assets = asset_exposures(model, baskets, market_portfolio)
    names = [("market", MARKET), *(("asset", name) for name in assets), *list(columns)[1:]]
    exposures = np.column_stack([exposures[:, 0], *assets.values(), exposures[:, 1:]])
    # Rounding would else store a row for a theme that has no portfolio.
    return Themes.regressed(names, np.where(np.abs(exposures) > 1e-9, exposures, 0), volatilities, baskets)


def with_unmodelled(rows: pl.DataFrame, lines: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Foreign cash and uncovered foreign listings have no forecast, but they are an exposure to their currency.

    `rows` are those of `risk_by_theme` by `keys`, and `lines` have the same keys, `currency` and `weight`.
    """
    lines = lines.drop_nulls().filter(pl.col("weight") != 0).rename({"currency": "theme"})
    if lines.is_empty():
        return rows
    amounts = lines.group_by(*keys, "theme").agg(pl.sum("weight")).with_columns(kind=pl.lit("currency"))
    joined = rows.join(amounts, on=[*keys, "kind", "theme"], how="full", coalesce=True, maintain_order="left_right")
    whole, more = [pl.col(key) for key in keys] or [pl.lit(0)], pl.col("weight")

    def plus(column: str, added: pl.Expr) -> pl.Expr:
        is_known = pl.col(column).fill_nan(None).is_not_null().any().over(whole) | (column == "exposure")
        return (
            pl.when(more.is_not_null() & is_known)
            .then(pl.col(column).fill_null(0) + added)
            .otherwise(column)
            .alias(column)
        )

    exposures = (plus(column, more) for column in ("exposure", "active_exposure"))
    parts = (plus(column, pl.lit(0)) for column in ("contribution", "active_contribution"))
    return joined.with_columns(*exposures, *parts).drop("weight")
