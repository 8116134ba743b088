"""Every portfolio's risk and return by theme, and the books' returns by position."""

from datetime import date

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Floats
from eigenmart.numerics.long_form import long_rows
from eigenmart.risk.calibration import Multiples
from eigenmart.risk.measures import with_multiples
from eigenmart.risk.themes import Themes, with_unmodelled
from eigenmart.tasks.risk.held import Held
from eigenmart.tasks.stored_models import MonthModels


def risk_by_theme(
    month: MonthModels, held: Held, years: Floats, tracking_errors: Floats, multiples: Multiples
) -> pl.DataFrame:
    figures = month.themes.risk_figures(month.models, held.priced, held.benchmarks, years, np.isfinite(tracking_errors))
    figures = with_multiples(figures, multiples)
    is_shown = (figures["exposure"] != 0) | (np.nan_to_num(figures["active_exposure"]) != 0)
    is_shown &= np.isfinite(figures["contribution"])
    is_foreign = ~held.is_covered & held.currencies.is_not_null().to_numpy() & (np.nan_to_num(held.weights) != 0)
    lines = held.part_rows(month.days, held.currencies.to_frame("currency"), is_foreign, {"weight": held.weights})
    rows = held.part_rows(month.days, month.themes.labels, is_shown, figures)
    return with_unmodelled(rows, lines, ["portfolio", "date"])


def attribution_rows(themes: Themes, held: Held, next_days: list[date], earned: Floats) -> dict[str, pl.DataFrame]:
    """`earned` has the returns of the day after each of the month's."""
    has_benchmark = held.benchmarks.any(axis=-1) | held.is_against_cash
    active = np.where(has_benchmark[..., None], held.priced - held.benchmarks, np.nan)
    by_theme = {
        "contribution": themes.return_parts(held.priced, earned),
        "active_contribution": themes.return_parts(active, earned),
    }
    is_exposed = (np.abs(held.priced) + np.abs(held.benchmarks)) @ np.abs(themes.exposures) > 0
    is_shown = np.pad(is_exposed, [(0, 0), (0, 0), (0, 1)], constant_values=True)
    by_symbol = {"contribution": held.priced * earned, "active_contribution": active * earned}
    is_position = ((held.priced != 0) | (held.benchmarks != 0)) & held.is_book[:, None, None]
    return {
        "attribution": held.part_rows(next_days, themes.labels, is_shown, by_theme),
        "attribution_by_symbol": held.part_rows(next_days, held.symbols.to_frame("symbol"), is_position, by_symbol),
    }


def theme_returns(themes: Themes, next_days: list[date], earned: Floats) -> pl.DataFrame:
    has_portfolio = np.flatnonzero(np.abs(themes.portfolios).sum(axis=1) > 1e-9)
    returns = earned[: len(next_days)] @ themes.portfolios[has_portfolio].T
    return long_rows({"date": next_days}, themes.labels[has_portfolio].to_dict(), total_return=returns)
