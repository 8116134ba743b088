from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from homes import assert_same_tables, random_walks

from eigenmart.errors import UserError
from eigenmart.prices.spelling import yahoo_spelling
from eigenmart.tasks.ingest import price_writer

pytestmark = pytest.mark.slow

BARS = random_walks(["AAA", "BBB", "BRK-B", "SPY"], 100).with_columns(pl.col("close").round(2))
DAYS = BARS["date"].unique().sort().to_list()
symbol, day, close = pl.col("symbol"), pl.col("date"), pl.col("close")


def edited(bars, where, **values):
    return bars.with_columns(pl.when(where).then(new).otherwise(name).alias(name) for name, new in values.items())


def bar(name, number):
    return (symbol == name) & (day == DAYS[number])


def outcome(changes):
    return changes.dirty_from, changes.causes


def messy_market(seed):
    """Listings, delistings, holes, suspensions, bad prices, weekend bars, unit changes, dividends and splits."""
    random = np.random.default_rng(seed)
    frames = []
    for (name,), rows in random_walks(list("ABCDEFGH"), 160, seed=seed).group_by("symbol", maintain_order=True):
        price, volume = rows["close"].to_numpy().copy(), random.integers(500, 1500, 160).astype(float)
        dates = rows["date"].to_numpy().copy()
        dividend, split = np.full((2, 160), np.nan)
        dividend[random.integers(160, size=3)] = 0.3
        if name in "AB":
            split[row := random.integers(90, 150)] = 3
            price[row - 2 * (name == "B") :] /= 3
        price[random.integers(80, 160) :] *= {"C": 100, "E": 0.25, "F": 0.5}.get(name, 1)
        dividend[random.integers(90, 160)] = 30  # in cents
        halt = slice(start := random.integers(70, 150), start + random.integers(1, 40))
        price[halt], volume[halt] = price[start - 1], np.nan if name in "DE" else 0
        price[random.integers(160, size=2)] = 0
        dates[2 + 5 * random.integers(30)] += np.timedelta64(1, "D")  # a Friday's bar, dated Saturday
        rows = pl.DataFrame({"date": dates, "close": price, "volume": volume, "dividend": dividend, "split": split})
        rows = rows.with_columns(symbol=pl.lit(name)).filter(random.random(160) > 0.03)
        frames.append(rows[{"G": 120}.get(name, 0) : {"H": 110}.get(name, 160)])
    return pl.concat(frames).fill_nan(None)


@pytest.mark.parametrize("seed", range(2))
def test_nights_on_a_growing_file_equal_one_run_and_a_run_as_of_then(desk, seed, monkeypatch):
    monkeypatch.setattr(price_writer, "BATCH_BARS", 500)
    bars = messy_market(seed)
    spells = [f"{name},2020-02-03," for name in "ABCDEG"] + ["F,2020-06-01,2020-07-15", "H,2020-01-15,2020-06-10"]
    desk.write("members.csv", "\n".join(["symbol,start,end", *spells]))
    desk.write("holdings.csv", "symbol,date,weight\nA,2020-03-02,1\nG,2020-07-01,1")
    desk.configure(members="members.csv", holdings="holdings.csv").prices(bars)
    at_once, halfway = desk.twin("at-once"), desk.twin("halfway")
    cuts = [date(2020, 4, 24) + timedelta(days=9 * n) for n in range(14)]
    for cut in cuts:
        before = desk.tables()["prices"] if desk.run_id else None
        changes = desk.prices(bars.filter(day <= cut)).night()
        if before is not None:
            assert changes.dirty_from > before["date"].max() - timedelta(days=31)
            settled = day < changes.dirty_from, day <= before["date"].max()
            assert desk.read("prices").filter(settled).equals(before.filter(settled))
        if cut == cuts[5]:
            halfway.night(as_of=cut)
            assert_same_tables(desk.tables(), halfway.tables(), 1e-12)
    at_once.night()
    assert_same_tables(desk.tables(), at_once.tables(), 1e-12)
    assert {"suspended", "bad_price", "off_calendar", "unit_change", "bad_dividend"} <= set(
        desk.read("data_issues")["kind"]
    )


