"""The covariance estimators that the risk model is compared with. Each takes complete returns (n_days, n_symbols)."""

from collections.abc import Callable

import numpy as np
from skfolio.moments import DenoiseCovariance, GeodesicShrinkageCovariance, RegimeAdjustedEWCovariance
from sklearn.covariance import LedoitWolf

from eigenmart.numerics.arrays import Floats


def nonlinear_shrinkage(returns: Floats) -> Floats:
    """Ledoit and Wolf's quadratic-inverse shrinkage (2022)."""
    centred = returns - returns.mean(axis=0)
    freedom, n_symbols = len(returns) - 1, returns.shape[1]
    ratio = n_symbols / freedom
    values, vectors = np.linalg.eigh(centred.T @ centred / freedom)
    n_null = max(0, n_symbols - freedom)
    inverses = 1 / values[n_null:]

    bandwidth = min(ratio**2, ratio**-2) ** 0.35 / n_symbols**0.35
    others = inverses[:, None]
    gaps = others - inverses
    spread = gaps**2 + (bandwidth * others) ** 2
    stein = (others * gaps / spread).mean(axis=0)
    conjugate = (bandwidth * others**2 / spread).mean(axis=0)
    amplitude = stein**2 + conjugate**2
    if n_null:
        shrunk = np.r_[np.full(n_null, 1 / ((ratio - 1) * inverses.mean())), 1 / (inverses * amplitude)]
    else:
        shrunk = 1 / (inverses * ((1 - ratio) ** 2 + 2 * ratio * (1 - ratio) * stein + ratio**2 * amplitude))
    return (vectors * shrunk * values.sum() / shrunk.sum()) @ vectors.T


def denoised(returns: Floats) -> Floats:
    # skfolio divides by zero when there are exactly as many days as symbols.
    usable = returns[1:] if len(returns) == returns.shape[1] else returns
    covariance: Floats = DenoiseCovariance().fit(usable).covariance_
    return covariance


def geodesic(returns: Floats) -> Floats:
    """Of three shrinkages and two targets, the best on US dates before 2018."""
    covariance: Floats = GeodesicShrinkageCovariance(shrinkage=0.3, target="diagonal").fit(returns).covariance_
    return covariance


def regime_adjusted(returns: Floats) -> Floats:
    """By default its correlations have a half-life of 40 days, which does far worse with hundreds of symbols."""
    covariance: Floats = RegimeAdjustedEWCovariance(corr_half_life=252).fit(returns).covariance_
    return covariance


# It weighs the days itself, so a shorter window would not help it.
WEIGHTED_PEERS = ("skfolio regime-adjusted",)
PEERS: dict[str, Callable[[Floats], Floats]] = {
    "Ledoit-Wolf nonlinear shrinkage": nonlinear_shrinkage,
    "skfolio denoised": denoised,
    "skfolio geodesic": geodesic,
    "skfolio regime-adjusted": regime_adjusted,
    "scikit-learn Ledoit-Wolf": lambda returns: LedoitWolf(store_precision=False).fit(returns).covariance_,
}
