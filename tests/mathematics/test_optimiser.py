"""The optimiser against cvxpy and skfolio, which are given the dense covariance matrix and the limits in plain form."""

import re
import tracemalloc
from dataclasses import replace
from itertools import combinations

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from rebalances import SIZE, planted_market, problem_of
from skfolio.moments import BaseCovariance
from skfolio.optimization import MeanRisk
from skfolio.prior import EmpiricalPrior

from eigenmart.portfolios import optimiser
from eigenmart.portfolios.conflicts import Conflict
from eigenmart.portfolios.optimiser import Decision, optimise
from eigenmart.risk.groups import with_nearest_groups

MARKET = planted_market()
COVARIANCE, FUND = 252 * MARKET.model.covariances_with(np.eye(40)), MARKET.benchmark
CASH, HELD = np.zeros(40), np.r_[np.random.default_rng(1).dirichlet(np.full(20, 5)) * 0.97, np.zeros(19), 0.03]
SECTORS, CLUSTERS = (np.arange(40) % count == np.arange(count)[:, None] for count in (4, 7))
BETAS, VOLUMES = COVARIANCE @ FUND / (FUND @ COVARIANCE @ FUND), MARKET.panel.dollar_volumes[0]
ROOT = np.linalg.cholesky(COVARIANCE)
SIGNAL = {"objective": "signal", "signal": "x"}
CASES = {
    "positions": ({"max_position": 0.06}, lambda w: [w <= 0.06]),
    "groups": ({"max_sector": 0.26, "max_cluster": 0.16}, lambda w: [SECTORS @ w <= 0.26, CLUSTERS @ w <= 0.16]),
    "ranges": (
        {"beta": [0.95, 1.1], "styles": {"momentum": [0.3, 0.5]}},
        lambda w: [BETAS @ w >= 0.95, MARKET.styles["momentum"] @ w >= 0.3],
    ),
    "trading": (
        {"max_turnover": 0.3, "max_volume_share": 0.05, "do_not_trade": ["S0003", "S0030"]},
        lambda w: [cp.norm1(w - HELD) <= 0.3, cp.abs(w - HELD) <= 0.05 * VOLUMES / SIZE, (w - HELD)[[3, 30]] == 0],
    ),
    "tracking": ({"objective": "track", "target": "benchmark", "max_position": 0.07}, lambda w: [w <= 0.07]),
    "active": (
        SIGNAL | {"max_tracking_error": 0.04},
        lambda w: [cp.norm2(ROOT.T @ (w - FUND)) <= 0.04],
    ),
    "neutral": (
        SIGNAL | {"net": 0, "max_gross": 1.2, "max_position": 0.05, "max_sector": 0.02, "max_volatility": 0.05},
        lambda w: [cp.norm1(w) <= 1.2, cp.abs(w) <= 0.05, cp.abs(SECTORS @ w) <= 0.02, cp.norm2(ROOT.T @ w) <= 0.05],
    ),
}


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("costs", [{}, {"impact": 0.5, "borrow_rate": 0.02, "cost_bps": 10}], ids=["flat", "all"])
@pytest.mark.parametrize("case", CASES)
def test_weights_are_cvxpys(case, costs):
    settings, limits = CASES[case]
    problem, w = problem_of(MARKET, HELD, costs, **settings), cp.Variable(40)
    trades, is_tracking = cp.abs(w - HELD), case == "tracking"
    impact = costs.get("impact", 0) * np.abs(MARKET.panel.returns[0]) * np.sqrt(SIZE / VOLUMES)
    cost = 4 * (costs.get("cost_bps", 5) / 1e4 * cp.sum(trades) + impact @ trades**1.5)
    cost += costs.get("borrow_rate", 0) * cp.sum(cp.neg(w))
    risk = (40 if is_tracking else 2) * cp.quad_form(w - FUND * is_tracking, COVARIANCE)
    constraints = [cp.sum(w) == settings.get("net", 1), w[-1] == 0, *limits(w), *[w >= 0] * (case != "neutral")]
    cp.Problem(cp.Maximize(100 * (problem.expected @ w - risk - cost)), constraints).solve(cp.CLARABEL)
    decision = optimise(problem)
    assert_allclose(decision.weights, w.value, atol=3e-5)
    assert {own.limit_name for own in decision.binding} & {*settings, "styles.momentum"}