def test_returns_equal_plain_percentage_changes(desk):
    desk.prices(BARS).night()
    stored = desk.read("prices").join(desk.read("price_scales"), on="symbol").sort("symbol", "date")
    np.testing.assert_allclose(
        stored["total_return"], BARS.select(close.pct_change().over("symbol"))["close"], atol=1e-12
    )
    np.testing.assert_allclose(stored["return_index"] * stored["scale"], BARS["close"])


def test_a_quiet_night_cleans_no_history_and_a_repeat_writes_nothing(desk, monkeypatch):
    desk.prices(BARS).night(as_of=DAYS[-2])
    monkeypatch.setattr(price_writer, "settle", None)
    assert outcome(desk.night()) == (DAYS[-1], ["new days"])
    assert (desk.step.row_counts.added, desk.step.row_counts.retired) == (7, 0)
    assert outcome(desk.night()) == (None, [])
    assert not desk.step.row_counts


def test_a_corrected_or_vanished_row_dirties_from_its_day(desk):
    desk.prices(BARS).night()
    bars = edited(BARS, bar("AAA", 50), close=close + 0.01)
    assert outcome(desk.prices(bars).night()) == (DAYS[50], ["corrected prices"])
    bars = bars.filter(~bar("BBB", 30))
    assert outcome(desk.prices(bars).night()) == (DAYS[30], ["corrected prices"])
    assert f"GONE from the source, and so retired: the bar of BBB on {DAYS[30]}." in desk.step.warnings[0]
    bars = bars.filter(day != DAYS[20])
    assert outcome(desk.prices(bars).night()) == (DAYS[20], ["corrected prices"])
    assert outcome(desk.prices(bars.filter(symbol != "SPY")).night(accepts_losses=True)) == (DAYS[0], ["symbols"])
    assert "GONE from the source, and so retired: all bars of SPY." in desk.step.notes[0]
    fresh = desk.twin()
    fresh.night()
    assert_same_tables(desk.tables(), fresh.tables(), 1e-9)


def test_a_split_that_rescales_a_rounded_file_changes_no_past_return(desk):
    bars = BARS.with_columns(high=(close * 1.01).round(2), low=(close * 0.99).round(2))
    desk.prices(bars).configure(indicator_studies=["AAA"]).night(as_of=DAYS[-2])
    before = desk.read("prices", "total_return", "return_index", symbol="AAA")
    prices = {name: (pl.col(name) / 3).round(2) for name in ("close", "high", "low")}
    bars = edited(bars, symbol == "AAA", **prices, volume=pl.col("volume") * 3)
    assert outcome(desk.prices(bars).night()) == (DAYS[-1], ["new days"])
    assert desk.prices(edited(bars, bar("AAA", 3), volume=7)).night().dirty_from == date(2020, 1, 6)
    assert desk.read("prices", "total_return", "return_index", symbol="AAA").head(-1).equals(before)


def test_high_and_low_matter_only_for_indicator_studies(desk):
    bars = BARS.with_columns(high=close + 1, low=close - 1)
    desk.prices(bars).configure(indicator_studies=["brk.b"]).night()
    bars = edited(bars, bar("AAA", 10) | bar("BRK-B", 60), high=close + 1.01)
    assert desk.prices(bars).night().dirty_from == DAYS[60]


def test_a_file_that_ends_early_is_refused_until_end_says_so(desk):
    desk.prices(BARS).night()
    desk.configure(quality={"large_move": 0.4})  # a full recompute is no leave to drop days
    with pytest.raises(UserError, match=f"now end on {DAYS[90]}, before {DAYS[-1]}"):
        desk.prices(BARS.filter(day <= DAYS[90])).night()
    desk.configure(start=DAYS[10], end=DAYS[90]).night()
    assert desk.read("prices", symbol="AAA")["date"].to_list() == DAYS[10:91]


