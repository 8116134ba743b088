"""Themes, scenarios, hedges and the change in risk, against planted truths and whole matrices."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar
from scipy.sparse import csr_array

from eigenmart.errors import UserError
from eigenmart.risk.baskets import form_baskets
from eigenmart.risk.decisions import hedges, risk_change
from eigenmart.risk.model import RiskModel, Ties
from eigenmart.risk.stress import replay, shock
from eigenmart.risk.themes import form_themes
from eigenmart.risk.timing import TimedModel

random = np.random.default_rng(0)
N = 31
SYMBOLS = [*(f"S{number}" for number in range(N - 2)), "JPY", "FUND"]
IS_MEMBER = np.arange(N) < N - 1
SECTORS = [*["Energy", "Health", "Mills"] * 10, None]
CURRENCIES = [*["JPY"] * 4, *[None] * (N - 4)]
# The fund holds the Energy members in equal parts.
HELD = np.equal(SECTORS, "Energy") / 10
EXPOSURES = np.column_stack([np.ones(N - 1), random.normal(size=(N - 1, 2))])
MODEL = RiskModel(
    np.vstack([EXPOSURES, HELD[:-1] @ EXPOSURES]),
    np.array([4e-2, 1e-2, 1e-2]),
    np.r_[random.uniform(0.02, 0.06, N - 1), 1e-10],
    np.zeros(0),
    Ties(csr_array((N, 0)), csr_array(np.outer(~IS_MEMBER, HELD))),
)
COVARIANCE = MODEL.covariances_with(np.eye(N))
BASKETS = form_baskets(MODEL, ["equity"] * N, SECTORS, IS_MEMBER)
THEMES = form_themes(MODEL, IS_MEMBER, BASKETS, {"momentum": random.normal(size=N), "beta": np.ones(N)}, CURRENCIES)
BOOK = random.normal(size=N) / 10


def shocked(moves, cash=()):
    return shock(MODEL, THEMES, SYMBOLS, moves, [None] * N + list(cash))


def test_planted_theme_returns_are_recovered():
    assert THEMES.names == ["Market", "Energy", "Health", "Mills", "momentum", "JPY"]
    planted = np.array([0.01, 0.02, -0.03, 0.01, 0.005, -0.04])
    returns = THEMES.exposures @ planted
    assert_allclose(THEMES.portfolios @ returns, planted)
    assert_allclose(THEMES.return_parts(BOOK, returns), [*(BOOK @ THEMES.exposures * planted), 0], atol=1e-15)


def test_a_fund_is_exposed_to_what_it_holds():
    assert_allclose(THEMES.exposures[-1], HELD @ THEMES.exposures, atol=0.1)


def test_a_themes_risk_is_its_covariance_with_the_book():
    parts = THEMES.risk_figures(MODEL, BOOK, 0 * BOOK, np.ones(()), np.array(False))["contribution"]
    volatility = np.sqrt(BOOK @ COVARIANCE @ BOOK)
    assert_allclose(parts[:-1], BOOK @ THEMES.exposures * (THEMES.portfolios @ COVARIANCE @ BOOK) / volatility)
    assert parts.sum() == pytest.approx(volatility, rel=1e-12)


def test_a_replay_estimates_only_what_did_not_trade():
    returns = np.r_[[np.nan] * 5, random.uniform(-0.5, 0.1, N - 5)]
    outcome, seen = replay(MODEL, returns), slice(5, N - 1)
    expected = COVARIANCE[:5, seen] @ np.linalg.solve(COVARIANCE[seen, seen], np.log1p(returns[seen]))
    assert_allclose(outcome.returns, np.r_[np.expm1(expected), returns[5:]])
    figures = outcome.of(np.r_[BOOK, -0.25])
    assert (figures["estimated_weight"], figures["uncovered_weight"]) == pytest.approx((np.abs(BOOK[:5]).sum(), 0.25))


def test_a_shock_moves_the_rest_by_their_expectation():
    assert_allclose(shocked({"s1": -0.2}).returns, -0.2 * COVARIANCE[1] / COVARIANCE[1, 1])
    returns = shocked({"Energy": -0.1, "market": 0, "momentum": 0.02}).returns
    assert_allclose([returns[-1], returns[:-1].mean(), THEMES.portfolios[4] @ returns], [-0.1, 0, 0.02], atol=1e-9)
    in_yen = shocked({"currency:JPY": -0.1}).returns
    assert_allclose(in_yen[:-1], np.r_[[-0.1] * 4, np.zeros(N - 5)])
    assert_allclose(shocked({"eur": 0.2}, ["EUR", "JPY"]).returns, [*np.zeros(N), 0.2, np.nan])


@pytest.mark.parametrize(
    ("moves", "cause"),
    [
        ({"JPY": 0.1}, "Write symbol:JPY or currency:JPY"),
        ({"Oil": 0.1}, "none of the themes: Market, Energy"),
        ({"market": 0.1, "Energy": 0, "Health": 0, "Mills": 0}, "cannot all hold"),
    ],
)
def test_a_shock_that_means_nothing_is_refused(moves, cause):
    with pytest.raises(UserError, match=cause):
        shocked(moves)


def test_a_hedge_has_the_size_that_leaves_the_least_risk():
    sizes, left = hedges(TimedModel.in_one_zone(MODEL), BOOK)
    for column in (0, N - 1):
        unit = np.eye(N)[column]
        best = minimize_scalar(
            lambda size, unit=unit: np.sqrt((BOOK + size * unit) @ COVARIANCE @ (BOOK + size * unit))
        )
        assert (sizes[column], left[column]) == pytest.approx((best.x, best.fun), abs=1e-6)


@pytest.mark.parametrize("cause", ["drift", "trades", "volatilities", "correlations", "coverage"])
def test_one_change_has_one_cause(cause):
    def model(common, specific):
        return RiskModel.plain(np.array([[1.0], [1], [specific[2] > 0]]), np.array([common]), np.array(specific))

    earlier, weights = model(1.0, [1.0, 1, 0]), np.array([0.5, 0.3, 0.2])
    later = {
        "volatilities": model(4.0, [4.0, 4, 0]),
        "correlations": model(1.5, [0.5, 0.5, 0]),
        "coverage": model(1.0, [1.0, 1, 1]),
    }.get(cause, earlier)
    drifted, now = weights * (1 + (cause == "drift")), weights * (1 + (cause in ("drift", "trades")))
    change = np.sqrt(later.variance(now)) - np.sqrt(earlier.variance(weights))
    parts = risk_change(TimedModel.in_one_zone(earlier), TimedModel.in_one_zone(later), weights, drifted, now)
    assert abs(change) > 0.05
    assert parts == pytest.approx(dict.fromkeys(parts, 0) | {cause: change})


def test_members_with_no_sector_count_in_the_one_that_they_move_with():
    sectors = ["Energy", "Health", "Mills"] * 8
    loadings = np.column_stack([np.linspace(0.6, 1.6, 24), np.tile(np.eye(3), (8, 1))])
    model = RiskModel.plain(loadings, np.array([0.04, 0.02, 0.02, 0.02]), np.full(24, 0.03))
    # An undated file lacks the members that later left, which here are the first four.
    is_member = np.ones(24, dtype=bool)
    undated, whole = (
        form_themes(model, is_member, form_baskets(model, ["equity"] * 24, labels, is_member), {}, [None] * 24)
        for labels in ([None] * 4 + sectors[4:], sectors)
    )
    assert undated.names == ["Market", "Energy", "Health", "Mills"]
    assert_allclose(undated.exposures, np.column_stack([np.ones(24), loadings[:, 1:]]))
    assert_allclose(undated.portfolios, whole.portfolios)
