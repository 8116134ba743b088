"""The common factors of one window, as in steps 1 and 2 of `fit.py`."""

from dataclasses import dataclass

import numpy as np

from eigenmart.numerics.arrays import Floats
from eigenmart.numerics.lags import independent_share, overlapping_sums
from eigenmart.numerics.spectrum import noise_edge
from eigenmart.numerics.windows import decay_weights

MAX_FACTORS = 30
DAY_SCALE_POWER = 0.75
MAX_SCORE = 5.0


@dataclass(frozen=True)
class Eigenfactors:
    """Eigenportfolios: `returns @ weights` are the factors' returns. Both arrays are (n_symbols, n_factors).

    The shares are a[k], the part of a factor's squared return that is common risk.
    """

    weights: Floats
    exposures: Floats
    in_window_share: Floats
    later_share: Floats
    span: int  # days in the returns that they were fitted on

    def shares(self, n_days: int, n_window: int) -> Floats:
        return np.where(np.arange(n_days)[:, None] < n_window, self.in_window_share, self.later_share)


def day_scales(standardized: Floats) -> Floats:
    """What each day is divided by, or a few crashes would decide the fit."""
    scales: Floats = np.sqrt(np.einsum("ij,ij->i", standardized, standardized) / standardized.shape[1]).clip(min=0.1)
    return scales**DAY_SCALE_POWER


def tamed_scores(standardized: Floats, scales: Floats, decay: Floats, span: int) -> tuple[Floats, Floats]:
    """Z, such that Z'Z holds the correlations with volatile days scaled down and outliers clipped; and its scales."""
    scores: Floats = standardized / scales[:, None]
    scores.clip(-MAX_SCORE, MAX_SCORE, out=scores)
    scores *= np.sqrt(decay)[:, None]
    scores = overlapping_sums(scores, span)
    norms = np.sqrt(np.einsum("ij,ij->j", scores, scores))
    scores /= np.where(norms > 0, norms, 1)
    return scores, norms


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


def fit_factors(returns: Floats, n_window: int, half_life: float, span: int) -> tuple[Eigenfactors, Floats]:
    """The factors of the first `n_window` days, and all of `returns` with the gaps filled."""
    n_symbols = returns.shape[1]
    decay = decay_weights(n_window, half_life)
    filled, volatilities = _fill_gaps(returns, decay)

    scores: Floats = filled[:n_window] / volatilities
    scores, norms = tamed_scores(scores, day_scales(scores), decay, span)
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
    return Eigenfactors(weights, exposures, common / values, common / (common + noise), span), filled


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
