"""What a risk model says about a portfolio, or about a row of weights for each of several."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from scipy.special import entr, poch, stdtrit

from eigenmart.numerics.arrays import Floats, Ints
from eigenmart.numerics.windows import standardize
from eigenmart.risk.model import RiskModel

# Of 4, 5 and 6, the best match to the breaches at 95% and 99% on S&P 500 members before 2018.
DEGREES_OF_FREEDOM = 5
MAX_COMPARED_POSITIONS = 200


@dataclass(frozen=True)
class RiskSplit:
    """Contributions to daily volatility. `by_symbol` sums to it, and so do `by_factor` and `specific` together."""

    exposures: Floats
    by_factor: Floats
    specific: Floats
    by_symbol: Floats


def daily_volatility(model: RiskModel, weights: Floats) -> Floats:
    """NaN for a portfolio of which nothing is covered: its risk is unknown, not zero."""
    variance = model.variance(weights)
    volatility: Floats = np.sqrt(np.where(variance > 0, variance, np.nan))
    return volatility


def split_risk(model: RiskModel, weights: Floats) -> RiskSplit:
    """Euler's split: each position times the derivative of volatility with respect to it."""
    volatility, exposures = daily_volatility(model, weights), model.exposures_of(weights)
    return RiskSplit(
        exposures,
        by_factor=exposures**2 * model.factor_variances / volatility[..., None],
        specific=np.vecdot(weights**2, model.specific_variances) / volatility,
        by_symbol=weights * model.covariances_with(weights) / volatility[..., None],
    )


def effective_bets(model: RiskModel, weights: Floats) -> Floats:
    """How many equal, independent risks would be as diversified (Meucci, 2009).

    It is the exponential of the entropy of the variance's shares, over the factors and each symbol's own risk.
    """
    common = model.exposures_of(weights) ** 2 * model.factor_variances
    parts = np.concatenate([common, weights**2 * model.specific_variances], axis=-1)
    total = parts.sum(axis=-1, keepdims=True)
    bets: Floats = np.exp(entr(parts / np.where(total > 0, total, np.nan)).sum(axis=-1))
    return bets


def tail_multiples(confidence: float) -> tuple[float, float]:
    """Value at risk and expected shortfall, in standard deviations of a Student's t distribution."""
    freedom = DEGREES_OF_FREEDOM
    quantile = stdtrit(freedom, confidence)
    density = poch(freedom / 2, 0.5) / np.sqrt(freedom * np.pi) * (1 + quantile**2 / freedom) ** (-(freedom + 1) / 2)
    shortfall = density * (freedom + quantile**2) / (freedom - 1) / (1 - confidence)
    scale = np.sqrt((freedom - 2) / freedom)
    return float(quantile * scale), float(shortfall * scale)


def trade_leaders(returns: Floats, sizes: Floats, min_correlation: float, span: int = 1) -> Ints:
    """For each position, the largest of the group that it forms one trade with: itself, if it stands alone.

    Every pair in a group has at least `min_correlation`, of either sign, in `returns` (n_days, n_positions).
    These are the plain correlations, of sums over `span` days, since a close pair is too small to make a factor.
    Only the `MAX_COMPARED_POSITIONS` largest `sizes` are compared.
    """
    leaders = np.arange(len(sizes))
    varies = np.fmax.reduce(returns, axis=0) > np.fmin.reduce(returns, axis=0)
    # Rounded, so that equal positions keep their order.
    by_size = np.argsort(-sizes.round(10), kind="stable")
    compared = by_size[varies[by_size]][:MAX_COMPARED_POSITIONS]
    if len(compared) > 1:
        scores, _ = standardize(returns[:, compared], span=span)
        distances = squareform((1 - np.abs(scores.T @ scores)).clip(min=0), checks=False)
        groups = fcluster(linkage(distances, "complete"), 1 - min_correlation, "distance")
        _, firsts, group_numbers = np.unique(groups, return_index=True, return_inverse=True)
        leaders[compared] = compared[firsts[group_numbers]]
    return leaders
