"""Orders in whole lots break no limit and overdraw no account, whatever the book."""

import numpy as np
import pytest
from hypothesis import HealthCheck, event, given, settings
from hypothesis import strategies as st
from rebalances import aim_of, mandate_of, planted_market

from eigenmart.errors import UserError
from eigenmart.settings.books import Limits
from eigenmart.tasks.orders.account import Account
from eigenmart.tasks.orders.ticket import Ticket

N = 24
MARKET = planted_market(N)
COVARIANCE, FUND = 252 * MARKET.model.covariances_with(np.eye(N)), MARKET.benchmark
SECTORS = np.arange(N) % 4 == np.arange(4)[:, None]
STRATEGIES = st.fixed_dictionaries(
    {},
    optional={
        "max_position": st.floats(0.1, 0.3),
        "min_position": st.floats(0.005, 0.03),
        "max_names": st.integers(10, 20),
        "max_sector": st.floats(0.27, 0.5),
        "max_turnover": st.floats(0.5, 2),
        "max_tracking_error": st.floats(0.05, 0.1),
        "max_volume_share": st.floats(0.3, 1),
        "max_gross": st.floats(1.1, 2),
        "do_not_trade": st.just(["S0001", "S0015"]),
    },
)


def ticket_of(strategy, size, lot, seed, invested, limits=None, other=0.0):
    random = np.random.default_rng(seed)
    closes = random.lognormal(3.5, 0.8, N)
    shares = np.floor(size * invested * random.dirichlet(np.ones(N)) * (random.uniform(size=N) < 0.8) / closes)
    account = Account(shares, size - shares @ closes, 0, other * size, np.zeros(N), np.zeros(N, dtype=bool), [], [])
    mandate = mandate_of(MARKET, {"cost_bps": 20, "impact": 1}, **strategy)
    parts = closes, np.full(N, lot), Limits(**limits or {}), FUND, 0.99
    return Ticket(MARKET, mandate, aim_of(MARKET, mandate), False, account, *parts)


@pytest.mark.slow
@settings(max_examples=120, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck))
@given(
    STRATEGIES,
    st.sampled_from([(2e4, 1), (3e5, 1), (2e6, 100), (5e6, 1), (1e3, 0.001)]),
    st.integers(0, 1000),
    st.sampled_from([0, 0.6, 1, 1.3]),
    st.fixed_dictionaries({}, optional={"position": st.floats(0.08, 0.2), "volatility": st.floats(0.14, 0.18)}),
    st.sampled_from([0, 0.2]),
)
def test_no_limit_is_broken_and_no_cash_is_overdrawn(strategy, size_and_lot, seed, invested, limits, other):
    ticket, lot = ticket_of(strategy, *size_and_lot, seed, invested, limits, other), size_and_lot[1]
    try:
        rows, totals = ticket.orders()
    except UserError as error:
        event("no orders")
        assert "least change" in str(error) or "whole lots would leave" in str(error)  # noqa: PT017
        return
    held, closes, orders = ticket.account.shares, ticket.closes, rows["shares"].to_numpy()
    values, traded = (held + orders) * closes, np.abs(orders) * closes
    impact = np.abs(MARKET.panel.returns[0]) * np.sqrt(traded / MARKET.panel.dollar_volumes[0])
    cash = ticket.account.cash - orders @ closes - traded @ (0.002 + impact)
    assert cash == pytest.approx(totals["cash_after"], abs=1e-6)
    assert -1e-6 <= cash < 4 * lot * closes.max() + 0.002 * size_and_lot[0]
    assert (np.isclose(orders / lot, np.round(orders / lot), atol=1e-6) | (values == 0)).all()

    # Fractions are of what the account is worth once the costs are paid.
    weights, whole = values / (cash + values.sum()), cash + values.sum() + ticket.account.other_value
    is_locked, bound = ticket.mandate.is_locked, lambda name: strategy.get(name, np.inf) + 1e-7
    assert not orders[is_locked].any()
    assert "max_gross" in strategy or (weights >= 0).all()
    assert np.abs(weights[~is_locked]).max() <= bound("max_position")
    assert np.abs(weights[~is_locked & (weights != 0)]).min() >= strategy.get("min_position", 0) - 1e-7
    assert np.count_nonzero(weights) <= bound("max_names")
    assert np.abs(SECTORS @ weights).max() <= bound("max_sector")
    assert np.abs(weights).sum() <= bound("max_gross")
    assert traded.sum() / (cash + values.sum()) <= bound("max_turnover") or not held.any()
    assert (traded / MARKET.panel.dollar_volumes[0]).max() <= bound("max_volume_share")
    assert np.sqrt((weights - FUND) @ COVARIANCE @ (weights - FUND)) <= bound("max_tracking_error")
    assert np.abs(values[~is_locked]).max() / whole <= limits.get("position", np.inf) + 1e-7
    assert np.sqrt(values @ COVARIANCE @ values) / whole <= limits.get("volatility", np.inf) + 1e-7


def test_lots_that_are_too_large_for_the_limits_give_no_orders():
    with pytest.raises(UserError, match="whole lots"):
        ticket_of({"beta": [0.9, 1.1]}, 500, 100, 0, 0).orders()
