"""Currencies, rates and several markets, from files and from Yahoo."""

from datetime import UTC, date, datetime

import numpy as np
import polars as pl
import pytest
import world
from homes import assert_same_tables

from eigenmart.errors import TransientError, UserError

WORLD = world.three_markets(n_days=140, per_market=3)
LAST_DAY = date(2021, 7, 16)
SYMBOL, DAY = pl.col("symbol"), pl.col("date")


@pytest.fixture
def desk(desk):
    return desk.prices(WORLD.bars).write("rates.csv", WORLD.rates).configure(currency="USD", fx="rates.csv")


def assert_in_dollars(desk, tolerance=1e-10):
    both = desk.read("prices").join(WORLD.dollars, on=["symbol", "date"], suffix="_true").sort("symbol", "date")
    assert both["symbol"].n_unique() == 9
    assert both["is_observed"].all()
    assert not both["spans_gap"].any()
    expected = both.select(pl.col("close_true").pct_change().over("symbol")).to_series()
    np.testing.assert_allclose(both["total_return"], expected, atol=tolerance)


def notes(desk):
    return "\n".join(desk.step.notes)


def test_returns_are_converted_and_prices_stay_as_received(desk):
    desk.night()
    assert_in_dollars(desk)
    assert desk.read("prices")["close"].equals(WORLD.bars["close"])
    adjusted = desk.connection.sql(
        "select close, adj_close from prices where universe = ?", params=[desk.path.name]
    ).pl()
    np.testing.assert_allclose(adjusted["adj_close"], adjusted["close"])
    assert desk.read("symbols", "currency", "time_zone", symbol="LA.L").row(0) == ("GBp", "Europe/London")
    assert desk.read("holidays", "date", time_zone="America/New_York")["date"].to_list() == [
        date(2021, 4, 2),
        date(2021, 7, 5),
    ]


def test_suffixes_tell_where_no_column_does_and_the_run_says_so(desk):
    desk.prices(WORLD.bars.drop("currency")).night()
    assert_in_dollars(desk)
    assert "taken to be GBp for LA.L, LB.L and 1 more; USD for NA, NB and 1 more; JPY for TA.T" in notes(desk)


def test_an_exchange_column_tells_where_no_suffix_does(desk):
    exchange = pl.col("currency").replace({"JPY": "Tokyo Stock Exchange", "GBp": "XLON", "USD": "NasdaqGS"})
    desk.prices(WORLD.bars.with_columns(SYMBOL.str.head(2), exchange=exchange).drop("currency")).night()
    assert desk.read("symbols", "currency", symbol=["LA", "NA", "TA"])["currency"].to_list() == ["GBp", "USD", "JPY"]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"benchmark": "LA.L"}, "GBP"),
        ({"symbols": ["LA.L", "NA", "TA.T", "TB.T"]}, "JPY"),
        ({"symbols": ["LA.L"]}, "GBp"),
    ],
)
def test_the_universes_currency_is_its_benchmarks_or_the_commonest(desk, settings, expected):
    desk.configure(currency=None, **settings).night()
    assert desk.read("universes")["currency"].item() == expected


def test_mixed_currencies_without_rates_are_refused_with_both_cures(desk):
    with pytest.raises(UserError, match=r'LA\.L is in GBP, TA\.T is in JPY.*fx = "yahoo".*listings = '):
        desk.configure(fx=None).night()
    desk.prices(WORLD.dollars).configure(listings={"*": {"currency": "USD"}}).night()
    assert_in_dollars(desk)


@pytest.mark.parametrize(
    ("bars", "settings", "cause"),
    [
        (
            WORLD.bars.with_columns(currency=pl.when(DAY < LAST_DAY).then("currency").otherwise(pl.lit("EUR"))),
            {},
            "in both",
        ),
        (WORLD.bars.with_columns(pl.col("currency").replace("JPY", "KRW")), {}, "no rates from KRW to USD"),
        (WORLD.dollars.with_columns(SYMBOL.str.head(2)), {"currency": "EUR"}, "no symbol's currency is known"),
        (
            WORLD.bars.with_columns(SYMBOL.str.head(2), pl.col("currency").replace("USD", None)),
            {"currency": None},
            "nothing says which currency these are in: NA, NB, NC",
        ),
    ],
)
def test_what_cannot_be_converted_is_refused(desk, bars, settings, cause):
    with pytest.raises(UserError, match=cause):
        desk.prices(bars).configure(**settings).night()


