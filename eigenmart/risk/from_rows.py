"""Builds risk models and themes from the rows that store them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from eigenmart.numerics.arrays import Floats, Ints
from eigenmart.numerics.long_form import as_matrix, by_symbol, places
from eigenmart.risk.asset_classes import EQUITY
from eigenmart.risk.baskets import Baskets
from eigenmart.risk.model import DailyModels, Ties, times
from eigenmart.risk.themes import KINDS, Themes
from eigenmart.risk.variances import TINY


@dataclass(frozen=True)
class FitRows:
    """One day's rows of the tables that hold for a whole month."""

    n_common: int  # the factors that come before the links
    exposures: pl.DataFrame  # symbol, factor_id, exposure
    replicas: pl.DataFrame  # symbol, member, weight


def models_from_rows(
    symbols: Sequence[str],
    fit: FitRows,
    shrinkages: Floats,
    factors: pl.DataFrame,
    specifics: pl.DataFrame,
    days_per_year: int | Ints,
) -> DailyModels:
    """The models of some days of one month, over the sorted `symbols`. One that has no rows is not covered.

    `shrinkages` are each day's less that of the day of `fit`. `factors` (date, factor_id, variance) and `specifics`
    (date, symbol, specific_variance) are annualised, by one `days_per_year` or by a column of shape (n_days, 1).
    """
    known = pl.Series(symbols, dtype=pl.String)
    days, factor_ids, variances = as_matrix(factors, "date", "factor_id", "variance")
    rows, columns = places(known, fit.exposures["symbol"]), fit.exposures["factor_id"].to_numpy() - 1
    values, is_link = fit.exposures["exposure"].to_numpy(), columns >= fit.n_common
    exposures = np.zeros((len(known), fit.n_common))
    exposures[rows[~is_link], columns[~is_link]] = values[~is_link]

    # The tables show a symbol with all that it has through its replica, which the model keeps apart.
    holders, held = places(known, fit.replicas["symbol"]), places(known, fit.replicas["member"])
    replicas = csr_array((fit.replicas["weight"].to_numpy(), (holders, held)), shape=(len(known), len(known)))
    is_own = is_link & ~(np.isin(rows, holders) & np.isin(columns, columns[np.isin(rows, held)]))
    shape = len(known), len(factor_ids) - fit.n_common
    links = csr_array((values[is_own], (rows[is_own], columns[is_own] - fit.n_common)), shape=shape)
    total = np.zeros((len(days), len(known)))
    cells = places(pl.Series(days), specifics["date"]), places(known, specifics["symbol"])
    total[cells] = specifics["specific_variance"].to_numpy()
    specific = np.where(total > 0, (total - times(total, csr_array(replicas.power(2).T))).clip(min=TINY), 0)

    common, linked = np.hsplit(variances / days_per_year, [fit.n_common])
    return DailyModels(exposures, shrinkages, common, specific / days_per_year, linked, Ties(links, replicas))


def themes_from_rows(
    symbols: Sequence[str], exposures: pl.DataFrame, members: pl.DataFrame, classes: pl.DataFrame
) -> Themes:
    """Takes a month's rows of `theme_exposures` and `asset_classes`, and `members` (symbol, volatility)."""
    known = pl.Series(symbols, dtype=pl.String)
    themes = exposures.select("kind", "theme").unique().sort(pl.col("kind").cast(pl.Enum(KINDS)), "theme")
    cells = exposures.join(themes.with_row_index("column"), on=["kind", "theme"])
    dense, volatilities = np.zeros((len(known), len(themes))), np.full(len(known), np.nan)
    dense[places(known, cells["symbol"]), cells["column"].to_numpy()] = cells["exposure"].to_numpy()
    volatilities[places(known, members["symbol"])] = members["volatility"].to_numpy()
    return Themes.regressed(themes.rows(), dense, volatilities, _baskets(symbols, classes))


def _baskets(symbols: Sequence[str], rows: pl.DataFrame) -> Baskets:
    classes, sectors = (dict(rows.select("symbol", column).iter_rows()) for column in ("asset_class", "sector"))
    weights = {
        str(theme): by_symbol(symbols, held, "weight", 0)
        for (theme,), held in rows.drop_nulls("theme").group_by("theme")
    }
    return Baskets([classes.get(symbol, EQUITY) for symbol in symbols], list(map(sectors.get, symbols)), weights)
