"""Price files whose dates, symbols or fields are not where a plain table has them."""

import bz2
import gzip
import lzma
import zipfile
from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest
import xlsxwriter

from eigenmart.errors import UserError
from eigenmart.readers import archives, read_prices, read_sectors

D1, D2, D3 = date(2024, 1, 15), date(2024, 1, 16), date(2024, 1, 17)
SERIES = "date,close\n2024-01-15,1.5\n2024-01-16,2.5\n"


def read(path, **settings):
    return read_prices([path.name], path.parent, **settings)


def closes(files):
    return files.bars.select("symbol", "date", "close").rows()


def workbook(path, sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in enumerate(rows):
                for column, cell in enumerate(row):
                    if str(cell).startswith("#"):
                        sheet.write_formula(i, column, "=A1", None, cell)
                    else:
                        sheet.write(i, column, cell)
    return path


@pytest.mark.parametrize(
    "header",
    [
        ",AAA,,BBB",
        "Date,AAA,Date,BBB",
        "Date,AAA,Date.1,BBB",
        "AAA,,BBB,",
        "AAA,PX_LAST,BBB,PX_LAST",
        "AAA Date,AAA Close,BBB Date,BBB Close",
        "AAA,,BBB,\nDate,PX_LAST,Date,PX_LAST",
        "My prices,,,\n,AAA,,BBB\n,Last Price,,Last Price\nDates,PX_LAST,Dates,PX_LAST",
    ],
)
def test_each_symbol_keeps_its_own_dates(save, header):
    files = read(save(f"{header}\n01/15/2024,1.5,01/16/2024,7.5\n01/16/2024,2.5,01/17/2024,8.5\n01/17/2024,3.5,,\n"))
    assert closes(files) == [("AAA", D1, 1.5), ("AAA", D2, 2.5), ("AAA", D3, 3.5), ("BBB", D2, 7.5), ("BBB", D3, 8.5)]


def test_blocks_with_several_fields_unformatted_dates_and_a_failed_download(save):
    text = (
        "AAA,,,,GONE,,,,BBB,,\nDate,PX_LAST,PX_VOLUME,,Date,PX_LAST,PX_VOLUME,,Date,PX_LAST,PX_VOLUME\n"
        "2024-01-15,1.5,200000000,,#N/A Invalid Security,,,,45307,7.5,9\n"
    )
    assert read(save(text)).bars["symbol", "date", "volume"].rows() == [("AAA", D1, 2e8), ("BBB", D2, 9)]


def test_blocks_may_end_with_their_dates(save):
    text = "A,Date,B,Date,C,Date\n1,2024-01-15,2,2024-01-16,3,2024-01-17\n"
    assert closes(read(save(text))) == [("A", D1, 1), ("B", D2, 2), ("C", D3, 3)]


def test_a_symbol_typed_in_two_ways_is_one_unless_both_trade_on_a_day(save):
    rows = [("ab", D1), ("AB", D2), ("AB", D3), ("BP", D1), ("BP.", D1), ("TpC", D1), ("TPC", D2)]
    files = read(save("symbol,date,close\n" + "".join(f"{symbol},{day},1\n" for symbol, day in rows)))
    assert files.bars["symbol"].to_list() == ["AB", "AB", "AB", "BP", "BP.", "TPC", "TpC"]
    assert [remark.split(": ")[1] for remark in files.remarks] == ["ab as AB.", "BP, BP., TPC, TpC."]


def test_a_second_date_among_the_fields_of_one_symbol_starts_no_block(save):
    text = "open_time,close,close_time,count\n1705276800000,1.5,1705363199999,7\n"
    assert closes(read(save(text))) == [("prices", D1, 1.5)]


@pytest.mark.parametrize(
    ("text", "symbol"),
    [
        ("snapped_at,price,market_cap\n2024-01-15 00:00:00 UTC,1.5,200000000\n2024-01-16 00:00:00 UTC,2.5,2\n", "x"),
        ("Close,Seance\n1.5,15/01/2024\n2.5,16/01/2024\n", "x"),
        ("Period,AAA\n20240115,1.5\n20240116,2.5\n", "AAA"),
        ("ts,close\n1705276800,1.5\n1705363200,2.5\n", "x"),
    ],
)
def test_the_one_column_of_dates_may_have_any_name(save, text, symbol):
    files = read(save(text, "x.csv"))
    assert closes(files) == [(symbol, D1, 1.5), (symbol, D2, 2.5)]
    assert any("the dates are taken from" in remark for remark in files.remarks)


@pytest.mark.parametrize("first", [date(1928, 1, 3), date(1962, 5, 14), date(1969, 12, 29), date(1973, 3, 1)])
@pytest.mark.parametrize(("header", "per_second"), [("time,close", 1), ("time,close", 1000), ("time,AAA", 1)])
def test_unix_times_before_1973(save, first, header, per_second):
    days = [first + timedelta(days=n) for n in range(6)]
    rows = "".join(f"{((day - date(1970, 1, 1)).days * 86400 + 52200) * per_second},1\n" for day in days)
    assert read(save(f"{header}\n{rows}")).bars["date"].to_list() == days


def weekdays(count, first=D1):
    return [day for n in range(2 * count) if (day := first + timedelta(days=n)).weekday() < 5][:count]


def stamped(days, hours, spell=lambda moment: int(moment.timestamp())):
    moments = (datetime(day.year, day.month, day.day, tzinfo=UTC) + timedelta(hours=hours) for day in days)
    return "time,close\n" + "".join(f"{spell(moment)},{1 + n}\n" for n, moment in enumerate(moments))


@pytest.mark.parametrize(
    "text",
    [
        stamped(weekdays(10), -3),
        stamped(weekdays(10), -9, datetime.isoformat),
        stamped(weekdays(10), -5.5),
        stamped(weekdays(10), -7, "{:%Y-%m-%d %H:%M}-05:00".format),
        stamped(weekdays(10), 21),
    ],
    ids=["currency", "Tokyo in UTC", "India in UTC", "New York's evening", "New York's close"],
)
def test_a_bar_is_dated_by_its_session(save, text):
    assert read(save(text)).bars["date"].to_list() == weekdays(10)


def test_other_weeks_keep_their_dates(save):
    sunday_to_thursday = [day - timedelta(days=1) for day in weekdays(10)]
    every_day = [D1 + timedelta(days=n) for n in range(10)]
    at_home = stamped(sunday_to_thursday, 15, "{:%Y-%m-%d %H:%M}+03:00".format)
    for text, days in ((at_home, sunday_to_thursday), (stamped(every_day, 22), every_day)):
        assert read(save(text)).bars["date"].to_list() == days


def test_a_file_of_one_new_session_is_dated_as_the_history_is(save, tmp_path):
    *history, new = weekdays(12)
    save(stamped(history, -3), "old/FX.csv")
    save(stamped([new], -3), "new/FX.csv")
    files = read_prices(["."], tmp_path)
    assert (files.bars["date"].to_list(), files.redated) == ([*history, new], ["FX"])
    assert read_prices(["."], tmp_path, evening_stamps="same day").bars["date"][0] == D1 - timedelta(days=1)
    assert read_prices(["new"], tmp_path, evening_stamps="next day").bars["date"].to_list() == [new]


@pytest.mark.parametrize(("suffix", "compress"), [("gz", gzip.compress), ("bz2", bz2.compress), ("xz", lzma.compress)])
def test_compressed_files(save, tmp_path, suffix, compress):
    save(SERIES, "AAA.csv")
    (path := tmp_path / f"BRK.B.csv.{suffix}").write_bytes(packed := compress(SERIES.encode("utf-16")))
    assert closes(read_prices(["."], tmp_path))[1:] == [("AAA", D2, 2.5), ("BRK.B", D1, 1.5), ("BRK.B", D2, 2.5)]
    path.write_bytes(packed[:-9])
    with pytest.raises(UserError, match=rf"BRK.B.csv.{suffix} cannot be unpacked"):
        read_prices(["."], tmp_path)


def test_a_zip_archive_is_read_as_a_folder_and_nothing_is_passed_over_in_silence(save, tmp_path, monkeypatch):
    pl.DataFrame({"date": [D1], "close": [3.5]}).write_parquet(tmp_path / "BBB.parquet")
    save("", "data/CCC.json")
    with zipfile.ZipFile(tmp_path / "data/all.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("daily/AAA.csv", SERIES)
        archive.write(tmp_path / "BBB.parquet", "BBB.parquet")
        archive.writestr("__MACOSX/._AAA.csv", "\0")
        archive.writestr("terms.pdf", "%PDF")
    files = read_prices(["data"], tmp_path)
    assert closes(files) == [("AAA", D1, 1.5), ("AAA", D2, 2.5), ("BBB", D1, 3.5)]
    assert files.remarks == ["Passed over, as no table of prices: data/CCC.json, data/all.zip/terms.pdf."]
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(UserError, match=r"all\.zip unpacks to over the limit"):
        read_prices(["data"], tmp_path)


def test_a_formulas_error_is_named_and_a_missing_value_is_none(tmp_path):
    rows = [[], [None, "Date", "AAA"], [None, "2024-01-15", 1.5], [None, "2024-01-16", "#N/A"]]
    assert closes(read(workbook(tmp_path / "x.xlsx", {"A": rows}))) == [("AAA", D1, 1.5)]
    with pytest.raises(UserError, match="row 5, column AAA: '#DIV/0!' is not a number"):
        read(workbook(tmp_path / "x.xlsx", {"A": [*rows, [None, "2024-01-17", "#DIV/0!"]]}))
    with pytest.raises(UserError, match="row 2, column symbol: '#REF!'"):
        read(workbook(tmp_path / "x.xlsx", {"A": [["symbol", "date", "close"], ["#REF!", "2024-01-15", 1.5]]}))
    with pytest.raises(UserError, match="row 2, column sector: '#REF!'"):
        read_sectors(workbook(tmp_path / "x.xlsx", {"A": [["symbol", "sector"], ["AAA", "#REF!"]]}))


@pytest.mark.parametrize(
    ("file", "sheets", "symbols"),
    [
        ("AAA", ["Price Data"], ["AAA"]),
        ("AAA", ["EQUITY"], ["AAA"]),
        ("gold", ["Kurse"], ["gold"]),
        ("AAA", ["2023", "2024"], ["AAA"]),
        ("export", ["AAA"], ["AAA"]),
        ("metals", ["Gold", "Silver"], ["Gold", "Silver"]),
    ],
)
def test_whether_the_workbook_or_its_sheets_name_the_symbol(tmp_path, file, sheets, symbols):
    prices = {name: [["Date", "Close"], ["2024-01-15", 1.5]] for name in sheets}
    files = read(workbook(tmp_path / f"{file}.xlsx", {"Notes": [["Pulled on Monday"]], **prices}))
    assert files.bars["symbol"].to_list() == symbols
    assert files.remarks == [f"Skipped, with no prices: {file}.xlsx (sheet Notes)."]


def test_a_sheet_of_dividends_belongs_to_the_prices_beside_it(tmp_path):
    sheets = {"Quotes": [["Date", "Close"], ["2024-01-15", 1.5]], "Paid": [["Date", "Dividend"], ["2024-01-15", 0.1]]}
    assert read(workbook(tmp_path / "AAA.xlsx", sheets)).bars["symbol", "dividend"].rows() == [("AAA", 0.1)]


def test_a_share_keeps_its_symbol_in_any_series_and_its_bond_is_apart(save, tmp_path):
    header = "SYMBOL,SERIES,CLOSE,LAST,TIMESTAMP,\n"
    save(f"{header}AAA,EQ,10.5,10.4,15-JAN-2024,\nAAA,N1,990,990,15-JAN-2024,\n", "a.csv")
    save(f"{header}AAA,BE,10.7,10.6,16-JAN-2024,\n", "b.csv")
    files = read_prices(["."], tmp_path)
    assert closes(files) == [("AAA", D1, 10.5), ("AAA", D2, 10.7), ("AAA.N1", D1, 990)]
    assert "In a.csv, other series than the share are kept apart, as AAA.N1." in files.remarks


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("2024-01-15.csv", {}),
        ("NYSE_20240115.txt", {}),
        ("cm15JAN2024bhav.csv", {}),
        ("full_15012024.csv", {}),
        ("date=2024-01-15/part-0.csv", {}),
        ("2024/01/15.csv", {}),
        ("EQ150124.CSV", {"date_order": "dmy"}),
    ],
)
def test_the_date_may_be_in_the_name_alone(save, tmp_path, name, settings):
    save("SC_CODE,SC_NAME,TIME,CLOSE\n500001,A LTD,15:29:58,1.5\n\nTotal,,,1.5\n", name)
    assert closes(read_prices(["."], tmp_path, **settings)) == [("500001", D1, 1.5)]


