import json
import time
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from homes import assert_same_tables, random_walks

from eigenmart.errors import UserError
from eigenmart.report.summary import summarize
from eigenmart.warehouse.prune import prune

pytestmark = pytest.mark.slow

SYMBOLS = ["AAA", "BBB", "CCC", "DDD"]
BARS = random_walks(SYMBOLS, 120)
DAYS = BARS["date"].unique().sort().to_list()
FULL = date(2005, 1, 1)
# Two loads differ by Yahoo's float32 prices and its jitter, summed over the days on which events came.
TOLERANCE = 5e-6


@pytest.fixture
def desk(desk, yahoo):
    yahoo.list(BARS)
    yahoo.evening_of(DAYS[80])
    return desk.configure(prices="yahoo", symbols=SYMBOLS)


def next_night(desk, yahoo, day=DAYS[81]):
    yahoo.evening_of(day)
    yahoo.requests.clear()
    return desk.night()


def assert_equals_fresh_load(desk):
    fresh = desk.twin()
    fresh.night()
    assert_same_tables(desk.tables(), fresh.tables(), TOLERANCE)


def problems(desk):
    return desk.read("symbol_problems", "symbol", "kind").rows()


def test_thirty_eventful_nights_end_as_one_fresh_load(desk, yahoo):
    a, b, c, d = (yahoo.listings[symbol] for symbol in SYMBOLS)
    yahoo.jitter = 3e-7
    a.dividends = {DAYS[30]: 0.4, DAYS[83]: 0.5, DAYS[104]: 0.13}
    a.split(DAYS[95], 4)
    b.dividends = {DAYS[90]: 1.0}
    d.closes = {day: close for day, close in d.closes.items() if day <= DAYS[100]}  # delisted, and still served
    true_close, b.closes[DAYS[84]] = b.closes[DAYS[84]], b.closes[DAYS[84]] + 0.01
    late_close, c.closes[DAYS[92]] = c.closes[DAYS[92]], None
    desk.night()

    revised = {}
    for night in range(81, 111):
        yahoo.recover()
        if night == 88:
            b.closes[DAYS[84]] = true_close
        if night == 93:
            c.closes[DAYS[92]] = late_close
        if night in (86, 95):
            yahoo.fail("AAA", 429, times=4)
        if night == 90:
            yahoo.fail("BBB", 429)
        if night in (98, 99):
            yahoo.outage = 503
            with pytest.raises(UserError, match="failed downloads"):
                next_night(desk, yahoo, DAYS[night])
            continue
        revised[night] = night - DAYS.index(next_night(desk, yahoo, DAYS[night]).dirty_from)

    assert {night: days for night, days in revised.items() if days} == {88: 4, 91: 1, 93: 1, 100: 2}
    assert problems(desk) == [("DDD", "stale")]
    assert_equals_fresh_load(desk)
    stored = desk.read("prices", "total_return", symbol="AAA")["total_return"]
    true = BARS.filter(symbol="AAA")["close"].pct_change()
    assert stored[95] == pytest.approx(true[95], abs=2e-6)
    assert stored[83] == pytest.approx(a.closes[DAYS[83]] / (a.closes[DAYS[82]] - 0.5) - 1, abs=2e-6)


def test_a_quiet_night_fetches_only_the_overlap_and_an_event_reloads_its_symbol(desk, yahoo):
    yahoo.listings["BBB"].dividends[DAYS[81]] = 0.5
    desk.night()
    before = desk.read("prices")
    changes = next_night(desk, yahoo)
    overlap = DAYS[80] - timedelta(30)
    assert yahoo.requests == [("AAA", overlap), ("BBB", overlap), ("BBB", FULL), ("CCC", overlap), ("DDD", overlap)]
    assert (changes.dirty_from, changes.causes) == (DAYS[81], ["new days"])
    assert desk.read("prices").filter(pl.col("date") <= DAYS[80]).equals(before)


@pytest.mark.parametrize(
    "edit",
    [{"yahoo": {"pause_seconds": 2}}, {"quality": {"large_move": 0.03}}, {"start": DAYS[10]}, {"simulated": True}, {}],
    ids=lambda edit: next(iter(edit), "upgrade"),
)
def test_an_edit_or_an_upgrade_downloads_no_stored_history_again(desk, yahoo, edit):
    desk.night()
    yahoo.requests.clear()
    desk.configure(**edit).night(is_upgraded=not edit)
    assert yahoo.requests == [(symbol, DAYS[80] - timedelta(30)) for symbol in SYMBOLS]
    assert_equals_fresh_load(desk)


