from datetime import date, timedelta

import numpy as np
import pytest
from numpy.testing import assert_allclose
from planted import planted_groups

from eigenmart import fit_eigenportfolios, walk_forward
from eigenmart.portfolios.drift import drifted_weights
from eigenmart.portfolios.walk import filled, on_open_days
from eigenmart.prices.panel import Panel
from eigenmart.tasks.backtests import Walk, fill_rows

NAN = np.nan


def test_components_are_uncorrelated_net_long_and_of_gross_one():
    returns = planted_groups(n_days=126)[0] * np.linspace(0.5, 3, 24)
    blend = fit_eigenportfolios(returns).eigen()
    covariance = np.cov((returns @ blend.components).T, aweights=0.5 ** (np.arange(126)[::-1] / 63))
    assert_allclose(covariance, np.diag(np.diag(covariance)), atol=1e-15)
    assert (blend.components.sum(axis=0) > 0).all()
    assert_allclose(np.abs(blend.components).sum(axis=0), 1)
    assert np.abs(blend.weights).sum() == pytest.approx(1)


def test_fully_invested_components_sum_to_one_unless_the_cap_binds():
    components = fit_eigenportfolios(planted_groups(n_days=126)[0]).fully_invested(max_weight=0.5).components
    is_capped = np.isclose(np.abs(components).max(axis=0), 0.5)
    assert is_capped.any()
    assert np.abs(components).max() <= 0.5 + 1e-12
    assert_allclose(components[:, ~is_capped].sum(axis=0), [1])


def test_a_target_trades_at_the_next_close_then_drifts_and_pays_for_what_it_trades():
    returns = np.array([[0, 0], [0.5, 0.5], [0.1, -0.1], [0, 0]])
    record = walk_forward(returns, {0: np.array([0.5, 0.5]), 2: np.array([0.5, 0.5])}, cost=0.001)
    assert_allclose(record.gross_return, 0, atol=1e-15)  # the +50% came before the trade
    assert_allclose(record.weights[2], [0.55, 0.45])
    assert_allclose(record.turnover, [0, 1, 0, 0.1])
    assert record.nav[-1] == pytest.approx(0.999 * 0.9999)


def test_a_suspended_holding_cannot_be_sold_and_its_money_is_not_spent_twice():
    returns = np.array([[0, 0], [0, 0], [NAN, 0], [-0.5, 0]])
    record = walk_forward(returns, {0: np.array([0.4, 0.6]), 1: np.array([0.0, 1.0])}, cost=0)
    assert_allclose(record.weights[2], [0.4, 0.6])
    assert record.nav[-1] == pytest.approx(0.8)


def test_a_holding_turns_to_cash_after_a_year_without_a_price():
    returns = np.vstack([np.zeros((2, 1)), np.full((252, 1), NAN), [[1.0]]])
    record = walk_forward(returns, {0: np.ones(1)}, cost=0)
    assert record.weights[252:, 0].tolist() == [1, 0, 0]
    assert record.nav[-1] == 1


def test_a_ruined_account_stays_at_zero():
    returns = np.array([[0], [0], [-0.4], [0.9], [0.1]])
    record = walk_forward(returns, {0: np.array([3.0]), 2: np.array([1.0])}, cost=0)
    assert record.nav.tolist() == [1, 1, 0, 0, 0]
    assert record.net_return.tolist() == [0, 0, -1, 0, 0]
    assert not record.weights[2:].any()


@pytest.mark.parametrize("leverage", [1, 60])
def test_the_stored_fills_drift_into_the_backtests_weights(leverage):
    returns = planted_groups(1, 4, 330)[0]
    returns[20:, 0], returns[38:45, 1] = NAN, NAN  # one is delisted, and one suspended over a rebalance
    targets = {3: [0.4, 0.3, -0.2, 0.5], 40: [0, 0.5, 0.5, 0], 300: [0, 0, 0, 0]}
    backtest = walk_forward(returns, {row: leverage * np.array(weights) for row, weights in targets.items()})
    days = [date(2020, 1, 1) + timedelta(n) for n in range(len(returns))]
    panel = Panel(days, list("ABCD"), *[returns] * 9, np.zeros(4))
    fills = fill_rows(Walk(panel, backtest, 4, is_first_trade=True))
    assert (backtest.nav[-1] == 0) == (leverage > 1)
    assert fills["date"].n_unique() <= 4
    assert_allclose(drifted_weights(panel.weights_by_row(fills), returns), backtest.weights, atol=1e-10)


@pytest.mark.parametrize(("resumed", "nav"), [(NAN, 1.1), (-0.8, 0.7)])
def test_a_delisted_holding_is_cash_and_still_gets_its_move_if_it_was_only_suspended(resumed, nav):
    returns = np.array([[0, 0], [0, 0], [NAN, 0], [NAN, 0], [NAN, 0.1], [resumed, 0]])
    is_gone = np.isnan(returns) & (np.arange(6) >= 3)[:, None]
    backtest = walk_forward(returns, {0: [0.5, 0.5], 2: [0, 1]}, cost=0, is_gone=is_gone)
    assert backtest.weights[2:4].tolist() == [[0.5, 0.5], [0, 1]]
    assert backtest.nav[-1] == pytest.approx(nav)


def test_a_target_waits_for_an_open_day_unless_a_newer_one_comes():
    is_open = np.array([True, True, False, False, True, True, False])
    assert on_open_days({0: "a", 1: "b", 2: "c", 5: "d"}, is_open) == {0: "a", 3: "c"}


def test_a_fill_closes_what_was_to_be_closed_and_buys_only_what_the_sales_pay_for():
    then, target = np.array([0.6, -0.2, 0.6, 0]), np.array([0, 0, 0.6, 0.4])
    after = filled(target, then, np.array([0.5, -0.2, 0.7, 0]), np.zeros(4, dtype=bool))
    assert after.tolist() == pytest.approx([0, 0, 0.7, 0.3], abs=1e-15)


def test_a_target_that_differs_from_the_holdings_only_by_rounding_is_not_traded():
    returns = np.vstack([np.zeros((2, 3)), [0.013, -0.007, 0.021], np.zeros(3)])
    caps = np.array([3.0, 7.0, 11.0])
    moved = caps * (1 + returns[2])
    backtest = walk_forward(returns, {0: caps / caps.sum(), 2: moved / moved.sum() + [1e-12, -1e-12, 0]})
    assert backtest.turnover[2:].tolist() == [0, 0]
