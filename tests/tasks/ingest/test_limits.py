"""Input far past what anyone brings is refused before the work on each symbol starts."""

import zipfile
from datetime import date

import duckdb
import numpy as np
import polars as pl
import pytest
from homes import assert_same_tables, random_walks

from eigenmart.errors import UserError
from eigenmart.readers import limits, read_holdings, read_members, read_prices, read_sectors

BARS = random_walks(list("ABCDEF"), 20)
DAY = np.datetime64("1926-01-01")


def symbols(count):
    return pl.select(symbol="S" + pl.int_range(count).cast(pl.String))


@pytest.mark.slow
def test_100_000_symbols_with_one_bar_each_are_refused_and_nothing_is_lost(desk):
    desk.prices(BARS).night()
    before = desk.tables()
    desk.prices(symbols(100_000).with_columns(date=date(2020, 2, 3), close=1.5))
    with pytest.raises(UserError, match=r"100,000 members have prices in prices\.parquet, over the limit of 50,000"):
        desk.night(accepts_losses=True)
    assert_same_tables(desk.tables(), before)


@pytest.mark.parametrize("source", ["long.csv", "wide.csv", "folder", {"database": "market.duckdb", "table": "bars"}])
def test_the_limit_holds_for_every_source(desk, monkeypatch, source):
    monkeypatch.setattr(limits, "MAX_MEMBERS_A_DAY", 5)
    desk.write("long.csv", BARS).write("wide.csv", BARS.pivot("symbol", index="date", values="close"))
    BARS.write_parquet(desk.path / "folder", partition_by="symbol")
    with duckdb.connect(desk.path / "market.duckdb") as connection:
        connection.execute("create table bars as from read_csv(?)", [str(desk.path / "long.csv")])
    with pytest.raises(UserError, match=r"6 members have a price on 2020-01-01 .* limit of 5 .* `symbols`"):
        desk.configure(prices=source).night()


@pytest.mark.parametrize("choice", [{"symbols": ["A", "B"]}, {"members": "members.csv"}])
def test_only_members_count(desk, monkeypatch, choice):
    monkeypatch.setattr(limits, "MAX_MEMBERS", 2)
    desk.write("members.csv", "symbol,start\nA,2020-01-01\nB,2020-01-01\n").prices(BARS).configure(**choice).night()
    assert set(desk.read("memberships")["symbol"]) == {"A", "B"}


@pytest.mark.slow
def test_a_century_of_30_000_members_with_8_000_on_a_day_is_within_the_limits():
    days = np.busday_offset(DAY, np.arange(25_000), roll="forward")
    members = [days[first : first + 3_200] for first in np.linspace(13_000, 25_000, 30_000).astype(int) - 1] + [days]
    assert sum(own[0] <= days[20_000] <= own[-1] for own in members) > 8_000
    limits.refuse_large_universe(members, "crsp.csv")


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ([DAY + np.arange(700_000)], "have 700,000 days, from 1926-01-01 to 3842-.*set `start` and `end`"),
        (list((DAY + np.arange(8_000))[:, None]), "8,000 members in a.csv have only 8,000 bars on 8,000 days"),
    ],
)
def test_absurd_dates_are_refused(members, cause):
    with pytest.raises(UserError, match=cause):
        limits.refuse_large_universe(members, "a.csv")


@pytest.mark.parametrize(
    ("limit", "name", "cause"),
    [
        ("MAX_COLUMNS", "wide.csv", "has 7 columns, over the limit of 5. Save it in long form"),
        ("MAX_COLUMNS", "wide.parquet", "has 7 columns"),
        ("MAX_SYMBOLS", "long.csv", "at least 6 symbols in .*long.csv, over the limit of 5"),
        ("MAX_SYMBOLS", "folder", "at least 6 symbols"),
        ("MAX_FILES", "folder", "matches too many files, over the limit of 5"),
        ("MAX_SMALL_FILES", "folder", "names 6 files that average under 4,000 bytes, over the limit of 5"),
        ("MAX_SMALL_FILES", "all.zip", "all.zip holds 6 files that average under"),
        ("MAX_FILES", "all.zip", "all.zip holds too many files, over the limit of 5"),
    ],
)
def test_prices_are_refused_while_they_are_read(home, monkeypatch, limit, name, cause):
    monkeypatch.setattr(limits, limit, 5)
    wide = BARS.pivot("symbol", index="date", values="close")
    home.write("long.csv", BARS).write("wide.csv", wide).write("wide.parquet", wide)
    BARS.write_parquet(home.path / "folder", partition_by="symbol")
    with zipfile.ZipFile(home.path / "all.zip", "w") as archive:
        for symbol in "ABCDEF":
            archive.writestr(f"{symbol}.csv", "date,close\n2020-01-01,1\n")
    with pytest.raises(UserError, match=cause):
        read_prices([name], home.path)


@pytest.mark.parametrize(
    ("read", "text"),
    [
        (read_members, "symbol,start\nA,2020-01-01\nB,2020-01-01\nC,2020-01-01\n"),
        (read_members, 'date,tickers\n2020-01-01,"A,B,C"\n'),
        (read_holdings, "symbol,shares\nA,1\nB,2\nC,3\n"),
        (read_sectors, "symbol,sector\nA,x\nB,x\nC,x\nD,x\n"),
    ],
)
def test_long_lists_are_refused(home, monkeypatch, read, text):
    monkeypatch.setattr(limits, "MAX_MEMBERS", 2)
    monkeypatch.setattr(limits, "MAX_SYMBOLS", 3)
    with pytest.raises(UserError, match=r"symbols.* over the limit of [23]\. Check"):
        read(home.write("list.csv", text).path / "list.csv")