@pytest.mark.parametrize("content", ["", "date,close\n"])
def test_an_emptied_file_is_refused_until_the_loss_is_accepted(desk, content):
    for name in ("AAA", "BBB", "SPY"):
        desk.write(f"{name}.csv", BARS.filter(symbol=name).drop("symbol"))
    desk.write("NEW.csv", content).configure(prices="*.csv").night()
    assert desk.step.notes == ["Skipped, with no prices: NEW.csv."]
    (desk.path / "NEW.csv").unlink()
    before = desk.tables()
    with pytest.raises(UserError, match=r"no prices in BBB\.csv.*all bars of BBB\. Fetch"):
        desk.write("BBB.csv", content).night()
    assert_same_tables(desk.tables(), before, 0)
    (desk.path / "BBB.csv").unlink()
    desk.night(accepts_losses=True)
    assert "all bars of BBB" in desk.step.notes[0]


def test_a_file_of_only_the_new_days_is_refused_until_start_says_so(desk):
    desk.prices(BARS).night(as_of=DAYS[-2])
    with pytest.raises(UserError, match=f"96% of the stored history.*95 bars of AAA from {DAYS[0]} to {DAYS[94]}"):
        desk.prices(BARS.filter(day >= DAYS[95])).night()
    desk.configure(start=DAYS[95]).night()
    assert desk.read("trading_days").height == 5
    assert desk.step.notes == []


def test_a_first_volume_changes_no_verdict_on_the_days_without_one(desk):
    bars = edited(BARS, (symbol == "SPY") & (day < DAYS[-1]), volume=0)
    bars = edited(bars, bar("SPY", 50) | bar("SPY", 51) | bar("SPY", 97) | bar("SPY", 98), close=50)
    desk.prices(bars.filter(day < DAYS[98])).night()
    assert outcome(desk.prices(bars).night()) == (DAYS[98], ["new days"])
    assert desk.read("prices", symbol="SPY", date=[DAYS[51], DAYS[98]])["volume", "total_return"].rows() == [(0, 0)] * 2


def test_members_that_never_leave_are_survivors(desk):
    def uses_survivors():
        return desk.read("universes")["uses_survivors"].item()

    members = "symbol,start,end\nAAA,2019-01-01,\nSPY,2019-01-01,2999-12-31\nBBB,2019-01-01,"
    desk.prices(BARS).write("members.csv", members).configure(members="members.csv").night(as_of=DAYS[50])
    assert uses_survivors()
    assert desk.step.notes == ["No member ever leaves in members.csv, so history holds only today's survivors."]
    assert outcome(desk.write("members.csv", f"{members}{DAYS[70]}").night(as_of=DAYS[50])) == (
        date.min,
        ["membership"],
    )
    assert not uses_survivors()
    desk.configure(symbols=["AAA", "SPY"]).night()
    assert uses_survivors()


def test_bars_wait_for_half_of_the_members(desk):
    desk.prices(BARS.filter((day < DAYS[-1]) | (symbol == "AAA"))).night()
    assert desk.read("prices")["date"].max() == DAYS[-2]
    assert desk.step.notes == [f"Bars after {DAYS[-2]} wait until half of the members have one: AAA."]


@pytest.mark.parametrize(
    ("options", "loaded", "members"),
    [
        ({}, "AAA BBB BRK-B SPY", "AAA BBB BRK-B"),
        ({"symbols": ["AAA"]}, "AAA BRK-B SPY", "AAA"),
        ({"symbols": ["AAA", "SPY"], "indicator_studies": ["BBB"]}, "AAA BBB BRK-B SPY", "AAA SPY"),
    ],
)
def test_who_is_loaded_and_who_is_a_member(desk, options, loaded, members):
    desk.prices(BARS).write("holdings.csv", "symbol,weight\nBRK.B,0.6\nCASH,0.3\nLOST,0.1")
    desk.configure(benchmark="SPY", holdings="holdings.csv", **options).night()
    assert desk.read("symbols")["symbol"].to_list() == loaded.split()
    assert desk.read("memberships")["symbol"].to_list() == members.split()
    assert desk.read("holdings", "symbol", "date").rows() == [("BRK-B", DAYS[-1]), ("LOST", DAYS[-1])]
    assert desk.read("symbol_problems", "symbol", "kind").rows() == [("LOST", "no_prices")]