def test_a_failed_download_leaves_no_url_in_prefects_log(desk, yahoo, caplog):
    yahoo.fail("BBB", "connection")
    desk.night()
    assert "Retries are exhausted" in caplog.text
    assert "crumb" not in caplog.text.lower()
    assert "yahoo.com" not in caplog.text


def test_jitter_is_no_revision(desk, yahoo):
    yahoo.jitter = 4e-7
    desk.night()
    assert next_night(desk, yahoo, DAYS[80]).dirty_from is None
    assert not desk.step.row_counts
    assert FULL not in dict(yahoo.requests).values()


@pytest.mark.parametrize(("hour", "minute", "last"), [(11, 0, 79), (16, 20, 79), (17, 5, 80)])
def test_todays_bar_waits_for_the_close(desk, yahoo, hour, minute, last):
    yahoo.now = yahoo.now.replace(hour=hour, minute=minute)
    desk.night()
    assert desk.read("prices")["date"].max() == DAYS[last]


@pytest.mark.parametrize("host_zone", ["Pacific/Honolulu", "Pacific/Auckland"])
def test_dates_are_the_exchanges_own(desk, yahoo, host_zone):
    yahoo.list(random_walks(["600519.SS"], 120), zone="Asia/Shanghai")
    yahoo.now = datetime.combine(DAYS[80], datetime.min.time(), ZoneInfo("Asia/Shanghai")) + timedelta(hours=18)
    with pytest.MonkeyPatch.context() as host:
        host.setenv("TZ", host_zone)
        time.tzset()
        desk.configure(symbols=["600519.SS"]).night()
    time.tzset()
    assert desk.read("prices")["date"].to_list() == DAYS[:81]


@pytest.mark.parametrize("lost", [None, 0.0])
def test_a_null_never_overwrites_a_good_price(desk, yahoo, lost):
    desk.night()
    before = desk.tables()
    yahoo.listings["AAA"].closes |= {DAYS[75]: lost, DAYS[80]: lost}
    yahoo.listings["BBB"].volumes[DAYS[76]] = 0
    assert desk.night().dirty_from is None
    assert_same_tables(desk.tables(), before, 0)


def test_a_short_reply_after_a_split_keeps_and_rescales_history(desk, yahoo):
    listing = yahoo.listings["AAA"]
    listing.dividends = {DAYS[20]: 0.5, DAYS[81]: 0.2}
    listing.split(DAYS[81], 2)
    desk.night()
    listing.served_from = DAYS[70]
    assert next_night(desk, yahoo).dirty_from == DAYS[81]
    listing.served_from = date.min
    assert_equals_fresh_load(desk)


def test_a_reply_without_adjusted_closes_keeps_the_dividends(desk, yahoo):
    yahoo.listings["AAA"].dividends = {DAYS[20]: 0.5, DAYS[75]: 0.5}
    desk.night()
    yahoo.listings["AAA"].has_adj_close = False
    assert next_night(desk, yahoo).dirty_from == DAYS[81]


def test_a_dividend_that_yahoo_never_adjusts_for_counts_once_whatever_comes_later(desk, yahoo):
    listing = yahoo.listings["AAA"]
    listing.dividends, listing.unadjusted = {DAYS[75]: 0.5, DAYS[81]: 0.5}, [DAYS[75]]
    desk.night()
    assert next_night(desk, yahoo).dirty_from == DAYS[81]
    expected = listing.closes[DAYS[75]] / (listing.closes[DAYS[74]] - 0.5) - 1
    assert desk.read("prices", symbol="AAA")["total_return"][75] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("fault", [429, 500, "html", "empty", "connection"])
def test_one_failure_is_recorded_and_catches_up(desk, yahoo, fault):
    desk.night()
    yahoo.fail("BBB", fault)
    next_night(desk, yahoo)
    assert problems(desk) == [("BBB", "failed")]
    assert desk.read("prices", symbol="BBB")["date"].to_list() == DAYS[:81]
    yahoo.recover()
    assert next_night(desk, yahoo, DAYS[82]).dirty_from == DAYS[81]
    assert problems(desk) == []
    assert_equals_fresh_load(desk)