def test_weights_are_skfolios():
    class Known(BaseCovariance):
        def fit(self, X, y=None):
            self.covariance_ = COVARIANCE[:-1, :-1]
            return self

    peer = MeanRisk(max_weights=0.06, prior_estimator=EmpiricalPrior(covariance_estimator=Known()))
    peer.fit(np.random.default_rng(0).normal(size=(50, 39)))
    weights = optimise(problem_of(MARKET, CASH, max_position=0.06)).weights
    assert_allclose(weights[:-1], peer.weights_, atol=3e-5)
    assert weights[weights != 0].min() > 1e-5


def test_a_limits_cost_is_what_loosening_it_gains():
    tight, loose = (problem_of(MARKET, HELD, max_turnover=bound) for bound in (0.3, 0.301))
    [binding] = [own for own in optimise(tight).binding if own.limit_name == "max_turnover"]
    gain = loose.objective(optimise(loose).weights) - tight.objective(optimise(tight).weights)
    assert (binding.bound, binding.cost) == pytest.approx((0.3, 10 * gain), rel=0.01)


def test_costs_leave_some_positions_exactly_as_they_are():
    best = optimise(problem_of(MARKET, CASH)).weights
    drifted = best * np.random.default_rng(0).uniform(0.98, 1.02, 40)
    assert (optimise(problem_of(MARKET, drifted / drifted.sum())).weights == drifted / drifted.sum()).all()


def test_few_names_come_near_the_best_of_all_choices():
    market = planted_market(13)
    problem = problem_of(market, np.zeros(13), objective="track", target="benchmark", max_names=3, min_position=0.3)
    weights, unlimited = optimise(problem).weights, replace(problem, max_names=None, min_position=0)
    others = (optimise(unlimited.with_fixed(~np.isin(range(13), own), 0)).weights for own in combinations(range(10), 3))
    least = min(market.risk.variance(own - market.benchmark) for own in others)
    assert (np.count_nonzero(weights), weights[weights > 0].min() >= 0.3 - 1e-9) == (3, True)
    assert market.risk.variance(weights - market.benchmark) < 1.25**2 * least


@pytest.mark.parametrize(
    ("settings", "named", "cure"),
    [
        ({"max_position": 0.02, "max_sector": 0.5}, "net and max_position", {"max_position": 0.0257}),
        (
            {"max_position": 0.1, "max_names": 8},
            "net, max_names and max_position",
            {"max_names": 10, "max_position": 0.125},
        ),
        ({"max_position": 0.03, "max_turnover": 0.1, "max_cluster": 0.9}, "max_position and max_turnover", {}),
        ({"max_volatility": 0.1, "beta": [0.9, 1.1], "max_position": 0.5}, "beta and max_volatility", {}),
        ({"max_position": 0.02, "max_sector": 0.2}, "net and max_sector", {"max_position": 0.0278, "max_sector": 0.25}),
    ],
)
def test_a_conflict_names_its_limits_and_a_cure_that_works(settings, named, cure):
    conflict = optimise(problem_of(MARKET, HELD, **settings))
    assert conflict.description.startswith(f"{named} cannot hold together. The least change is to")
    assert {name: conflict.needed[name] for name in cure} == pytest.approx(cure, rel=0.1)
    ways = [dict(re.findall(r"set (\w+) = ([\d.]+)", way)) for way in conflict.description.split(", or ")]
    assert any(ways)
    for way in filter(None, ways):
        enough = {name: int(bound) if name == "max_names" else float(bound) for name, bound in way.items()}
        less = {name: bound - 1 if name == "max_names" else 0.98 * bound for name, bound in enough.items()}
        assert isinstance(optimise(problem_of(MARKET, HELD, **settings | enough)), Decision)
        assert isinstance(optimise(problem_of(MARKET, HELD, **settings | less)), Conflict)


