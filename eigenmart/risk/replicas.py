"""A symbol outside the fit may share the specific risk of members: a fund holds them, or a competitor moves with one.

Its return is then split into that of a portfolio of members, its replica, and a remainder, which is modelled as any
other outsider is. A book that holds the members against the fund is left with little more than that remainder.
"""

import numpy as np
from scipy.linalg import cho_solve, cholesky
from scipy.linalg.lapack import dtrtri

from eigenmart.numerics.arrays import Floats
from eigenmart.numerics.lags import overlapping_sums
from eigenmart.risk.eigenfactors import day_scales

# A fund keeps its weights, or lets them drift as one by market value does. A ridge draws them towards equal ones.
_STEADY_RIDGES, _DRIFTING_RIDGES = (0.3, 0.002), (0.01,)
# Those that move most like the fund. Two years of days could not tell more apart.
_MOST_HELD = 600
_MOST_DRIFT = 3  # in logarithms


def replicate(fund: Floats, members: Floats, decay: Floats, span: int) -> tuple[Floats, Floats]:
    """The portfolio of members, all long or all short, that follows the fund best; and the fund's return less that.

    `members` have no gaps. Both go on after the window, where the weights stay as they were at its end.
    """
    n_window = len(decay)
    rows = np.flatnonzero(np.isfinite(fund[:n_window]))
    standardized = members[rows] / np.sqrt(decay @ members[:n_window] ** 2)
    day_weights = np.sqrt(decay[rows]) / day_scales(standardized)
    likeness = (fund[rows] * day_weights**2) @ standardized
    side = np.copysign(1, likeness.sum())
    columns = np.sort(np.argsort(-side * likeness)[:_MOST_HELD])

    steady = members[:, columns]
    gains = np.log1p(steady[:n_window]) - np.log1p(np.nan_to_num(fund[:n_window]))[:, None]
    drifting = steady.copy()
    drifting[:n_window] *= np.exp(-np.cumsum(gains[::-1], axis=0)[::-1].clip(-_MOST_DRIFT, _MOST_DRIFT))

    target, fits = overlapping_sums(side * fund[rows] * day_weights, span), []
    for held, ridges in ((steady, _STEADY_RIDGES), (drifting, _DRIFTING_RIDGES)):
        regressors = overlapping_sums(held[rows] * day_weights[:, None], span)
        products, moments = regressors.T @ regressors, target @ regressors
        for ridge in ridges:
            weights, n_parameters = _long_only(products, moments, ridge)
            # Generalised cross-validation.
            error = np.linalg.norm(target - regressors @ weights) / (len(target) - n_parameters)
            fits.append((error, side * weights, held, n_parameters))
    _, weights, held, n_parameters = min(fits, key=lambda fit: fit[0])
    # The errors in the weights are risk that a tracker shows through the members. Here they would count again.
    remainder = (fund - held @ weights) * np.sqrt(1 - n_parameters / len(target))
    return np.bincount(columns, weights, minlength=members.shape[1]).astype(float), remainder


def _long_only(products: Floats, moments: Floats, ridge: float) -> tuple[Floats, float]:
    """Ridge regression, again without the negative weights until there are none; and its degrees of freedom."""
    kept, penalties = np.flatnonzero(moments > 0), ridge * np.diag(products)
    while len(kept):
        lower = cholesky(products[kept][:, kept] + np.diag(penalties[kept]), lower=True, check_finite=False)
        weights = cho_solve((lower, True), moments[kept], check_finite=False)
        if (weights > 0).all():
            shrunk = penalties[kept] @ (dtrtri(lower, lower=True)[0] ** 2).sum(axis=0)
            return np.bincount(kept, weights, minlength=len(moments)).astype(float), len(kept) - shrunk
        kept = kept[weights > 0]
    return np.zeros(len(moments)), 0
