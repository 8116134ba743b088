import csv
import io
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from homes import copy_of
from toy_warehouse import names, readings, toy_fixture  # noqa: F401

from eigenmart.cli.query import TABLE_ROWS, print_query
from eigenmart.errors import UserError

PROGRAM = (
    "import sys, pathlib; from eigenmart.cli.query import print_query;"
    "print_query(pathlib.Path(sys.argv[1]), *sys.argv[2:]);"
    "print(*sys.modules, file=open(sys.argv[1] + '/modules', 'w'))"
)
# Fails if it is read to the end. An endless query would show the same, by filling the machine's memory.
LONG_QUERY = "select if(range < 5e6, range, error('read too far')) as range from range(6000000)"


@pytest.fixture
def ask(toy, capsys):
    toy.publish(readings=readings([1, -2.5]), names=names("=cmd()", "Nestlé, S.A."))

    def ask(query, output="table"):
        print_query(toy.path, query, output)
        return capsys.readouterr().out

    return ask


def parse(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def test_table_aligns_and_rounds_for_reading(ask):
    query = "select symbol, value / 3 as third, 1234567.891::double as big, null as gap from readings order by 1"
    assert [line.split() for line in ask(query).splitlines()][2:] == [
        ["A", "0.333333", "1234567.89", "NULL"],
        ["B", "-0.833333", "1234567.89", "NULL"],
    ]
    assert ask("select symbol, value from readings order by 1").endswith("A           1\nB        -2.5\n")


def test_table_says_when_it_cuts_rows_or_has_none(ask):
    assert "Only the first" not in ask(f"from range({TABLE_ROWS})")
    assert ask(LONG_QUERY).splitlines()[-1].startswith(f"Only the first {TABLE_ROWS} rows")
    assert ask("from range(0)").endswith("No rows.\n")


@pytest.mark.parametrize("is_terminal", [False, True])
def test_table_hides_no_column(ask, monkeypatch, is_terminal):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
    monkeypatch.setenv("COLUMNS", "80")
    text = ask("select " + ", ".join(f"'value_{n}' as column_{n}" for n in range(40)))
    assert {f"{word}_{n}" for word in ("value", "column") for n in range(40)} <= set(text.split())
    assert (max(map(len, text.splitlines())) <= 80) == is_terminal


def test_table_does_not_pass_escape_codes_to_the_terminal(ask):
    assert r"\x1b[2J" in ask("select chr(27) || '[2J' as name")


def test_csv_and_json_are_complete_ordered_and_exact(ask):
    query = "select range as n, range / 7 as x from range(30000) order by n desc"
    expected = [(n, n / 7) for n in reversed(range(30000))]
    assert [(int(n), float(x)) for n, x in parse(ask(query, "csv"))[1:]] == expected
    assert [(row["n"], row["x"]) for row in json.loads(ask(query, "json"))] == expected
    assert ask("from range(0)", "csv") == "range\n"
    assert json.loads(ask("from range(0)", "json")) == []


def test_csv_keeps_formulas_as_text_and_numbers_as_numbers(ask):
    query = """select '=1+1' as "=a", '+x', '-x', '@x', ' =x', e'\\tx', e'a\\r=x', 'a-b', -1.5, -2, -1e-9::double"""
    header, row = parse(ask(query, "csv"))
    assert header[0] == "'=a"
    assert row == ["'=1+1", "'+x", "'-x", "'@x", "' =x", "'\tx", "a\r=x", "a-b", "-1.5", "-2", "-1e-09"]
    assert parse(ask("pivot names on name using count(*) group by universe", "csv"))[0][1:] == [
        "'=cmd()",
        "Nestlé, S.A.",
    ]


def test_json_is_strict_and_typed(ask):
    query = "select name, 'nan'::double as x, ['inf'::double] as x, 1.50 as y, date '2024-01-02' as day, 'NaN' as word"
    assert json.loads(ask(f"{query} from names where symbol = 'A'", "json")) == [
        {"name": "=cmd()", "x": None, "x_1": [None], "y": 1.5, "day": "2024-01-02", "word": "NaN"}
    ]


def test_every_kind_of_read_works(ask):
    for query, expected in {
        "show tables": "totals",
        "describe readings": "scaled",
        "summarize readings": "-2.5",
        "explain select * from readings": "readings",
        "-- a comment\nfrom readings_at(1); -- another": "2024-01-01",
        "select now()::date = current_date as yes, now()": "true",
    }.items():
        for output in ("table", "csv", "json"):
            assert expected in ask(query, output)


def test_mistakes_are_user_errors_and_print_nothing(ask, capsys):
    for query, message in {
        "from reading": 'Did you mean "readings"',
        "selec 1": "syntax error",
        "": "Give one query",
        "select 1; select 2": "Give one query",
        "from readings_at(9)": "Run 9 is unknown",
        "select name::integer from names": "Conversion Error",
    }.items():
        for output in ("table", "csv", "json"):
            with pytest.raises(UserError, match=message):
                ask(query, output)
    assert capsys.readouterr().out == ""


def test_a_query_touches_no_file(ask, toy, tmp_path):
    release, other = (toy.path / "warehouse.duckdb").resolve(), tmp_path / "other.csv"
    other.write_text("a\n1\n")
    before = release.read_bytes()
    for query in (
        "delete from history.readings",
        f"from '{other}'",
        f"from read_text('{other}')",
        f"copy names to '{other}'",
        f"copy names to '{release}' (use_tmp_file false)",
        f"explain analyze copy names to '{release}' (use_tmp_file false)",
        f"copy (pivot names on name) to '{release}' (use_tmp_file false)",
        f"attach '{tmp_path}/new.duckdb'",
        "set enable_external_access = true",
    ):
        with pytest.raises(UserError, match=r"read-only|only the warehouse"):
            ask(query)
    assert (release.read_bytes(), other.read_text()) == (before, "a\n1\n")


def test_no_warehouse_yet(tmp_path):
    with pytest.raises(UserError, match="eigenmart run"):
        print_query(tmp_path, "select 1", "table")


def test_rows_stream_and_a_closed_pipe_is_quiet_and_nothing_heavy_is_imported(toy):
    command = [sys.executable, "-c", PROGRAM, toy.publish().path, LONG_QUERY, "csv"]
    environment = os.environ | {"PYTHONUNBUFFERED": ""}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=environment) as process:
        assert process.stdout.readline() == b"range\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait(60)) == (b"", 0)
    imported = set((toy.path / "modules").read_text().split())
    assert not imported & {"numpy", "pandas", "polars", "pyarrow", "prefect", "pydantic", "rich"}


@pytest.mark.slow
def test_an_account_that_may_only_read_can_run_a_query_that_spills(built):
    script = """
import os, pathlib, sys
from eigenmart.cli import query
from eigenmart.cli.query import print_query, sandbox

home = pathlib.Path(sys.argv[1])
print_query(home, "select 1", "csv")  # imports what it needs while it still may
query.sandbox = lambda connection: sandbox(connection.execute("set memory_limit = '80MB'; set threads = 1"))
if os.geteuid() == 0:
    from eigenmart.warehouse import connections
    connections._private_folder.cache_clear()
    os.setuid(65534)
print_query(home, "select count(*) from (select distinct md5(range::varchar) from range(3000000))", "csv")
"""
    with tempfile.TemporaryDirectory() as folder:
        copy_of(built, Path(folder))
        subprocess.run(["chmod", "-R", "a=rX", folder], check=True)
        done = subprocess.run([sys.executable, "-c", script, folder], cwd=folder, capture_output=True, text=True)
    assert done.stdout.split()[-1] == "3000000", done.stderr