@pytest.mark.parametrize("fault", [429, 503])
def test_requests_are_paced_and_back_off_past_the_cache_of_failures(desk, yahoo, retry_waits, fault):
    symbol = f"NEW{fault}"  # its time zone is not cached yet, and that request's failure would be
    yahoo.list(random_walks([symbol], 120))
    yahoo.fail(symbol, fault, times=4)
    desk.configure(symbols=["AAA", symbol]).night()
    assert (yahoo.sleeps, retry_waits) == ([0.5, 0.5], [5, 10])
    assert problems(desk) == []


def test_too_many_failures_stop_the_night_unless_the_setting_allows_them(desk, yahoo):
    yahoo.fail("AAA", 429)
    yahoo.fail("BBB", 500)
    with pytest.raises(UserError, match=r"max_failed_share allows 1.*AAA: .*429.*BBB: .*500"):
        desk.night()
    desk.configure(yahoo={"max_failed_share": 0.5}).night()
    assert problems(desk) == [("AAA", "failed"), ("BBB", "failed")]


def test_all_downloads_failing_is_an_error_whatever_the_setting(desk, yahoo):
    desk.configure(yahoo={"max_failed_share": 1}).night()
    yahoo.outage = "connection"
    with pytest.raises(UserError, match="Every download from Yahoo failed"):
        desk.night()


def test_suspensions_are_not_failures(desk, yahoo):
    for symbol in SYMBOLS[:3]:
        listing = yahoo.listings[symbol]
        listing.closes[DAYS[80]], listing.volumes[DAYS[80]] = listing.closes[DAYS[79]], 0
    desk.night()
    assert problems(desk) == []
    assert desk.read("data_issues", "date", "kind").rows() == [(DAYS[80], "suspended")] * 3


def test_an_index_has_no_volume_to_be_suspended_by(desk, yahoo):
    flat = random_walks(["^IDX"], 120).with_columns(close=50.0)
    yahoo.list(flat.head(3), kind="INDEX", volumes=dict.fromkeys(DAYS, 0))
    desk.configure(benchmark="^IDX").night()
    assert desk.read("prices", "volume", "total_return", symbol="^IDX").rows() == [(None, None), (None, 0), (None, 0)]


def test_delisted_symbols_keep_their_history_and_stop_counting(desk, yahoo):
    desk.night()
    del yahoo.listings["AAA"]
    next_night(desk, yahoo, DAYS[110])
    del yahoo.listings["BBB"]
    next_night(desk, yahoo, DAYS[111])
    assert problems(desk) == [("AAA", "failed"), ("BBB", "failed")]
    assert desk.read("prices", symbol="AAA").height == 81


@pytest.mark.parametrize(
    "detour",
    [
        {"quality": {"large_move": 0.4}},
        {"symbols": SYMBOLS[2:]},
        {"start": DAYS[20]},
        {"end": DAYS[30]},
        {"prices": "prices.parquet"},
    ],
    ids=lambda detour: next(iter(detour)),
)
def test_history_that_yahoo_has_forgotten_outlasts_any_change_of_settings(desk, yahoo, detour):
    desk.prices(random_walks(SYMBOLS, 70, seed=1))
    yahoo.listings["AAA"].dividends[DAYS[20]] = 0.5
    for symbol in ("AAA", "BBB"):
        yahoo.listings[symbol].closes = dict(list(yahoo.listings[symbol].closes.items())[:50])
    desk.night()
    before, options = desk.tables(), desk.options.copy()
    del yahoo.listings["AAA"], yahoo.listings["BBB"]
    yahoo.listings["CCC"].served_from = DAYS[25]
    desk.configure(**detour, yahoo={"max_failed_share": 0.5}).night()
    desk.options = options
    desk.night()
    assert problems(desk) == [("AAA", "failed"), ("BBB", "failed")]
    del before["symbol_problems"]
    assert_same_tables({name: desk.read(name) for name in before}, before, 1e-9)


def test_a_symbol_that_the_members_file_drops_is_named_and_can_come_back(desk, yahoo):
    members = "symbol,start,end\nBBB,2019-01-01,\nCCC,2019-01-01,\n"
    desk.write("members.csv", members + f"AAA,2019-01-01,{DAYS[70]}").configure(symbols=None, members="members.csv")
    desk.night()
    before = desk.tables()
    del yahoo.listings["AAA"]
    desk.write("members.csv", members).night()
    assert "No longer loaded, so their prices are retired: AAA." in desk.step.notes[0]
    desk.write("members.csv", members + f"AAA,2019-01-01,{DAYS[70]}").night()
    assert_same_tables(desk.tables(), before, 1e-9)


