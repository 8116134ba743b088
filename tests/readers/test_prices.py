from datetime import date, datetime, timedelta
from decimal import Decimal
from math import inf
from zoneinfo import ZoneInfo

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from eigenmart.errors import UserError
from eigenmart.readers import grids, limits, read_prices

D1, D2, D3 = date(2024, 1, 15), date(2024, 1, 16), date(2024, 1, 17)
TWO_SYMBOLS = [("AAPL", D1, 1.5), ("AAPL", D2, 2.5), ("MSFT", D1, 3.5), ("MSFT", D2, 4.5)]


def read(path, **settings):
    return read_prices([path.name], path.parent, **settings).bars


def closes(bars):
    return bars.select("symbol", "date", "close").rows()


def series(days):
    return "date,close\n" + "".join(f"{day},10\n" for day in days)


def every(step, count=30, start=D1):
    return [start + timedelta(days=step * i) for i in range(count)]


@pytest.mark.parametrize(
    "text",
    [
        "Ticker,Date,Close\nMSFT,2024-01-16,4.5\nAAPL,2024-01-16,2.5\nMSFT,2024-01-15,3.5\nAAPL,2024-01-15,1.5",
        "date,close,Name\n20240115,1.5,AAPL\n20240116,2.5,AAPL\n20240115,3.5,MSFT\n20240116,4.5,MSFT\n",
        "Date,AAPL,MSFT\n2024-01-15,1.5,3.5\n2024-01-16,2.5,4.5\n",
        ",AAPL,MSFT\n2024-01-15,1.5,3.5\n2024-01-16,2.5,4.5\n",
        ",Date,AAPL,MSFT,Remark\n0,2024-01-15,1.5,3.5,ok\n1,2024-01-16,2.5,4.5,\n",
        "Ticker,AAPL,MSFT\nDate,,\n2024-01-15,1.5,3.5\n2024-01-16,2.5,4.5\n",
        "Ticker,two,\nDate,2024-02-01,\n\nDate,AAPL,MSFT\n,USD,USD\n2024-01-15,1.5,3.5\n2024-01-16,2.5,4.5\n",
        "Price,Close,Close\nTicker,AAPL,MSFT\nDate,,\n2024-01-15,1.5,3.5\n2024-01-16,2.5,4.5\n",
        ",AAPL,,MSFT,\n,Open,Close,Open,Close\n2024-01-15,1,1.5,1,3.5\n2024-01-16,1,2.5,1,4.5\n",
        '"Index","AAPL.Open","AAPL.Close","MSFT.Close"\n2024-01-15,1,1.5,3.5\n2024-01-16,1,2.5,4.5\n',
        "Date,Close_AAPL,Close_MSFT\n2024-01-15,1.5,3.5\n2024-01-16,2.5,4.5\n",
        "Date,Adj Close AAPL,Adj Close MSFT\n2024-01-15,1.5,3.5\n2024-01-16,2.5,4.5\n",
        'sep=;\nMy "best" prices\n\nDatum;AAPL;MSFT\r15.01.2024;1,5;3,5\r;;\r16.01.2024;2,5;4,5\rTotal;4;8\r',
        "Date,AAPL,MSFT\n2024-01-15,1.5,3.5\nDate,AAPL,MSFT\n2024-01-16,2.5,4.5\nSource: my broker\n",
        'Date, AAPL, MSFT\n"Jan 15, 2024", "1.5", $3.5\n"Jan 16, 2024", "2.5", $4.5\n',
    ],
)
def test_layouts_give_the_same_bars(save, text):
    assert closes(read(save(text))) == TWO_SYMBOLS


def test_columns_and_types_never_vary(save):
    bars = read(save("date,close\n2024-01-15,1\n", "SPY.csv"))
    fields = ["open", "high", "low", "close", "adj_close", "volume", "dividend", "split", "capital_gain"]
    assert bars.schema == {"symbol": pl.String, "date": pl.Date, **dict.fromkeys(fields, pl.Float64)}
    assert bars.rows() == [("SPY", D1, None, None, None, 1.0, None, None, None, None, None)]


