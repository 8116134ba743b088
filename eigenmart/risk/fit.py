"""Estimates the risk model: principal components of one window, with variances that move every day.

The covariance of the next day's returns is B F B' + D. B holds the exposures of N symbols to K factors, and F and D
are diagonal. Daily means are taken to be zero, since estimating them adds more noise than it removes.

1. Factors. The window's days have exponential weights w, which are worth T = 1 / sum(w^2) equal days. Of their
   correlation matrix, with eigenvalues L[k], the components above the Marchenko-Pastur edge are kept [1].

2. Eigenvalue bias. A sample eigenvalue overstates the common variance C[k] of its factor [2]:

       noise = (N - sum(L)) / (N - K)
       C[k]  = max(L[k] - noise (1 + N / T), 0.01 L[k])

   So only a share a[k] of a factor's squared return is common risk: C[k] / L[k] inside the window, and
   C[k] / (C[k] + noise) after it.

3. Variances. With factor returns f and residuals e = r - B f, and M a moving average,

       F[k] = M(a[k] f[k]^2)
       D[i] = M(e[i]^2 + sum over k of (1 - a[k]) B[i, k]^2 f[k]^2)

   M is three parts of a fast exponential average to one part of a slow one.

4. Beta shrinkage. Estimated market betas b are more dispersed than the true ones, and an optimiser exploits that [3].
   With m their mean, the market's part of the covariance becomes

       F[1] ((1 - s) b b' + s m^2 1 1')

   That is a market factor with betas b + s (m - b), plus a low-beta factor with exposures m - b and variance
   s (1 - s) F[1]. The minimum-variance portfolio p is tried on days that it was not fitted on, and s makes its
   forecast equal its realised variance:

       s = (realised - forecast) / (F[1] (m^2 - (p'b)^2)), clipped to [0, 0.75]

5. Closes at different hours. The correlations in 1 are then of overlapping five-day returns, which divides T by 3.4.
   In 3, each series of squares is scaled to the variance that its five-day sums have in the window.

6. Twins get a factor of their own: see `links.py`.

The sources describe the effects. The split in 3 and the choice of s in 4 are Eigenmart's own, and the constants were
chosen on S&P 500 members before 2018.

[1] Laloux, Cizeau, Bouchaud and Potters (1999), "Noise dressing of financial correlation matrices".
[2] Wang and Fan (2017), "Asymptotics of empirical eigenstructure for high dimensional spiked covariance".
[3] Goldberg and Kercheval (2023), "James-Stein for the leading eigenvector".
"""

from dataclasses import dataclass

import numpy as np

from eigenmart.numerics.arrays import Bools, Floats
from eigenmart.numerics.lags import MIN_HOURS_APART, SPAN, independent_share, overlapping_sums, span_for, trailing_sums
from eigenmart.numerics.spectrum import noise_edge
from eigenmart.numerics.windows import MIN_SYMBOLS, decay_weights, exclusion_reasons
from eigenmart.risk.links import with_links
from eigenmart.risk.model import MIN_REGRESSION_DAYS, DailyModels, RiskModel
from eigenmart.risk.variances import (
    FAST_FACTOR_HALF_LIFE,
    FAST_SPECIFIC_HALF_LIFE,
    TINY,
    blended_averages,
    lasting_squares,
)

MAX_FACTORS = 30
DAYS_PER_REGRESSOR = 10

DAY_SCALE_POWER = 0.75
MAX_SCORE = 5.0
HOLDOUT_DAYS = 63
MAX_BETA_SHRINKAGE = 0.75
MAX_RECLASSIFIED_SHARE = 0.9
# Duplicated symbols have no specific risk, and an optimiser would lever their difference without limit.
MIN_SPECIFIC_SHARE = 1e-3


@dataclass(frozen=True)
class _Eigenfactors:
    """Eigenportfolios: `returns @ weights` are the factors' returns. Both arrays are (n_symbols, n_factors).

    The shares are a[k], the part of a factor's squared return that is common risk.
    """

    weights: Floats
    exposures: Floats
    in_window_share: Floats
    later_share: Floats
    span: int  # days in the returns that they were fitted on


