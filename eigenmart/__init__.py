"""The mathematics of Eigenmart, as pure functions on numpy, polars or pandas tables of days by variables."""

from eigenmart.backtest import walk_forward
from eigenmart.clustering import cluster_variables
from eigenmart.eigenportfolios import fit_eigenportfolios
from eigenmart.excess_coherence import noise_floor, rolling_coherence
from eigenmart.factors import factor_analysis, factor_analysis_of_correlation
from eigenmart.indicators import indicator_grid

__all__ = [
    "cluster_variables",
    "factor_analysis",
    "factor_analysis_of_correlation",
    "fit_eigenportfolios",
    "indicator_grid",
    "noise_floor",
    "rolling_coherence",
    "walk_forward",
]
