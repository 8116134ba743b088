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

6. Specific risks are not all independent. A fund is looked through to the members that it seems to hold
   (`replicas.py`), and twins (`twins.py`) and groups of competitors (`links.py`) get a factor of their own.

7. Books that are sorted by a style get the risk that the rest has been missing for them (`style_factors.py`).

The sources describe the effects. The split in 3 and the choice of s in 4 are Eigenmart's own, and the constants were
chosen on S&P 500 members before 2018.

[1] Laloux, Cizeau, Bouchaud and Potters (1999), "Noise dressing of financial correlation matrices".
[2] Wang and Fan (2017), "Asymptotics of empirical eigenstructure for high dimensional spiked covariance".
[3] Goldberg and Kercheval (2023), "James-Stein for the leading eigenvector".
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from eigenmart.numerics.arrays import Bools, Floats, Ints
from eigenmart.numerics.lags import MIN_HOURS_APART, SPAN, span_for
from eigenmart.numerics.windows import MIN_SYMBOLS, decay_weights, exclusion_reasons
from eigenmart.risk.eigenfactors import Eigenfactors, fit_factors
from eigenmart.risk.links import (
    Link,
    group_links,
    least_correlation,
    nearest_columns,
    specific_day_scales,
    specific_scores,
)
from eigenmart.risk.model import MIN_REGRESSION_DAYS, DailyModels, RiskModel, Ties
from eigenmart.risk.regression import regressed_exposures
from eigenmart.risk.replicas import are_funds, replicate
from eigenmart.risk.style_factors import with_style_factors
from eigenmart.risk.twins import twin_links
from eigenmart.risk.variances import (
    FAST_FACTOR_HALF_LIFE,
    blended_averages,
    lasting_squares,
    least_specific,
    specific_variances,
)

HOLDOUT_DAYS = 63
MAX_BETA_SHRINKAGE = 0.75
# An outsider's nearest member is picked from many, so it takes more than a group does.
_NEAREST_MEMBER_MARGIN = 1.5


@dataclass
class _Fit:
    """The common factors, and what each symbol has been given so far. Rows of days start with the window's first."""

    factors: Eigenfactors
    is_fitted: Bools
    n_window: int
    half_life: float
    spans: Ints  # the days that each symbol's returns are added up over
    members: Floats  # their returns, with the gaps filled
    factor_returns: Floats
    factor_variances: Floats  # from the window's last day, like `specific`
    exposures: Floats
    net_weights: Floats  # of the members that stand for it. Its beta is shrunk as theirs, so a bond fund gets none
    residuals: Floats
    specific: Floats

    @property
    def decay(self) -> Floats:
        return decay_weights(self.n_window, self.half_life)

    @cached_property
    def day_scales(self) -> Floats:
        return specific_day_scales(self.residuals[:, self.is_fitted], self.decay)

    def scores(self, columns: Ints, span: int) -> Floats:
        return specific_scores(self.residuals[:, columns], self.day_scales, self.decay, span)

    def regress(self, columns: Ints, returns: Floats) -> None:
        """Give those symbols the exposures and the specific risk of `returns`, which has a column for each."""
        for span in np.unique(self.spans[columns]).tolist():
            is_own = self.spans[columns] == span
            exposures, residuals, squares = regressed_exposures(
                returns[:, is_own], self.factor_returns, self.factors, self.n_window, self.half_life, span
            )
            own = columns[is_own]
            self.exposures[own], self.residuals[:, own] = exposures, residuals[: self.n_window]
            self.net_weights[own] = exposures @ self.factors.weights.sum(axis=0)
            self.specific[:, own] = specific_variances(squares, exposures, self.factor_variances, self.half_life)


