"""How stretched each symbol is against the eigenportfolios (Avellaneda and Lee, 2010)."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from eigenmart.numerics.arrays import Floats, Ints
from eigenmart.numerics.windows import min_observed, standardize

# The paper's kappa > 8.4 in a year of 252 days.
MAX_REVERSION_DAYS = 30
# Each factor uses up a dimension of the residuals, so a small universe gets fewer.
SYMBOLS_PER_FACTOR = 3
# A residual this small beside the symbol's own moves is rounding: the factors replicate the symbol.
_ROUNDING = 1e-6


@dataclass(frozen=True)
class ResidualSignals:
    """One value, or row, for each symbol."""

    s_scores: Floats  # NaN unless the residual reverts within MAX_REVERSION_DAYS
    speeds: Floats  # per day; NaN where the fit does not revert, or has too few days
    betas: Floats  # (n_symbols, n_factors)
    eigenportfolios: Floats  # (n_symbols, n_factors)

    def hedged(self, positions: Floats) -> Floats:
        """The weights that hold `positions`, and sell their exposure to each eigenportfolio."""
        return positions - self.eigenportfolios @ (positions @ self.betas)


def residual_signals(returns: Floats, *, n_factors: int = 15, regression_window: int = 60) -> ResidualSignals:
    """Signals at the close of the last day of `returns` (n_days, n_symbols), whose symbols all vary."""
    scores, volatilities = standardize(returns)
    n_factors = max(1, min(n_factors, returns.shape[1] // SYMBOLS_PER_FACTOR))
    eigenportfolios = _leading_vectors(scores, n_factors) / volatilities[:, None]
    recent = returns[-regression_window:]
    betas, residuals = _regress(recent, np.nan_to_num(recent) @ eigenportfolios)

    speeds, means, spreads = fit_reversion(residuals.cumsum(axis=0))
    speeds[residuals.std(axis=0) < _ROUNDING * volatilities] = np.nan
    is_fast = speeds > 1 / MAX_REVERSION_DAYS
    s_scores = np.full(len(speeds), np.nan)
    if is_fast.any():
        # The regression's intercept makes every path end at 0, so only its mean is left in the score.
        s_scores[is_fast] = -(means[is_fast] - means[is_fast].mean()) / spreads[is_fast]
    return ResidualSignals(s_scores, speeds, betas, eigenportfolios)


def fit_reversion(paths: Floats) -> tuple[Floats, Floats, Floats]:
    """The daily speed, mean and standard deviation of an Ornstein-Uhlenbeck process fitted to each column.

    From the regression X[t+1] = a + b X[t] + e. All three are NaN unless 0 < b < 1.
    """
    before, after = paths[:-1], paths[1:]
    centred = before - before.mean(axis=0)
    squares = (centred**2).sum(axis=0)
    slopes = (centred * after).sum(axis=0) / np.where(squares > 0, squares, np.nan)
    slopes[(slopes <= 0) | (slopes >= 1)] = np.nan
    steps = after - slopes * before
    return -np.log(slopes), steps.mean(axis=0) / (1 - slopes), np.sqrt(steps.var(axis=0, ddof=1) / (1 - slopes**2))


def next_positions(
    positions: Ints, s_scores: Floats, *, entry: float = 1.25, long_exit: float = 0.5, short_exit: float = 0.75
) -> Ints:
    """1 for long, -1 for short and 0 for flat, after a day's scores. A NaN score closes the position."""
    is_long = s_scores < np.where(positions > 0, -long_exit, -entry)
    is_short = s_scores > np.where(positions < 0, short_exit, entry)
    return is_long.astype(np.int64) - is_short


def _leading_vectors(scores: Floats, count: int) -> Floats:
    """The leading eigenvectors of `scores.T @ scores`, of any length, from the smaller Gram matrix."""
    is_wide = scores.shape[1] > len(scores)
    gram = scores @ scores.T if is_wide else scores.T @ scores
    values, vectors = eigh(gram, subset_by_index=(max(0, len(gram) - count), len(gram) - 1))
    vectors = vectors[:, values > _ROUNDING * values[-1]]
    return scores.T @ vectors if is_wide else vectors


def _regress(returns: Floats, factor_returns: Floats) -> tuple[Floats, Floats]:
    """Betas, and residuals that are 0 in a gap. A symbol with too many gaps gets zeros throughout."""
    design = np.column_stack([np.ones(len(returns)), factor_returns])
    is_observed = np.isfinite(returns)
    counts = is_observed.sum(axis=0)
    is_usable = counts >= min_observed(len(returns))
    coefficients = np.linalg.pinv(design) @ np.nan_to_num(returns) * is_usable
    for column in np.flatnonzero(is_usable & (counts < len(returns))):
        rows = is_observed[:, column]
        coefficients[:, column] = np.linalg.lstsq(design[rows], returns[rows, column])[0]
    return coefficients[1:].T, np.where(is_observed & is_usable, returns - design @ coefficients, 0)
