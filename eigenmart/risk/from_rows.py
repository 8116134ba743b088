"""Builds risk models from the rows that store them."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Floats, Ints
from eigenmart.numerics.long_form import as_matrix
from eigenmart.risk.model import DailyModels


def models_from_rows(
    symbols: Sequence[str],
    exposures: pl.DataFrame,
    shrinkages: Floats,
    factors: pl.DataFrame,
    specifics: pl.DataFrame,
    days_per_year: int | Ints,
) -> DailyModels:
    """The models of some days of one month, over the sorted `symbols`. One that has no rows is not covered.

    `exposures` (symbol, factor_id, exposure) are of one day, and `shrinkages` are each day's less that day's.
    `factors` (date, factor_id, variance) and `specifics` (date, symbol, specific_variance) are annualised,
    by one `days_per_year` or by a column of shape (n_days, 1).
    """
    known = pl.Series(symbols)
    days, factor_ids, factor_variances = as_matrix(factors, "date", "factor_id", "variance")
    dense_exposures = np.zeros((len(known), len(factor_ids)))
    cells = known.search_sorted(exposures["symbol"]).to_numpy(), exposures["factor_id"].to_numpy() - 1
    dense_exposures[cells] = exposures["exposure"].to_numpy()
    specific = np.zeros((len(days), len(known)))
    cells = (
        pl.Series(days).search_sorted(specifics["date"]).to_numpy(),
        known.search_sorted(specifics["symbol"]).to_numpy(),
    )
    specific[cells] = specifics["specific_variance"].to_numpy()
    return DailyModels(dense_exposures, shrinkages, factor_variances / days_per_year, specific / days_per_year)