def test_the_small_files_say_how_far_back_their_changes_reach(desk):
    members = f"symbol,start,end\nAAA,{DAYS[20]},\nBRK.B,{DAYS[20]},2030-01-01\nBBB,,\nSPY,2030-01-01,\n"
    members += f"OLD,{DAYS[20]},{DAYS[30]}\n"
    desk.prices(BARS).write("members.csv", members).write("holdings.csv", "symbol,weight\nAAA,1")
    desk.write("sectors.csv", "symbol,name,sector\nBRK.B,Berkshire,Financials")
    desk.configure(members="members.csv", sectors="sectors.csv", holdings="holdings.csv").night(as_of=DAYS[-2])
    assert desk.read("memberships").rows()[:2] == [("AAA", DAYS[20], None), ("BRK-B", DAYS[20], None)]
    assert desk.read("memberships").rows()[2:] == [("OLD", DAYS[20], DAYS[30])]
    assert desk.read("trading_days").height == 99
    assert "no start date are left out: BBB" in desk.step.notes[0]
    assert outcome(desk.night()) == (DAYS[-1], ["new days"])

    desk.write("members.csv", members.replace("2030-01-01\n", f"{DAYS[70]}\n"))
    assert outcome(desk.night()) == (DAYS[70], ["membership"])
    desk.write("sectors.csv", "symbol,name,sector\nBRK.B,Renamed,Financials")
    assert outcome(desk.night()) == (None, [])
    desk.write("sectors.csv", "symbol,name,sector\nBRK.B,Renamed,Insurance")
    assert outcome(desk.night()) == (DAYS[0], ["sectors"])
    desk.write("holdings.csv", "symbol,weight\nAAA,0.5")
    assert outcome(desk.night()) == (DAYS[-1], ["holdings"])
    desk.write("holdings.csv", f"symbol,date,weight\nAAA,{DAYS[40]},0.5")
    assert outcome(desk.night()) == (DAYS[40], ["holdings"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"benchmark": "SPX"}, "benchmark names SPX.*nearest there is SPY"),
        ({"indicator_studies": ["BBC"]}, "indicator_studies names BBC.*nearest there is BBB"),
        ({"symbols": ["AAB"]}, "None of `symbols` has prices"),
        ({"members": "members.csv"}, "No symbol in members.csv has a price"),
        ({"start": date(2030, 1, 1)}, "run from 2020-01-01 to 2020-05-19"),
        ({"sectors": "sectors.csv"}, "BRK-B under two spellings"),
        ({"overrides": "absent.csv"}, "absent.csv"),
    ],
)
def test_mistakes_name_their_cause(desk, options, message):
    desk.prices(BARS).write("members.csv", "symbol,start,end\nZZZ,2020-03-02,")
    desk.write("sectors.csv", "symbol,sector\nBRK.B,One\nBRK-B,Other")
    with pytest.raises(UserError, match=message):
        desk.configure(**options).night()


