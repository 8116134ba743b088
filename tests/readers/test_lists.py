from datetime import date

import polars as pl
import pytest
import xlsxwriter

from eigenmart.errors import UserError
from eigenmart.readers import read_holdings, read_members, read_overrides, read_sectors

JAN, FEB = date(2024, 1, 31), date(2024, 2, 1)


def test_members(save):
    text = "My index\n\nTicker;From;To\n000001;31.01.2024;01.02.2024\nNA;01.02.2024;present\n;;\nB;;\nB;;\n"
    assert read_members(save(text)).rows() == [("000001", JAN, FEB), ("NA", FEB, None), ("B", None, None)]


def test_members_need_no_end_column(save):
    members = read_members(save("symbol,start\nA,01/02/2024\n"), date_order="dmy")
    assert members.schema == {"symbol": pl.String, "start": pl.Date, "end": pl.Date}
    assert members.rows() == [("A", FEB, None)]


def test_members_from_parquet(tmp_path):
    members = pl.DataFrame({"symbol": ["A", "B"], "start": [JAN, JAN], "end": [FEB, None]})
    members.write_parquet(tmp_path / "x.parquet")
    assert read_members(tmp_path / "x.parquet").equals(members)


def test_sectors(save):
    text = 'Symbol,Security,Industry,GICS Sector\nA,"Añejo, Inc.",x,Energy\nNA,12" Pipe,x,ENERGY\nA,,x,\nC,,x,n/a\n'
    assert read_sectors(save(text + "Source: my notes\n")).drop("date", "company", "isin").rows() == [
        ("A", "Añejo, Inc.", "Energy", "x"),
        ("NA", '12" Pipe', "Energy", "x"),
        ("C", None, None, "x"),
    ]


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("Industry,Notes", ("Oil", "Oil")),
        ("Sector,Notes", ("Oil", None)),
        ("GICS Sub-Industry,Notes", (None, "Oil")),
        ("Sub-Industry,Industry", ("Other", "Oil")),
        ("GICS Sub-Industry,GICS Sector", ("Other", "Oil")),
    ],
)
def test_which_columns_are_the_sector_and_the_industry(save, header, expected):
    rows = read_sectors(save(f"symbol,{header}\nA,Oil,Other\nB,OIL,Other\n"))
    assert rows.select("sector", "industry").rows() == [expected] * 2


@pytest.mark.parametrize(
    ("header", "columns", "expected"),
    [
        ("Symbol,Company,Notes", None, ("Toyota", "Toyota", None)),
        ("Symbol,Name,Company", None, ("Toyota", "JP36", None)),
        ("Symbol,Company,Company ID", None, ("Toyota", "JP36", None)),
        ("Symbol,Company,ISIN", None, ("Toyota", "Toyota", "JP36")),
        ("Symbol,Notes,ISIN", None, (None, None, "JP36")),
        ("Symbol,Company,Notes", {"company": ""}, ("Toyota", None, None)),
        ("Symbol,Company,Bolag", {"company": "Bolag"}, ("Toyota", "JP36", None)),
    ],
)
def test_which_columns_are_the_name_the_company_and_the_isin(save, header, columns, expected):
    rows = read_sectors(save(f"{header}\nTM,Toyota,JP36\n"), columns=columns)
    assert rows.select("name", "company", "isin").rows() == [expected]


def test_a_company_is_one_in_any_case_and_none_where_it_is_missing_or_in_doubt(save):
    rows = read_sectors(save("symbol,company\nA,Toyota\nB,TOYOTA\nC,n/a\nD,N/A\nE,Honda\nE,Honda Motor\n"))
    assert rows["company"].to_list() == ["Toyota", "Toyota", None, None, None]


def test_isins_that_are_the_symbols_are_not_enough_for_a_sectors_file(save):
    with pytest.raises(UserError, match="has no sector or industry or name or company column"):
        read_sectors(save("ISIN,Grupp\nJP3633400001,Bilar\n"))


def test_overrides(save):
    text = "symbol,date,close,note\n# a, b, c, d, e\nA,2024-01-31,12.5,typo\nA,2024-02-01,Exclude\nB,2024-02-01,,\n"
    assert read_overrides(save(text)).drop("final_return").rows() == [
        ("A", JAN, 12.5, None, "typo"),
        ("A", FEB, None, None, None),
        ("B", FEB, None, None, None),
    ]


def test_overrides_give_splits_with_or_without_a_close_column(save):
    text = "symbol;date;close;split\nA;2024-01-31;;1,5\nB;2024-01-31;;1:10\nC;2024-01-31;7;0\nD;2024-01-31;;\n"
    assert read_overrides(save(text))["close", "split"].rows() == [(None, 1.5), (None, 0.1), (7, None), (None, None)]
    assert read_overrides(save("symbol,date,split\nA,2024-01-31,2\n")).rows() == [("A", JAN, None, 2, None, None)]


