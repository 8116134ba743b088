"""Small files give the detection of their encoding little to go on."""

import pytest

from eigenmart.readers.grids import open_grids

ROW = "\n2024-01-15,1.5,700\n"


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "symbol,value\nA,£1\n"),
        ("cp1252", "Symbol,Shares,Value\r\nALDR,100,£2736.00\r\nBRCH,50,£1896.00\r\n"),
        ("cp1252", "Investment,Symbol,Qty,Price,Market Value £,Book Cost £\nAlder,ALDR,10,£27.36,£273.60,£250.00\n"),
        ("cp1252", "Date,Close\n" + "".join(f"2024-01-{day},£{day}.50\n" for day in range(10, 30))),
        ("cp1252", "Symbol,Value\nA,€12\n"),
        ("cp1252", "Symbol,Value\nVOD.L,£1000\n"),
        ("cp1252", "Date,Price £,Volume\n2024-01-15,37.40,5\n2024-01-16,37.50,7\n"),
        ("cp1252", "Name,Value\nRolls-Royce,£452.07\nNestlé,£81.13\nTesco plc,£67.14\nRolls-Royce,£68.42\n"),
        ("cp1251", f"Дата,Цена,Объём{ROW}"),
        ("cp1254", f"Tarih,Şimdi,Yüksek,Düşük{ROW}"),
        ("gbk", f"日期,收盘,成交量{ROW}"),
        ("big5", f"日期,收盤價,成交量{ROW}"),
        ("shift_jis", f"日付,終値,出来高{ROW}"),
        ("euc_kr", f"날짜,종가,거래량{ROW}"),
        ("utf-16", f"Date,Close (£),Volume{ROW}"),
        ("utf-16-le", f"Date,Close (£),Volume{ROW}"),
    ],
)
def test_the_cells_are_those_that_were_saved(save, encoding, text):
    [grid] = open_grids(save(text, encoding=encoding))
    assert grid.top == [line.split(",") for line in text.splitlines()]