def test_overrides_are_versioned_and_leave_the_bars_as_received(desk):
    bars = edited(BARS, bar("AAA", 50) | bar("BBB", 60), close=close * 1.3)
    desk.prices(bars).write("overrides.csv", "symbol,date,close\n").configure(overrides="overrides.csv").night()
    before = desk.tables()
    true_close = BARS.filter(bar("AAA", 50))["close"].item()
    rows = [f"AAA,{DAYS[50]},{true_close},typo", f"BBB,{DAYS[60]},exclude,", "AAA,2020-01-04,5,"]
    desk.write("overrides.csv", "\n".join(["symbol,date,close,note", *rows]))
    assert outcome(desk.night()) == (DAYS[50], ["overrides"])
    assert desk.step.notes == ["overrides.csv names bars that the source lacks: AAA on 2020-01-04."]
    assert desk.read("overrides", "symbol", "close", "note").rows() == [
        ("AAA", true_close, "typo"),
        ("BBB", None, None),
    ]
    stored = desk.read("prices")
    assert stored["close"].equals(bars["close"])
    assert stored.filter(~pl.col("is_observed")).select("symbol", "date").rows() == [("BBB", DAYS[60])]
    index = stored.filter(symbol="AAA")["return_index"]
    np.testing.assert_allclose(index * BARS["close"][0], BARS["close"][:100])
    assert desk.night().dirty_from is None
    assert not desk.step.row_counts

    desk.write("overrides.csv", "symbol,date,close\n")
    assert outcome(desk.night()) == (DAYS[50], ["overrides"])
    assert_same_tables(desk.tables(), before, 1e-12)


def test_an_override_follows_an_unlisted_split_and_the_sources_own_correction(desk):
    true_close = BARS.filter(bar("AAA", 50))["close"].item()
    bars = edited(BARS, bar("AAA", 50), close=close * 1.3)
    desk.prices(bars).write("overrides.csv", f"symbol,date,close\nAAA,{DAYS[50]},{true_close}")
    desk.configure(overrides="overrides.csv").night()
    before = desk.read("prices")["total_return"]
    for source, is_quiet in ((bars, True), (bars, True), (BARS, False)):
        restated = edited(source, symbol == "AAA", close=(close / 4).round(2), volume=pl.col("volume") * 4)
        changes = desk.prices(restated).night()
        assert changes.dirty_from is None or not is_quiet
        np.testing.assert_allclose(desk.read("prices")["total_return"], before, atol=2e-3)


@pytest.mark.parametrize("ratio", [1.5, 0.1])
def test_a_split_in_the_overrides_counts_once_whatever_the_source_does_later(desk, ratio):
    def assert_true_returns():
        index = desk.read("prices", symbol="AAA")["return_index"]
        np.testing.assert_allclose(index * BARS["close"][0], BARS["close"][:100])
        assert desk.read("prices")["is_observed"].all()
        assert desk.read("data_issues", "date", "kind").rows() == [(DAYS[50], "override")]

    volume = pl.col("volume") * ratio
    raw = edited(BARS, (symbol == "AAA") & (day >= DAYS[50]), close=close / ratio, volume=volume)
    desk.prices(raw).write("overrides.csv", "symbol,date,split\n").configure(overrides="overrides.csv").night()
    before = desk.tables()
    assert before["data_issues"]["kind"].to_list() == ["unlisted_split"]
    desk.write("overrides.csv", f"symbol,date,split\nAAA,{DAYS[50]},{ratio}")
    assert desk.night().dirty_from is None
    assert desk.read("overrides")["split"].to_list() == [ratio]
    assert_true_returns()

    adjusted = edited(BARS, symbol == "AAA", close=close / ratio, volume=volume)
    listed = pl.when(bar("AAA", 50)).then(ratio).alias("split")
    listed_only = raw.with_columns(listed, adj_close=close)
    for source in (adjusted, adjusted.with_columns(listed), raw.with_columns(listed), listed_only, raw):
        assert desk.prices(source).night().dirty_from is None
        assert_true_returns()

    desk.write("overrides.csv", f"symbol,date,split\nAAA,{DAYS[50]},1")
    assert outcome(desk.night()) == (DAYS[50], ["overrides"])
    assert desk.read("prices", symbol="AAA", date=DAYS[50])["total_return"].item() == pytest.approx(
        raw["close"][50] / raw["close"][49] - 1
    )

    desk.write("overrides.csv", "symbol,date,split\n")
    assert outcome(desk.night()) == (DAYS[50], ["overrides"])
    assert_same_tables(desk.tables(), before, 1e-12)


