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

   M is three parts of a fast exponential average to one part of a slow one. The market's variance also has a
   part that only falls feed (`falls.py`).

4. Beta shrinkage. Estimated market betas b are more dispersed than the true ones, and an optimiser exploits that [3].
   With m their mean, the market's part of the covariance becomes

       F[1] ((1 - s) b b' + s m^2 1 1')

   That is a market factor with betas b + s (m - b), plus a low-beta factor with exposures m - b and variance
   s (1 - s) F[1]. The minimum-variance portfolio p is tried on days that it was not fitted on, and s makes its
   forecast equal its realised variance:

       s = (realised - forecast) / (F[1] (m^2 - (p'b)^2)), clipped to [0, 0.75]

5. Closes at different hours. The correlations in 1 are then of overlapping five-day returns, which divides T by 3.4.
   In 3, each series of squares is scaled to the variance that its five-day sums have in the window.
   If one zone has nearly all members, the factors come from that zone's daily returns instead, and the few other
   members get their exposures by regression on five-day returns.

6. Specific risks are not all independent. A fund is looked through to the members that it seems to hold
   (`replicas.py`), also where it is a member itself (`funds.py`). Twins (`twins.py`) and groups of competitors
   (`links.py`) get a factor of their own.

7. Books that are sorted by a style get the risk that the rest has been missing for them (`style_factors.py`).

The sources describe the effects. The split in 3 and the choice of s in 4 are Eigenmart's own. docs/risk.md says which
data the constants were chosen on.

[1] Laloux, Cizeau, Bouchaud and Potters (1999), "Noise dressing of financial correlation matrices".
[2] Wang and Fan (2017), "Asymptotics of empirical eigenstructure for high dimensional spiked covariance".
[3] Goldberg and Kercheval (2023), "James-Stein for the leading eigenvector".
"""

from collections.abc import Sequence

import numpy as np

from eigenmart.numerics.arrays import Bools, Floats, Ints
from eigenmart.numerics.lags import MIN_HOURS_APART, SPAN, outside_main_zone, span_for
from eigenmart.numerics.windows import MIN_SYMBOLS, exclusion_reasons
from eigenmart.risk.funds import member_funds
from eigenmart.risk.model import MIN_REGRESSION_DAYS, DailyModels, RiskModel
from eigenmart.risk.partial_fit import fit_members
from eigenmart.risk.shrinkage import beta_shrinkages, holdout_returns
from eigenmart.risk.style_factors import with_style_factors
from eigenmart.risk.tying import tie_risks


def daily_models(
    returns: Floats,
    n_window: int,
    is_fitted: Bools,
    *,
    half_life: float = 126,
    closing_hours: Floats | None = None,
    companies: Sequence[Ints] = (),
) -> DailyModels:
    """The models at the close of day `n_window - 1` and of each later day in `returns`.

    The factors come from the first `n_window` days of the symbols in `is_fitted`: at least `MIN_SYMBOLS`,
    which vary and have few gaps. A fund among them, and any other symbol, gets its exposures by regression if the
    window holds `MIN_REGRESSION_DAYS` of its returns. No model depends on a day after its own.

    Each of `companies` holds the columns that are stated to be listings of one company.
    """
    hours = np.zeros(len(is_fitted)) if closing_hours is None else closing_hours
    is_abroad = is_fitted.copy()
    is_abroad[is_fitted] = outside_main_zone(hours[is_fitted])
    is_fitted = is_fitted & ~is_abroad
    window, span = returns[:n_window], span_for(hours[is_fitted])
    fit = fit_members(returns, n_window, is_fitted, half_life, span)
    if (is_fund := member_funds(fit)).any():
        is_fitted = is_fitted & ~is_fund
        fit = fit_members(returns, n_window, is_fitted, half_life, span)
    fit.spans[is_abroad | (np.abs(hours - hours[is_fitted].mean()) >= MIN_HOURS_APART)] = SPAN
    has_moved = (np.abs(window) > 0).any(axis=0)
    outsiders = np.flatnonzero(~is_fitted & has_moved & (np.isfinite(window).sum(axis=0) >= MIN_REGRESSION_DAYS))
    fit.regress(outsiders, returns[:, outsiders])
    fit.net_weights[is_abroad] = 1  # so that their betas are shrunk like those of the other members
    shrinkages = beta_shrinkages(fit, holdout_returns(window, is_fitted, half_life, span))
    ties, link_variances = tie_risks(fit, returns, outsiders, is_fund[outsiders], is_abroad, hours, companies)

    low_beta = fit.factors.exposures[:, 0].mean() * fit.net_weights - fit.exposures[:, 0]
    exposures = np.column_stack([fit.exposures, low_beta])
    variances = np.column_stack([fit.factor_variances, fit.factor_variances[:, 0] * shrinkages * (1 - shrinkages)])
    models = DailyModels(exposures, shrinkages, variances, fit.specific, link_variances, ties)
    return with_style_factors(models, returns, is_fitted, half_life, span)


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