def test_tickers_that_look_like_headers_or_numbers_stay_symbols(save):
    names = ["000001", "DAY", "LOW", "NA", "NAV", "OPEN"]
    assert read(save(f"Date,{','.join(names)}\n2024-01-15,1,2,3,4,5,6\n"))["symbol"].to_list() == names
    rows = "".join(f"{name},2024-01-15,1\n" for name in ["'000001", '="000002"', " NA ", "1E5", "brk.b"])
    bars = read(save("symbol,date,close\n" + rows))
    assert bars["symbol"].to_list() == ["000001", "000002", "1E5", "NA", "brk.b"]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("2024.01.15,00:00,2.100,4.100,1.100,3.100,70", (2.1, 4.1, 1.1, 3.1, None, 70)),
        ("1705276800000,2,4,1,3,70,1705363199999,9,9,9,9,0", (2, 4, 1, 3, None, 70)),
        ("2024-01-15,2.0,4.0,1.0,3.0,2.9,70", (2, 4, 1, 3, 2.9, 70)),
        ("2024-01-15,3", (None, None, None, 3, None, None)),
    ],
)
def test_files_without_a_header(save, line, expected):
    assert read(save(line + "\n")).row(0)[1:8] == (D1, *expected)


@pytest.mark.parametrize(
    "text",
    [
        "2024-01-15 23:30:00-05:00", "2024-01-15T00:00:00+09:00", "2024-01-15T00:00:00.000Z", "2024/1/15",
        "20240115", "15-Jan-24", "15JAN2024", "January 15th, 2024", "Mon, 15 Jan 2024", "15. Januar 2024",
        "15 ene 2024", "2024年1月15日", "1/15/24 4:00 PM", "15.01.2024", "45306", "45306.67", "1705276800",
    ],
)  # fmt: skip
def test_date_spellings(save, text):
    assert read(save(f'date,close\n"{text}",1\n'))["date"].to_list() == [D1]


@pytest.mark.parametrize(
    "text", ["1,234.5", "1.234,5", "1 234,5", "1'234.5", "$1,234.50", "1.234,50 €", "USD 1234.5", "1.2345E+03"]
)
def test_number_spellings(save, text):
    assert read(save(f'date,close\n2024-01-15,"{text}"\n'))["close"].to_list() == [1234.5]


@pytest.mark.parametrize(
    ("encoding", "header"),
    [
        ("gbk", "日期,收盘价,成交量"),
        ("utf-16", "Date,Close,Vol"),
        ("cp1252", "Date,Clôture,Volume"),
        ("ascii", "DATE,CLOSE,VOL"),
    ],
)
def test_encodings(save, encoding, header):
    assert closes(read(save(f"{header}\n2024-01-15,1.5,7\n", encoding=encoding))) == [("prices", D1, 1.5)]


def test_bad_prices_pass_and_missing_ones_do_not(save):
    cells = ["0", "-1", "inf", "", "NaN", "null", "#N/A", "7"]
    rows = "".join(f"{day},{cell}\n" for day, cell in zip(every(1), cells, strict=False))
    assert read(save("date,close\n" + rows))["close"].to_list() == [0, -1, inf, 7]


def test_volumes_are_read_as_written(save):
    text = "symbol,date,close,vol\nA,2024-01-15,1,0\nA,2024-01-16,1,1.2K\nVIX,2024-01-15,1,0\n"
    assert read(save(text))["volume"].to_list() == [0, 1200, 0]


def test_raw_closes_keep_their_events(save):
    text = "date,close,dividend,split\n2024-01-15,8,0,1\n2024-01-16,2,0,4:1\n2024-01-17,,0.5,0\n2024-01-18,,0,0\n"
    assert read(save(text)).select("close", "adj_close", "dividend", "split").rows() == [
        (8, None, None, None),
        (2, None, None, 4),
        (None, None, 0.5, None),
    ]


def test_yfinance_closes_already_include_their_events(save):
    bars = read(save("Date,Close,Dividends,Stock Splits\n2024-01-15,8,0.5,4\n"))
    assert bars.select("close", "adj_close", "dividend", "split").row(0) == (8, 8, 0.5, 4)


def test_capital_gains_are_read_as_dividends_are(save):
    text = "Date,Close,Dividends,Stock Splits,Capital Gains\n2024-01-15,8,0,0,0\n2024-01-16,7,1,0,0.75\n"
    assert read(save(text)).select("adj_close", "dividend", "capital_gain").rows() == [(8, None, None), (7, 1, 0.75)]


