"""From a broker's file to the account's weights, and what is kept from night to night."""

from datetime import UTC, date, datetime, time, timedelta
from itertools import cycle
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import polars as pl
import pytest
import world
from statements import EXPORTS, NET_VALUE, WEIGHTS, market

from eigenmart.flows import keeping
from eigenmart.warehouse import journal

pytestmark = pytest.mark.slow

BARS = market(130)
DAYS = BARS["date"].unique().sort().to_list()
TODAY = DAYS[-1]
SYMBOL, DAY = pl.col("symbol"), pl.col("date")


@pytest.fixture
def desk(desk):
    return desk.prices(BARS).configure(holdings="book.csv")


def load(desk, text, as_of=None, **book):
    desk.write("book.csv", text).configure(holdings={"holdings": {"file": "book.csv", **book}}).night(as_of)
    return desk


def exposures(desk, **where):
    assert desk.step.warnings == []
    held = desk.read("book_positions", **where).drop_nulls("underlying")
    return dict(held.group_by("underlying").agg(pl.col("exposure").sum()).iter_rows())


def snapshot(desk, *columns):
    return desk.read("book_snapshots", *columns).row(-1)


def said(desk):
    return "\n".join(desk.step.notes + desk.step.warnings)


@pytest.mark.parametrize("name", EXPORTS)
def test_every_export_gives_the_same_account(desk, name):
    load(desk, EXPORTS[name])
    assert exposures(desk) == pytest.approx(WEIGHTS, abs=1e-4)
    assert snapshot(desk, "account_value", "is_of_gross") == (pytest.approx(NET_VALUE), False)


@pytest.mark.parametrize("name", ["two accounts, a sweep fund and a pending row", "a table for each account"])
def test_one_account_on_request(desk, name):
    load(desk, EXPORTS[name], account="pension" if "two" in name else "456")
    assert exposures(desk) == pytest.approx({"BRCH": 1})
    assert snapshot(desk, "account_value") == ((1e6,) if "two" in name else (2e6,))


def test_only_an_unknown_net_value_falls_back_to_gross(desk):
    values = "symbol,value\nALDR,3e6\nBRCH,2e6\nCEDR,-2.5e6\n"
    assert exposures(load(desk, values)) == pytest.approx({name: weight / 1.5 for name, weight in WEIGHTS.items()})
    assert snapshot(desk, "account_value", "gross_value", "is_of_gross") == (None, 7.5e6, True)
    assert exposures(load(desk, values, nav=5e6)) == pytest.approx(WEIGHTS)
    of_gross = "symbol,value,weight\nALDR,3e6,0.4\nBRCH,2e6,0.2667\nCEDR,-2.5e6,-0.3333\n"
    assert exposures(load(desk, of_gross, nav=5e6)) == pytest.approx(WEIGHTS, abs=1e-4)


def test_what_is_not_modelled_counts_in_the_net_value(desk):
    load(
        desk, "symbol,name,qty,value\nALDR,,100,3000\nALDR201218P35,,-4,-1000\n,A loan,,500\nZZZ,,1,500\nCash,,,7000\n"
    )
    assert exposures(desk) == {"ALDR": 0.3}
    apart = desk.read("book_positions", "symbol", "weight", "notional").filter(SYMBOL != "ALDR").sort("symbol")
    assert apart.rows() == [
        ("A loan", 0.05, None),
        ("ALDR201218P35", -0.1, -12000),
        ("Cash", 0.7, None),
        ("ZZZ", 0.05, None),
    ]


def test_a_future_counts_by_its_notional_and_adds_nothing_to_the_account(desk):
    load(desk, "symbol,type,qty,mult,value\nALDR,Stock,100,,3000\nELMW,Future,-2,50,-1000\nUSD,Cash,,,2000\n")
    assert exposures(desk) == {"ALDR": 0.6, "ELMW": -0.2}
    load(
        desk,
        "symbol,type,qty,price,value,notional\nALDR,Stock,100,30,3000,3000\nELMW,Futures,-2,10,0,-1000\n",
        nav=5000,
    )
    assert exposures(desk) == {"ALDR": 0.6, "ELMW": -0.2}