def daily_models(
    returns: Floats,
    n_window: int,
    is_fitted: Bools,
    *,
    half_life: float = 126,
    closing_hours: Floats | None = None,
) -> DailyModels:
    """The models at the close of day `n_window - 1` and of each later day in `returns`.

    The factors come from the first `n_window` days of the symbols in `is_fitted`: at least `MIN_SYMBOLS`,
    which vary and have few gaps. Any other symbol gets its exposures by regression if the window holds
    `MIN_REGRESSION_DAYS` of its returns. No model depends on a day after its own.
    """
    hours = np.zeros(len(is_fitted)) if closing_hours is None else closing_hours
    window, span = returns[:n_window], span_for(hours[is_fitted])
    held_out = _holdout_returns(window, is_fitted, half_life, span)
    fit = _fit_members(returns, n_window, is_fitted, half_life, span)
    fit.spans[np.abs(hours - hours[is_fitted].mean()) >= MIN_HOURS_APART] = SPAN
    has_moved = (np.abs(window) > 0).any(axis=0)
    outsiders = np.flatnonzero(~is_fitted & has_moved & (np.isfinite(window).sum(axis=0) >= MIN_REGRESSION_DAYS))
    fit.regress(outsiders, returns[:, outsiders])
    shrinkages = _beta_shrinkages(fit, held_out)

    is_fund = are_funds(window[:, outsiders], fit.residuals[:, outsiders], fit.decay, int(is_fitted.sum()))
    may_be_twin = fit.specific.copy()
    may_be_twin[:, outsiders[is_fund]] = 0
    floors = least_specific(fit.exposures, fit.factor_variances)
    twins = twin_links(returns, may_be_twin, is_fitted, hours, half_life, floors)
    is_single = fit.specific[0] > 0
    for link, means in twins:
        fit.exposures[link.columns] = np.outer(link.exposures, means @ fit.exposures[link.columns])
        fit.net_weights[link.columns] = link.exposures * (means @ fit.net_weights[link.columns])
        is_single[link.columns] = False
    replicas = _look_through(fit, returns, outsiders[is_fund], outsiders[~is_fund & is_single[outsiders]])
    # Apart, so that no outsider changes a member's model.
    links = [link for link, _ in twins] + _groups(fit, is_single & is_fitted) + _groups(fit, is_single & ~is_fitted)

    models = _assembled(fit, shrinkages, links, replicas)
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


def _fit_members(returns: Floats, n_window: int, is_fitted: Bools, half_life: float, span: int) -> _Fit:
    members = returns.compress(is_fitted, axis=1)
    factors, filled = fit_factors(members, n_window, half_life, span)
    factor_returns, n_days = filled @ factors.weights, len(returns) - n_window + 1
    shares = factors.shares(len(returns), n_window)
    squares = lasting_squares(factor_returns, n_window, half_life, span)
    common = blended_averages(squares * shares, n_days, FAST_FACTOR_HALF_LIFE, half_life)
    own = lasting_squares(members - factor_returns @ factors.exposures.T, n_window, half_life, span)
    own += (squares * (1 - shares)) @ factors.exposures.T**2

    exposures, residuals, specific = (np.zeros((rows, len(is_fitted))) for rows in (len(common.T), n_window, n_days))
    exposures[:, is_fitted] = factors.exposures.T
    # With the part of each factor's move that counts as specific.
    taken = factor_returns[:n_window] * (1 - np.sqrt(1 - factors.in_window_share))
    residuals[:, is_fitted] = members[:n_window] - taken @ factors.exposures.T
    specific[:, is_fitted] = specific_variances(own, factors.exposures, common, half_life)
    return _Fit(
        factors=factors,
        is_fitted=is_fitted,
        n_window=n_window,
        half_life=half_life,
        spans=np.full(len(is_fitted), span),
        members=filled,
        factor_returns=factor_returns,
        factor_variances=common,
        exposures=exposures.T,
        net_weights=is_fitted.astype(float),
        residuals=residuals,
        specific=specific,
    )


def _beta_shrinkages(fit: _Fit, held_out: Floats) -> Floats:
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


