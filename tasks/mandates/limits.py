"""The limits of a strategy's settings, and of a book's, on one day."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array

from eigenmart.numerics.arrays import Bools, Floats
from eigenmart.portfolios.problem import LONG_ONLY, MAX_NAMES, NET, Limit, Risk, each
from eigenmart.risk.groups import with_nearest_groups
from eigenmart.risk.measures import MARKET_SKEW, tail_multiples
from eigenmart.settings.books import Limits
from eigenmart.settings.strategies import CustomStrategy
from eigenmart.tasks.mandates.days import MarketDay

_ALL = ["all"]


def position_limits(strategy: CustomStrategy, market: MarketDay, is_limited: Bools, net: float) -> Iterator[Limit]:
    """`is_limited` are the symbols whose weights it chooses, and `net` its net weight if it sets none."""
    symbols, everything = _named(market, is_limited), _row(np.ones(len(is_limited)))
    yield Limit(NET, _ALL, "weights", everything, *(strategy.net or (net, net)))
    if strategy.is_long_only:
        yield Limit(LONG_ONLY, symbols, "weights", each(is_limited), lower=0)
    if strategy.max_gross:
        yield Limit("max_gross", _ALL, "sizes", everything, upper=strategy.max_gross)
    if strategy.max_position:
        yield Limit("max_position", symbols, "sizes", each(is_limited), upper=strategy.max_position)
    if strategy.max_position and strategy.max_names:
        # So many names of at most that size can hold only so much, which a convex solver can tell.
        yield Limit(MAX_NAMES, _ALL, "sizes", _row(is_limited / strategy.max_position), upper=strategy.max_names)
    for name, labels, bound in (
        ("max_sector", market.sectors, strategy.max_sector),
        ("max_cluster", market.clusters, strategy.max_cluster),
    ):
        if bound:
            filled = with_nearest_groups(labels, market.risk.covariances_with, market.is_eligible)
            # Among long and short positions, the sum without those that were filled in may be the larger.
            for own in [filled] if strategy.is_long_only or filled == labels else [filled, labels]:
                names, members = _groups(own)
                yield Limit(name, names, "weights", members, -bound, bound)


def risk_limits(strategy: CustomStrategy, market: MarketDay, target: Floats | None) -> Iterator[Limit]:
    if strategy.beta:
        # Without a benchmark, the market is the members in equal weights.
        basis = market.benchmark if market.benchmark.any() else market.is_eligible / market.is_eligible.sum()
        yield Limit("beta", _ALL, "weights", _row(_betas(market.risk, basis)), *strategy.beta)
    for style, bounds in strategy.styles.items():
        yield Limit(f"styles.{style}", [style], "weights", _row(market.styles[style]), *bounds)
    if strategy.max_volatility:
        yield _volatility("max_volatility", strategy.max_volatility, 0)
    if strategy.max_tracking_error:
        yield _volatility("max_tracking_error", strategy.max_tracking_error, benchmark_of(strategy, market, target))


def benchmark_of(strategy: CustomStrategy, market: MarketDay, target: Floats | None) -> Floats:
    """Returns the weights that the strategy's tracking error is measured from."""
    return market.benchmark * (not strategy.is_against_cash) if target is None else target


def trading_limits(
    strategy: CustomStrategy, market: MarketDay, held: Floats, is_locked: Bools, volume_shares: Floats
) -> Iterator[Limit]:
    """`volume_shares` are the share of a day's volume that a trade of the whole account would be."""
    if is_locked.any():
        yield Limit("do_not_trade", _named(market, is_locked), "weights", each(is_locked), 0, 0, reference=held)
    if strategy.max_turnover and held.any():  # an account that is all cash has to be invested first
        yield Limit("max_turnover", _ALL, "trades", _row(np.ones(len(held))), upper=strategy.max_turnover)
    if strategy.max_volume_share:
        symbols, matrix = _named(market, market.can_trade), each(market.can_trade, volume_shares)
        yield Limit("max_volume_share", symbols, "trades", matrix, upper=strategy.max_volume_share)


def book_limits(
    limits: Limits,
    market: MarketDay,
    is_limited: Bools,
    share: float,
    others: Floats,
    benchmark: Floats,
    confidence: float,
) -> Iterator[Limit]:
    """They are on the whole account: `share` of it times the weights, plus the `others` that get no order."""
    risk, reference = market.risk, -others / share
    rows = {"position": (_named(market, is_limited), each(is_limited)), "sector": _groups(market.sectors)}
    if risk.variance(benchmark):
        rows["beta"] = _ALL, _row(_betas(risk, benchmark))
    for name, (subjects, matrix) in rows.items():
        if bound := getattr(limits, name):
            yield Limit(f"limits.{name}", subjects, "weights", matrix * share, -bound, bound, reference)
    if limits.volatility:
        yield _volatility("limits.volatility", limits.volatility, reference, share)
    if limits.tracking_error and risk.variance(benchmark):
        yield _volatility("limits.tracking_error", limits.tracking_error, reference + benchmark / share, share)
    if limits.value_at_risk:
        widest = 1 + (tail_multiples(confidence)[0] - 1) * (1 + MARKET_SKEW)
        yield _volatility(
            "limits.value_at_risk", limits.value_at_risk, reference, share * widest / market.days_per_year**0.5
        )


def _named(market: MarketDay, is_chosen: Bools) -> list[str]:
    return [market.panel.symbols[column] for column in np.flatnonzero(is_chosen)]


def _row(values: Floats) -> csr_array:
    return csr_array(values[None])


def _groups(labels: Sequence[str | None]) -> tuple[list[str], csr_array]:
    names = sorted(set(filter(None, labels)))
    return names, csr_array(np.equal.outer(np.array(names, dtype=str), [own or "" for own in labels]).astype(float))


def _betas(risk: Risk, basis: Floats) -> Floats:
    return risk.covariances_with(basis) / risk.variance(basis)


def _volatility(name: str, bound: float, reference: Floats | float, scale: float = 1) -> Limit:
    return Limit(name, _ALL, "volatility", _row(np.array([scale])), upper=bound, reference=reference)
