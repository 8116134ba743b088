"""Which coming days are holidays, and what happens when no calendar tells."""

from datetime import date

import exchange_calendars
import polars as pl
import pytest
from homes import random_walks

from eigenmart.prices import exchanges

GOOD_FRIDAY, EASTER_MONDAY = date(2024, 3, 29), date(2024, 4, 1)
CLOSED_IN_NEW_YORK = [date(2023, 12, 25), date(2024, 1, 1), date(2024, 1, 15), date(2024, 2, 19)]


def bars(symbols, until=date(2024, 3, 28), without=()):
    walks = random_walks(symbols, 120, start=date(2023, 12, 1))
    return walks.filter(pl.col("date") <= until, ~pl.col("date").is_in(list(without)))


def upcoming(desk):
    return desk.read("upcoming_holidays")["closed_on"].to_list()


@pytest.mark.parametrize(
    ("symbols", "without", "first_two"),
    [
        (["A.L", "B.L"], [], [GOOD_FRIDAY, EASTER_MONDAY]),
        (["A.L", "B.US"], [], [GOOD_FRIDAY, date(2024, 5, 27)]),
        (["A.L", "7203.T"], [], [date(2024, 5, 6), date(2025, 1, 1)]),
        (["A", "B"], CLOSED_IN_NEW_YORK, [GOOD_FRIDAY, date(2024, 5, 27)]),
        (["A", "B"], [date(2023, 12, 25), date(2023, 12, 26), date(2024, 1, 1)], []),
        (["A", "B"], [], []),
    ],
)
def test_a_holiday_is_a_day_on_which_no_members_exchange_opens(desk, symbols, without, first_two):
    if "." in symbols[0]:
        desk.configure(listings={"*": {"currency": "USD"}})
    desk.prices(bars(symbols, without=without)).night()
    assert upcoming(desk)[:2] == first_two


def test_coins_in_dollars_have_no_holidays(desk):
    days = pl.date_range(date(2024, 1, 1), date(2024, 3, 28), eager=True)
    desk.prices(random_walks(["BTC"], len(days)).with_columns(date=days, currency=pl.lit("USD"))).night()
    assert upcoming(desk) == []


def test_the_newest_day_does_not_wait_for_a_market_that_is_on_holiday(desk):
    day = date(2024, 2, 19)
    prices = pl.concat([bars(["7203.T"], day), bars(["A.US"], day, without=[day])])
    desk.configure(listings={"*": {"currency": "USD"}}).prices(prices).night()
    assert desk.read("trading_days")["date"][-1] == day


def test_a_calendar_is_built_once_and_again_if_its_file_is_damaged(desk, monkeypatch):
    desk.prices(bars(["A.L"])).night()
    with monkeypatch.context() as patch:
        patch.delattr(exchange_calendars, "get_calendar")
        desk.night()
        assert upcoming(desk)[0] == GOOD_FRIDAY
    for file in desk.path.glob(".cache/calendars/*"):
        file.write_text('["2024-')
    desk.night()
    assert upcoming(desk)[0] == GOOD_FRIDAY


def test_a_year_that_the_calendar_lacks_is_a_note(desk):
    desk.prices(random_walks(["600519.SS"], 30, start=date(1985, 3, 1))).night()
    assert upcoming(desk) == []
    assert any("holidays of 1985 in Shanghai" in note for note in desk.step.notes)
    assert not desk.step.warnings


def test_a_broken_library_does_not_stop_the_prices(desk, monkeypatch):
    monkeypatch.delattr(exchange_calendars, "get_calendar")
    desk.prices(bars(["A.L"])).night()
    assert desk.read("trading_days")["date"][-1] == date(2024, 3, 28)


def test_every_market_has_a_calendar():
    assert set(map(exchanges.calendar_name, exchanges._MARKETS)) <= set(exchange_calendars.get_calendar_names())


def test_real_us_prices_with_plain_tickers_get_new_yorks_holidays(desk, real_data):
    prices = pl.read_parquet(real_data / "us/benchmarks.parquet").filter(pl.col("date") <= date(2019, 4, 18))
    desk.prices(prices).night()
    assert upcoming(desk)[0] == date(2019, 4, 19)
