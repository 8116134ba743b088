"""Exposures for the symbols that did not shape the factors, such as funds and young stocks."""

import numpy as np

from eigenmart.numerics.arrays import Floats
from eigenmart.numerics.lags import independent_share, trailing_sums
from eigenmart.numerics.windows import decay_weights
from eigenmart.risk.eigenfactors import Eigenfactors
from eigenmart.risk.variances import TINY, lasting_squares

DAYS_PER_REGRESSOR = 10
MAX_RECLASSIFIED_SHARE = 0.9


def regressed_exposures(
    returns: Floats, factor_returns: Floats, factors: Eigenfactors, n_window: int, half_life: float, span: int
) -> tuple[Floats, Floats, Floats]:
    """The exposures of symbols outside the fit, their residuals, and the squares that make their specific variances.

    Factor returns are measured with noise, which attenuates a slope b[k] by a[k] and would understate what an index
    fund hedges. The exposure b[k] sqrt((1 + q (1 / a[k] - 1)) / a[k]) is fully corrected at q = 1. The common variance
    that this adds is taken from the residual variance, so q is the most, up to 1, that leaves a tenth of that.
    """
    slopes = _regress(returns[:n_window], factor_returns[:n_window], half_life, span)
    residuals = returns - factor_returns @ slopes.T
    squares = lasting_squares(residuals, n_window, half_life, span)
    decay = decay_weights(n_window, half_life)
    residual_variances = decay @ np.nan_to_num(squares[:n_window]) / (decay @ np.isfinite(squares[:n_window]))

    noise_ratios = 1 / factors.in_window_share - 1
    factor_squares = lasting_squares(factor_returns[:n_window], n_window, half_life, factors.span)
    needed = slopes**2 @ (noise_ratios * (decay @ factor_squares))
    reclassified = np.minimum(needed, MAX_RECLASSIFIED_SHARE * residual_variances)
    corrections = (reclassified / np.maximum(needed, TINY))[:, None] * noise_ratios
    exposures = slopes * np.sqrt((1 + corrections) / factors.in_window_share)
    return exposures, residuals, squares * (1 - reclassified / np.maximum(residual_variances, TINY))


def _regress(returns: Floats, factor_returns: Floats, half_life: float, span: int) -> Floats:
    """Exposures by weighted least squares. A short history is regressed on the leading factors only."""
    n_factors = factor_returns.shape[1]
    returns, factor_returns = trailing_sums(returns, span), trailing_sums(factor_returns, span)
    is_observed = np.isfinite(returns)
    n_regressors = is_observed.sum(axis=0) * independent_share(span) // DAYS_PER_REGRESSOR
    weighted = factor_returns * decay_weights(len(returns), half_life)[:, None]
    products = (weighted[:, :, None] * factor_returns[:, None, :]).reshape(len(returns), -1)
    is_used = np.arange(n_factors) < n_regressors[:, None]
    systems = (is_observed.T @ products).reshape(-1, n_factors, n_factors)
    # A tiny ridge gives a slope of 0 to the factors that are left out, or that never moved.
    ridge = 1e-12 * products.sum(axis=0).max() * np.eye(n_factors)
    systems = systems * is_used[:, :, None] * is_used[:, None, :] + ridge
    moments = np.where(is_observed, returns, 0).T @ weighted * is_used
    exposures: Floats = np.linalg.solve(systems, moments[:, :, None])[:, :, 0]
    return exposures
