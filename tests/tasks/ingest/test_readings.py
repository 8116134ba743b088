"""What a run makes of awkward files, and of a warehouse that an earlier version filled from them."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from homes import assert_same_tables, random_walks

from eigenmart.errors import UserError
from eigenmart.readers import price_files
from eigenmart.tasks.ingest import strays

pytestmark = pytest.mark.slow

BARS = random_walks(["AAA", "BBB", "CCC"], 50).drop("volume").with_columns(pl.col("close").round(2))
DAYS = BARS["date"].unique().sort().to_list()
HOLIDAYS = [DAYS[20], DAYS[21], DAYS[-1]]
day, symbol = pl.col("date"), pl.col("symbol")
FILLED = BARS.with_columns(pl.when(~day.is_in(HOLIDAYS)).then("close").forward_fill())


def assert_as_fresh(desk):
    assert desk.step.warnings == []
    fresh = desk.twin()
    fresh.night()
    assert_same_tables(desk.tables(), fresh.tables(), 1e-12)


def test_filled_holidays_are_left_out_night_by_night(desk):
    for last in (*DAYS[19:23], DAYS[-1]):
        desk.prices(FILLED.filter(day <= last)).night()
    assert desk.step.notes == [
        "Left out as holidays, since the closes repeat those of the day before: 2020-03-10, 2020-01-30, 2020-01-29."
    ]
    (clean := desk.twin("clean").prices(BARS.filter(~day.is_in(HOLIDAYS)))).night()
    assert_same_tables(desk.tables(), clean.tables(), 1e-12)


def test_stored_holidays_are_no_loss(desk, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(strays, "find_filled_days", lambda members: np.array([], "datetime64[D]"))
        desk.prices(FILLED).night()
    assert desk.read("trading_days").height == 50
    desk.night(is_upgraded=True)
    assert_as_fresh(desk)


def test_bars_stored_under_the_evening_before_are_no_loss(desk, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(price_files, "move_to_next_day", lambda frames, setting: [])
        patch.setattr("eigenmart.readers.price_grid.is_evening", lambda *_: None)
        patch.setattr("eigenmart.readers.parsed_files.code_version", lambda: "0.1.0")
        desk.prices(random_walks(["AAA", "BBB"], 50).with_columns(day.cast(pl.Datetime) - pl.duration(hours=3))).night()
    desk.night(is_upgraded=True)
    assert desk.read("trading_days")["date"].to_list() == DAYS
    assert_as_fresh(desk)


def test_fields_stored_as_symbols_are_retired_by_the_setting_or_with_the_cure(desk):
    one = BARS.filter(symbol="AAA").select("date", mid="close", qty=pl.int_range(50) + 1.0)
    desk.prices(one).night()
    assert "each column is taken for a symbol: mid, qty" in desk.step.notes[0]
    desk.configure(columns={"close": "mid", "volume": "qty"}).night()
    assert_as_fresh(desk)
    (other := desk.twin("other").configure(columns=None)).night()
    with pytest.raises(UserError, match="the stored bars were misread: run once with --accept-losses"):
        other.prices(one.rename({"mid": "prccd"})).night(is_upgraded=True)


def test_periods_that_end_on_their_last_day_join_up_and_are_no_loss(desk):
    periods = [f"{name},{span}" for name in ("AAA", "BBB") for span in ("2020-01-01,2020-01-21", "2020-01-22,")]
    desk.prices(BARS).write("members.csv", "\n".join(["symbol,start,end", *periods, ""]))
    desk.configure(members="members.csv", members_end="first day out").night()
    assert desk.read("trading_days").height == 49
    desk.connection.execute("update run_universes set settings = replace(settings, '\"first day out\"', 'null')")
    desk.configure(members_end=None).night(is_upgraded=True)
    assert desk.read("trading_days").height == 50
    assert desk.read("memberships").rows() == [("AAA", DAYS[0], None), ("BBB", DAYS[0], None)]
    assert_as_fresh(desk)


def test_symbols_that_a_list_of_changes_never_names_are_members(desk):
    desk.prices(BARS).write("members.csv", "date,added,removed\n2020-02-03,,BBB\n")
    desk.configure(members="members.csv", benchmark="CCC").night()
    assert desk.read("memberships", "symbol", "end_date").rows() == [("AAA", None), ("BBB", date(2020, 2, 3))]


def test_a_renamed_twin_is_named_until_the_members_part_them(desk):
    old = BARS.filter(symbol == "AAA", day < DAYS[40]).with_columns(symbol=pl.lit("OLD"))
    desk.prices(pl.concat([BARS, old])).night()
    assert f"counted twice: AAA and OLD, up to {DAYS[39]}." in desk.step.notes[0]
    desk.write("members.csv", f"symbol,start,end\nOLD,2020-01-01,{DAYS[40]}\nAAA,{DAYS[40]},\nBBB,2020-01-01,\n")
    desk.configure(members="members.csv").night()
    assert desk.step.notes == []


def test_nights_on_adjusted_closes_equal_one_run(desk):
    factor = pl.when(day >= DAYS[46]).then(2.04).when(day >= DAYS[45]).then(2).otherwise(1)
    raw = BARS.with_columns(pl.col("close") / factor, adj_factor=factor)
    for last in DAYS[43:]:
        desk.prices(raw.filter(day <= last)).night()
    assert_as_fresh(desk)
    expected = BARS.select(pl.col("close").pct_change().over("symbol")).to_series()
    assert desk.read("prices")["total_return"].to_list() == pytest.approx(expected.to_list(), abs=1e-12)