def daily_models(
    returns: Floats, n_window: int, is_fitted: Bools, *, half_life: float = 126, closing_hours: Floats | None = None
) -> DailyModels:
    """The models at the close of day `n_window - 1` and of each later day in `returns`.

    The factors come from the first `n_window` days of the symbols in `is_fitted`: at least `MIN_SYMBOLS`,
    which vary and have few gaps. Any other symbol gets its exposures by regression if the window holds
    `MIN_REGRESSION_DAYS` of its returns. No model depends on a day after its own.

    The first factor is the market, and the last is low beta against high beta.
    """
    hours = np.zeros(len(is_fitted)) if closing_hours is None else closing_hours
    members, span = returns.compress(is_fitted, axis=1), span_for(hours[is_fitted])
    factors, filled = _fit_factors(members, n_window, half_life, span)
    factor_returns = filled @ factors.weights
    factor_variances, member_specific = _variances(members, factor_returns, factors, n_window, half_life)

    window = returns[:n_window]
    has_moved = (np.abs(window) > 0).any(axis=0)
    is_regressed = ~is_fitted & has_moved & (np.isfinite(window).sum(axis=0) >= MIN_REGRESSION_DAYS)
    exposures = np.zeros((len(is_fitted), factor_returns.shape[1]))
    specific = np.zeros((len(factor_variances), len(is_fitted)))
    exposures[is_fitted], specific[:, is_fitted] = factors.exposures, member_specific
    spans = np.where(np.abs(hours - hours[is_fitted].mean()) >= MIN_HOURS_APART, SPAN, span)
    for own_span in np.unique(spans[is_regressed]).tolist():
        chosen = is_regressed & (spans == own_span)
        exposures[chosen], own = _regressed_exposures(
            returns[:, chosen], factor_returns, factors, n_window, half_life, own_span
        )
        specific[:, chosen] = _specific_variances(own, exposures[chosen], factor_variances, half_life)

    # A regressed symbol is shrunk as the portfolio of members that replicates it, so that a bond fund gets no beta.
    net_weights = np.where(is_fitted, 1, exposures @ factors.weights.sum(axis=0))
    average_beta = factors.exposures[:, 0].mean()
    low_beta = average_beta * net_weights - exposures[:, 0]

    min_variance = RiskModel(exposures, factor_variances[0], specific[0]).min_variance_weights(is_fitted)
    held_out = _holdout_returns(members[:n_window], half_life, span)
    out_of_sample = np.r_[held_out, filled[n_window:] @ min_variance[is_fitted]]
    squares = lasting_squares(out_of_sample[:, None], len(held_out), half_life, span)
    realised = blended_averages(squares, len(specific), FAST_FACTOR_HALF_LIFE, half_life)[:, 0]
    predicted = factor_variances @ (min_variance @ exposures) ** 2 + specific @ min_variance**2
    sensitivity = factor_variances[:, 0] * (average_beta**2 - (min_variance @ exposures[:, 0]) ** 2)
    shrinkages = np.divide(realised - predicted, sensitivity, out=np.zeros(len(sensitivity)), where=sensitivity > 0)

    # The shrinkage changes neither the variance of equal weights nor, by much, which portfolio has the least.
    shrinkages = shrinkages.clip(0, MAX_BETA_SHRINKAGE)
    low_beta_variances = factor_variances[:, 0] * shrinkages * (1 - shrinkages)
    variances = np.column_stack([factor_variances, low_beta_variances])
    models = DailyModels(np.column_stack([exposures, low_beta]), shrinkages, variances, specific)
    return with_links(models, returns, is_fitted, hours, half_life, _least_specific(exposures, factor_variances))