def test_no_rate_is_used_before_its_day_and_a_corrected_one_makes_a_version(desk):
    day = date(2021, 6, 9)
    desk.write("rates.csv", WORLD.rates.filter(pl.col("Date") != day)).night()
    before, on = desk.read("prices", "fx_rate", symbol="TA.T", date=[date(2021, 6, 8), day])["fx_rate"]
    assert before == on
    night = desk.write("rates.csv", WORLD.rates).night()
    assert (night.dirty_from, night.causes) == (day, ["exchange rates"])
    assert_in_dollars(desk)
    assert desk.night().causes == []
    assert (
        desk.connection.sql("from history.fx_rates where universe = ? and added_run = 2", params=[desk.path.name])
        .pl()
        .height
        == 2
    )


def test_rates_that_have_stopped_are_refused_and_those_that_start_late_shorten_history(desk):
    with pytest.raises(UserError, match="do not reach the last prices: GBP ends on 2021-06-30"):
        desk.write("rates.csv", WORLD.rates.filter(pl.col("Date") < date(2021, 7, 1))).night()
    desk.write("rates.csv", WORLD.rates.filter(pl.col("Date") >= date(2021, 2, 1))).night()
    assert desk.read("data_issues", "kind", "symbol").unique().height == 6
    assert desk.read("prices", "date", "total_return", symbol="TA.T").drop_nulls()["date"][0] == date(2021, 2, 2)


def test_a_rate_in_the_wrong_unit_is_left_out(desk):
    wrong = pl.when(pl.col("Date") == date(2021, 6, 9)).then(pl.col("JPY") / 100).otherwise("JPY")
    desk.write("rates.csv", WORLD.rates.with_columns(JPY=wrong)).night()
    assert_in_dollars(desk, 0.03)
    assert "rates of JPY that jump more than fivefold are left out: 2021-06-09" in notes(desk)


def test_a_day_waits_for_the_markets_that_close_later_but_not_for_those_that_closed_before(desk):
    desk.prices(WORLD.bars.filter((DAY < LAST_DAY) | SYMBOL.str.ends_with(".T"))).night()
    assert desk.read("trading_days")["date"].max() == date(2021, 7, 15)
    assert "2021-07-16 waits for the close in London, New York" in notes(desk)
    desk.prices(WORLD.bars.filter((DAY < LAST_DAY) | ~SYMBOL.str.ends_with(".T"))).night()
    assert desk.read("holidays", time_zone="Asia/Tokyo")["date"].max() == LAST_DAY
    assert desk.read("symbol_problems").is_empty()
    assert desk.prices(WORLD.bars).night().dirty_from == LAST_DAY
    fresh = desk.twin()
    fresh.night()
    assert_same_tables(desk.tables(), fresh.tables())


def test_holidays_that_one_market_fills_in_are_no_gaps(desk):
    filled = WORLD.bars.filter(SYMBOL.str.ends_with(".T"), date=date(2021, 4, 28))
    desk.prices(
        pl.concat([WORLD.bars, filled.with_columns(date=date(2021, 4, 29), volume=pl.col("volume") * 0)])
    ).night()
    assert_in_dollars(desk)


def test_a_foreign_holding_adds_no_trading_day(desk):
    desk.write("book.csv", "symbol,weight\nTA.T,1").configure(symbols=["NA", "NB", "NC"], holdings="book.csv").night()
    assert desk.read("trading_days")["date"].equals(WORLD.bars.filter(symbol="NA")["date"])
    assert desk.read("universes")["days_per_year"].item() == 252
    assert not desk.read("prices", symbol="TA.T")["spans_gap"].any()


@pytest.fixture
def online(desk, yahoo):
    for city, (_, currency, _) in world.MARKETS.items():
        zone = {"Tokyo": "Asia/Tokyo", "London": "Europe/London"}.get(city, "America/New_York")
        yahoo.list(WORLD.bars.filter(currency=currency), zone=zone, currency=currency)
    for code in ("JPY", "GBP"):
        quotes = WORLD.rates.select(symbol=pl.lit(f"{code}=X"), date="Date", close=pl.col(code) / pl.col("USD"))
        yahoo.list(quotes, zone="Europe/London", currency=code, kind="CURRENCY")
    return desk.configure(prices="yahoo", fx=None, symbols=WORLD.bars["symbol"].unique().sort().to_list())


@pytest.mark.slow
def test_yahoo_gives_currencies_sessions_and_rates(online, yahoo):
    yahoo.jitter = 2e-7
    # Evenings in Tokyo, London and New York; then Tokyo's Golden Week, and a holiday in New York.
    nights = {(4, 27, 10): (4, 26), (4, 27, 18): (4, 26), (4, 27, 23): (4, 27), (5, 4, 23): (5, 4), (7, 6, 5): (7, 5)}
    for (month, day, hour), last in nights.items():
        yahoo.now = datetime(2021, month, day, hour, tzinfo=UTC)
        causes = online.night().causes
        assert online.read("trading_days")["date"].max() == date(2021, *last)
        assert online.step.lateness.n_closes == 0
        assert online.read("symbol_problems").is_empty()
        assert set(causes) <= {"new days"} or online.run_id == 1
    assert_in_dollars(online, 2e-6)
    fresh = online.twin()
    fresh.night()
    assert_same_tables(online.tables(), fresh.tables(), 5e-6)