def test_a_failed_ticker_does_not_make_the_others_raw(save):
    text = (
        "Price,Adj Close,Close,Close,Dividends,Stock Splits\nTicker,GONE,A,GONE,A,A\nDate,,,,,\n2024-01-15,,8,,0.5,0\n"
    )
    assert read(save(text)).select("symbol", "adj_close").rows() == [("A", 8)]


def test_an_adjusted_close_alone_is_also_the_close(save):
    assert read(save("Date,Adj Close\n2024-01-15,8\n")).select("close", "adj_close").row(0) == (8, 8)


def test_events_may_come_from_a_file_of_their_own(save, tmp_path):
    save("symbol,date,close\nA,2024-01-15,8\nA,2024-01-16,2\n")
    save("symbol,date,dividend,split\nA,2024-01-16,0,4\n", "events.csv")
    assert read_prices(["."], tmp_path).bars.select("close", "split").rows() == [(8, None), (2, 4)]


def test_overlapping_files_collapse_or_clash(save, tmp_path):
    save("symbol,date,close\nA,2024-01-15,1\nA,2024-01-16,2\nA,2024-01-16,2\n", "old.csv")
    save("symbol,date,close,volume\nA,2024-01-16,2.0,9\nA,2024-01-17,3,9\n", "new.csv")
    assert read_prices(["*.csv"], tmp_path).bars.select("close", "volume").rows() == [(1, None), (2, 9), (3, 9)]
    save("symbol,date,close\nA,2024-01-17,3.25\n", "other.csv")
    with pytest.raises(UserError, match=r"A has two .* 2024-01-17: close is 3 in .*new.csv and 3.25 in .*other"):
        read_prices(["*.csv"], tmp_path)


@pytest.mark.parametrize("pattern", ["data [1]", "data [1]/**/*.*", "~/data [1]", "data*"])
def test_folders_and_globs(save, tmp_path, monkeypatch, pattern):
    monkeypatch.setenv("HOME", str(tmp_path))
    save(series([D1]), "data [1]/BRK.B.CSV")
    save(series([D1]), "data [1]/symbol=%5EVIX/part-0.csv")
    save("Date,Close\n", "data [1]/FAILED.csv")
    save("", "data [1]/EMPTY.csv")
    for litter in ("README.txt", "._A.csv", "~$book.xlsx", "chart.png", ".old/A.csv"):
        save("not, prices", f"data [1]/{litter}")
    files = read_prices([pattern], tmp_path)
    assert files.bars["symbol"].to_list() == ["BRK.B", "^VIX"]
    assert "Skipped, with no prices: data [1]/EMPTY.csv, data [1]/FAILED.csv." in files.notes
    assert files.empty_files == ["data [1]/EMPTY.csv", "data [1]/FAILED.csv"]


def test_the_symbol_setting_names_one_file(save, tmp_path):
    assert read(save(series([D1])), symbol="GOLD")["symbol"].to_list() == ["GOLD"]
    save(series([D2]), "more.csv")
    with pytest.raises(UserError, match="name each file after its symbol"):
        read_prices(["."], tmp_path, symbol="GOLD")


def test_notes_say_how_the_file_was_understood(save, tmp_path):
    save("Datum;Schluss;Umsatz\n15.01.2024;1,5;7\n16.01.2024;2,5;7\n", "DAX.csv")
    assert read_prices(["DAX.csv"], tmp_path).notes == [
        "DAX.csv:",
        "  Layout: one symbol a file.",
        "  Columns: Datum as date, Schluss as close.",
        "  Not used: Umsatz.",
        "  Dates: day first. Numbers: decimal comma.",
        "  No adjusted close, dividend or split: the closes are taken as already adjusted.",
        "2 rows from 2024-01-15 to 2024-01-16, for 1 symbol: DAX.",
    ]


def test_settings_decide_what_the_file_leaves_open(save):
    path = save("date;close\n01/02/2024;1.234\n")
    with pytest.raises(UserError, match=r"line 2: '01/02/2024' may be 2024-02-01 or 2024-01-02.*date_order"):
        read(path)
    with pytest.raises(UserError, match=r"line 2: '1.234' may be 1.234 or 1234.*decimal"):
        read(path, date_order="dmy")
    assert closes(read(path, date_order="dmy", decimal=",")) == [("prices", date(2024, 2, 1), 1234)]
    assert closes(read(path, date_order="mdy", decimal=".")) == [("prices", date(2024, 1, 2), 1.234)]


