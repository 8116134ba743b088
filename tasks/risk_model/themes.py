"""One month's asset classes and themes, as rows."""

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Floats
from eigenmart.numerics.long_form import by_symbol, long_rows, with_keys
from eigenmart.risk.asset_classes import EQUITY, OTHER, AssetClasses, asset_classes
from eigenmart.risk.baskets import LOW_BETA, MARKET, Baskets, form_baskets
from eigenmart.risk.styles import liquidity, price_styles
from eigenmart.risk.themes import form_themes
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.risk_model.rows import Month
from eigenmart.words import some

_NAMES_IN_NOTE = 5


def theme_rows(
    month: Month, window: Floats, caps: pl.DataFrame, foreign_currencies: list[str | None], benchmark: str | None
) -> dict[str, pl.DataFrame]:
    """`window` holds all symbols' returns up to the month's start, and `caps` that day's `market_caps`."""
    panel, day, model = month.panel, month.sample.day, month.models[0]
    sectors = [month.classification.sectors.get(symbol) for symbol in panel.symbols]
    is_benchmark = np.equal(panel.symbols, benchmark or "")
    classes = asset_classes(
        window, panel.symbols, sectors, month.is_sampled, model.is_covered, month.days_per_year[day], is_benchmark
    )
    baskets = form_baskets(model, classes.names, sectors, month.is_sampled, is_benchmark)
    styles = price_styles(np.nan_to_num(window), month.is_fitted & baskets.is_in_market_class) | {
        "liquidity": liquidity(panel.dollar_volumes[: panel.row(day) + 1]),
        "size": by_symbol(panel.symbols, caps, "market_cap", np.nan),
    }
    themes = form_themes(model, month.is_fitted, baskets, styles, foreign_currencies)
    exposures = long_rows(
        {"symbol": panel.symbols}, {"kind": themes.kinds, "theme": themes.names}, exposure=themes.exposures
    )
    return {
        "theme_exposures": with_keys(exposures.filter(pl.col("exposure") != 0), date=day),
        "asset_classes": with_keys(_class_rows(panel.symbols, classes, baskets), date=day),
    }


def _class_rows(symbols: list[str], classes: AssetClasses, baskets: Baskets) -> pl.DataFrame:
    themes, weights = np.full(len(symbols), None), np.full(len(symbols), np.nan)
    for theme, basket in baskets.weights.items():
        themes[basket > 0], weights[basket > 0] = theme, basket[basket > 0]
    texts = {"asset_class": classes.names, "evidence": classes.evidence, "sector": baskets.sectors}
    rows = pl.DataFrame({"symbol": symbols, **texts, "theme": themes.tolist()}).cast(pl.String)
    rows = rows.with_columns(weight=pl.Series(weights, nan_to_null=True))
    return rows.filter((pl.col("asset_class") != EQUITY) | pl.any_horizontal(pl.col("theme", "evidence").is_not_null()))


def note_unnamed_assets(step: AnalysisContext) -> None:
    """Names the symbols whose class the latest month could not tell."""
    month = step.calendar.days[-1].replace(day=1)
    classes = step.read("asset_classes", since=month)
    doubts = []
    if calm := classes.filter(asset_class=OTHER, evidence="returns")["symbol"].to_list():
        doubts.append(f"{some(calm, _NAMES_IN_NOTE)} under Other assets, as too calm for stocks")
    if MARKET in classes["theme"]:
        exposures = step.read("theme_exposures", since=month, kind="market").filter(pl.col("exposure") < LOW_BETA)
        named = classes.drop_nulls("evidence")
        if apart := exposures.join(named, on="symbol", how="anti")["symbol"].sort().to_list():
            doubts.append(f"{some(apart, _NAMES_IN_NOTE)} as equities, despite a beta under {LOW_BETA}")
    if doubts:
        step.note(
            f"The themes count {', and '.join(doubts)}. To name the class, give each the sector Rates, Credit, "
            "Commodities, Cash, Currency or Equity in the sectors file."
        )