def test_overrides_may_be_empty(save):
    overrides = read_overrides(save("symbol,date,close\n"))
    assert overrides.is_empty()
    assert overrides.schema == {
        "symbol": pl.String,
        "date": pl.Date,
        "close": pl.Float64,
        "split": pl.Float64,
        "final_return": pl.Float64,
        "note": pl.String,
    }


def test_each_reader_finds_its_own_sheet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "x.xlsx") as book:
        for header, cell in (("Sector", "Banks"), ("Weight", 0.125)):
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, ["Symbol", header])
            sheet.write_row(1, 0, ["000001", cell])
    assert read_sectors(tmp_path / "x.xlsx").rows() == [("000001", None, None, "Banks", None, None, None)]
    assert read_holdings(tmp_path / "x.xlsx")[0].lines.select("symbol", "weight").rows() == [("000001", 0.125)]


@pytest.mark.parametrize(
    ("reader", "text", "message"),
    [
        (read_members, "", "is empty"),
        (read_members, "symbol,name\nA,a\n", "no start column.*Add or rename"),
        (read_members, "symbol,start\n", "lists no member"),
        (read_members, "symbol,start\nA,soon\n", "line 2, column start: 'soon' is not a date"),
        (read_members, "symbol,start\nA,01/02/2024\n", "date_order"),
        (read_members, "symbol,start,end\nA,2024-02-01,2024-01-31\n", "line 2.*ends before it starts"),
        (read_members, "symbol,start,gone\nA,2024-01-31,2024-02-01\n", "has dates in column gone"),
        (read_sectors, "symbol,sector\nA,Energy\nA,Banks\n", "line 2 and 3 disagree.*Energy and Banks"),
        (read_sectors, "symbol,sector\n,Energy\n", "line 2.*symbol is missing"),
        (read_overrides, "symbol,date\nA,2024-01-31\n", "no close or split or final_return column"),
        (read_overrides, "symbol,date,split\nA,2024-01-31,\n", "line 2.*no split"),
        (read_overrides, "symbol,date,split\nA,2024-01-31,-2\n", "line 2.*no split"),
        (read_overrides, "symbol,date,close,split\nA,2024-01-31,,0\n", "line 2.*no split"),
        (read_overrides, "symbol,date,split\nA,2024-01-31,1.05\n", "line 2.*counted twice"),
        (read_overrides, "symbol,date,close,split\nA,2024-01-31,exclude,2\n", "line 2.*not both"),
        (read_overrides, "symbol,date,split\nA,2024-01-31,2\nA,2024-01-31,3\n", "disagree on the split"),
        (read_overrides, "symbol,date,close\nA,,1\n", "date is missing"),
        (read_overrides, "symbol,date,close\nA,2024-01-31,0\n", "line 2.*no price"),
        (read_overrides, "symbol,date,close\nA,2024-01-31,#N/A\n", "line 2.*no price"),
        (read_overrides, "symbol,date,close\nA,2024-01-31,1\nA,2024-01-31,\n", "disagree.*1.0 and exclude"),
        (read_holdings, "symbol,cost\nA,1\n", "no weight or value or shares column"),
        (read_holdings, "symbol,shares\n", "lists no holding"),
        (read_holdings, "symbol,shares\nA,1\nB,2\n,9\n", "line 4.*symbol is missing"),
        (read_holdings, "symbol,shares\nA,5%\n", "not a number"),
        (read_holdings, "symbol;shares\nA;1.200\n", "decimal"),
        (read_holdings, "symbol,shares,side\nA,1,flat\n", "neither long nor short"),
        (read_holdings, "symbol,shares,date\nA,1,2024-01-31\nB,1,\n", "Date every row"),
        (read_holdings, "symbol,weight\nA,30\nB,20\n", "add up to 50"),
        (read_holdings, "symbol,weight %\nA,0.6\nB,0.4\n", "percentages or fractions"),
    ],
)
def test_refusals_name_the_cause(save, reader, text, message):
    with pytest.raises(UserError, match=message):
        reader(save(text))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UserError, match=r"gone\.csv does not exist"):
        read_sectors(tmp_path / "gone.csv")


def test_real_lists(real_data):
    assert read_members(real_data / "us/sp500_membership.csv").height == 1230
    csi = read_members(real_data / "csi300/membership.csv")
    assert (csi.height, csi["start"].null_count()) == (1225, 4)
    sectors = read_sectors(real_data / "us/sp500_constituents_2024-03.csv")
    assert (sectors.height, sectors["sector"].n_unique(), sectors["industry"].n_unique()) == (503, 11, 125)


def test_a_symbol_with_two_industries_has_none(save):
    rows = read_sectors(save("symbol,sector,industry\nA,Energy,Oil\nA,Energy,Gas\nB,Energy,\nB,Energy,Gas\n"))
    assert rows.select("sector", "industry").rows() == [("Energy", None), ("Energy", "Gas")]
