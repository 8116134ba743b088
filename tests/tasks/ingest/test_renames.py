"""Tickers that change, end and pass to another company, and sectors that change."""

import numpy as np
import polars as pl
import pytest
from homes import assert_same_tables, random_walks

pytestmark = pytest.mark.slow

BARS = random_walks(["AAA", "BBB", "CCC", "NEW"], 400)
DAYS = BARS["date"].unique().sort().to_list()
SYMBOL, DAY = pl.col("symbol"), pl.col("date")
OTHERS, COMPANY = BARS.filter(SYMBOL != "NEW"), BARS.filter(symbol="NEW")
STRANGER = random_walks(["X"], 400, seed=1).with_columns(pl.col("close") / 9)


def under(ticker, first=0, stop=400, bars=COMPANY):
    return bars[first:stop].with_columns(symbol=pl.lit(ticker))


def renamed(desk, *parts, rows=f"{DAYS[200]},OLD,NEW"):
    return (
        desk.prices(pl.concat([OTHERS, *parts]))
        .write("renames.csv", f"date,old,new\n{rows}\n")
        .configure(renames="renames.csv")
    )


def assert_whole(desk):
    own = desk.read("prices", symbol="NEW")
    np.testing.assert_allclose(own["total_return"], COMPANY["close"].pct_change(), atol=1e-12)


@pytest.mark.parametrize(
    ("parts", "left"),
    [
        ([under("OLD", 0, 200), under("NEW", 200)], []),
        ([under("OLD", 0, 150), under("NEW", 150)], []),
        ([under("OLD", 0, 203), under("NEW", 203)], []),
        ([under("OLD", 0, 200), under("NEW")], []),
        ([under("OLD", 0, 200), under("NEW", 100).with_columns(pl.col("close") / 4)], []),
        ([under("OLD"), under("NEW")], []),
        ([under("OLD")], []),
        ([under("OLD").with_columns(pl.when(DAYS[200] > DAY).then("close").forward_fill()), under("NEW", 200)], []),
        ([under("OLD", 0, 200), under("NEW", 200), under("OLD", 300, 400, STRANGER)], ["OLD"]),
        ([under("OLD", 0, 200), under("NEW", 200), under("NEW", 0, 90, STRANGER)], ["NEW~2020"]),
        ([under("OLD", 0, 200), under("NEW", 200), under("NEW", 0, 200, STRANGER)], ["NEW~2020"]),
        ([under("OLD", 0, 400, STRANGER), under("NEW")], ["OLD"]),
    ],
    ids=[
        "on the day", "earlier than listed", "later than listed", "the new ticker has the whole past",
        "part of the past, after a split", "both throughout", "only the old ticker", "the old one padded",
        "the old ticker is used again", "the new ticker had an owner", "who kept it to the last day",
        "each ticker has its present owner's past",
    ],
)  # fmt: skip
def test_a_renamed_company_is_one_history(desk, parts, left):
    renamed(desk, *parts).night()
    assert_whole(desk)
    assert sorted(set(desk.read("symbols")["symbol"]) - set(BARS["symbol"])) == left
    assert desk.read("renames").rows() == [("OLD", DAYS[200], "NEW")]


def test_a_chain_of_tickers_with_adjusted_closes_on_their_own_bases(desk):
    parts = [under("OLD", 0, 100), under("MID", 100, 200), under("NEW", 200), OTHERS]
    bars = pl.concat(
        part.with_columns(adj_close=pl.col("close") * scale)
        for part, scale in zip(parts, [1, 0.8, 0.9, 1], strict=True)
    )
    renamed(desk, rows=f"{DAYS[200]},MID,NEW\n{DAYS[100]},OLD,MID").prices(bars).night()
    assert_whole(desk)
    assert desk.read("renames")["symbol"].to_list() == ["NEW", "NEW"]


@pytest.mark.parametrize("ticker", ["OLD", "NEW"])
def test_the_small_files_may_use_either_ticker(desk, ticker):
    renamed(desk, under("OLD", 0, 200), under("NEW", 200))
    desk.write("members.csv", f"symbol,start,end\nAAA,2019-01-01,\nBBB,2019-01-01,\n{ticker},{DAYS[50]},\n")
    desk.write("book.csv", f"date,symbol,weight\n{DAYS[100]},{ticker},1\n{DAYS[300]},{ticker},1\n")
    desk.write("fixes.csv", f"symbol,date,close\n{ticker},{DAYS[90]},exclude\n{ticker},{DAYS[290]},exclude\n")
    desk.write("sectors.csv", f"symbol,sector\n{ticker},Media\n")
    files = {"members": "members.csv", "holdings": "book.csv", "overrides": "fixes.csv", "sectors": "sectors.csv"}
    desk.configure(benchmark=ticker, **files).night()
    assert desk.read("memberships", symbol="NEW").rows() == [("NEW", DAYS[50], None)]
    for table in ("holdings", "data_issues"):
        assert desk.read(table)["symbol"].to_list() == ["NEW", "NEW"]
    assert desk.read("symbols", "sector", symbol="NEW").item() == "Media"
    assert desk.read("universes")["benchmark"].item() == "NEW"