def test_a_late_row_settles_the_spelling_for_all_batches(save, monkeypatch):
    monkeypatch.setattr(grids, "BATCH_CHARACTERS", 2000)
    rows = "".join(f"S{i:03};01/02/2024;1.234\n" for i in range(300))
    bars = read(save(f"symbol;date;close\n{rows}Z;13/02/2024;1,5\n"))
    assert (bars.height, closes(bars)[0]) == (301, ("S000", date(2024, 2, 1), 1234))
    with pytest.raises(UserError, match="line 302, column close"):
        read(save(f"symbol;date;close\n{rows}Z;13/02/2024;x\n"), decimal=",")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no usable price"),
        ("Date,Close\n", "no usable price"),
        ("Date,Close\n2024-01-15,0\n", "no usable price"),
        ("Date,Open,Volume\n2024-01-15,1,2\n", "line 1 names no closing price"),
        ("date,o,h,l,c\n2024-01-15,2,4,1,3\n", "names no closing price"),
        ("Symbol,Date,Foo\nA,2024-01-15,2\n", "names no closing price"),
        ("Symbol,2024-01-15,2024-01-16\nA,1,2\n", "no header that names a date"),
        ("<html>Too many requests</html>\n", "is an HTML page.*failed download"),
        ("2024-01-15,2,3,4,1,70\n", "no header that names a date"),
        ("Date,Close,Close\n2024-01-15,1,2\n", "two series under one name"),
        ("Date,Close,Close.1\n2024-01-15,1,2\n", "two series under one name"),
        ("Date,A,A\n2024-01-15,1,2\n", "two series under one name"),
        ("Date,Close,Date,Close\n2024-01-15,1,2024-01-16,2\n", "Write each symbol in a row above its block"),
        ("Date,Firma,Close\n2024-01-15,a,1\n2024-01-15,b,2\n", "add a column named symbol"),
        ("Date,Close\n2024-01-15,1\n2024-02-30,2\n", "line 3, column Date: '2024-02-30' is not a date"),
        ("Date,Close\n2024-01-15,1\n,2\n", "line 3, column Date: the date is missing"),
        ("Date,Close\n15/01/2024,1\n01/16/2024,2\n", "line 3.*written day first, like the others"),
        ("Date;Close\n2024-01-15;1.5\n2024-01-16;2,5\n", "line 3.*with a decimal point, like the others"),
        ("Date,Close\n2024-01-15,#REF!\n", "line 2, column Close: '#REF!' is not a number"),
        ("Date,Close\n2024-01-15,1.5%\n", "is not a number"),
        ('Date,Close\n2024-01-15,"1,234"\n', "may be 1.234 or 1234"),
        ("Date,Close\n2024-01-15,1,234.5\n", "line 2 has more cells"),
        ('Date,Close\n2024-01-15,"1\n2024-01-16,2\n', "line 2 has a quotation mark"),
        ("Symbol,Date,Close\n,2024-01-15,1\n", "line 2, column Symbol: the symbol is missing"),
        ("Date,Close,Volume\n2024-01-15,152.3,7\n2024-01-16,1", "stops in the middle"),
        ("Date,Close\n2024-01-15 09:00,1\n2024-01-15 10:00,1\n", "intraday bars"),
        ("Date,Time,Close\n2024-01-15,09:00,1\n2024-01-15,10:00,2\n", "intraday bars"),
        (series(f"{day:%y-%m-%d}" for day in every(10, 99)), "year of two digits"),
        (series(every(7)), "weekly bars"),
        (series(date(2023, month, 28) for month in range(1, 13)), "monthly bars"),
    ],
)
def test_refusals_name_the_cause(save, text, message):
    with pytest.raises(UserError, match=message):
        read(save(text))


@pytest.mark.parametrize("name", ["x.parquet", "x.xlsx", "x.csv"])
def test_damaged_files_are_named(tmp_path, name):
    (tmp_path / name).write_bytes(bytes(range(256)) * 9)
    with pytest.raises(UserError, match=name):
        read(tmp_path / name)


@pytest.mark.parametrize(
    ("pattern", "message"), [("x.csv", "does not exist"), ("*.csv", "matches no file"), (".", "holds no CSV")]
)
def test_missing_files(tmp_path, pattern, message):
    with pytest.raises(UserError, match=message):
        read_prices([pattern], tmp_path)


