"""What a statement's lines are, and which day they describe. Their values are tested with ingest."""

from datetime import date

import polars as pl
import pytest
import xlsxwriter

from eigenmart.errors import UserError
from eigenmart.readers import holdings
from eigenmart.readers.holdings.layout import Layout

JAN, FEB = date(2024, 1, 31), date(2024, 2, 1)


def read_holdings(path, priced=(), **layout):
    """The one reading of a file that leaves nothing open."""
    [statement] = holdings.read_holdings(path, Layout(**layout), priced)
    assert not statement.doubts
    return statement


@pytest.mark.parametrize(
    ("text", "unit", "amounts"),
    [
        ("symbol,weight\nA,5%\nSUM,(7%)\nTotal,-2%\n", "weight", [0.05, -0.07]),
        ("symbol,weight\nA,0.625\nSUM,-0.375\n", "weight", [0.625, -0.375]),
        ("symbol,weight\nA,60\nSUM,39.94\n", "weight", [0.6, 0.3994]),
        ("Ticker;Weight (%)\nA;60,5\nSUM;39,5\n;100\n", "weight", [0.605, 0.395]),
        ('Symbol,Qty\nA,100\nSUM,"(1,200)"\nA,50\n', "shares", [100, -1200, 50]),
        ('Name,Symbol,Qty,Market Value\na,A,1,"$1,200.50"\ns,SUM,-1,-$2.5K\nTotal,,,7\n', "value", [1200.5, -2500]),
        ("symbol,weight,shares,side\nA,,10,Long\nSUM,,20,Short\n", "shares", [10, -20]),
        ("symbol,weight,value\n,%,USD\nA,5%,1\n", "weight", [0.05]),
        ("symbol,shares\nNA,1\nsymbol,shares\nB,2\nB Total,2\nSource: a broker\n", "shares", [1, 2]),
    ],
)
def test_amounts(save, text, unit, amounts):
    statement = read_holdings(save(text))
    assert statement.unit == unit
    assert statement.lines[unit].to_list() == pytest.approx(amounts)


def test_a_sheet_stores_a_percentage_as_a_fraction(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "x.xlsx") as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([["Symbol", "% of Account"], ["A", 0.6], ["B", 0.4]]):
            sheet.write_row(row, 0, cells)
    assert read_holdings(tmp_path / "x.xlsx").lines["weight"].to_list() == [0.6, 0.4]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ("CASH,,,,900", "cash"),
        ("CASH,Pathward Financial,,10,900", "security"),
        ("USD,ProShares Ultra Semiconductors,,10,900", "security"),
        ("NOK,,,,900", "security"),
        ("NOK,Krone,Cash,9000,900", "cash"),
        ("COWZ,Pacer US Cash Cows 100,ETF,20,900", "security"),
        ("SGOV,Treasury Bond ETF,Cash and Equivalents,9,900", "security"),
        ("TTTXX,Treasury Trust,,900,900", "cash"),
        (",GOVT INSTL 8035,,900,900", "cash"),
        (",Total Return Swap on A,,,900", "other"),
        ("--,Private placement,,3,900", "other"),
        ("A,Warrants,Warrant,3,900", "other"),
        ("ESZ4,E-mini,Futures,3,900", "future"),
    ],
)
def test_what_a_line_is(save, cells, kind):
    lines = read_holdings(save(f"symbol,name,asset class,shares,value\nB,Birch,Equity,1,5\n{cells}\n")).lines
    assert lines["kind"].to_list() == ["security", kind]


@pytest.mark.parametrize(
    "symbol",
    [
        "AAPL  240719P00200000",
        "AAPL240719P00200000",
        " -AAPL240719P200",
        "AAPL 07/19/2024 200.00 P",
        "AAPL 19JUL24 200 P",
        "AAPL US 07/19/24 P200 Equity",
        "AAPL Jul 19 '24 $200 Put",
    ],
)
def test_an_option_by_its_name(save, symbol):
    lines = read_holdings(save(f"symbol,qty,delta\n{symbol},-3,0.4\n")).lines
    terms = lines.select("kind", "underlying", "strike", "multiplier", "delta")
    assert terms.rows() == [("option", "AAPL", 200, 100, -0.4)]


