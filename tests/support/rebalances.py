"""Planted rebalances, built by the product's own code from a strategy's settings."""

from datetime import date

import numpy as np
from scipy.sparse import csr_array

from eigenmart.prices.panel import Panel
from eigenmart.risk.model import RiskModel, Ties
from eigenmart.settings.strategies import CustomStrategy
from eigenmart.settings.universe import PortfolioSettings
from eigenmart.tasks.mandates.aims import Aim
from eigenmart.tasks.mandates.days import MarketDay
from eigenmart.tasks.mandates.problems import Mandate

SIZE = 1e7


def planted_market(n=40, n_factors=4, seed=0):
    """With linked pairs, four sectors, and a last symbol that is a fund of the first ten and the benchmark."""
    random = np.random.default_rng(seed)
    exposures = random.normal(size=(n, n_factors)) * np.r_[0.3, np.ones(n_factors - 1)] + np.eye(1, n_factors)
    links = csr_array(
        (np.ones(n // 2 * 2 - 2), (np.arange(n // 2 * 2 - 2), np.arange(n // 2 * 2 - 2) // 2)), shape=(n, n // 2)
    )
    replicas = csr_array((np.full(10, 0.1), (np.full(10, n - 1), np.arange(10))), shape=(n, n))
    exposures[-1], is_member = exposures[:10].mean(axis=0), np.arange(n) < n - 1
    specific = random.uniform(0.008, 0.02, n) ** 2 * np.where(is_member, 1, 0.001)
    variances = np.r_[0.01, np.full(n_factors - 1, 0.003)] ** 2
    model = RiskModel(exposures, variances, specific, np.full(n // 2, 0.005**2), Ties(links, replicas))
    returns, always = random.normal(0, 0.015, (1, n)), np.ones((1, n), dtype=bool)
    volumes = random.uniform(1e6, 3e7, (1, n))
    symbols = [f"S{number:04}" for number in range(n)]
    flags = always, always, always & is_member, ~always, ~always
    panel = Panel([date(2024, 3, 1)], symbols, returns, returns, 1.0 * always, *flags, volumes, np.zeros(n))
    sectors, clusters = (
        [f"{kind}{number % count}" for number in range(n)] for kind, count in (("sector", 4), ("cluster", 7))
    )
    return MarketDay(panel, 0, model, 0, 252, {"momentum": random.normal(size=n)}, sectors, clusters, 1.0 * ~is_member)


def mandate_of(market, costs=None, **settings):
    strategy = CustomStrategy(**{"objective": "min_variance", "shrink_betas": True} | settings)
    is_locked = np.isin(market.panel.symbols, strategy.do_not_trade)
    return Mandate(strategy, PortfolioSettings(account_value=SIZE, **costs or {}), is_locked)


def aim_of(market, mandate):
    values = np.random.default_rng(5).normal(size=len(market.benchmark))
    return Aim(market.benchmark if mandate.strategy.target else None, values if mandate.strategy.signal else None)


def problem_of(market, held, costs=None, **settings):
    mandate = mandate_of(market, costs, **settings)
    return mandate.problem(market, aim_of(market, mandate), held, SIZE, market.is_eligible)
