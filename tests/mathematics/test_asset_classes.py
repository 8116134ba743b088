"""Asset classes and the themes of a mixed universe, against a planted market."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from eigenmart.errors import UserError
from eigenmart.risk.asset_classes import asset_classes
from eigenmart.risk.baskets import form_baskets
from eigenmart.risk.model import RiskModel
from eigenmart.risk.stress import shock
from eigenmart.risk.themes import form_themes

# Each symbol's exposures to equity, rates, credit and gold, and the yearly volatility of its own risk.
PLANTED = {
    **{f"STOCK{number}": (beta, 0, 0, 0, 0.12) for number, beta in enumerate(np.linspace(0.7, 1.3, 12))},
    "SHORT": (0, 0.5, 0, 0, 0.003),
    "LONG": (0, 1.5, 0, 0, 0.005),
    "JUNK": (0.3, 0.4, 1, 0, 0.005),
    "BULLION": (0, 0, 0, 1, 0.01),
    "BILLS": (0, 0, 0, 0, 0.002),
}
SYMBOLS, N = list(PLANTED), len(PLANTED)
LOADINGS, OWN = np.split(np.array(list(PLANTED.values())), [4], axis=1)
VOLATILITIES = np.array([0.18, 0.06, 0.03, 0.15])
random = np.random.default_rng(0)
RETURNS = (random.normal(size=(504, 4)) * VOLATILITIES @ LOADINGS.T + random.normal(size=(504, N)) * OWN.T) / 252**0.5
EVERY = np.ones(N, dtype=bool)
CLASSES = ["equity"] * 12 + ["rates", "rates", "credit", "commodities", "cash"]


def classes_with(labels=None, tickers=None):
    symbols = [(tickers or {}).get(symbol, symbol) for symbol in SYMBOLS]
    found = asset_classes(RETURNS, symbols, list(map((labels or {}).get, SYMBOLS)), EVERY, EVERY, 252)
    return dict(zip(SYMBOLS, found.names, strict=True))


def test_labels_name_the_classes():
    labels = dict.fromkeys(["SHORT", "LONG", "JUNK"], "Fixed Income") | {"BULLION": "Gold", "BILLS": "Cash"}
    assert list(classes_with(labels).values()) == CLASSES


def test_returns_alone_find_bonds_and_cash():
    found = classes_with()
    assert [found[symbol] for symbol in ("STOCK0", "SHORT", "LONG", "BILLS")] == ["equity", "rates", "rates", "cash"]


def test_a_funds_ticker_counts_only_if_the_returns_agree():
    assert classes_with(tickers={"BULLION": "GLD"})["BULLION"] == "commodities"
    found = classes_with(tickers={"STOCK0": "BIL", "STOCK1": "MBB", "STOCK2": "JNK", "STOCK3": "DBC", "STOCK4": "UUP"})
    assert {found[f"STOCK{number}"] for number in range(12)} == {"equity"}


def test_a_sector_of_miners_is_no_asset_class():
    stocks = slice(0, 12)
    labels = ["Commodities"] * 3 + [None] * 9
    found = asset_classes(RETURNS[:, stocks], SYMBOLS[stocks], labels, EVERY[stocks], EVERY[stocks], 252)
    assert set(found.names) == {"equity"}


def test_a_shock_to_rates_is_refused_unless_it_names_the_sector():
    model = RiskModel.plain(LOADINGS, VOLATILITIES**2, OWN[:, 0] ** 2)
    baskets = form_baskets(model, CLASSES, [name.capitalize() for name in CLASSES], EVERY)
    themes = form_themes(model, EVERY, baskets, {}, [None] * N)
    with pytest.raises(UserError, match="yields or in prices"):
        shock(model, themes, SYMBOLS, {"Rates": 0.01}, [None] * N)
    returns = shock(model, themes, SYMBOLS, {"sector:Rates": -0.05, "Commodities": 0.1}, [None] * N).returns
    assert (returns[12:14].mean(), returns[15]) == pytest.approx((-0.05, 0.1))


@pytest.mark.parametrize("sectors", [[None] * N, ["Energy", "Health"] * 6 + ["Bonds"] * 5])
def test_the_planted_exposures_are_recovered_and_the_parts_add_up(sectors):
    model = RiskModel.plain(LOADINGS, VOLATILITIES**2, OWN[:, 0] ** 2)
    themes = form_themes(model, EVERY, form_baskets(model, CLASSES, sectors, EVERY), {}, [None] * N)
    assert themes.names[:4] == ["Market", "Rates", "Credit", "Commodities"]
    assert_allclose(themes.exposures[12:, :4], LOADINGS[12:], atol=0.03)
    assert_allclose(themes.exposures[:12, 0], LOADINGS[:12, 0], atol=0.05)
    book = np.r_[np.full(12, 0.05), 0.1, 0.1, 0.1, 0.05, 0.05]
    parts = themes.risk_figures(model, book, 0 * book, np.ones(()), np.array(False))["contribution"]
    assert parts.sum() == pytest.approx(np.sqrt(model.variance(book)), rel=1e-12)
    assert abs(parts[-1]) < 0.01 * parts.sum()