def test_an_option_by_its_columns(save):
    text = "symbol,qty,put/call,strike,expiry,mult,position delta\nA,5,,,,,\nA,-2,Call,30,DEC24,10,-12\n"
    terms = read_holdings(save(text)).lines.select("symbol", "underlying", "delta")
    assert terms.rows() == [("A", "A", None), ("A DEC24 30.0 C option", "A", 0.6)]


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("as of,symbol,shares\n2024-01-31,A,1\n2024-02-01,B,4\n", [JAN, FEB]),
        ("date,symbol,shares\n2024-01-31,A,1\n2024-02-01,A,4\n", [JAN, FEB]),
        ("date,symbol,weight\n2024-01-31,A,1\n2024-02-01,B,1\n", [JAN, FEB]),
        ("date,symbol,weight\n2024-01-31,A,0.6\n2024-02-01,B,0.4\n", [None, None]),
        ("date,symbol,weight\n2024-01-31,A,.5\n2024-01-31,B,-.5\n2024-02-01,C,.3\n", [JAN, JAN, FEB]),
        ("symbol,weight\nA,1\n\nPrices as of 2024-01-31\n", [None]),
        ("symbol,shares,purchase date\nA,1,2024-01-31\nA,1,\n", [None, None]),
        ("purchase date,symbol,shares\n2024-01-31,A,1\n2024-02-01,A,4\n", [None, None]),
        ("date,symbol,shares,cost\n2024-01-31,A,1,5\n2024-01-31,B,1,5\n2024-02-01,C,4,5\n", [None] * 3),
        ("as of,account,symbol,shares\n2024-01-31,X,A,1\n2024-02-01,Y,A,4\n", [FEB, FEB]),
        ('Holdings as of,"Jan 31, 2024"\nInception Date,"May 15, 2000"\nsymbol,shares\nA,1\n', [JAN]),
        ("Positions as of 01/02/2024\nsymbol,shares\nA,1\n", [None]),
        ("As of 2024-01-31\nsymbol,shares\nA,1\nAs of 2024-02-01\nsymbol,shares\nA,2\n", [JAN, FEB]),
    ],
)
def test_which_dates_are_those_of_snapshots(save, text, days):
    assert read_holdings(save(text)).lines["date"].to_list() == days


def test_a_strategy_above_its_legs_is_not_counted_again(save):
    text = "symbol,name,qty,value\nA240719C21,A Covered Stock,1,1843.5\nA,,100,1891\nA240719C00021000,,-1,-47.5\n"
    assert read_holdings(save(text)).lines["value"].to_list() == [1891, -47.5]


def test_tickers_in_brackets_after_the_names(save):
    text = "symbol,value\nAlder Index Fund (ALDRX),1\nBirch Bond Fund (BRCHX),2\nAll Investments,3\n"
    assert read_holdings(save(text)).lines["symbol"].to_list() == ["ALDRX", "BRCHX"]


def test_any_layout_can_be_mapped(save):
    lines = read_holdings(save("Kod,Antal,Value\nA,5,7\n"), columns={"symbol": "kod", "shares": 2, "value": ""}).lines
    assert lines.select("symbol", "shares", "value").rows() == [("A", 5, None)]


def test_parquet(tmp_path):
    rows = pl.DataFrame({"symbol": [7203.0], "date": [JAN], "shares": [1.234]})
    rows.write_parquet(tmp_path / "x.parquet")
    lines = read_holdings(tmp_path / "x.parquet", decimal=",").lines
    assert lines.select("symbol", "date", "shares").rows() == [("7203", JAN, 1.234)]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("symbol,action,shares\nA,Buy,1\nA,Sell,1\n", {}, "so it lists trades"),
        ("symbol,value\nA,1\nB,1,200\n", {}, "line 3 has more cells"),
        ("symbol,value\nA,1\n\nsymbol,qty\nA,3\n", {}, "line 2 and 5 list A in two tables"),
        ("symbol,value\nCASH,1\n", {"priced": ["CASH"]}, "line 2.*may be cash, or the stock"),
        ("symbol,qty,delta\nA240719C20,3,55\n", {}, "line 2.*between -1 and 1"),
        ("account,symbol,value\nX,A,1\nY,A,1\n", {"account": "Z"}, "has X, Y"),
        ("symbol,value\nA,1\n", {"columns": {"shares": "Antal"}}, "no such column"),
    ],
)
def test_what_is_in_doubt_is_refused(save, text, options, cause):
    with pytest.raises(UserError, match=cause):
        read_holdings(save(text), **options)


def test_a_book_that_grows_from_one_position_is_no_list_of_purchases(save):
    rows = "".join(f"2024-01-0{day},A,1\n" for day in (2, 3, 4, 5))
    assert read_holdings(save(f"date,symbol,value\n{rows}2024-01-05,B,1\n")).lines["date"].n_unique() == 4
