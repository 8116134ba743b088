"""A book that is sorted on past returns picks up common risks that the fitted factors have missed.

So the model is checked on such books. Rank-weighted style portfolios are formed at the window's end, and every month
back for a year. Each set is hedged against the market and made uncorrelated under the model, and earns its next
month's returns. The principal axes of that record are mixes w of today's portfolios. Where a mix has lately had more
variance than the model S forecasts for it, the difference becomes a factor with exposures S w.
"""

from dataclasses import replace

import numpy as np

from eigenmart.numerics.arrays import Bools, Floats
from eigenmart.numerics.lags import overlapping_sums
from eigenmart.numerics.windows import decay_weights
from eigenmart.risk.model import DailyModels, RiskModel
from eigenmart.risk.styles import MIN_STYLE_DAYS, MIN_STYLE_MEMBERS, price_styles, rank_scores, short_momentum
from eigenmart.risk.variances import blended_averages, lasting_squares

_HOLDING_DAYS, _RECORD_DAYS = 21, 252
_AXES_HALF_LIFE, _FAST_HALF_LIFE = 42, 21
# Of a correlation matrix. Below it, two styles are all but the same portfolio.
_LEAST_EIGENVALUE = 0.02
_NAMED_SHARE = 0.2
_SHORT = "six-month momentum"


def with_style_factors(
    models: DailyModels, returns: Floats, is_fitted: Bools, half_life: float, span: int
) -> DailyModels:
    """`returns` holds the window, then each later day of `models`."""
    n_days, opening = len(models.shrinkages), models[0]
    n_window = len(returns) - n_days + 1
    starts = range(n_window, max(n_window - _RECORD_DAYS, MIN_STYLE_DAYS) - 1, -_HOLDING_DAYS)[::-1]
    if is_fitted.sum() < MIN_STYLE_MEMBERS or len(starts) < 3:
        return models
    moves = np.nan_to_num(returns)
    measures = [price_styles(moves[:start], is_fitted) | {_SHORT: short_momentum(moves[:start])} for start in starts]
    scores = {name: np.array([rank_scores(own[name], is_fitted) for own in measures]) for name in measures[0]}
    names = [name for name, own in scores.items() if own.any(axis=1).all()]
    if not names:
        return models
    sets = _portfolios(opening, np.stack([scores[name] for name in names], axis=1), is_fitted)
    held = np.split(moves, starts)[1:]
    record = np.vstack([days @ portfolios.T for days, portfolios in zip(held, sets, strict=True)])

    n_past = n_window - starts[0]
    past = overlapping_sums(record[:n_past] * np.sqrt(decay_weights(n_past, _AXES_HALF_LIFE))[:, None], span)
    axes = np.linalg.eigh(past.T @ past)[1][:, ::-1]
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(names))])
    mixes = axes.T @ sets[-1]
    realised = blended_averages(
        lasting_squares(record @ axes, n_past, half_life, span), n_days, _FAST_HALF_LIFE, half_life
    )
    missed = (realised - models[:].variance(mixes[:, None]).T).clip(min=0)

    betas = opening.covariances_with(mixes).T / opening.variance(mixes)
    sizes = np.sqrt((betas[is_fitted] ** 2).mean(axis=0))
    return replace(
        models,
        exposures=_before_last(models.exposures, betas / sizes),
        factor_variances=_before_last(models.factor_variances, missed * sizes**2),
        style_names=[_name(axis, names) for axis in axes.T],
    )


def _portfolios(model: RiskModel, scores: Floats, is_fitted: Bools) -> Floats:
    """(n_sets, n_styles, n_symbols). Each has a variance of 1, and is as near its style as uncorrelated ones can be."""
    market = is_fitted.astype(float)
    hedged = scores - (scores @ model.covariances_with(market) / model.variance(market))[..., None] * market
    hedged /= np.sqrt(model.variance(hedged))[..., None]
    values, vectors = np.linalg.eigh(model.covariances_with(hedged) @ hedged.mT)
    portfolios: Floats = vectors / np.sqrt(values.clip(min=_LEAST_EIGENVALUE))[:, None] @ vectors.mT @ hedged
    return portfolios


def _before_last(columns: Floats, more: Floats) -> Floats:
    return np.column_stack([columns[:, :-1], more, columns[:, -1]])


def _name(axis: Floats, names: list[str]) -> str:
    first, *others = np.argsort(-np.abs(axis))[:2]
    joined = [f"{'and' if axis[i] > 0 else 'against'} {names[i]}" for i in others if axis[i] ** 2 >= _NAMED_SHARE]
    return " ".join([names[first], *joined])