def test_one_name_settles_the_order_of_day_and_month_in_the_others(save, tmp_path):
    save("symbol,close\nA,1.5\n", "01022024.csv")
    with pytest.raises(UserError, match=r"01022024\.csv has its date only in its name.*date_order"):
        read_prices(["."], tmp_path)
    save("symbol,close\nA,2.5\n", "31012024.csv")
    assert read_prices(["."], tmp_path).bars["date"].to_list() == [date(2024, 1, 31), date(2024, 2, 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("key,date,tkr,px,qty\n7,2024-01-15,AAA,1.5,9\n7,2024-01-16,AAA,2.5,9\n", "names no closing price.*columns ="),
        ("date,tkr,px\n2024-01-15,AAA,1\n2024-01-15,BBB,2\n2024-01-15,CCC,2\n", "names no closing price"),
        ("secid,date,px\n101,2024-01-15,1.5\n101,2024-01-16,2.5\n", "names no closing price"),
        ("Date,P,RI,MV\n2024-01-15,1.5,100,7\n", "names no closing price"),
        ("Listed,Quoted,Close\n2001-01-01,2024-01-15,1.5\n", 'dates under both Listed and Quoted.*date = "Listed"'),
        ("PERMNO,date,TICKER,PRC\n1,20240115,A,5\n2,20240116,A,9\n", 'line 2 and 3: A is .* symbol = "PERMNO"'),
        ("symbol,date,close\nA,2024-01-15,1\nA,2024-01-16,1\nA,2024-01-15,2\n", "is 1 and 2 in .*, on lines 2 and 4"),
    ],
)
def test_refusals(save, text, message):
    with pytest.raises(UserError, match=message):
        read(save(text))