def test_too_few_names_for_the_sectors_is_a_conflict():
    conflict = optimise(problem_of(MARKET, CASH, max_names=3, max_sector=0.3))
    assert conflict.needed["max_names"] == 4
    assert "max_sector" in conflict.description


def test_the_solvers_word_is_not_taken(monkeypatch):
    solve = optimiser.best_weights
    monkeypatch.setattr(
        optimiser, "best_weights", lambda own: replace(found := solve(own), weights=1.001 * found.weights)
    )
    assert "broke net" in optimise(problem_of(MARKET, CASH)).description


def test_what_has_left_the_members_is_sold_as_fast_as_its_volume_allows():
    weights = optimise(problem_of(MARKET, 0.5 * HELD + 0.5 * FUND, max_volume_share=0.1)).weights
    assert weights[-1] == pytest.approx(0.515 - 0.1 * VOLUMES[-1] / SIZE)


def test_a_member_with_no_sector_counts_in_the_one_that_it_moves_with():
    labels = [None if number in (0, 39) else "first" if number < 2 else f"other {number % 2}" for number in range(40)]
    model = replace(MARKET.model, link_variances=MARKET.model.link_variances * 25)
    filled = with_nearest_groups(labels, replace(MARKET, model=model).risk.covariances_with, MARKET.is_eligible)
    assert filled == ["first", *labels[1:]]


def test_three_thousand_names_never_need_the_square_matrix():
    problem = problem_of(planted_market(3000, 20), np.zeros(3000), max_position=0.01, max_sector=0.3)
    tracemalloc.start()
    weights = optimise(problem).weights
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (weights.sum(), weights.max()) == pytest.approx((1, 0.01))
    assert peak < 3000 * 3000 * 8 / 4


def test_a_tight_turnover_slows_those_sales_and_does_not_stop_them():
    weights = optimise(problem_of(MARKET, 0.5 * HELD + 0.5 * FUND, max_turnover=0.1)).weights
    assert weights[-1] == pytest.approx(0.515 - 0.04)


@pytest.mark.parametrize("excess", [5e-6, 5e-7, 5e-8])
def test_a_position_just_past_its_cap_is_the_only_one_sold_and_noise_is_no_trade(excess):
    held = optimise(problem_of(MARKET, CASH, max_position=0.04)).weights
    capped, inside = np.argmax(held), np.argmin(np.abs(held - 0.02))
    held[capped], held[inside] = 0.04 + excess, held[inside] + held[capped] - 0.04 - excess
    trades = optimise(problem_of(MARKET, held, {"cost_bps": 20}, max_position=0.04)).weights - held
    assert np.flatnonzero(trades < 0).tolist() == [capped]
    assert (trades[capped], trades.sum()) == pytest.approx((-excess, 0), abs=1e-8)
    assert np.abs(trades[trades != 0]).min() > 1e-9


@pytest.mark.parametrize(
    "limits",
    [
        {"max_position": 0.04},
        {"max_position": 0.05, "max_turnover": 0.05},
        {"max_names": 15, "min_position": 0.03, "max_position": 0.08},
        SIGNAL | {"net": 0, "max_gross": 1, "max_position": 0.04},
    ],
)
def test_no_rebalance_after_a_drift_has_a_trade_of_noise(limits):
    random, held = np.random.default_rng(0), CASH
    for size in (0, 0.05, 0.01, 0.002, 0.0001, 0, 0.02):
        grown = held * (1 + random.normal(0, size, 40))
        held = grown / (1 + (grown - held).sum())
        weights = optimise(problem_of(MARKET, held, {"cost_bps": 20}, **limits)).weights
        assert (np.abs(weights - held)[weights != held] > 1e-9).all()
        held = weights