def test_a_swap_counts_by_its_shares_and_an_option_by_its_description(desk):
    lines = "ALDR,,Equity Swap,-100,40,\nBRCH,BRCH Dec 18 2020 40 Put,,1,200,-0.5\nCash,,,,4800,\n"
    assert exposures(load(desk, f"symbol,description,type,qty,value,delta\n{lines}")) == {"ALDR": -0.6, "BRCH": -0.4}


def test_a_mistyped_benchmark_costs_no_night(desk):
    assert "nearest symbol is ELMW" in load(desk, "symbol,weight\nALDR,1\n", benchmark="ELM").step.warnings[0]
    assert history(desk) == [(TODAY, "ALDR")]


@pytest.mark.parametrize(
    ("text", "book", "cause"),
    [
        ("account,symbol,weight\nX,ALDR,1\nY,BRCH,1\n", {}, "no values that say how large each is"),
        ("symbol,value\nALDR,-100\nCash,50\n", {}, "net value comes to -50"),
        ("symbol,value\nALDR,3e6\n", {"nav": 5000}, "in whole units"),
        ("symbol,currency,value\nALDR,JPY,300000\nBRCH,USD,8000\n", {}, "line 2 is in JPY, and there is no rate"),
        ("symbol,name,value\nALDR,Alder Mills,1\nALDR,Alderney Rail,2\n", {}, "lines 2 and 3 have two securities"),
        ("symbol,weight,shares\nALDR,0.5,\nBRCH,,100\n", {}, "line 3 has no weight"),
    ],
)
def test_a_book_that_cannot_be_right_fails_alone_and_stays_as_it_was(desk, text, book, cause):
    load(desk, "symbol,weight\nCEDR,1\n", DAYS[-2]).write("book.csv", text).write(
        "other.csv", "symbol,weight\nBRCH,1\n"
    )
    desk.configure(holdings={"holdings": {"file": "book.csv", **book}, "other": "other.csv"}).night()
    assert cause in desk.read("books", "error", portfolio="holdings").item()
    assert cause in desk.step.warnings[0]
    assert desk.read("book_positions", "portfolio", "date", "symbol").rows() == [
        ("holdings", DAYS[-2], "CEDR"),
        ("other", TODAY, "BRCH"),
    ]


