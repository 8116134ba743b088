"""What a check says of each file, and that it leaves the home as it was."""

import subprocess
import sys

import pytest
from homes import random_walks

from eigenmart.settings.universe import UniverseSettings
from eigenmart.tasks.ingest import source
from eigenmart.tasks.ingest.understanding import describe_files

SIGNALS = """
import polars as pl
from eigenmart import signal
from helper import NAME

@signal(lookback=0)
def ranked():
    return pl.col(NAME)
"""
FILES = {
    "prices/A.csv": "Datum;Schluss\n15.01.2024;7,5\n16.01.2024;7,6\n",
    "prices/B.csv": "Datum;Schluss\n15.01.2024;8,5\n",
    "prices/rest.csv": "symbol,date,close\nC,2024-01-17,9\n",
    "members.csv": "Ticker,From,To\nA,2024-01-02,\nB,2024-01-03,2024-02-01\n",
    "sectors.csv": "Papper,Sector,Notes\nA,Energy,x\n",
    "scores.csv": "symbol,filed,score\nA,2024-01-15,1\nZ,2024-01-16,2\n",
    "overrides.csv": "symbol,date,close\nA,2024-01-15,7.4\n",
    "renames.csv": "date,old,new\n2024-01-16,Q,A\n2024-01-16,R,\n",
    "fx.csv": "Date,DEXUSEU\n2024-01-15,1.09\n",
    "signals.py": SIGNALS,
    "helper.py": 'NAME = "score"\n',
}
SETTINGS = {name: f"{name}.csv" for name in ("members", "sectors", "overrides", "renames", "fx")} | {
    "prices": "prices",
    "attributes": [{"file": "scores.csv", "max_age": 5}],
    "signals": "signals.py",
    "sectors_columns": {"symbol": "Papper"},
    "fx_columns": {"EURUSD": "DEXUSEU"},
}


@pytest.fixture
def check(tmp_path):
    def describe(files=None, **settings):
        for name, text in (FILES | (files or {})).items():
            (path := tmp_path / "home" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        before = set((tmp_path / "home").rglob("*"))
        reports = describe_files(tmp_path / "home", "u", UniverseSettings(**SETTINGS | settings), tmp_path / "cache")
        assert set((tmp_path / "home").rglob("*")) == before
        return {report.kind: report for report in reports}

    return describe


def test_each_report_gives_the_roles_the_counts_and_the_dates(check):
    reports = check()
    expected = {
        "prices": [
            "prices/A.csv, prices/B.csv:",
            "Datum as date",
            "4 rows from 2024-01-15 to 2024-01-17, for 3 symbols",
        ],
        "members": ["Ticker as symbol, From as start, To as end", "2 spells from 2024-01-02 to 2024-02-01"],
        "sectors": ["Papper as symbol, sector.", "Not used: Notes.", "1 row with no dates, for 1 symbol: A."],
        "attributes": ["filed as known", "Attributes: score.", "2 values from 2024-01-15", "over 5 trading days"],
        "overrides": ["1 correction from 2024-01-15"],
        "renames": ["old as symbol", "1 renaming", "Passed over, as no change of ticker: 1 row."],
        "fx": ["DEXUSEU as EURUSD", "Latest rates: EURUSD 1.09."],
        "signals": ["A run computes ranked"],
    }
    assert {kind: report.error for kind, report in reports.items()} == dict.fromkeys(expected)
    for kind, phrases in expected.items():
        assert [phrase for phrase in phrases if phrase not in " ".join(reports[kind].understood)] == []


def test_one_bad_file_hides_no_other(check):
    bad = {"prices/A.csv": '{"error": 1}', "prices/B.csv": "date,close\n2024-01-15,x1\n", "scores.csv": "a,b\n1,2\n"}
    reports = check(bad, prices=["missing.csv", "prices"], sectors_columns=None)
    assert [kind for kind, report in reports.items() if report.error] == ["prices", "sectors", "attributes"]
    for line, cause in zip(reports["prices"].error.splitlines(), ["does not exist", "is JSON", "line 2"], strict=True):
        assert cause in line
    assert "for 1 symbol: C." in reports["prices"].understood[-1]
    assert '{ file = "scores.csv", max_age = 5, columns = { symbol = "..." } }' in reports["attributes"].error


def test_a_signal_that_reads_no_known_column_is_an_error(check):
    assert "Did you mean score?" in check({"helper.py": 'NAME = "scor"\n'})["signals"].error


def test_yahoo_is_only_named(check):
    reports = check(prices="yahoo", fx="yahoo")
    assert reports["prices"].understood == ["A run downloads the prices from Yahoo."]
    assert not any(report.error for report in reports.values())


def test_the_ingest_that_follows_parses_no_prices_and_keeps_no_cache_in_the_home(desk, tmp_path, monkeypatch):
    desk.prices(random_walks(["A", "B"], 30))
    describe_files(desk.path, desk.path.name, UniverseSettings(**desk.options), tmp_path / "cache")
    with monkeypatch.context() as patch:
        patch.delattr(source, "read_prices")
        desk.night(cache_home=tmp_path / "cache")
    desk.night(cache_home=tmp_path / "cache")
    assert (len(desk.read("prices")), [path.name for path in desk.path.iterdir()]) == (60, ["prices.parquet"])


@pytest.mark.slow
def test_a_check_imports_neither_prefect_nor_yfinance():
    code = "import sys, eigenmart.tasks.ingest.understanding; assert not {'prefect', 'yfinance'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