@pytest.mark.parametrize("limit", ["MAX_FILES", "MAX_BYTES", "MAX_BARS"])
def test_limits_are_checked_before_any_bar_is_read(save, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 0)
    with pytest.raises(UserError, match="over the limit"):
        read(save("date,close\n2024-01-15,not a number\n"))


def test_thin_trading_is_not_weekly_bars(save):
    rows = [f"THIN,{day},1\n" for day in every(7, 10)] + [f"BUSY,{day},1\n" for day in every(1, 70)]
    assert read(save("symbol,date,close\n" + "".join(rows))).height == 80
    irregular = [D1 + timedelta(days=n) for n in (0, 8, 10, 24, 31, 52, 53, 70)]
    assert read(save(series(irregular))).height == 8


def test_parquet_types(tmp_path):
    pl.DataFrame(
        {
            "code": [7203, 7203],
            "timestamp": [datetime(2024, 1, day, tzinfo=ZoneInfo("Asia/Tokyo")) for day in (16, 15)],
            "close": [Decimal("2.5"), Decimal("1.5")],
            "open": [float("nan"), 1.0],
            "tags": [["a"], []],
        }
    ).write_parquet(tmp_path / "x.parquet")
    bars = read(tmp_path / "x.parquet")
    assert closes(bars) == [("7203", D1, 1.5), ("7203", D2, 2.5)]
    assert bars["open"].to_list() == [1, None]


def test_a_frame_is_read_as_its_parquet_file_and_merges_with_files(save, tmp_path):
    frame = pl.DataFrame({"day": [D1, D2], "AAPL": [Decimal("1.5"), Decimal("2.5")]})
    frame.write_parquet(tmp_path / "x.parquet")
    assert read_prices([], tmp_path, tables={"bars": frame}).bars.equals(read(tmp_path / "x.parquet"))
    save("date,MSFT\n2024-01-15,3.5\n2024-01-16,4.5\n")
    both = read_prices(["prices.csv"], tmp_path, tables={"bars": frame, "none": frame.clear()})
    assert (closes(both.bars), both.empty_files) == (TWO_SYMBOLS, ["none"])


@pytest.mark.parametrize("writer", ["to_csv", "to_parquet", "to_excel"])
@pytest.mark.parametrize("shape", ["fields first", "symbols first", "wide", "long"])
def test_what_pandas_writes(tmp_path, writer, shape):
    columns = pd.MultiIndex.from_product([["Close", "Open"], ["AAPL", "MSFT"]], names=["Price", "Ticker"])
    frame = pd.DataFrame([[1.5, 3.5, 1, 1], [2.5, 4.5, 1, 1]], pd.DatetimeIndex([D1, D2], name="Date"), columns)
    shapes = {
        "fields first": frame,
        "symbols first": frame.swaplevel(axis=1).sort_index(axis=1),
        "wide": frame["Close"].rename_axis(None),
        "long": frame.stack().reset_index().astype({"Ticker": "category"}),
    }
    path = tmp_path / {"to_csv": "x.csv", "to_parquet": "x.parquet", "to_excel": "x.xlsx"}[writer]
    getattr(shapes[shape], writer)(path)
    assert closes(read(path)) == TWO_SYMBOLS


def test_a_workbook_with_a_sheet_for_each_symbol(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "x.xlsx") as book:
        book.add_worksheet("About").write(0, 0, "My coins")
        for name, close in (("BTC", 42000.123), ("PEPE", 1.23456789e-9)):
            sheet = book.add_worksheet(name)
            sheet.write_row(2, 1, ["Date", "Close"])
            sheet.write_datetime(3, 1, D1, book.add_format({"num_format": "dd/mm/yyyy"}))
            sheet.write(3, 2, close)
    assert closes(read(tmp_path / "x.xlsx")) == [("BTC", D1, 42000.123), ("PEPE", D1, 1.23456789e-9)]


@pytest.mark.parametrize("market", ["us", "csi300", "crypto"])
def test_real_panels_are_read_unchanged(real_data, market):
    path = real_data / market / "prices.parquet"
    expected = pl.read_parquet(path).drop("trade_status", "is_st", strict=False)
    expected = expected.cast({pl.selectors.numeric(): pl.Float64})
    assert_frame_equal(read(path).select(expected.columns), expected, check_exact=True)