class TestCurrencies:
    WORLD = world.three_markets(n_days=140, per_market=3)

    @pytest.fixture
    def desk(self, desk):
        return (
            desk.prices(self.WORLD.bars).write("rates.csv", self.WORLD.rates).configure(currency="USD", fx="rates.csv")
        )

    @pytest.mark.parametrize(
        "text",
        [
            "symbol,shares\nTA.T,100\nLA.L,100\nNB,100",
            "symbol,currency,value\nTA.T,JPY,{yen}\nLA.L,GBP,{pounds}\nNB,USD,{n}",
            "symbol,shares,value\nTA.T,100,{yen}\nLA.L,100,{pounds}\nNB,100,{n}",
            "symbol,shares,value\nTA.T,100,{t}\nLA.L,100,{l}\nNB,100,{n}",
            "symbol,currency,shares,value\nTA,JPY,100,{t}\nLA,GBX,100,{l}\nNB,USD,100,{n}",
            "symbol,currency,shares,value\nTA JT,JPY,100,{yen}\nLA LN Equity,GBX,100,{pounds}\nNB US,USD,100,{n}",
            "symbol,exchange,value\nTA,Tokyo,¥{yen}\nLA,LSE,£{pounds}\nNB,NYSE,${n}",
            "symbol,currency,value,value (USD)\nTA.T,JPY,{yen},{t}\nLA.L,GBP,{pounds},{l}\nNB,USD,{n},{n}",
            "symbol,shares,local market value\nTA.T,100,{yen}\nLA.L,100,{pence}\nNB,100,{n}",
            "Base currency,EUR\nsymbol,value\nTA.T,{t_euros}\nLA.L,{l_euros}\nNB,{n_euros}",
        ],
    )
    def test_a_yen_is_no_dollar(self, desk, text):
        local, dollars = (
            dict(own.group_by("symbol").agg(100 * pl.col("close").last()).rows())
            for own in (self.WORLD.bars, self.WORLD.dollars)
        )
        values = {"t": dollars["TA.T"], "l": dollars["LA.L"], "n": dollars["NB"]}
        values |= {f"{name}_euros": value / self.WORLD.rates["USD"][-1] for name, value in values.items()}
        load(desk, text.format(yen=local["TA.T"], pence=local["LA.L"], pounds=local["LA.L"] / 100, **values))
        assert desk.step.warnings == []
        held = dict(desk.read("book_positions", "underlying", "value").iter_rows())
        assert held == pytest.approx({symbol: dollars[symbol] for symbol in ("TA.T", "LA.L", "NB")})

    @pytest.mark.parametrize(
        "text", ["NAV (JPY),15e6\nsymbol,value (JPY)\nTA.T,3e6", "symbol,value (EUR)\nTA.T,2e4\nNAV,1e5"]
    )
    def test_a_stated_net_value_is_converted_too(self, desk, text):
        assert exposures(load(desk, text)) == pytest.approx({"TA.T": 0.2})

    def test_a_foreign_value_with_no_currency_is_a_question(self, desk):
        text, yen = "symbol,value\nTA.T,9e5\nNB,1e6", self.WORLD.rates["USD"][-1] / self.WORLD.rates["JPY"][-1]
        assert 'may be in USD or in JPY. If the values are in USD, set currency = "USD"' in said(load(desk, text))
        assert exposures(load(desk, text, currency="USD"))["TA.T"] == pytest.approx(9 / 19)
        assert exposures(load(desk, text, currency="local"))["TA.T"] == pytest.approx(0.9 * yen / (1 + 0.9 * yen))
        load(desk, f"{text}\nTotal,{1e6 + 9e5 * yen:.0f}")
        assert exposures(desk)["TA.T"] == pytest.approx(0.9 * yen / (1 + 0.9 * yen))

    def test_foreign_cash_is_converted_and_named(self, desk):
        load(desk, "symbol,value\nNB,1000\nEUR,1000\nUSD,500\n")
        euros = 1000 * self.WORLD.rates["USD"][-1]
        assert snapshot(desk, "account_value") == (pytest.approx(1500 + euros),)
        assert desk.read("book_positions", "symbol", kind="currency").item() == "cash in EUR"

    def test_two_companies_under_one_ticker_are_told_apart_by_their_exchanges(self, desk):
        load(desk, "ticker,name,exchange,weight\nLA,Lime,London,0.5\nLA,Larch,NYSE,0.3\n")
        assert exposures(desk) == {"LA.L": 0.5}
        assert desk.read("holdings", "symbol")["symbol"].to_list() == ["LA (New York)", "LA.L"]


