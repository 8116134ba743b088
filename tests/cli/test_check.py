"""`eigenmart check` reads every file, judges as a run would, and writes nothing."""

import json
import subprocess
import sys

import pytest
import small

from eigenmart.cli.check import print_check

pytestmark = pytest.mark.slow

CLOSES = dict(small.BARS.filter(date=small.LAST_DAY).select("symbol", "close").iter_rows())
BOOK = f"Ticker,Qty,Market Value\nA,100,{100 * CLOSES['A']:.2f}\nCash,,{10_000 - 100 * CLOSES['A']:.2f}\nTotal,,10000\n"
MORE = 'sectors = "sectors.csv"\nholdings = "book.csv"'


def contents(home):
    return {path: path.read_bytes() if path.is_file() else None for path in home.path.rglob("*")}


def findings(home, capsys):
    capsys.readouterr()
    is_well = print_check(home.path, "json")
    return is_well, {own["subject"]: own for own in json.loads(capsys.readouterr().out)}


def test_a_sound_home_is_described_without_prefect_and_without_a_write(home):
    small.prepare(home, more=MORE).write("book.csv", BOOK).write("sectors.csv", "Ticker,GICS Sector\nA,Mills\n")
    before = contents(home)
    program = "import sys; from eigenmart.cli.commands import app; app(standalone_mode=False); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", program, "check", "--home", home.path], capture_output=True, text=True)
    for text in (
        "u, sectors, sectors.csv: ok",
        "u, book holdings, book.csv: ok",
        "'Market Value' as value",
        "Its net value is 10,000.00",
        "stated totals (1)",
        "A run would refuse no file.",
    ):
        assert text in done.stdout, done.stderr
    assert "prefect" not in done.stdout.split()
    assert contents(home) == before


def test_every_bad_file_is_named_at_once_with_what_to_set(home, capsys):
    small.prepare(home, more=MORE).write("book.csv", "Kod,Stk\nA,1\n").write("sectors.csv", "Kod,Bransch\nA,Mills\n")
    is_well, found = findings(home, capsys)
    assert not is_well
    assert [own["status"] for own in found.values()] == ["ok", "refused", "refused"]
    assert "sectors_columns = {" in found["sectors"]["lines"][-1]
    assert "columns = { symbol =" in found["book holdings"]["lines"][-1]
    assert home.command("check").returncode == 1


def test_it_knows_what_only_the_stored_nights_can_tell(built, capsys):
    small.prepare(built, more='holdings = "book.csv"').write("book.csv", "symbol,shares\nA,100\nB,100\nCash,500\n")
    built.run(small.NIGHTS[-1])
    before = contents(built.write("book.csv", "symbol,shares\nA,100\n"))
    assert "nearly all of B, Cash" in findings(built, capsys)[1]["book holdings"]["lines"][-1]
    assert contents(built) == before
    built.write("prices.csv", small.BARS.group_by("symbol").tail(30))
    assert "of the stored history is gone" in findings(built, capsys)[1]["the files together"]["lines"][0]