def _min_variance_weights(fit: _Fit) -> Floats:
    """Of the members, at the window's end and without the ties."""
    specific = fit.specific[0, fit.is_fitted]
    return RiskModel.plain(fit.factors.exposures, fit.factor_variances[0], specific).min_variance_weights()


def _holdout_returns(window: Floats, is_fitted: Bools, half_life: float, span: int) -> Floats:
    """What the minimum-variance portfolio of the window's earlier days returned on its last days."""
    n_fitted = len(window) - min(HOLDOUT_DAYS, len(window) // 4)
    is_fitted = is_fitted & (np.abs(window[:n_fitted]) > 0).any(axis=0)
    if is_fitted.sum() < MIN_SYMBOLS:
        return np.zeros(1)
    fit = _fit_members(window, n_fitted, is_fitted, half_life, span)
    return fit.members[n_fitted:] @ _min_variance_weights(fit)


def _look_through(fit: _Fit, returns: Floats, funds: Ints, others: Ints) -> csr_array:
    """The replicas of `funds`, and of those `others` that move with one member. Both are fitted again."""
    members, decay, n_symbols = np.flatnonzero(fit.is_fitted), fit.decay, len(fit.is_fitted)
    cells, remainders = [], []
    for fund in funds:
        weights, remainder = replicate(returns[:, fund], fit.members, decay, int(fit.spans[fund]))
        cells += [(weights[place], fund, members[place]) for place in np.flatnonzero(weights)]
        remainders.append(remainder)
    if len(others):
        nearest, correlations = nearest_columns(*(fit.scores(own, fit.factors.span) for own in (others, members)))
        is_near = np.abs(correlations) >= _NEAREST_MEMBER_MARGIN * least_correlation(
            len(members), decay, fit.factors.span
        )
        others, nearest = others[is_near], nearest[is_near]
        slopes = correlations[is_near] * np.sqrt(fit.specific[0, others] / fit.specific[0, members[nearest]])
        cells += zip(slopes, others, members[nearest], strict=True)
        remainders += list((returns[:, others] - fit.members[:, nearest] * slopes).T)
    replicas = _sparse(cells, n_symbols, n_symbols)
    if remainders:
        fit.regress(np.r_[funds, others], np.column_stack(remainders))
    fit.exposures += replicas @ fit.exposures
    fit.net_weights += replicas @ fit.net_weights
    return replicas


def _groups(fit: _Fit, is_candidate: Bools) -> list[Link]:
    columns = np.flatnonzero(is_candidate & (np.abs(fit.residuals) > 0).any(axis=0))
    if len(columns) < 2:
        return []
    span = int(fit.spans[columns].max())
    scores = fit.scores(columns, span)
    return group_links(columns, scores, fit.specific, least_correlation(len(columns), fit.decay, span))


def _assembled(fit: _Fit, shrinkages: Floats, links: list[Link], replicas: csr_array) -> DailyModels:
    low_beta = fit.factors.exposures[:, 0].mean() * fit.net_weights - fit.exposures[:, 0]
    variances = np.column_stack([fit.factor_variances, fit.factor_variances[:, 0] * shrinkages * (1 - shrinkages)])
    link_variances = np.zeros((len(shrinkages), len(links)))
    for number, link in enumerate(links):
        fit.specific[:, link.columns], link_variances[:, number] = link.specific_variances, link.variances
    cells = [
        (*cell, number) for number, link in enumerate(links) for cell in zip(link.exposures, link.columns, strict=True)
    ]
    ties, exposures = (
        Ties(_sparse(cells, len(low_beta), len(links)), replicas),
        np.column_stack([fit.exposures, low_beta]),
    )
    return DailyModels(exposures, shrinkages, variances, fit.specific, link_variances, ties)


def _sparse(cells: list[tuple[float, int, int]], n_rows: int, n_columns: int) -> csr_array:
    """From each cell's value, row and column."""
    values, rows, columns = np.array(cells, dtype=float).reshape(-1, 3).T
    return csr_array((values, (rows.astype(int), columns.astype(int))), shape=(n_rows, n_columns))
