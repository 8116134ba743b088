"""A signal that hangs or ends its process costs the night nothing else, and the run can still be stopped."""

import signal
import subprocess

import psutil
import pytest
from homes import assert_same_tables, built_once, copy_of, random_walks, wait_for
from processes import has_ended

from eigenmart.user_code import signal_runner
from eigenmart.warehouse.lock import is_locked

pytestmark = pytest.mark.slow

BARS = random_walks(list("ABCDEFGH"), 140)
DAYS = BARS["date"].unique().sort().to_list()
SETTINGS = """
    [universes.u]
    prices = "prices.parquet"
    features = {windows = [5], horizons = [1]}
    portfolios.strategies = []
"""
# The function runs what a file says, so that an accident changes no formula.
SIGNALS = """
from pathlib import Path
import polars as pl
from eigenmart import signal

def unruly(values, accident=Path(__file__).with_name("accident.py")):
    exec(accident.read_text())
    return values

@signal(lookback=0)
def bad():
    return pl.col("level").map_batches(unruly, pl.Float64)

@signal(lookback=0)
def reader():
    return -pl.col("bad")

@signal(lookback=5)
def good():
    return pl.col("level").pct_change(5)
"""
HANG = "sum(range(10**15))"  # This never lets go of the GIL.


def limited(home, seconds):
    return home.settings(f'{SETTINGS}signals = "signals.py"\nsignal_time_limit = {seconds}')


@pytest.fixture
def home(tmp_path):
    def build(home):
        home.write("prices.parquet", BARS).write("signals.py", SIGNALS).write("accident.py", "")
        limited(home, 3600).run(DAYS[130])

    return copy_of(built_once("unruly", build), tmp_path / "home")


@pytest.mark.parametrize(
    ("accident", "cause"),
    [(HANG, "was stopped at the time limit of 5 s"), ("import os; os._exit(0)", "exited with code 0")],
)
def test_the_night_ends_as_it_does_for_a_signal_that_raises(home, tmp_path, accident, cause):
    raising = copy_of(home, tmp_path / "raising")
    raising.write("accident.py", "1 / 0").run()
    run = limited(home, 5).write("accident.py", accident).command("run")
    assert run.returncode == 3
    assert f"signals.py, line 10: the signal bad is left out. It {cause}." in run.stdout
    assert set(home.sql("from signals")["signal"]) == {"good"}
    tables = [own.tables() for own in (home, raising)]
    for own in tables:
        own["signal_definitions"] = own["signal_definitions"].drop("error", "digest")
    assert_same_tables(*tables)
    assert home.write("accident.py", "").night().status == "completed"


def test_a_hang_at_import_fails_the_file_alone_in_a_run_and_in_a_check(home):
    night = limited(home, 2).write("signals.py", SIGNALS + HANG).night()
    assert night.status == "partial"
    assert "Every signal is left out. signals.py was stopped at the time limit of 2 s." in night.error
    assert home.sql("select max(date) from features").item() == DAYS[-1]
    check = home.command("check")
    assert check.returncode != 0
    assert "signals.py was stopped at the time limit of 2 s." in check.stdout


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_a_run_with_a_hanging_signal_can_be_stopped_and_leaves_no_child(home, stop):
    pid_file = home.path / "pid"
    home.write("accident.py", f"import os; Path({str(pid_file)!r}).write_text(str(os.getpid())); {HANG}")
    with subprocess.Popen(home.argv("run")) as run:
        try:
            child = int(wait_for(lambda: pid_file.exists() and pid_file.read_text()))
            assert not [file for file in psutil.Process(child).open_files() if "releases" in file.path]
            run.send_signal(stop)
            assert run.wait(180) != 0
        finally:
            run.kill()
    assert not is_locked(home.path)
    wait_for(lambda: has_ended(child))


def test_a_universe_without_signals_starts_no_child(home, monkeypatch):
    monkeypatch.delattr(signal_runner, "ChildProcess")
    assert home.settings(SETTINGS).night().status == "completed"
    assert home.sql("from signals").is_empty()
