"""Any table, written in any supported spelling, reads back the same."""

import csv
import io
from datetime import date, timedelta

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from eigenmart.readers import read_prices

HEADERS = [
    ("symbol", "date", "close", "volume"),
    ("<TICKER>", "<DATE>", "<CLOSE>", "<VOL>"),
    ("Ticker ", " Trade Date", "Close/Last", "Vol."),
    ("Symbol", "Datum", "Schlusskurs", "Stücke"),
    ("股票代码", "日期", "收盘价", "成交量"),
]
DATES = ["%Y-%m-%d", "%Y%m%d", "%Y.%m.%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%b %d, %Y", "%d-%b-%Y"]
DATES += ["%Y-%m-%d 00:00:00+09:00", "%Y-%m-%dT23:00:00-05:00"]
# thousands, decimal mark, pattern
NUMBERS = [("", ".", "{}"), (",", ".", "${}"), ("", ",", "{}"), (".", ",", "{} €"), ("\xa0", ",", "{}")]
SYMBOLS = ["AAPL", "NA", "000001", "BRK.B", "^GSPC", "LOW", "NULL", "600519.SH", "BTC-USD", "1E5", "SUM"]


@st.composite
def bars(draw):
    # From the 13th on, so that day and month can be told apart.
    start = draw(st.dates(date(1995, 1, 1), date(2024, 1, 1))).replace(day=13)
    days = [start + timedelta(days=n) for n in range(draw(st.integers(1, 4)))]
    symbols = sorted(draw(st.sets(st.sampled_from(SYMBOLS), min_size=1, max_size=3)))
    cents, volumes = st.integers(1, 10**9), st.integers(1, 10**10)
    return [(symbol, day, draw(cents) / 100, draw(volumes)) for symbol in symbols for day in days]


def lay_out(draw, rows):
    """The header rows, the other rows, and whether volume is among them."""
    form = draw(st.sampled_from(["long", "wide", "two rows"]))
    if form == "long":
        order = draw(st.permutations(range(4)))
        table = [[row[i] for i in order] for row in [draw(st.sampled_from(HEADERS)), *rows]]
        return table[:1], table[1:], True
    symbols = sorted({row[0] for row in rows})
    fields = [2] if form == "wide" else [2, 3]
    days = sorted({row[1] for row in rows})
    body = [[day, *(row[field] for field in fields for row in rows if row[1] == day)] for day in days]
    if form == "wide":
        return [["Date", *symbols]], body, False
    n = len(symbols)
    return [["Price", *["Close"] * n, *["Volume"] * n], ["Ticker", *symbols * 2], ["Date"]], body, True


def write_csv(draw, path, table):
    spelling = draw(st.sampled_from(DATES))
    thousands, mark, pattern = draw(st.sampled_from(NUMBERS))
    marks = str.maketrans({",": thousands, ".": mark})

    def spell(cell):
        if isinstance(cell, date):
            return cell.strftime(spelling)
        if isinstance(cell, float):
            return pattern.format(f"{cell:,.2f}".translate(marks))
        return f"{cell:,}".translate(marks) if isinstance(cell, int) else cell

    text = io.StringIO()
    csv.writer(
        text,
        delimiter=draw(st.sampled_from(",;\t|")),
        lineterminator=draw(st.sampled_from(["\n", "\r\n", "\r"])),
        quoting=draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    ).writerows([map(spell, row) for row in table])
    path.write_bytes(text.getvalue().encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))))


def write_xlsx(path, table):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yy"}) as book:
        sheet = book.add_worksheet()
        for i, row in enumerate(table):
            sheet.write_row(i, 0, row)


@pytest.mark.slow
@settings(derandomize=True, max_examples=250, deadline=None, database=None)
@given(rows=bars(), data=st.data())
def test_any_spelling_reads_back_the_same(tmp_path_factory, rows, data):
    draw = data.draw
    header, body, has_volume = lay_out(draw, rows)
    body = draw(st.permutations(body + body[: draw(st.integers(0, 1))]))
    path = tmp_path_factory.mktemp("spelling") / draw(st.sampled_from(["x.csv", "x.txt", "x.xlsx", "x.parquet"]))
    if path.suffix == ".parquet":
        names = (
            header[0] if len(header) == 1 else ["Date", *map(str, zip(*(row[1:] for row in header[:2]), strict=True))]
        )
        pl.DataFrame(body, names, orient="row").write_parquet(path)
    else:
        title = draw(st.sampled_from([[], [["Prices, as exported"], []], [["Exported", "2024-03-01"]]]))
        body.insert(draw(st.integers(0, len(body))), [])
        table = title + header + body
        write_xlsx(path, table) if path.suffix == ".xlsx" else write_csv(draw, path, table)

    read = read_prices([path.name], path.parent).bars.select("symbol", "date", "close", "volume")
    assert read.rows() == [(*row[:3], row[3] if has_volume else None) for row in rows]