class TestSplits:
    """ALDR splits ten for one, and the source has restated its earlier closes without listing that."""

    BOUGHT, SPLIT = DAYS[60], DAYS[100]
    TRADED = BARS.with_columns(
        (pl.col("close") * pl.when(SYMBOL == "ALDR", DAY < SPLIT).then(10).otherwise(1)).round(2)
    )
    RESTATED = TRADED.with_columns(pl.col("close") / pl.when(SYMBOL == "ALDR", DAY < SPLIT).then(10).otherwise(1))
    CLOSE = TRADED.filter(symbol="ALDR", date=BOUGHT)["close"].item()

    def test_counts_from_before_are_refused_until_a_price_or_an_override_tells(self, desk):
        load(desk.prices(self.RESTATED), f"date,symbol,shares\n{self.BOUGHT},ALDR,400\n{self.BOUGHT},BRCH,1\n")
        assert "shares of ALDR on 2020-03-25, but the closes of those days were not traded" in said(desk)
        desk.write("fixes.csv", f"symbol,date,split\nALDR,{self.SPLIT},10\n").configure(overrides="fixes.csv").night()
        assert desk.read("book_positions", "value", symbol="ALDR").item() == pytest.approx(400 * self.CLOSE)
        load(desk.configure(overrides=None), f"date,symbol,shares,price\n{self.BOUGHT},ALDR,100,{self.CLOSE}\n")
        assert desk.read("book_positions", "value", symbol="ALDR").item() == pytest.approx(100 * self.CLOSE)

    def test_rounded_closes_show_nothing_so_the_user_must_vouch_for_them(self, desk):
        book = f"date,symbol,shares\n{self.BOUGHT},ALDR,400\n{self.BOUGHT},BRCH,1\n"
        load(desk.prices(self.RESTATED.with_columns(pl.col("close").round(2))), book)
        assert "nothing shows whether those closes were restated" in desk.step.warnings[0]
        desk.write("fixes.csv", f"symbol,date,split\nALDR,{self.SPLIT},10\n").configure(overrides="fixes.csv")
        assert "shares of BRCH" in load(desk, book).step.warnings[0]
        value = load(desk, book, splits_checked=True).read("book_positions", "value", symbol="ALDR").item()
        assert value == pytest.approx(400 * self.CLOSE, rel=1e-3)

    def test_closes_that_are_never_in_cents_may_all_be_restated_unless_they_are_a_coins(self, desk):
        book, adjusted = f"date,symbol,shares\n{self.BOUGHT},ALDR,400\n", pl.col("close") * 0.987654321
        load(desk.prices(self.RESTATED.with_columns(adjusted)), book)
        assert "the closes of those days were not traded" in desk.step.warnings[0]
        days = (
            pl.date_range(DAYS[0], DAYS[-1], eager=True)
            .to_frame("date")
            .join(BARS.select("symbol").unique(), how="cross")
        )
        coins = days.join_asof(BARS.sort("date"), on="date", by="symbol", check_sortedness=False)
        load(desk.prices(coins.with_columns(adjusted + pl.int_range(pl.len()) / 7919)), book)
        assert desk.read("book_positions", "symbol").item() == "ALDR"

    def test_a_count_that_was_valued_on_its_own_night_keeps_that_value(self, desk):
        load(desk.prices(self.TRADED.filter(DAY <= self.BOUGHT)), f"as of,symbol,shares\n{self.BOUGHT},ALDR,400\n")
        desk.prices(self.RESTATED.with_columns(pl.col("close").round(2))).night()
        assert desk.step.warnings == []
        assert desk.read("book_positions", "value").item() == pytest.approx(400 * self.CLOSE, rel=1e-3)

    def test_counts_from_after_are_taken(self, desk):
        assert exposures(load(desk.prices(self.RESTATED), f"date,symbol,shares\n{self.SPLIT},ALDR,400\n")) == {
            "ALDR": 1
        }

    def test_a_kept_night_keeps_its_value_and_a_count_that_was_not_updated_is_multiplied(self, desk):
        load(desk.prices(self.TRADED.filter(DAY <= self.BOUGHT)), "symbol,shares\nALDR,400\n")
        for night in (DAYS[-2], TODAY):
            desk.prices(self.RESTATED).night(night)
            assert "multiplied: ALDR by 10" in said(desk)
        assert desk.read("book_positions")["value"].to_list()[::2] == pytest.approx([400 * self.CLOSE, 4000 * 30])
        load(desk, "symbol,shares\nALDR,4000\n")
        assert desk.read("book_positions")["value"][-1] == pytest.approx(4000 * 30)


def history(desk):
    rows = desk.read("book_snapshots").drop_nulls("applies_from").join(desk.read("book_positions"), on="date")
    return rows.sort("date").select("applies_from", "symbol").rows()


def test_each_night_is_kept_and_a_second_run_replaces_it(desk):
    for night, symbol in ((DAYS[-3], "ALDR"), (DAYS[-2], "DGWD"), (DAYS[-2], "BRCH"), (TODAY, "CEDR")):
        load(desk.configure(symbols=["DGWD", "ELMW"]), f"symbol,weight\n{symbol},1\n", night)
    kept = [(DAYS[-3], "ALDR"), (DAYS[-2], "BRCH"), (TODAY, "CEDR")]
    assert history(desk) == kept
    assert desk.read("holdings", "symbol", "date", "is_dated").rows() == [("CEDR", TODAY, False)]
    assert desk.read("symbols").height == 5

    for edit in ({"holdings": {}}, {"end": DAYS[-3]}, {"holdings": {"file": "book.csv", "start": TODAY}}):
        desk.configure(**edit).night()
        assert len(history(desk)) < 2
        desk.configure(holdings="book.csv", end=None).night(is_upgraded=True)
        assert history(desk) == kept


def test_a_kept_night_follows_a_renaming(desk):
    load(desk, "symbol,weight\nALDR,1\n", DAYS[-3])
    desk.prices(
        BARS.with_columns(symbol=pl.when(SYMBOL == "ALDR", DAYS[-3] < DAY).then(pl.lit("ALDN")).otherwise(SYMBOL))
    )
    desk.write("renames.csv", f"date,old,new\n{DAYS[-2]},ALDR,ALDN\n").configure(renames="renames.csv").night()
    assert history(desk) == [(DAYS[-3], "ALDN"), (TODAY, "ALDN")]