def test_a_row_that_is_added_later_loses_nothing_and_ends_as_a_fresh_load(desk):
    renamed(desk, under("OLD", 0, 200), under("NEW", 200), rows="")
    spells = f"AAA,2019-01-01,\nOLD,2019-01-01,{DAYS[200]}\nNEW,{DAYS[200]},\n"
    desk.write("members.csv", f"symbol,start,end\n{spells}").configure(members="members.csv").night()
    assert f"OLD and NEW from {DAYS[200]}" in "".join(desk.step.notes)
    renamed(desk, under("OLD", 0, 200), under("NEW", 200)).night()
    assert desk.step.warnings == []
    assert "OLD" not in "".join(desk.step.notes)
    assert_whole(desk)
    fresh = desk.twin()
    fresh.night()
    assert_same_tables(desk.tables(), fresh.tables())


def test_yahoo_is_asked_for_the_latest_ticker(desk, yahoo):
    yahoo.list(BARS)
    yahoo.evening_of(DAYS[-1])
    renamed(desk).configure(prices="yahoo", symbols=["AAA", "BBB", "OLD"]).night()
    assert [symbol for symbol, _ in yahoo.requests] == ["AAA", "BBB", "NEW"]


@pytest.mark.parametrize(
    ("absent", "factor", "is_new"),
    [
        (35, 40, True),
        (35, 0.1, False),
        (80, 0.1, True),
        (80, 0.55, False),
        (80, 1.9, True),
        (260, 1, True),
        (20, 1, False),
    ],
)
def test_a_ticker_that_comes_back_as_another_company_starts_a_new_history(desk, absent, factor, is_new):
    back = COMPANY[50 + absent :].with_columns(
        pl.col("close") / pl.col("close").first() * COMPANY["close"][49] * factor, volume=1e6
    )
    desk.prices(pl.concat([OTHERS, COMPANY[:50], back])).night()
    first = desk.read("prices", "total_return", symbol="NEW", date=DAYS[50 + absent]).item()
    assert first == (None if is_new else pytest.approx(factor - 1))
    assert desk.read("data_issues", kind="new_listing").height == is_new
    desk.write("fixes.csv", f"symbol,date,split\nNEW,{DAYS[50 + absent]},1").configure(overrides="fixes.csv").night()
    assert desk.read("prices", "total_return", symbol="NEW", date=DAYS[50 + absent]).item() == pytest.approx(factor - 1)


def test_a_symbol_is_gone_after_fifteen_days_unless_it_is_shown_to_be_suspended(desk):
    padded = pl.when(DAYS[100] > DAY)
    suspended = BARS.filter(symbol="CCC").with_columns(
        padded.then("close").forward_fill(), padded.then("volume").fill_null(0)
    )
    desk.prices(pl.concat([BARS.filter(SYMBOL < "CCC"), suspended, COMPANY[:100]])).night(DAYS[113])
    assert desk.read("delistings").is_empty()
    assert desk.night(DAYS[114]).dirty_from == DAYS[114]
    desk.night()
    assert desk.read("delistings").rows() == [("NEW", DAYS[114], None, DAYS[99], None)]
    desk.write("members.csv", f"symbol,start,end\nAAA,2019-01-01,\nBBB,2019-01-01,\nNEW,2019-01-01,{DAYS[160]}\n")
    desk.configure(members="members.csv").night()
    assert desk.read("delistings")["gone_on"].to_list() == [DAYS[160]]


@pytest.mark.parametrize(
    ("n_bars", "day", "gone"), [(100, 99, [100]), (100, 105, [105]), (100, 150, [114, 150]), (400, 99, [100])]
)
def test_a_final_return_is_booked_after_the_last_close(desk, n_bars, day, gone):
    desk.prices(pl.concat([OTHERS, COMPANY[:n_bars]])).night()
    desk.write("fixes.csv", f"symbol,date,final return\nNEW,{DAYS[day]},-1").configure(overrides="fixes.csv")
    assert desk.night().dirty_from == DAYS[gone[-1]]
    rows = desk.read("delistings")
    assert (rows["gone_on"].to_list(), rows["final_return"][-1]) == ([DAYS[row] for row in gone], -1)
    assert desk.read("prices", symbol="NEW", is_observed=True).height == 100


def test_dated_sectors_hold_from_their_day_until_they_change(desk):
    snapshots = [
        (10, "AAA", "Telecom Services"),
        (10, "BBB", "Energy"),
        (50, "AAA", ""),
        (50, "CCC", "Telecoms Service "),
    ]
    snapshots += [(90, "AAA", "Media"), (90, "BBB", "ENERGY"), (399, "BBB", "Utilities")]
    text = "".join(f"{DAYS[row]},{symbol},{sector}\n" for row, symbol, sector in snapshots)
    desk.prices(BARS).write("sectors.csv", f"date,symbol,sector\n{text}").configure(sectors="sectors.csv").night(
        DAYS[398]
    )
    assert desk.read("sector_history", "symbol", "start_date", "end_date", "sector").rows() == [
        ("AAA", DAYS[10], DAYS[90], "Telecom Services"),
        ("AAA", DAYS[90], None, "Media"),
        ("BBB", DAYS[10], None, "Energy"),
        ("CCC", DAYS[50], None, "Telecom Services"),
    ]
    assert desk.night().dirty_from == DAYS[399]
    assert desk.read("symbols")["sector"].to_list() == ["Media", "Utilities", "Telecom Services", None]
    desk.write("sectors.csv", f"date,symbol,sector\n{text}".removesuffix(f"{DAYS[399]},BBB,Utilities\n")).night()
    assert f"now ends on {DAYS[90]}" in desk.step.warnings[0]
