"""What a risk model says about a portfolio, or about a row of weights for each of several."""

from dataclasses import dataclass

import numpy as np
from scipy.special import entr, poch, stdtrit

from eigenmart.numerics.arrays import Floats
from eigenmart.risk.calibration import Multiples
from eigenmart.risk.model import RiskModel

# Of 4, 5 and 6, the best match to the breaches at 95% and 99% on S&P 500 members before 2018.
DEGREES_OF_FREEDOM = 5
# Brings the breaches of equal weights to 1% on the same dates.
MARKET_SKEW = 0.025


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


def split_risk(model: RiskModel, weights: Floats, multiples: Floats | float = 1) -> RiskSplit:
    """Euler's split: each position times the derivative of volatility with respect to it.

    Every part is scaled by its portfolio's multiple, as the published volatility is.
    """
    divisor, (shared, specific) = daily_volatility(model, weights) / multiples, model.variance_parts(weights)
    return RiskSplit(
        model.exposures_of(weights),
        by_factor=shared / divisor[..., None],
        specific=specific.sum(axis=-1) / divisor,
        by_symbol=weights * model.covariances_with(weights) / divisor[..., None],
    )


def effective_bets(model: RiskModel, weights: Floats) -> Floats:
    """How many equal, independent risks would be as diversified. It is the least of three counts, and at least 1.

    The first is of the model's uncorrelated sources of risk (Meucci, 2009), of which one stock has several.
    The second is of the positions, each by its own variance, and the third is the squared diversification ratio
    (Choueifaty and Coignard, 2008), which sees that copies are one bet.
    """
    parts, alone = np.concatenate(model.variance_parts(weights), axis=-1), weights**2 * model.variances
    ratio = np.sqrt(alone).sum(axis=-1) / daily_volatility(model, weights)
    bets: Floats = np.minimum(np.minimum(_count(parts), _count(alone)), ratio**2).clip(min=1)
    return bets


def _count(variances: Floats) -> Floats:
    total = variances.sum(axis=-1, keepdims=True)
    count: Floats = np.exp(entr(variances / np.where(total > 0, total, np.nan)).sum(axis=-1))
    return count


def tail_multiples(confidence: float) -> tuple[float, float]:
    """Value at risk and expected shortfall, in standard deviations of a Student's t distribution."""
    freedom = DEGREES_OF_FREEDOM
    quantile = stdtrit(freedom, confidence)
    density = poch(freedom / 2, 0.5) / np.sqrt(freedom * np.pi) * (1 + quantile**2 / freedom) ** (-(freedom + 1) / 2)
    shortfall = density * (freedom + quantile**2) / (freedom - 1) / (1 - confidence)
    scale = np.sqrt((freedom - 2) / freedom)
    return float(quantile * scale), float(shortfall * scale)


def tail_losses(model: RiskModel, weights: Floats, confidence: float) -> tuple[Floats, Floats]:
    """One day's value at risk and expected shortfall.

    Markets fall faster than they rise, so the loss beyond one standard deviation grows with a book's correlation to it.
    """
    volatility = daily_volatility(model, weights)
    correlation = model.exposures_of(weights)[..., 0] * np.sqrt(model.factor_variances[..., 0]) / volatility
    stretch = 1 + MARKET_SKEW * correlation.clip(min=0)
    at_risk, shortfall = (volatility * (1 + (multiple - 1) * stretch) for multiple in tail_multiples(confidence))
    return at_risk, shortfall


def forecast_figures(
    model: RiskModel,
    weights: Floats,
    benchmark: Floats,
    multiples: Multiples,
    confidence: float,
    days_per_year: Floats | float,
) -> dict[str, Floats]:
    """As `risk_forecasts` names them. Beta and tracking error are NaN unless the benchmark is covered."""
    volatility, annualised = daily_volatility(model, weights), np.sqrt(days_per_year)
    betas = np.vecdot(weights, model.covariances_with(benchmark)) / daily_volatility(model, benchmark) ** 2
    betas = np.where(np.isnan(volatility), np.nan, betas)
    at_risk, shortfall = tail_losses(model, weights, confidence)
    tracking_error = np.sqrt(model.variance(weights - benchmark)) * annualised * multiples.active
    return {
        "volatility": volatility * annualised * multiples.total,
        "beta": betas,
        "tracking_error": np.where(np.isnan(betas), np.nan, tracking_error),
        "value_at_risk": at_risk * multiples.total,
        "expected_shortfall": shortfall * multiples.total,
        "effective_bets": effective_bets(model, weights),
    }


def cash_figures(
    model: RiskModel, benchmark: Floats, multiples: Multiples, days_per_year: Floats | float
) -> dict[str, Floats]:
    """Returns the beta and the tracking error of cash alone. They are NaN unless the benchmark is covered."""
    tracking_error = daily_volatility(model, benchmark) * np.sqrt(days_per_year) * multiples.active
    return {"beta": 0 * tracking_error, "tracking_error": tracking_error}


def with_multiples(theme_figures: dict[str, Floats], multiples: Multiples) -> dict[str, Floats]:
    """Scales the themes' contributions, so that they sum to the published volatility and tracking error."""
    factors = {"contribution": multiples.total, "active_contribution": multiples.active}
    return theme_figures | {name: theme_figures[name] * multiple[..., None] for name, multiple in factors.items()}
