"""Themes of real equity, bond and commodity funds, with a sectors file and without."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from homes import Home

import eigenmart
from eigenmart.errors import UserError
from eigenmart.risk.asset_classes import asset_classes
from eigenmart.risk.baskets import form_baskets
from eigenmart.risk.fit import daily_models
from eigenmart.risk.stress import shock
from eigenmart.risk.themes import form_themes

UNIVERSES = ["plain", "labelled"]
BOOKS = {
    "balanced": {"SPY": 0.6, "IEF": 0.25, "TLT": 0.05, "LQD": 0.1},
    "client": {"SPY": 0.35, "EFA": 0.12, "EEM": 0.05, "IEF": 0.2, "HYG": 0.08, "GLD": 0.1, "BIL": 0.1},
}


@pytest.fixture(scope="module")
def funds(real_data):
    bars = pl.read_parquet(real_data / "us/funds_and_adrs.parquet")
    return bars.filter(pl.col("kind").str.ends_with("_etf"), pl.col("date").dt.year().is_between(2016, 2023))


@pytest.fixture(scope="module")
def built(funds, tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("funds")).write("prices.parquet", funds.drop("kind"))
    home.write("sectors.csv", funds.select("symbol", sector="kind").unique())
    for name, weights in BOOKS.items():
        home.write(
            f"{name}.csv", "as of,symbol,weight\n" + "".join(f"2018-01-02,{s},{w}\n" for s, w in weights.items())
        )
    shared = """
        prices = "prices.parquet"
        benchmark = "SPY"
        holdings = {balanced = {file = "balanced.csv"}, client = {file = "client.csv"}}
    """
    home.settings(f'[universes.plain]{shared}\n[universes.labelled]\nsectors = "sectors.csv"{shared}').run()
    return home


@pytest.mark.parametrize("universe", UNIVERSES)
def test_the_exposure_to_the_market_is_near_each_funds_beta(built, funds, universe):
    returns = funds.to_pandas().pivot(index="date", columns="symbol", values="adj_close").pct_change()
    market = built.sql("from theme_returns where universe = ? and kind = 'market'", universe).to_pandas()
    market = market.set_index("date")["total_return"].reindex(returns.index)
    rows = built.sql("from theme_exposures where universe = ? and kind = 'market'", universe).to_pandas()
    exposures = rows.groupby("symbol")["exposure"].median()

    def errors(basis):
        return (exposures - returns.rolling(252).cov(basis).div(basis.rolling(252).var(), axis=0).median()).abs()

    assert (exposures["SPY"], exposures["BIL"]) == pytest.approx((1, 0), abs=0.05)
    assert errors(returns["SPY"]).median() < 0.05
    assert errors(market).max() < 0.15


@pytest.mark.parametrize("universe", UNIVERSES)
def test_a_balanced_book_reads_as_its_owner_would_say(built, universe):
    with eigenmart.open(built.path) as warehouse:
        book = warehouse.book("balanced", universe=universe, date="2018-01-02")
        exposures = dict(book.themes().select("theme", "exposure").rows())
    assert exposures["Market"] == pytest.approx(0.6, abs=0.12)
    assert exposures["Rates"] == pytest.approx(0.4, abs=0.12)
    assert exposures["Credit"] == pytest.approx(0.1, abs=0.05)
    assert "Commodities" not in exposures


@pytest.mark.parametrize("universe", UNIVERSES)
@pytest.mark.parametrize("name", BOOKS)
def test_the_themes_explain_a_mixed_book_and_add_up(built, universe, name):
    keys = "where universe = ? and portfolio = ?"
    risks = built.sql(
        f"""
        select sum(contribution) as parts, any_value(volatility) as whole
        from risk_by_theme join risk_forecasts using (universe, portfolio, date) {keys} group by date
        """,
        universe,
        name,
    )
    np.testing.assert_allclose(risks["parts"], risks["whole"], rtol=1e-9)
    days = built.sql(
        f"""
        select sum(contribution) as whole, sum(contribution) filter (kind = 'other') as rest
        from attribution {keys} group by date
        """,
        universe,
        name,
    )
    assert days["rest"].var() < 0.05 * days["whole"].var()


@pytest.mark.parametrize("universe", UNIVERSES)
def test_a_shock_to_the_market_is_like_one_to_the_index_fund(built, universe):
    with eigenmart.open(built.path) as warehouse:
        book = warehouse.book("client", universe=universe)
        market, fund = (book.shock({name: -0.1})["total_return"] for name in ("market", "SPY"))
        assert market == pytest.approx(fund, rel=0.1)
        with pytest.raises(UserError, match="Give the return of a bond fund"):
            book.shock({"rates": 0.01})


def last_window(funds):
    returns = funds.to_pandas().pivot(index="date", columns="symbol", values="adj_close").pct_change().tail(504)
    return list(returns.columns), returns.to_numpy(), np.ones(returns.shape[1], dtype=bool)


def test_a_shock_to_a_sector_moves_that_sector_and_not_the_index_funds(funds):
    symbols, returns, is_member = last_window(funds)
    model, labels = daily_models(returns, 504, is_member)[0], {"XLP": "Staples", "XLU": "Utilities", "XLK": "Tech"}
    macro = set(funds.filter(kind="macro_etf")["symbol"])
    classes = ["other" if symbol in macro else "equity" for symbol in symbols]
    baskets = form_baskets(model, classes, [labels.get(symbol, "Broad") for symbol in symbols], is_member)
    themes = form_themes(model, ~model.ties.is_replicated, baskets, {}, [None] * len(symbols))
    moved = dict(
        zip(symbols, shock(model, themes, symbols, {"Utilities": -0.2}, [None] * len(symbols)).returns, strict=True)
    )
    assert moved["XLU"] == pytest.approx(-0.2)
    assert moved["SPY"] > -0.12


def test_a_family_of_funds_is_not_tied_as_one_company(funds):
    symbols, returns, is_member = last_window(funds)
    family = np.flatnonzero([symbol.startswith("XL") for symbol in symbols])
    stated, plain = (daily_models(returns, 504, is_member, companies=companies)[0] for companies in ([family], []))
    np.testing.assert_allclose(
        stated.covariances_with(np.eye(len(symbols))), plain.covariances_with(np.eye(len(symbols)))
    )


@pytest.mark.parametrize("last_day", ["2018-12-31", "2021-06-30", "2023-03-31"])
def test_funds_with_unknown_tickers_and_no_labels_have_their_betas_as_exposures(funds, last_day):
    symbols = ["SPY", "EFA", "EEM", "IWM", "QQQ", "BIL", "SHY", "IEF", "TLT", "LQD", "HYG", "GLD"]
    bars = funds.filter(pl.col("date") <= date.fromisoformat(last_day)).to_pandas()
    returns = bars.pivot(index="date", columns="symbol", values="adj_close")[symbols].pct_change().tail(504).to_numpy()
    is_member, is_benchmark, no_labels = np.ones(12, dtype=bool), np.equal(symbols, "SPY"), [None] * 12
    classes = asset_classes(returns, list("abcdefghijkl"), no_labels, is_member, is_member, 252, is_benchmark).names
    assert classes[:5] + classes[7:9] == ["equity"] * 5 + ["rates"] * 2
    model = daily_models(returns, 504, is_member)[0]
    baskets = form_baskets(model, classes, no_labels, is_member, is_benchmark)
    exposures = form_themes(model, ~model.ties.is_replicated, baskets, {}, no_labels).exposures[:, 0]
    assert (exposures[0], exposures[5]) == pytest.approx((1, 0), abs=0.07)


def window_of(real_data, symbols, last_day):
    bars = pl.read_parquet(real_data / "us/funds_and_adrs.parquet").filter(pl.col("date") <= last_day).to_pandas()
    return bars.pivot(index="date", columns="symbol", values="adj_close")[symbols].pct_change().tail(504).to_numpy()


def test_a_defensive_sector_has_a_theme_and_takes_a_shock(real_data):
    labels = {"XLU": "Utilities", "XLP": "Staples", "XLK": "Tech", "EFA": "Abroad", "EEM": "Abroad", "SPY": "Broad"}
    symbols = [*labels, "QQQ", "IWM", "IEF", "TLT", "GLD"]
    returns, is_member = window_of(real_data, symbols, date(2023, 6, 30)), np.ones(len(symbols), dtype=bool)
    model, sectors = daily_models(returns, 504, is_member)[0], [labels.get(symbol, "Broad") for symbol in symbols]
    classes = ["equity"] * 8 + ["rates", "rates", "commodities"]
    baskets = form_baskets(model, classes, sectors, is_member, np.equal(symbols, "SPY"))
    themes = form_themes(model, ~model.ties.is_replicated, baskets, {}, [None] * len(symbols))
    for sector in ("Utilities", "Staples", "Tech", "Abroad"):
        moved = shock(model, themes, symbols, {sector: -0.1}, [None] * len(symbols)).returns
        assert moved[np.equal(sectors, sector)].mean() == pytest.approx(-0.1)
    unexplained = themes.return_parts(np.eye(len(symbols))[0], returns)[:, -1]
    assert unexplained.var() < 0.05 * returns[:, 0].var()


@pytest.mark.parametrize("benchmark", ["SPY", None])
def test_an_unknown_bond_fund_does_not_turn_named_bonds_into_equities(real_data, benchmark):
    returns = window_of(real_data, ["BIL", "SHY", "TLT", "LQD", "IEF", "SPY"], date(2023, 6, 30))
    symbols = ["BIL", "SHY", "TLT", "LQD", "unknown", "SPY"]
    is_member, is_benchmark = np.not_equal(symbols, "SPY"), np.equal(symbols, benchmark or "")
    found = asset_classes(returns, symbols, [None] * 6, is_member, is_member | is_benchmark, 252, is_benchmark)
    assert found.names[:4] == ["cash", "rates", "rates", "credit"]


def test_a_gold_fund_with_the_label_gold_is_a_commodity_in_volatile_years(real_data):
    symbols, is_member = ["SPY", "QQQ", "GLD"], np.ones(3, dtype=bool)
    returns = window_of(real_data, symbols, date(2010, 1, 4))
    assert asset_classes(returns, symbols, [None, None, "Gold"], is_member, is_member, 252).names[2] == "commodities"