def test_a_reused_ticker_is_not_joined_to_the_old_company(desk, yahoo):
    desk.night()
    yahoo.listings["AAA"].served_from = DAYS[85]
    next_night(desk, yahoo, DAYS[90])
    assert "another company" in desk.read("symbol_problems")["reason"].item()
    assert desk.read("prices", symbol="AAA").height == 81


def test_a_company_that_takes_over_a_ticker_does_not_overwrite_its_history(desk, yahoo):
    yahoo.list(BARS.filter(symbol="AAA").head(50))
    desk.night()
    before = desk.read("prices", symbol="AAA")
    yahoo.list(random_walks(["AAA"], 120, seed=1))
    next_night(desk, yahoo)
    assert "another company" in desk.read("symbol_problems")["reason"].item()
    assert desk.read("prices", symbol="AAA").equals(before)


def test_members_are_respelled_and_forgotten_ones_do_not_count(desk, yahoo, retry_waits):
    yahoo.list(random_walks(["BRK-B", "VOD.L"], 120))
    spells = ["BRK.B,2019-01-01,", "VOD.L,2019-01-01,", f"AAA,{DAYS[82]},", "OLD,1999-01-01,2001-01-01"]
    spells += [f"GONE{n},2019-01-01,2020-02-03" for n in range(4)]
    desk.write("members.csv", "\n".join(["symbol,start,end", *spells]))
    desk.write("holdings.csv", "symbol,weight\nbrk.b,0.5\nCASH,0.2\nA#B,0.2\nUS0378331005,0.1")
    desk.configure(symbols=None, members="members.csv", holdings="holdings.csv").night()
    next_night(desk, yahoo)
    assert desk.read("symbols")["symbol"].to_list() == ["BRK-B", "VOD.L"]
    assert [symbol for symbol, _ in problems(desk)] == ["A#B", "US0378331005"]
    assert retry_waits == []
    assert "GONE0, GONE1, GONE2 and 1 more" in desk.step.notes[0]
    next_night(desk, yahoo, DAYS[82])
    assert desk.read("prices", symbol="AAA").height == 83
    assert_equals_fresh_load(desk)


def test_as_of_start_and_end_clip_the_download(desk, yahoo):
    desk.configure(start=DAYS[10]).night(as_of=DAYS[50])
    assert desk.read("trading_days")["date"].to_list() == DAYS[10:51]
    desk.configure(start=DAYS[5], end=DAYS[40]).night()
    assert desk.read("trading_days")["date"].to_list() == DAYS[5:41]
    assert_equals_fresh_load(desk)


def test_history_from_files_is_not_taken_for_yahoos(desk, yahoo):
    desk.prices(random_walks(SYMBOLS, 90, start=date(2019, 12, 2), seed=1))
    desk.configure(prices="prices.parquet").night()
    desk.configure(prices="yahoo").night()
    assert_equals_fresh_load(desk)


def test_an_override_survives_a_split(desk, yahoo):
    listing = yahoo.listings["AAA"]
    true_close = listing.closes[DAYS[40]]
    listing.closes[DAYS[40]] *= 1.3
    listing.split(DAYS[81], 3)
    desk.write("overrides.csv", f"symbol,date,close\nAAA,{DAYS[40]},{true_close}")
    desk.configure(overrides="overrides.csv").night()
    assert next_night(desk, yahoo).dirty_from == DAYS[81]
    assert desk.read("overrides")["rescaled_close"].item() == pytest.approx(true_close / 3)
    assert_equals_fresh_load(desk)


def test_a_split_in_the_overrides_gives_way_when_yahoo_lists_it(desk, yahoo):
    listing = yahoo.listings["AAA"]
    listing.split(DAYS[78], 2)
    listing.splits.clear()
    desk.write("overrides.csv", f"symbol,date,split\nAAA,{DAYS[78]},2").configure(overrides="overrides.csv").night()
    assert "taken out" in desk.read("data_issues")["detail"].item()
    listing.splits[DAYS[78]] = 2
    assert next_night(desk, yahoo).dirty_from == DAYS[81]
    assert "left as it is" in desk.read("data_issues")["detail"].item()
    index = desk.read("prices", symbol="AAA")["return_index"]
    assert index[-1] == pytest.approx(BARS["close"][81] / BARS["close"][0], rel=TOLERANCE)
    assert_equals_fresh_load(desk)