@pytest.mark.slow
@pytest.mark.parametrize("served_from", [date.min, date(2021, 4, 1)], ids=["all served", "the past is lost"])
def test_an_upgrade_corrects_the_rates_that_were_stored_a_day_late(online, yahoo, monkeypatch, served_from):
    yahoo.evening_of(date(2021, 7, 15))
    with monkeypatch.context() as released:
        released.setattr("eigenmart.tasks.ingest.yahoo_client.at_end_of_day", lambda bars, _: bars)
        online.night()
    with pytest.raises(AssertionError):
        assert_in_dollars(online, 1e-3)
    for code in ("JPY", "GBP"):
        yahoo.listings[f"{code}=X"].served_from = served_from
    yahoo.evening_of(LAST_DAY)
    online.night(is_upgraded=True)
    assert_in_dollars(online, 2e-6)


@pytest.mark.slow
def test_an_upgrade_corrects_a_pair_that_is_only_held(online, yahoo, monkeypatch):
    online.write("held.csv", "symbol,weight\nJPY=X,1\n").configure(holdings="held.csv", symbols=["NA", "NB", "NC"])
    yahoo.evening_of(date(2021, 7, 15))
    with monkeypatch.context() as released:
        released.setattr("eigenmart.tasks.ingest.yahoo_client.at_end_of_day", lambda bars, _: bars)
        online.night()
    yahoo.evening_of(LAST_DAY)
    online.night(is_upgraded=True)
    closes = online.read("prices", symbol="JPY=X")["close"]
    np.testing.assert_allclose(closes, WORLD.rates["JPY"] / WORLD.rates["USD"], rtol=1e-6)


def test_a_pair_in_a_file_from_yahoo_closes_at_the_next_open(desk):
    days = [date(2022, 9, day) for day in (22, 23, 26, 27)]
    starts = [1.1256, 1.1264, 1.0797, 1.0690]
    desk.prices(pl.DataFrame({"symbol": "GBPUSD=X", "date": days, "open": starts, "close": starts})).night()
    assert desk.read("prices")["close"].to_list() == [1.1264, 1.0797, 1.0690, 1.0690]


def test_futures_in_us_cents_are_dollars(desk):
    cents = WORLD.bars.filter(symbol="NA").with_columns(
        pl.col("close") * 100, symbol=pl.lit("ZC=F"), currency=pl.lit("USX")
    )
    desk.prices(pl.concat([WORLD.bars.filter(currency="USD"), cents])).configure(fx=None, currency=None).night()
    assert desk.read("universes")["currency"].item() == "USD"
    assert set(desk.read("prices", symbol="ZC=F")["fx_rate"]) == {0.01}


@pytest.mark.slow
def test_a_market_whose_close_is_late_at_yahoo_holds_the_day_up(online, yahoo):
    yahoo.evening_of(LAST_DAY)
    for symbol in ("TA.T", "TB.T", "TC.T"):
        yahoo.listings[symbol].closes[LAST_DAY] = None
    online.night()
    assert online.read("trading_days")["date"].max() == date(2021, 7, 15)
    assert online.step.lateness.n_closes == 1


@pytest.mark.slow
def test_a_failed_download_of_rates_fails_the_night_and_keeps_the_prices_that_came(online, yahoo):
    yahoo.evening_of(LAST_DAY)
    yahoo.fail("JPY=X", 503)
    with pytest.raises(TransientError, match="exchange rates for JPY"):
        online.night()
    yahoo.recover()
    yahoo.requests.clear()
    online.night()
    assert_in_dollars(online, 2e-6)
    assert len(yahoo.requests) == 5  # one symbol of each market, to learn the day there, and the two rates


@pytest.mark.slow
@pytest.mark.parametrize("day", [date(2021, 5, 4), date(2021, 7, 5)], ids=["Tokyo closed", "New York closed"])
def test_offline_the_stored_bars_and_rates_of_several_markets_stay_as_they_are(online, yahoo, day):
    yahoo.now = datetime(day.year, day.month, day.day + 1, 5, tzinfo=UTC)
    online.night()
    before = online.tables()
    yahoo.requests.clear()
    assert (online.night(is_offline=True).causes, yahoo.requests) == ([], [])
    assert online.read("trading_days")["date"].max() == day
    assert_same_tables(online.tables(), before)
