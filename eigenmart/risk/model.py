"""A covariance matrix held as uncorrelated factors plus each symbol's own risk, and what follows from it."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, dok_array, eye_array, hstack

from eigenmart.numerics.arrays import Bools, Floats, Ints

# A symbol with fewer returns in the window is not covered.
MIN_REGRESSION_DAYS = 60


@dataclass(frozen=True)
class Ties:
    """How the risks that the common factors leave are tied together. It holds for all the days of one fit."""

    links: csr_array  # (n_symbols, n_links): exposures to factors that a few symbols share. None is in two
    replicas: csr_array  # (n_symbols, n_symbols): a row has the members that a fund, say, is taken to hold

    @classmethod
    def none(cls, n_symbols: int) -> "Ties":
        return cls(*(csr_array(dok_array((n_symbols, width))) for width in (0, n_symbols)))

    @cached_property
    def look_through(self) -> csr_array:
        return csr_array(eye_array(self.replicas.shape[0]) + self.replicas)

    @cached_property
    def all_links(self) -> csr_array:
        """With those that a symbol has through its replica."""
        return csr_array(self.look_through @ self.links)

    @property
    def is_replicated(self) -> Bools:
        return np.diff(self.replicas.indptr) > 0


def times(rows: Floats, matrix: csr_array) -> Floats:
    """`rows @ matrix`, with any number of axes in front."""
    flat: Floats = rows.reshape(int(np.prod(rows.shape[:-1])), rows.shape[-1]) @ matrix
    return flat.reshape(*rows.shape[:-1], matrix.shape[1])


@dataclass(frozen=True)
class RiskModel:
    """Covariance of the next day's returns: B F B' + T (L V L' + D) T', where F, V and D are diagonal.

    B is `exposures` (n_symbols, n_factors), L the links, and T adds to each symbol its replica. Variances are daily.
    A symbol that the model does not cover has zeros throughout. Nothing here forms an n_symbols x n_symbols matrix.

    The models of several days can be stacked, with the day as every array's first axis. Weights and
    returns then have a row for each day, and further axes in front of that stand for portfolios.
    """

    exposures: Floats
    factor_variances: Floats
    specific_variances: Floats  # without those of its replica
    link_variances: Floats
    ties: Ties

    @classmethod
    def plain(cls, exposures: Floats, factor_variances: Floats, specific_variances: Floats) -> "RiskModel":
        """With independent specific risks."""
        no_links, ties = specific_variances[..., :0], Ties.none(specific_variances.shape[-1])
        return cls(exposures, factor_variances, specific_variances, no_links, ties)

    def __getitem__(self, days: int | Ints) -> "RiskModel":
        """One day, or some days, of a stack."""
        return replace(self, **{name: array[days] for name, array in vars(self).items() if name != "ties"})

    @property
    def is_covered(self) -> Bools:
        return self.specific_variances > 0

    @property
    def all_specific_variances(self) -> Floats:
        """With those of its replica."""
        return times(self.specific_variances, csr_array(self.ties.look_through.power(2).T))

    @property
    def variances(self) -> Floats:
        """Each symbol's own variance."""
        common: Floats = np.matvec(self.exposures**2, self.factor_variances)
        linked = times(self.link_variances, csr_array(self.ties.all_links.power(2).T))
        return common + linked + self.all_specific_variances

    @property
    def without_replicas(self) -> "RiskModel":
        """An optimiser would lever a replica's errors, so what a fund has through it counts as its own, twice."""
        ties = self.ties
        held = times(self.link_variances, csr_array((ties.replicas @ ties.links).power(2).T))
        held += times(self.specific_variances, csr_array(ties.replicas.power(2).T))
        apart = replace(Ties.none(ties.links.shape[0]), links=ties.links)
        return replace(self, specific_variances=self.specific_variances + 2 * held, ties=apart)

    def exposures_of(self, weights: Floats) -> Floats:
        """A portfolio's exposure to each factor, and then to each link. `weights` may have a row per portfolio."""
        common: Floats = np.vecmat(weights, self.exposures)
        linked = times(weights, self.ties.all_links)
        return np.concatenate([common, np.broadcast_to(linked, (*common.shape[:-1], linked.shape[-1]))], axis=-1)

    def variance_parts(self, weights: Floats) -> tuple[Floats, Floats]:
        """A portfolio's variance by factor and link, and by each symbol's specific risk. All are uncorrelated."""
        shared = self.exposures_of(weights) ** 2 * self.shared_variances
        return shared, times(weights, self.ties.look_through) ** 2 * self.specific_variances

    def variance(self, weights: Floats) -> Floats:
        """A portfolio's variance."""
        shared, specific = self.variance_parts(weights)
        variance: Floats = shared.sum(axis=-1) + specific.sum(axis=-1)
        return variance

    def covariances_with(self, weights: Floats) -> Floats:
        """Each symbol's covariance with a portfolio."""
        n_factors, ties = self.exposures.shape[-1], self.ties
        common, linked = np.split(self.exposures_of(weights) * self.shared_variances, [n_factors], axis=-1)
        own = times(linked, csr_array(ties.links.T)) + times(weights, ties.look_through) * self.specific_variances
        covariances: Floats = np.matvec(self.exposures, common) + times(own, csr_array(ties.look_through.T))
        return covariances

    def with_raw_betas(self, shrinkage: float) -> "RiskModel":
        """One day's, as it was before its market betas were drawn towards their mean by that share."""
        exposures = self.exposures[:, :-1].copy()
        exposures[:, 0] -= shrinkage * self.exposures[:, -1]
        return replace(self, exposures=exposures, factor_variances=self.factor_variances[:-1])

    def common_root(self) -> Floats:
        """With `own_root`, a G and an S such that one day's covariance matrix is G G' + S S'."""
        is_used = self.factor_variances > 0
        root: Floats = self.exposures[:, is_used] * np.sqrt(self.factor_variances[is_used])
        return root

    def own_root(self) -> csr_array:
        root = csr_array(hstack([self.ties.all_links, self.ties.look_through], format="csr"))
        root.data *= np.sqrt(np.r_[self.link_variances, self.specific_variances])[root.indices]
        return root

    def solve(self, values: Floats, is_used: Bools) -> Floats:
        """The portfolio of the symbols in `is_used` that has these covariances with them.

        It holds none that has a replica. Woodbury's identity leaves a system of only n_factors equations.
        """
        is_used = is_used & self.is_covered & ~self.ties.is_replicated
        precisions, links = 1 / np.where(is_used, self.specific_variances, np.inf), self.ties.links
        gains = self.link_variances / (1 + self.link_variances * times(precisions, links.power(2)))
        scaled = np.concatenate([self.exposures.mT, np.where(is_used, values, 0)[..., None, :]], axis=-2)
        scaled *= precisions[..., None, :]
        scaled -= precisions[..., None, :] * times(times(scaled, links) * gains[..., None, :], csr_array(links.T))

        products = self.factor_variances[..., None] * (scaled @ self.exposures).mT
        factors = np.linalg.solve(np.eye(products.shape[-2]) + products[..., :-1], products[..., -1:])[..., 0]
        weights: Floats = scaled[..., -1, :] - np.vecmat(factors, scaled[..., :-1, :])
        return weights

    def min_variance_weights(self, is_allowed: Bools | None = None) -> Floats:
        """The weights with the least variance among those that sum to 1, short sales allowed."""
        unscaled = self.without_replicas.solve(
            np.ones_like(self.specific_variances), self.is_covered if is_allowed is None else is_allowed
        )
        weights: Floats = unscaled / unscaled.sum(axis=-1, keepdims=True)
        return weights

    def factor_returns(self, returns: Floats, is_used: Bools) -> Floats:
        """The most likely returns of the factors and links on a day, given those of the symbols in `is_used`."""
        return self.exposures_of(self.solve(returns, is_used & np.isfinite(returns))) * self.shared_variances

    @property
    def shared_variances(self) -> Floats:
        """Those of the factors, and then of the links."""
        return np.concatenate([self.factor_variances, self.link_variances], axis=-1)


@dataclass(frozen=True)
class DailyModels:
    """The models of some days that share one fit.

    The first factor is the market, and the last is low beta against high beta. A day's exposure to the market is the
    first column of `exposures`, plus that day's shrinkage times the last column.
    """

    exposures: Floats  # (n_symbols, n_factors)
    shrinkages: Floats  # (n_days,)
    factor_variances: Floats  # (n_days, n_factors)
    specific_variances: Floats  # (n_days, n_symbols)
    link_variances: Floats  # (n_days, n_links)
    ties: Ties
    style_names: list[str] = field(default_factory=list)  # of the factors that come just before the last

    def __getitem__(self, days: int | slice | Ints) -> RiskModel:
        """One day's model, or a stack of several."""
        shrinkages = self.shrinkages[days]
        exposures = np.tile(self.exposures, (*np.shape(shrinkages), 1, 1))
        exposures[..., 0] += np.multiply.outer(shrinkages, self.exposures[:, -1])
        variances = self.factor_variances[days], self.specific_variances[days], self.link_variances[days]
        return RiskModel(exposures, *variances, self.ties)