def test_a_dated_file_that_is_overwritten_keeps_its_past_and_an_older_one_is_told(desk):
    for day, symbol in ((DAYS[50], "ALDR"), (DAYS[-9], "BRCH"), (DAYS[-5], "CEDR")):
        load(desk, f"date,symbol,weight\n{day},{symbol},1\n")
    assert history(desk) == [(DAYS[50], "ALDR"), (DAYS[-9], "BRCH"), (DAYS[-5], "CEDR")]
    load(desk, f"date,symbol,weight\n{DAYS[40]},DGWD,1\n")
    assert (DAYS[-5], "CEDR") in history(desk)
    assert f"an earlier night's book is of {DAYS[-5]}" in desk.step.warnings[0]


def test_neither_a_correction_nor_a_new_file_name_loses_a_night(desk):
    for night, file in ((DAYS[-30], "may.csv"), (DAYS[-2], "june.csv"), (TODAY, "june.csv")):
        desk.write(file, f"as of,symbol,weight\n{night},ALDR,1\n").configure(holdings=file).night(night)
    desk.write("june.csv", f"as of,symbol,weight\n{DAYS[-30]},BRCH,1\n").night()
    assert history(desk) == [(DAYS[-30], "BRCH"), (DAYS[-2], "ALDR"), (TODAY, "ALDR")]


def test_yahoo_is_asked_for_each_line_on_its_own_exchange(desk, yahoo):
    yahoo.list(BARS)
    desk.configure(prices="yahoo", symbols=["ALDR", "BRCH"])
    load(desk, "symbol,currency,weight\nALDR UW,USD,0.4\nCEDR,GBP,0.3\nDGWD,EUR,0.2\n700,HKD,0.1\n", TODAY)
    assert desk.read("holdings")["symbol"].to_list() == ["0700.HK", "ALDR", "CEDR.L", "DGWD (EUR)"]


@pytest.mark.parametrize("n_days", [1, 400])
def test_a_file_dated_after_the_last_close_is_todays_book(desk, n_days):
    load(desk, f"date,symbol,weight\n{TODAY + timedelta(days=n_days)},ALDR,1\n")
    assert history(desk) == [(TODAY, "ALDR")]
    assert "is taken for today's book" in said(desk)
    assert history(load(desk, "symbol,weight\nBRCH,1\n")) == [(TODAY, "BRCH")]


def test_a_title_that_does_not_tell_day_from_month_is_of_these_days_or_refused(desk):
    text = "Positions as of 06/07/2020\nsymbol,weight\nALDR,1\n"
    assert "may be 2020-06-07 or 2020-07-06" in load(desk, text, date(2020, 5, 1)).step.warnings[0]
    assert history(load(desk, text, date(2020, 6, 10))) == [(date(2020, 6, 8), "ALDR")]
    # By now the other reading is the nearer one.
    assert history(load(desk, text, date(2020, 7, 2))) == [(date(2020, 6, 8), "ALDR")]


@pytest.fixture
def clock(monkeypatch):
    """Sets the time in New York at which files are seen."""

    def set_to(day, hour=21):
        now = datetime.combine(day, time(hour), ZoneInfo("America/New_York")).astimezone(UTC)
        monkeypatch.setattr(keeping, "datetime", SimpleNamespace(now=lambda _: now))
        monkeypatch.setattr(journal, "now", lambda: now.replace(tzinfo=None).isoformat(" ", "milliseconds"))

    return set_to


@pytest.mark.parametrize("days_ahead", [0, 1])
def test_failed_nights_are_filed_under_their_closes_also_east_of_the_schedules_zone(desk, clock, days_ahead):
    published, *failed, tonight = (date(2020, 6, day) for day in (22, 23, 24, 25, 26))
    cents, ahead = BARS.with_columns(pl.col("close").round(2)), timedelta(days_ahead)
    clock(published - ahead)
    load(desk.prices(cents.filter(published >= DAY)), "symbol,shares\nALDR,1\n")
    texts = ["symbol,shares\nBRCH,1\n", f"as of,symbol,value\n{failed[1]},CEDR,1\n", "symbol,shares\nDGWD,many\n"]
    for day, text in zip(failed, texts, strict=True):
        clock(day - ahead)
        desk.write("book.csv", text).keep()
    clock(tonight - ahead)
    load(desk.prices(cents.filter(tonight >= DAY)), "symbol,shares\nELMW,1\n")
    assert history(desk) == [(published, "ALDR"), (failed[0], "BRCH"), (failed[1], "CEDR"), (tonight, "ELMW")]
    assert f"The file of {failed[2]}, kept as kept/positions/files/" in desk.step.warnings[0]