def test_a_remark_in_capitals_beside_tickers_is_no_symbol(save):
    assert closes(read(save("date,A,Exchange\n2024-01-15,1,NYSE\n2024-01-16,2,NYSE\n"))) == [("A", D1, 1), ("A", D2, 2)]


def test_columns_taken_for_symbols_or_left_unused_are_named(save):
    assert "each column is taken for a symbol: mid, qty." in read(save("date,mid,qty\n2024-01-15,1.5,9\n")).remarks[0]
    header = ",".join(["date", "close", *(f"x{n}" for n in range(20)), "my_adj"])
    (remark,) = read(save(f"{header}\n2024-01-15,1.5{',1' * 21}\n")).remarks
    assert remark.startswith("In prices.csv, columns not used: my_adj, x0, ")


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("tkr,when,mid\nA,2024-01-15,1.5\n", {"symbol": "TKR", "close": "mid"}),
        ("Title,x\nsymbol,date,Close,Close (GBP)\nA,2024-01-15,9,1.5\n", {"close": "Close (GBP)"}),
        ("ticker,Ours,date,Settled,close\nX,A,2024-01-11,2024-01-15,1.5\n", {"symbol": "Ours", "date": "Settled"}),
        ("symbol,date,close,close\nA,2024-01-15,9,1.5\n", {"close": 4}),
        ("x,A,20240115,9,1.5\n", {"symbol": 2, "date": 3, "close": 5}),
        ("code,date,close\n7,2024-01-15,1.5\n", {"symbol": ""}),
        ("Ticker,A,A\n,PX_BID,PX_MID\n2024-01-15,9,1.5\n", {"open": "PX_BID", "close": "PX_MID"}),
    ],
)
def test_the_columns_setting_maps_any_header(save, text, columns):
    assert closes(read(save(text, "A.csv"), columns=columns)) == [("A", D1, 1.5)]


def test_the_columns_setting_serves_frames_spares_other_files_and_names_a_slip(save, tmp_path):
    save(SERIES, "AAA.csv")
    tables = {"quotes": pl.DataFrame({"who": ["B"], "at": [D1], "mid": [3.5]})}
    files = read_prices(["AAA.csv"], tmp_path, tables=tables, columns={"symbol": "who", "close": "mid"})
    assert closes(files)[1:] == [("AAA", D2, 2.5), ("B", D1, 3.5)]
    assert "  Columns: who as symbol, at as date, mid as close." in files.notes
    with pytest.raises(UserError, match=r"`columns` has volume = 'qty', but there is no such column in AAA\.csv"):
        read_prices(["AAA.csv"], tmp_path, columns={"volume": "qty"})