def test_the_whole_flow_runs_on_yahoo(home, yahoo):
    yahoo.list(BARS)
    yahoo.evening_of(DAYS[80])
    yahoo.jitter = 3e-7
    a, b, c = (yahoo.listings[symbol] for symbol in SYMBOLS[:3])
    a.dividends[DAYS[81]] = 0.5
    b.split(DAYS[81], 2)
    c.closes[DAYS[81]] /= 2  # a split that Yahoo does not list
    universe = '[universes.us]\nprices = "yahoo"\nsymbols = ["AAA", "BBB", "CCC", "DDD"]'
    home.settings(universe).run()
    first = home.tables()
    yahoo.evening_of(DAYS[81])
    home.run()
    assert "possible split: 1 bar left in the returns but out of the estimates (CCC)" in summarize(home.path)
    ratios = home.sql("select adj_close / close as ratio from prices where symbol = 'AAA' order by date")["ratio"]
    assert (ratios[0], ratios[-1]) == pytest.approx((1 - 0.5 / a.closes[DAYS[80]], 1))
    second = home.tables()
    for name in ("features", "coherence"):
        assert first[name].height
        assert second[name].filter(pl.col("date") <= DAYS[80]).equals(first[name])

    home.write("other.csv", BARS.head(3)).settings('[universes.other]\nprices = "other.csv"').run()
    assert prune(home.path, keep=1, pinned=[]).dropped_runs == [1, 2]
    del yahoo.listings["DDD"]
    home.settings(universe).run()
    assert "1 symbol failed to download: DDD" in summarize(home.path)
    again = home.tables()
    del again["symbol_problems"], second["symbol_problems"]
    assert_same_tables(again, second, 1e-4)


def serve_recording(desk, yahoo, path, status=200):
    symbol = "R" + "".join(filter(str.isalnum, path.stem)).upper()[:20]
    yahoo.recorded[symbol] = status, path.read_text()
    yahoo.now = datetime(2026, 1, 1, tzinfo=UTC)
    desk.configure(symbols=[symbol]).night()


@pytest.mark.parametrize(
    ("name", "n_bars", "first", "last", "n_dividends", "n_splits"),
    [
        ("AAPL_split-and-dividend", 49, "2020-08-31", "2020-11-06", 1, 1),
        ("MSFT_dividends", 252, "2021-02-01", "2022-01-28", 4, 0),
        ("NVDA_split", 252, "2021-02-01", "2022-01-28", 0, 1),
        ("BTC-USD", 3, "2020-01-01", "2020-01-03", 0, 0),
        ("OCDO.L_pence", 1, "2020-01-02", "2020-01-02", 0, 0),
        ("WSU.DE", 3, "2023-08-04", "2023-08-08", 0, 0),
        ("0P0000XTS7", 2, "2024-09-12", "2024-09-13", 0, 0),
        ("ADH_null-currency", 1, "2020-01-02", "2020-01-02", 0, 0),
        ("AAPL_recent", 127, "2025-04-30", "2025-10-29", 2, 0),
        ("INR-X_nulls", 3, "2017-07-10", "2017-07-13", 0, 0),
    ],
)
def test_recorded_replies_load(desk, yahoo, real_data, name, n_bars, first, last, n_dividends, n_splits):
    path = real_data / "yahoo" / "chart" / f"{name}.json"
    serve_recording(desk, yahoo, path)
    bars = desk.read("prices")
    assert (bars.height, str(bars["date"][0]), str(bars["date"][-1])) == (n_bars, first, last)
    assert (bars["dividend"].count(), bars["split"].count()) == (n_dividends, n_splits)
    indicators = json.loads(path.read_text())["chart"]["result"][0]["indicators"]
    adjusted = pl.Series(indicators["adjclose"][0]["adjclose"], dtype=pl.Float64, strict=False).drop_nulls()
    assert bars["return_index"].to_list() == pytest.approx((adjusted / adjusted[0]).to_list())
    assert bars["close"][-1] == indicators["quote"][0]["close"][-1]


@pytest.mark.parametrize(
    ("name", "status", "reason"),
    [
        ("error-404_delisted_SIX", 404, "does not know"),
        ("error-400_before-listing_BEKE", 400, "does not know"),
        ("VFINX_fund", 200, "3mo bars"),
    ],
)
def test_recorded_replies_fail(desk, yahoo, real_data, name, status, reason):
    with pytest.raises(UserError, match=reason):
        serve_recording(desk, yahoo, real_data / "yahoo" / "chart" / f"{name}.json", status)