def test_a_run_that_fails_after_a_close_and_before_its_evening_does_not_replace_the_night_before(desk, clock):
    monday, tuesday, wednesday = (date(2020, 6, day) for day in (22, 23, 24))
    clock(monday)
    load(desk.prices(BARS.filter(monday >= DAY)), "symbol,weight\nALDR,1\n")
    clock(tuesday, hour=17)
    desk.write("book.csv", "symbol,weight\nBRCH,1\n").keep()
    clock(wednesday)
    load(desk.prices(BARS.filter(wednesday >= DAY)), "symbol,weight\nCEDR,1\n")
    assert history(desk) == [(monday, "ALDR"), (tuesday, "BRCH"), (wednesday, "CEDR")]


def test_by_the_clock_every_night_of_a_long_outage_is_filed_under_its_own_close(desk, clock):
    nights, symbols = DAYS[-30:], cycle(["ALDR", "BRCH", "CEDR", "DGWD"])
    expected = list(zip(nights, symbols, strict=False))
    for night, symbol in expected:
        clock(night)
        load(desk.prices(BARS.filter((night if night == TODAY else nights[0]) >= DAY)), f"symbol,weight\n{symbol},1\n")
    assert history(desk) == expected


def test_beside_old_prices_each_file_is_of_the_last_close(desk):
    for night, symbol in ((DAYS[-2], "ALDR"), (TODAY, "BRCH")):
        load(desk.prices(BARS.filter(night >= DAY)), f"symbol,weight\n{symbol},1\n")
    assert history(desk) == [(DAYS[-2], "ALDR"), (TODAY, "BRCH")]


def test_a_new_nav_leaves_earlier_nights_alone(desk):
    load(desk, "symbol,value\nALDR,500\n", DAYS[-2], nav=1000)
    desk.configure(holdings={"file": "book.csv", "nav": 2000}).night(TODAY, is_upgraded=True)
    assert desk.read("book_positions")["weight"].to_list() == [0.5, 0.25]


def test_a_corrected_close_revalues_the_night_that_counted_shares(desk):
    load(desk, "symbol,shares\nALDR,100\n", DAYS[-3])
    load(desk, "symbol,shares\nALDR,101\n", DAYS[-2])
    desk.prices(BARS.with_columns(close=pl.when(symbol="ALDR", date=DAYS[-3]).then(31).otherwise("close"))).night()
    assert desk.read("book_positions")["value"][0] == pytest.approx(3100)


def test_a_late_close_does_not_give_yesterday_tonights_book(desk):
    load(desk, "symbol,weight\nALDR,1\n", DAYS[-2]).prices(BARS.filter(DAY < TODAY))
    desk.write("book.csv", "symbol,weight\nBRCH,1\n").night(TODAY)
    assert history(desk) == [(DAYS[-2], "BRCH")]
    desk.prices(BARS).night()
    assert history(desk) == [(DAYS[-2], "ALDR"), (TODAY, "BRCH")]


def test_amazons_hidden_split(desk, real_data):
    bars = pl.scan_parquet(real_data / "us/prices.parquet").filter(
        SYMBOL.is_in(["AMZN", "MSFT"]), date(2022, 1, 1) < DAY
    )
    load(desk.prices(bars.collect()), "date,symbol,shares\n2022-05-31,AMZN,400\n2022-05-31,MSFT,3537\n")
    assert "shares of AMZN on 2022-05-31" in desk.step.warnings[0]
    desk.write("fixes.csv", "symbol,date,split\nAMZN,2022-06-06,20\n").configure(overrides="fixes.csv").night()
    assert exposures(desk) == pytest.approx({"AMZN": 0.5, "MSFT": 0.5}, abs=1e-3)