def fit_model(returns: Floats, *, half_life: float = 126) -> RiskModel:
    """The model at the close of the last day of `returns` (n_days, n_symbols), which has NaN for a gap."""
    is_fitted = np.ones(returns.shape[1], dtype=bool)
    is_fitted[list(exclusion_reasons(returns))] = False
    if len(returns) < MIN_REGRESSION_DAYS or is_fitted.sum() < MIN_SYMBOLS:
        raise ValueError(
            f"Need {MIN_REGRESSION_DAYS} days, and {MIN_SYMBOLS} symbols that vary and have 90% of them, "
            f"not {len(returns)} and {is_fitted.sum()}"
        )
    return daily_models(returns, len(returns), is_fitted, half_life=half_life)[0]


def _leading_components(scores: Floats, count: int) -> tuple[Floats, Floats]:
    """The largest eigenvalues of `scores.T @ scores`, and their vectors as columns.

    Randomised subspace iteration (Halko et al., 2009), which is exact for up to `count + 10` symbols.
    Beyond that, only components close to the noise are approximate. The random start combines days, not symbols,
    so the result does not depend on the symbols' order.
    """
    basis = scores.T @ np.random.default_rng(0).standard_normal((len(scores), count + 10))
    for _ in range(2):
        basis = np.linalg.qr(scores.T @ (scores @ basis))[0]
    projected = scores @ basis
    values, vectors = np.linalg.eigh(projected.T @ projected)
    return values[::-1][:count], basis @ vectors[:, ::-1][:, :count]


