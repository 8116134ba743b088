"""How far the market betas are drawn to their mean, as in step 4 of `fit.py`."""

import numpy as np

from eigenmart.numerics.arrays import Bools, Floats
from eigenmart.numerics.windows import MIN_SYMBOLS
from eigenmart.risk.model import RiskModel
from eigenmart.risk.partial_fit import PartialFit, fit_members
from eigenmart.risk.variances import (
    FAST_FACTOR_HALF_LIFE,
    blended_averages,
    lasting_squares,
)

HOLDOUT_DAYS = 63
MAX_BETA_SHRINKAGE = 0.75


def beta_shrinkages(fit: PartialFit, held_out: Floats) -> Floats:
    """They change neither the variance of equal weights nor, by much, which portfolio has the least."""
    exposures, specific, span = fit.factors.exposures, fit.specific[:, fit.is_fitted], fit.factors.span
    min_variance = _min_variance_weights(fit)
    out_of_sample = np.r_[held_out, fit.members[fit.n_window :] @ min_variance]
    squares = lasting_squares(out_of_sample[:, None], len(held_out), fit.half_life, span)
    realised = blended_averages(squares, len(specific), FAST_FACTOR_HALF_LIFE, fit.half_life)[:, 0]
    predicted = fit.factor_variances @ (min_variance @ exposures) ** 2 + specific @ min_variance**2
    sensitivity = fit.factor_variances[:, 0] * (exposures[:, 0].mean() ** 2 - (min_variance @ exposures[:, 0]) ** 2)
    shrinkages = np.divide(realised - predicted, sensitivity, out=np.zeros(len(sensitivity)), where=sensitivity > 0)
    return np.asarray(shrinkages.clip(0, MAX_BETA_SHRINKAGE))


def _min_variance_weights(fit: PartialFit) -> Floats:
    """Of the members, at the window's end and without the ties."""
    specific = fit.specific[0, fit.is_fitted]
    return RiskModel.plain(fit.factors.exposures, fit.factor_variances[0], specific).min_variance_weights()


def holdout_returns(window: Floats, is_fitted: Bools, half_life: float, span: int) -> Floats:
    """What the minimum-variance portfolio of the window's earlier days returned on its last days."""
    n_fitted = len(window) - min(HOLDOUT_DAYS, len(window) // 4)
    is_fitted = is_fitted & (np.abs(window[:n_fitted]) > 0).any(axis=0)
    if is_fitted.sum() < MIN_SYMBOLS:
        return np.zeros(1)
    fit = fit_members(window, n_fitted, is_fitted, half_life, span)
    return fit.members[n_fitted:] @ _min_variance_weights(fit)
