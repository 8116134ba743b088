"""Files that hold no plain table are named for what they are, and odd quoting reads like a clean file."""

import zipfile

import pytest

from eigenmart.errors import UserError
from eigenmart.readers import read_holdings, read_prices, read_sectors

XML = '<?xml version="1.0"?>\n'
SECTORS = "symbol,sector\nA,Energy\n"


def read_price_file(path):
    return read_prices([path.name], path.parent)


@pytest.mark.parametrize("reader", [read_price_file, read_sectors, read_holdings])
@pytest.mark.parametrize(
    ("name", "text", "encoding", "what"),
    [
        ("a.qfx", "OFXHEADER:100\nDATA:OFXSGML\n\n<OFX><CODE>0</OFX>", "ascii", "an OFX or QFX statement"),
        ("a.csv", XML + '<?OFX OFXHEADER="200"?><OFX></OFX>', "utf-8-sig", "an OFX or QFX statement"),
        ("a.xml", XML + '<Report><Position symbol="A"/></Report>', "utf-16", "an XML document"),
        ("a.parquet", '\n<Report>\n<Position symbol="A"/></Report>', "utf-8", "an XML document"),
        ("a.xls", XML + "<Workbook><Table></Table></Workbook>", "utf-8", "a workbook in Excel's XML"),
        ("a.xls", "<table><tr><td>symbol</td></tr></table>", "utf-8", "an HTML page"),
        ("a.csv", "<!DOCTYPE html>\n<html><body>Too many requests</body></html>", "utf-8", "an HTML page"),
        ("a.txt", '[\n {"symbol": "A", "close": 1}]', "utf-8", "JSON"),
        ("a.xlsx", "%PDF-1.7\n", "ascii", "a PDF document"),
    ],
)
def test_the_refusal_names_the_format_and_what_to_export(save, reader, name, text, encoding, what):
    with pytest.raises(UserError, match=f"{name} is {what}.*CSV"):
        reader(save(text, name, encoding))


@pytest.mark.parametrize("start", ["<TICKER>\t<DATE>\t<CLOSE>", "[Daily export]\nsymbol\tdate\tclose"])
def test_a_table_that_starts_with_a_bracket_is_still_a_table(save, start):
    assert read_price_file(save(f"{start}\nA\t2024-01-15\t7.5\n")).bars["close"].to_list() == [7.5]


def test_a_description_beside_the_table_in_an_archive_is_passed_over(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("datapackage.json", '{"name": "sectors"}')
        archive.writestr("sectors.csv", SECTORS)
    assert read_sectors(tmp_path / "a.zip")["sector"].to_list() == ["Energy"]


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("ending", ["\r\n", ""])
def test_spaces_after_closing_quotes_read_like_a_clean_file(save, separator, ending):
    name = f'Alder "A" {separator} Mills'
    rows = ["symbol|name|sector ", '"A" |"' + name.replace('"', '""') + '"  |"Energy" ', '"B"|"Birch"|"" ']
    path = save("\r\n".join(rows).replace("|", separator) + ending)
    assert read_sectors(path).select("symbol", "name", "sector").rows() == [("A", name, "Energy"), ("B", "Birch", None)]


@pytest.mark.parametrize("pattern", [".", "**/*.csv", "*", "*/*/*.csv", "{home}"])
def test_kept_positions_files_are_never_prices(save, tmp_path, pattern):
    save("symbol,date,close\nA,2024-01-15,7.5\n", "data/kept/a.csv")
    save("symbol,date,price,shares\nHELD,2024-01-15,9,100\n", "kept/fund/positions.csv")
    read = read_prices([pattern.format(home=tmp_path)], tmp_path)
    assert (read.bars["symbol"].to_list(), read.remarks) == (["A"], [])
    with pytest.raises(UserError, match="Move the prices"):
        read_prices(["kept"], tmp_path)
