"""The heat map of a study's correlations. The warehouse stores them only for small studies."""

import math

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Floats
from eigenmart.numerics.windows import standardize
from eigenmart.report.blocks import Chart, Row
from eigenmart.report.figures import figure, heat_map, symbol_axis
from eigenmart.report.queries import ReportQueries
from eigenmart.report.screens.factors import loading_matrix

MOST_CELLS = 600  # a side; about as many as the chart has pixels


def correlation_chart(queries: ReportQueries, study: Row, variables: list[str], loadings: pl.DataFrame) -> list[Chart]:
    stored, components = queries.frame("correlations"), loadings.filter(is_rotated=False)
    size = math.ceil(len(variables) / MOST_CELLS)
    if not stored.is_empty():
        source, caption = "correlations", "Pearson correlations"
        matrix = _stored_matrix(stored, variables)
    elif study["study"] == "returns":
        source, caption = "prices", f"Pearson correlations, worked out from {study['n_observations']} daily returns"
        matrix = _block_products(_standard_returns(queries, study), size)
    elif not components.is_empty():
        source, caption = "component_loadings", "The correlations that the kept components imply"
        matrix = _block_products(loading_matrix(components, components["id"].unique().to_list(), variables), size)
    else:
        return []
    caption += ", in the dendrogram's order."
    if study["return_days"] > 1:
        caption += (
            f" The markets close at different hours, so the returns are added up over {study['return_days']} days."
        )
    names = variables
    if size > 1:
        caption += f" Each cell is the mean over groups of {size} neighbours."
        groups = [variables[start : start + size] for start in range(0, len(variables), size)]
        names = [f"{group[0]} \N{HORIZONTAL ELLIPSIS} {group[-1]}" if len(group) > 1 else group[0] for group in groups]
    square = figure(
        [heat_map(matrix, names, names, "Correlation")],
        min(760, 240 + 24 * len(names)),
        xaxis=symbol_axis(names, constrain="domain"),
        yaxis=symbol_axis(names, autorange="reversed", scaleanchor="x", constrain="domain"),
    )
    return [Chart("Correlations", source, {"": square | {"places": variables, "per_cell": size}}, caption)]


def _stored_matrix(stored: pl.DataFrame, variables: list[str]) -> Floats:
    place = {variable: number for number, variable in enumerate(variables)}
    matrix = np.eye(len(variables))
    for variable, other, correlation in stored.iter_rows():
        matrix[place[variable], place[other]] = correlation
    return matrix


def _standard_returns(queries: ReportQueries, study: Row) -> Floats:
    """Z, (rows, leaves), such that Z'Z is the correlation matrix. As in the study, a gap counts as the mean."""
    first_day = queries.frame("window_start", n_days=study["n_observations"]).item()
    cells = queries.frame("window_returns", first_day=first_day)
    returns = np.full((study["n_observations"], study["n_variables"]), np.nan)
    returns[cells["day_number"].to_numpy(), cells["leaf_number"].to_numpy()] = cells["total_return"].to_numpy()
    return standardize(returns, span=study["return_days"])[0]


def _block_products(values: Floats, size: int) -> Floats:
    """V'V, averaged over blocks of `size` columns. Averaging first spares the full matrix."""
    starts = np.arange(0, values.shape[1], size)
    means = np.add.reduceat(values, starts, axis=1) / np.diff([*starts, values.shape[1]])
    products: Floats = means.T @ means
    return products