def _fit_factors(returns: Floats, n_window: int, half_life: float, span: int) -> tuple[_Eigenfactors, Floats]:
    """The factors of the first `n_window` days, and all of `returns` with the gaps filled."""
    n_symbols = returns.shape[1]
    decay = decay_weights(n_window, half_life)
    filled, volatilities = _fill_gaps(returns, decay)

    # Volatile days are scaled down and outliers clipped, or a few crashes would determine the factors.
    scores: Floats = filled[:n_window] / volatilities
    day_scales = np.sqrt(np.einsum("ij,ij->i", scores, scores) / n_symbols).clip(min=0.1)
    scores /= day_scales[:, None] ** DAY_SCALE_POWER
    scores.clip(-MAX_SCORE, MAX_SCORE, out=scores)
    scores *= np.sqrt(decay)[:, None]
    scores = overlapping_sums(scores, span)
    norms = np.sqrt(np.einsum("ij,ij->j", scores, scores))
    scores /= norms
    values, vectors = _leading_components(scores, min(MAX_FACTORS, max(1, n_symbols // 2)))

    effective_days = independent_share(span) / float(decay @ decay)
    edge = noise_edge(values[0], n_symbols, effective_days)
    n_factors = max(1, int((values > edge).sum()))
    values, vectors = values[:n_factors], vectors[:, :n_factors]
    noise = max((n_symbols - values.sum()) / (n_symbols - n_factors), 0)
    common = np.maximum(values - noise * (1 + n_symbols / effective_days), 0.01 * values)

    # The market is net long, and every other factor is signed so that its exposures skew positive.
    signs = np.where(np.r_[vectors[:, 0].sum(), (vectors[:, 1:] ** 3).sum(axis=0)] < 0, -1, 1)
    scales = (volatilities * norms)[:, None]
    units = signs * np.sqrt(((vectors * scales) ** 2).mean(axis=0))
    weights, exposures = vectors / scales * units, vectors * scales / units
    return _Eigenfactors(weights, exposures, common / values, common / (common + noise), span), filled


def _fill_gaps(returns: Floats, decay: Floats) -> tuple[Floats, Floats]:
    """`returns` with beta times the market's return in each gap, and the volatilities over the window.

    As a zero, a gap would make a suspended stock look like a diversifier.
    """
    window = slice(len(decay))
    with_gaps = np.flatnonzero(np.isnan(returns.sum(axis=0)))
    is_gap = np.isnan(returns[:, with_gaps])
    filled = returns.copy()
    filled[:, with_gaps] = observed = np.where(is_gap, 0, returns[:, with_gaps])
    variances = decay @ filled[window] ** 2
    variances[with_gaps] /= decay @ ~is_gap[window]

    market = filled @ variances**-0.5 / np.maximum(returns.shape[1] - is_gap.sum(axis=1), 1)
    weighted = decay * market[window]
    betas = weighted @ observed[window] / np.maximum((weighted * market[window]) @ ~is_gap[window], 1e-12)
    filled[:, with_gaps] += is_gap * np.outer(market, betas)
    return filled, np.sqrt(variances)


def _regressed_exposures(
    returns: Floats, factor_returns: Floats, factors: _Eigenfactors, n_window: int, half_life: float, span: int
) -> tuple[Floats, Floats]:
    """The exposures of symbols outside the fit, and their squared residuals.

    Factor returns are measured with noise, which attenuates a slope b[k] by a[k] and would understate what an index
    fund hedges. The exposure b[k] sqrt((1 + q (1 / a[k] - 1)) / a[k]) is fully corrected at q = 1. The common variance
    that this adds is taken from the residual variance, so q is the most, up to 1, that leaves a tenth of that.
    """
    slopes = _regress(returns[:n_window], factor_returns[:n_window], half_life, span)
    squares = lasting_squares(returns - factor_returns @ slopes.T, n_window, half_life, span)
    decay = decay_weights(n_window, half_life)
    residual_variances = decay @ np.nan_to_num(squares[:n_window]) / (decay @ np.isfinite(squares[:n_window]))

    noise_ratios = 1 / factors.in_window_share - 1
    factor_squares = lasting_squares(factor_returns[:n_window], n_window, half_life, factors.span)
    needed = slopes**2 @ (noise_ratios * (decay @ factor_squares))
    reclassified = np.minimum(needed, MAX_RECLASSIFIED_SHARE * residual_variances)
    corrections = (reclassified / np.maximum(needed, TINY))[:, None] * noise_ratios
    exposures = slopes * np.sqrt((1 + corrections) / factors.in_window_share)
    return exposures, squares * (1 - reclassified / np.maximum(residual_variances, TINY))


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


def _variances(
    returns: Floats, factor_returns: Floats, factors: _Eigenfactors, n_window: int, half_life: float
) -> tuple[Floats, Floats]:
    """Factor variances and the members' specific variances, with a row for each day from the window's last."""
    is_in_window = np.arange(len(returns))[:, None] < n_window
    shares = np.where(is_in_window, factors.in_window_share, factors.later_share)
    squares = lasting_squares(factor_returns, n_window, half_life, factors.span)
    common = blended_averages(squares * shares, len(returns) - n_window + 1, FAST_FACTOR_HALF_LIFE, half_life)
    own = lasting_squares(returns - factor_returns @ factors.exposures.T, n_window, half_life, factors.span)
    own += (squares * (1 - shares)) @ factors.exposures.T**2
    return common, _specific_variances(own, factors.exposures, common, half_life)


def _specific_variances(squares: Floats, exposures: Floats, factor_variances: Floats, half_life: float) -> Floats:
    averages = blended_averages(squares, len(factor_variances), FAST_SPECIFIC_HALF_LIFE, half_life)
    return np.maximum(averages, _least_specific(exposures, factor_variances))


def _least_specific(exposures: Floats, factor_variances: Floats) -> Floats:
    return MIN_SPECIFIC_SHARE * factor_variances @ exposures.T**2


def _holdout_returns(window: Floats, half_life: float, span: int) -> Floats:
    """What the minimum-variance portfolio of the window's earlier days returned on its last days."""
    n_fitted = len(window) - min(HOLDOUT_DAYS, len(window) // 4)
    window = window.compress((np.abs(window[:n_fitted]) > 0).any(axis=0), axis=1)
    if window.shape[1] < MIN_SYMBOLS:
        return np.zeros(1)
    factors, filled = _fit_factors(window, n_fitted, half_life, span)
    factor_returns = filled[:n_fitted] @ factors.weights
    common, specific = _variances(window[:n_fitted], factor_returns, factors, n_fitted, half_life)
    return filled[n_fitted:] @ RiskModel(factors.exposures, common[0], specific[0]).min_variance_weights()
