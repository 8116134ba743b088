"""The risk that comes from valuing a book at closes of different hours.

The model forecasts the moves that last. A book that is long Tokyo and short New York also shows, each day, a gap that
the next close takes back. That gap is part of one day's move, and of a longer period's move only once.

Let d be the recent variance of the book's daily moves, v that of its 15-day moves per day, and v[z] the same for its
positions that close at hour z. The gap's variance g is added to the model's variance S, by way of a multiple m of the
model's volatility:

    g = max(0, min(d, sum of v[z]) - v, -2 c)
    m = sqrt(1 + g / S)

A gap arises only where one zone offsets another, so daily variance beyond the sum of the zones' own variances does not
count. Otherwise the sampling error of v would inflate the risk of any book with one foreign stock.

The last term is a second estimate. In it, c is the covariance between each zone's move and the previous day's moves of
the zones that close later. It catches books that were picked by their recent returns, which makes v too large.
"""

from dataclasses import dataclass, field

import numpy as np

from eigenmart.numerics.arrays import Floats
from eigenmart.numerics.lags import are_apart, overlapping_sums
from eigenmart.numerics.windows import decay_weights
from eigenmart.risk.calibration import NO_MULTIPLES, Correction, Multiples
from eigenmart.risk.model import RiskModel

# Chosen on Tokyo, Paris and London against their ADRs.
TIMING_DAYS, _LASTING_DAYS, _HALF_LIFE = 126, 15, 42


@dataclass(frozen=True)
class TimedModel:
    """One day's risk model, with the returns that the gaps between its symbols' closes are measured on."""

    model: RiskModel
    returns: Floats  # (n_days, n_symbols), up to that day, and annualised if the model is. The last `TIMING_DAYS` count
    closing_hours: Floats
    correction: Correction = field(default=lambda *_: NO_MULTIPLES)  # of the portfolio that is asked about

    @classmethod
    def in_one_zone(cls, model: RiskModel) -> "TimedModel":
        n_symbols = len(model.is_covered)
        return cls(model, np.zeros((0, n_symbols)), np.zeros(n_symbols))

    def gap_multiples(self, weights: Floats) -> Floats:
        """Returns m for a portfolio, or for each row of `weights`. It is exactly 1 for a portfolio in one zone."""
        weights, hours = weights * self.model.is_covered, self.closing_hours
        if not are_apart(hours) or not (is_apart := are_apart(hours, weights != 0)).any():
            return np.ones(weights.shape[:-1])
        returns = np.nan_to_num(self.returns[-TIMING_DAYS:])
        returns *= np.sqrt(decay_weights(len(returns), _HALF_LIFE))[:, None]
        by_zone = np.stack([returns[:, hours == hour] @ weights.T[hours == hour] for hour in np.unique(hours)], axis=-1)
        moves = by_zone.sum(axis=-1)
        gaps = np.minimum((moves**2).sum(axis=0), _lasting(by_zone).sum(axis=-1)) - _lasting(moves)
        later = by_zone[..., ::-1].cumsum(axis=-1)[..., ::-1] - by_zone
        gaps = np.maximum(gaps, -2 * (by_zone[1:] * later[:-1]).sum(axis=(0, -1)))
        shares = np.divide(gaps, self.model.variance(weights), out=np.zeros_like(gaps), where=is_apart & (gaps > 0))
        multiples: Floats = np.sqrt(1 + shares)
        return multiples

    def multiples(self, weights: Floats, benchmark: Floats) -> Multiples:
        """Returns the multiples of the weights, and of the weights less the benchmark's, with the calibration."""
        gaps = Multiples(self.gap_multiples(weights), self.gap_multiples(weights - benchmark))
        return gaps.times(self.correction(weights, benchmark))

    def volatility(self, weights: Floats, horizon: int = 1) -> float:
        """Returns a portfolio's volatility over `horizon` days, in the model's unit of time. The gap counts once."""
        variance = self.model.variance(weights) * (1 + (self.gap_multiples(weights) ** 2 - 1) / horizon)
        return float(np.sqrt(variance) * self.correction(weights, weights).total)


def _lasting(moves: Floats) -> Floats:
    squares: Floats = (overlapping_sums(moves, _LASTING_DAYS) ** 2).sum(axis=0)
    return squares
