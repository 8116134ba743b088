"""A risk model while it is being fitted: the members' part, as in step 3 of `fit.py`, to which the rest is added."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eigenmart.numerics.arrays import Bools, Floats, Ints
from eigenmart.numerics.windows import decay_weights
from eigenmart.risk.eigenfactors import Eigenfactors, fit_factors
from eigenmart.risk.falls import market_variances
from eigenmart.risk.links import specific_day_scales, specific_scores
from eigenmart.risk.regression import regressed_exposures
from eigenmart.risk.variances import (
    FAST_FACTOR_HALF_LIFE,
    blended_averages,
    lasting_squares,
    specific_variances,
)


@dataclass
class PartialFit:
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
        return specific_day_scales(self.residuals.compress(self.is_fitted, axis=1), self.decay)

    @cached_property
    def return_day_scales(self) -> Floats:
        """The same for the members' whole returns."""
        return specific_day_scales(self.members[: self.n_window], self.decay)

    def scores(self, columns: Ints, span: int) -> Floats:
        return specific_scores(self.residuals.take(columns, axis=1), self.day_scales, self.decay, span)

    @cached_property
    def member_scores(self) -> Floats:
        return self.scores(np.flatnonzero(self.is_fitted), self.factors.span)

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


def fit_members(returns: Floats, n_window: int, is_fitted: Bools, half_life: float, span: int) -> PartialFit:
    members = returns.compress(is_fitted, axis=1)
    factors, filled = fit_factors(members, n_window, half_life, span)
    factor_returns, n_days = filled @ factors.weights, len(returns) - n_window + 1
    shares = factors.shares(len(returns), n_window)
    squares = lasting_squares(factor_returns, n_window, half_life, span)
    common = blended_averages(squares * shares, n_days, FAST_FACTOR_HALF_LIFE, half_life)
    common[:, 0] = market_variances(factor_returns[:, 0], squares[:, 0] * shares[:, 0], n_window, half_life)
    own = lasting_squares(members - factor_returns @ factors.exposures.T, n_window, half_life, span)
    own += (squares * (1 - shares)) @ factors.exposures.T**2

    exposures, residuals, specific = (np.zeros((rows, len(is_fitted))) for rows in (len(common.T), n_window, n_days))
    exposures[:, is_fitted] = factors.exposures.T
    # With the part of each factor's move that counts as specific.
    taken = factor_returns[:n_window] * (1 - np.sqrt(1 - factors.in_window_share))
    residuals[:, is_fitted] = members[:n_window] - taken @ factors.exposures.T
    specific[:, is_fitted] = specific_variances(own, factors.exposures, common, half_life)
    return PartialFit(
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
