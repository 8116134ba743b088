"""The money traded is right or unknown, however a source gives closes and volumes. The true values are planted."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from homes import random_walks

RAW = random_walks(["A"], 80)
DAYS, SPLIT_ROW = RAW["date"], 40
SHARES = np.where(np.arange(80) >= SPLIT_ROW, 4, 1)
# A splits four for one, and pays 2% on another day.
CLOSE = RAW["close"].to_numpy() / SHARES * np.where(np.arange(80) >= 60, 0.98, 1)
VOLUME = np.random.default_rng(0).integers(9000, 11_000, 80) * SHARES
RESTATED = CLOSE * SHARES / 4
ADJUSTED = RESTATED * np.where(np.arange(80) < 60, 0.98, 1)
TRUE = CLOSE * VOLUME
SPLITS, DIVIDENDS = 4.0 * (np.arange(80) == SPLIT_ROW), 0.02 * CLOSE[59] * (np.arange(80) == 60)


def stored(desk, symbol="A", **columns):
    desk.write("prices.csv", pl.DataFrame({"symbol": symbol, "date": DAYS, **columns}))
    desk.configure(prices="prices.csv").night()
    return desk.read("prices")["traded_value"].to_numpy()


FILES = {
    "raw close": {"close": CLOSE, "adj_close": ADJUSTED, "volume": VOLUME},
    "both restated": {"close": RESTATED, "volume": VOLUME / SHARES * 4, "split": SPLITS},
    "yfinance": {"Close": ADJUSTED, "Volume": VOLUME / SHARES * 4, "Dividends": DIVIDENDS, "Stock Splits": SPLITS},
    "amount": {"close": ADJUSTED, "volume": VOLUME, "amount": TRUE},
    "lots": {"收盘": ADJUSTED * 7, "成交量": VOLUME / 100, "成交额": TRUE},
    "lots and thousands": {"close": CLOSE, "vol": VOLUME / 100, "amount": TRUE / 1000},
    "adjusted, in lots and thousands": {"close": ADJUSTED, "vol": VOLUME / 100, "amount": TRUE / 1000},
    "a thin stock's rate": {"close": CLOSE, "volume": VOLUME, "turnover": VOLUME / 400},
    "yfinance's coin": {"symbol": "BTC-USD", "Close": CLOSE, "Volume": TRUE.round(), "Dividends": 0, "Stock Splits": 0},
    "an adjusted coin": {"symbol": "BTC-USD", "Adj Close": CLOSE, "Volume": TRUE.round()},
    "units in the headers": {"收盘": CLOSE, "成交量(手)": VOLUME / 100, "成交额(万元)": TRUE / 1e4},
    "volume in thousands": {"Close": CLOSE, "Volume (000)": VOLUME / 1000},
    "CoinGecko": {"snapped_at": DAYS, "price": CLOSE, "market_cap": 1e9, "total_volume": TRUE},
    "a factor a day early": {"close": CLOSE, "volume": VOLUME, "factor": np.where(np.arange(80) == 39, 0.25, 1)},
    "thousands": {"close": CLOSE, "volume": VOLUME, "turnover": TRUE / 1000},
    "a rate": {"close": CLOSE, "volume": VOLUME, "turnover": VOLUME / 1e6},
    "a percentage": {"close": CLOSE, "volume": VOLUME, "turnover": "1.2%"},
    "no volume": {"adj_close": ADJUSTED, "Value Traded": TRUE},
    "an exchange's coin": {"symbol": "BTC-USD", "close": CLOSE * 1e6, "volume": VOLUME / 1e6},
    "an exchange's two volumes": {"close": CLOSE, "Volume USDT": TRUE, "Volume BTC": VOLUME},
    "Yahoo's coin": {"symbol": "BTC-USD", "close": CLOSE, "volume": TRUE.round()},
}


@pytest.mark.parametrize("kind", FILES)
def test_a_file_gives_the_money_traded(desk, kind):
    np.testing.assert_allclose(stored(desk, **FILES[kind]), TRUE, rtol=2e-6)


def test_beside_an_adjusted_close_alone_it_is_unknown(desk):
    assert np.isnan(stored(desk, adj_close=ADJUSTED, volume=VOLUME)).all()
    assert any("the money traded is unknown" in note for note in desk.step.notes)


def test_a_symbol_whose_closes_hide_the_unit_takes_that_of_the_others(desk):
    def bars(symbol, close):
        return pl.DataFrame(
            {"symbol": symbol, "date": DAYS, "close": close, "vol": VOLUME / 100, "amount": TRUE / 1000}
        )

    desk.prices(bars("A", CLOSE * 0.93)).night()
    assert desk.read("prices")["traded_value"].count() == 0
    desk.prices(pl.concat([bars("A", CLOSE * 0.93), bars("B", CLOSE)])).night()
    np.testing.assert_allclose(desk.read("prices", symbol="A")["traded_value"], TRUE)


@pytest.mark.parametrize("turnover", [TRUE / 100, VOLUME / 1e6], ids=["pounds beside pence", "a rate"])
def test_a_symbol_that_shows_its_own_unit_keeps_it(desk, turnover):
    odd = pl.DataFrame({"symbol": "Z", "date": DAYS, "close": CLOSE, "volume": VOLUME, "turnover": turnover})
    desk.prices(pl.concat([odd, *(odd.with_columns(symbol=pl.lit(name), turnover=TRUE) for name in "ABCDEFGHIJKL")]))
    desk.night()
    np.testing.assert_allclose(desk.read("prices", symbol="Z")["traded_value"], TRUE)


def test_a_ticker_in_a_header_is_no_unit(desk):
    desk.prices(pl.DataFrame({"date": DAYS, "CR.Close": CLOSE, "CR.Volume": VOLUME})).night()
    np.testing.assert_allclose(desk.read("prices")["traded_value"], TRUE)


@pytest.mark.parametrize("event", [{"split": SPLITS}, {"adj_factor": SHARES}])
def test_it_is_unknown_before_a_split_that_only_the_volumes_show(desk, event):
    values = stored(desk, close=RESTATED, volume=VOLUME, **event)
    np.testing.assert_allclose(values, np.where(np.arange(80) < SPLIT_ROW, np.nan, TRUE))


def test_a_source_that_restates_for_a_split_changes_no_result_but_one_that_corrects_a_unit_does(desk):
    before = stored(desk, close=CLOSE.round(2), volume=VOLUME)
    assert (stored(desk, close=(CLOSE / 3).round(2), volume=VOLUME * 3) == before).all()
    np.testing.assert_allclose(stored(desk, close=(CLOSE / 3).round(2) * 100, volume=VOLUME * 3), 100 * TRUE, rtol=2e-3)


def test_yahoos_volume_of_a_coin_is_money_already(desk, yahoo):
    yahoo.list(RAW.with_columns(symbol=pl.lit("COIN")), kind="CRYPTOCURRENCY", zone="UTC")
    yahoo.list(RAW)
    for day in (date(2020, 4, 1), date(2020, 4, 8)):
        yahoo.evening_of(day)
        desk.configure(prices="yahoo", symbols=["A", "COIN"]).night()
        coin, share = (desk.read("prices", symbol=symbol) for symbol in ("COIN", "A"))
        assert coin["traded_value"].equals(coin["volume"])
        assert share["traded_value"].equals(share["volume"] * share["close"])
