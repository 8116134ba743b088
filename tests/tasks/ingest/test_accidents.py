"""Mistyped dates and files that were cut short."""

from datetime import date

import polars as pl
import pytest
from homes import assert_same_tables, random_walks

from eigenmart.errors import UserError
from eigenmart.tasks.ingest import inputs

pytestmark = pytest.mark.slow

SYMBOLS = [f"S{n:02}" for n in range(20)]
BARS = random_walks(SYMBOLS, 60)
DAYS = BARS["date"].unique().sort().to_list()
LISTS = {
    "members": ["symbol,start,end", *(f"{symbol},2020-01-01," for symbol in SYMBOLS)],
    "sectors": ["symbol,sector", *(f"{symbol},Energy" for symbol in SYMBOLS)],
}


def with_bars_on(day, n_symbols=1):
    return pl.concat([BARS, BARS.filter(date=DAYS[0]).head(n_symbols).with_columns(date=day)])


@pytest.mark.parametrize(
    ("day", "n_symbols", "why"),
    [
        (date(2132, 1, 5), 1, "in the future"),
        (date(2132, 1, 5), 20, "in the future"),
        (date(1970, 1, 1), 1, "far from all other trading days"),
        (date(1970, 1, 1), 20, "far from all other trading days"),
        (date(2020, 6, 1), 1, "far from all other trading days"),
        (date(2022, 3, 1), 20, "far from all other trading days"),
    ],
)
def test_a_stray_date_changes_nothing_and_is_named(desk, day, n_symbols, why):
    desk.prices(BARS).night()
    clean = desk.tables()
    assert desk.prices(with_bars_on(day, n_symbols)).night().causes == []
    assert desk.step.warnings[0].startswith(f"Bars dated {why} are left out: S00 on {day}")
    assert_same_tables(desk.tables(), clean, 0)


def test_a_market_that_reopens_after_weeks_is_no_accident(desk):
    desk.prices(with_bars_on(date(2020, 5, 4), 20)).night()
    assert (desk.read("trading_days")["date"][-1], desk.step.warnings) == (date(2020, 5, 4), [])


@pytest.mark.parametrize("is_deleted", [True, False])
@pytest.mark.parametrize("day", [date(2132, 1, 5), date(2022, 3, 1), date(1970, 1, 1)])
def test_a_stray_date_that_is_stored_already_is_undone(desk, monkeypatch, day, is_deleted):
    with monkeypatch.context() as patch:
        for name in ("without_future_bars", "without_stray_days"):
            patch.setattr(inputs, name, lambda step, received, *_: received)
        desk.prices(with_bars_on(day)).night()
    assert day in desk.read("trading_days")["date"]
    desk.prices(BARS if is_deleted else with_bars_on(day)).night()
    assert len(desk.step.warnings) == (0 if is_deleted else 1)
    fresh = desk.twin().prices(BARS)
    fresh.night()
    assert_same_tables(desk.tables(), fresh.tables(), 1e-9)


def test_a_large_loss_of_prices_is_refused_whatever_else_is_edited_and_a_small_one_is_named(desk):
    desk.prices(BARS).night()
    desk.prices(BARS.head(len(BARS) * 6 // 10)).configure(benchmark="S00")
    with pytest.raises(UserError, match=r"40% of the stored history is gone.*--accept-losses"):
        desk.night()
    desk.prices(BARS.head(-60)).night()
    assert desk.step.warnings == [
        "GONE from the source, and so retired: all bars of S19. Earlier runs still show them."
    ]
    desk.prices(BARS.head(120)).night(accepts_losses=True)
    assert (desk.read("symbols").height, desk.step.warnings) == (2, [])


@pytest.mark.parametrize("kind", LISTS)
def test_a_list_that_was_cut_short_is_refused_and_a_lost_row_is_named(desk, kind):
    def night(n_lines, **options):
        return desk.write("list.csv", "\n".join(LISTS[kind][:n_lines]) + "\n").night(**options)

    desk.prices(BARS).configure(**{kind: "list.csv"})
    night(21)
    before = desk.tables()
    with pytest.raises(UserError, match=r"list\.csv has lost 16 of 20 stored .*: S04, .*--accept-losses"):
        night(5)
    assert_same_tables(desk.tables(), before, 0)
    night(20)
    assert desk.step.warnings[0].startswith("list.csv has lost 1 of 20")
    night(5, accepts_losses=True)
    assert desk.step.warnings == []
