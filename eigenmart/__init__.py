"""`open` reads a warehouse, and `signal` marks one of yours. The rest is mathematics on numpy, polars or pandas."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from eigenmart.api.connection import open as open
    from eigenmart.errors import UserError
    from eigenmart.portfolios.backtest import walk_forward
    from eigenmart.portfolios.eigenportfolios import fit_eigenportfolios
    from eigenmart.signals.definitions import signal
    from eigenmart.signals.indicators import indicator_grid
    from eigenmart.structure.clustering import cluster_variables
    from eigenmart.structure.excess_coherence import noise_floor, rolling_coherence
    from eigenmart.structure.factors import factor_analysis, factor_analysis_of_correlation

# Each is imported on first use, so that commands such as `status` do not wait for scipy and polars.
_MODULE_OF = {
    "UserError": "errors",
    "cluster_variables": "structure.clustering",
    "factor_analysis": "structure.factors",
    "factor_analysis_of_correlation": "structure.factors",
    "fit_eigenportfolios": "portfolios.eigenportfolios",
    "indicator_grid": "signals.indicators",
    "noise_floor": "structure.excess_coherence",
    "open": "api.connection",
    "rolling_coherence": "structure.excess_coherence",
    "signal": "signals.definitions",
    "walk_forward": "portfolios.backtest",
}

# Without `open`, which `from eigenmart import *` would put in place of Python's own.
__all__ = [
    "UserError",
    "cluster_variables",
    "factor_analysis",
    "factor_analysis_of_correlation",
    "fit_eigenportfolios",
    "indicator_grid",
    "noise_floor",
    "rolling_coherence",
    "signal",
    "walk_forward",
]


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULE_OF})