@pytest.mark.parametrize(("week", "expected"), [("1111111", 365), ("1111100", 252), ("1111001", 252), ("1110011", 252)])
def test_days_per_year_follow_the_trading_week_despite_an_early_hole(desk, week, expected):
    days = np.delete(np.busday_offset("2020-01-06", np.arange(105), weekmask=week), np.s_[10:15])
    desk.prices(BARS.with_columns(date=np.tile(days, 4))).night()
    assert desk.read("universes")["days_per_year"].item() == expected


def test_yahoo_spelling():
    names = {"brk.b": "BRK-B", "BF/B": "BF-B", "BT.A.L": "BT-A.L", "RCI.B.TO": "RCI-B.TO"}
    names |= {name: name for name in ("VOD.L", "7203.T", "600519.SS", "^GSPC", "EURUSD=X", "BTC-USD")}
    assert {name: yahoo_spelling(name) for name in names} == names


@pytest.mark.parametrize(
    "text",
    [
        "Date,Close,Adj Close,Dividends,Stock Splits,Capital Gains\n2023-12-14,50,43,0,0,0\n2023-12-15,46,46,4,0,3\n",
        "date,close,dividend,capital_gain\n2023-12-14,50,,\n2023-12-15,46,1,3\n",
    ],
    ids=["inside the dividend, and adjusted for again", "beside it"],
)
def test_a_capital_gain_counts_once(desk, text):
    desk.write("FUND.csv", text).configure(prices="FUND.csv").night()
    assert desk.read("prices")["total_return"][1] == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("paid", [9.97, 18.97], ids=["inside the dividend", "beside the dividend"])
def test_a_gain_in_a_file_of_raw_closes_counts_once(desk, paid):
    rows = pl.int_range(pl.len())
    bars = random_walks(["A"], 80).with_columns(
        close=(100 + 0.2 * (rows % 2)) * pl.when(rows >= 60).then((1 - paid / 100) * 0.99).otherwise(1),
        dividend=9.97 * (rows == 60),
        capital_gain=9.0 * (rows == 60),
    )
    desk.prices(bars).night()
    assert desk.read("prices")["total_return"][60] == pytest.approx(-0.012, abs=0.003)


@pytest.mark.parametrize("is_inside", [True, False])
@pytest.mark.parametrize("market", [-0.03, 0.025])
def test_the_other_symbols_tell_a_small_gain_from_the_markets_move(desk, is_inside, market):
    rows, is_fund = pl.int_range(pl.len()).over("symbol"), symbol == "F"
    true = random_walks(list("ABCDF"), 80, correlation=0.9).with_columns(close * (1 + market * (rows >= 60)))
    eve = true.filter(is_fund)["close"][59]
    on_day, paid = is_fund & (rows == 60), 0.03 if is_inside else 0.055
    bars = true.with_columns(close * (1 - paid * (is_fund & (rows >= 60))), dividend=0.03 * eve * on_day)
    # The fund is judged again when the others arrive, although its own bars are as they were.
    for rows in (bars.filter(is_fund), bars):
        desk.prices(rows.with_columns(capital_gain=0.025 * eve * on_day)).night()
    expected = true.filter(is_fund)["close"].pct_change()[60]
    assert desk.read("prices", symbol="F")["total_return"][60] == pytest.approx(expected, abs=0.003)


@pytest.mark.parametrize("column", ["ret", "cfacpr", "adj_factor"])
def test_a_crash_stays_in_where_a_column_says_that_it_was_real(desk, column):
    bars = random_walks(["A"], 80).with_columns(close / pl.when(pl.int_range(80) >= 60).then(2).otherwise(1))
    desk.prices(bars.with_columns((close.pct_change() if column == "ret" else pl.lit(1.0)).alias(column))).night()
    np.testing.assert_allclose(desk.read("prices")["return_index"], bars["close"] / bars["close"][0])
