"""Whatever a signal does to its process, it fails alone."""

import os
import pickle
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from homes import wait_for
from processes import has_ended

from eigenmart.errors import UserError
from eigenmart.signals.evaluation import Histories
from eigenmart.user_code.signal_runner import SignalRunner

pytestmark = pytest.mark.slow

LEVELS = np.arange(1.0, 41)
HISTORIES = Histories(pl.DataFrame({"symbol": "A", "date": range(40), "level": LEVELS}), np.zeros(40, dtype=int))
HEAD = """
import ctypes, multiprocessing, os, subprocess, sys, time
import polars as pl
from eigenmart import signal

level = pl.col("level")
with open(__file__ + ".pids", "a") as pids:
    print(os.getpid(), file=pids)
"""
ACCIDENTS = {
    "sum(range(10**15))": "was stopped at the time limit of 3 s",  # This never lets go of the GIL.
    "os._exit(0)": "exited with code 0",
    "os.kill(os.getpid(), 9)": "was killed by SIGKILL, most likely for lack of memory",
    "ctypes.string_at(0)": "was killed by SIGSEGV",
}


def formula(name, body):
    return f"@signal(lookback=0)\ndef {name}():\n    return {body}\n"


def mapped(name, body):
    return formula(name, f"level.map_batches(lambda x: {body}, pl.Float64)")


def between_good_ones(text):
    return formula("first", "level") + mapped("second", "2 * x") + text + formula("last", "3 * level")


@pytest.fixture
def read(tmp_path):
    """Returns a function that gives a new runner, and the entries that it has read from the text."""
    with ExitStack() as stack:

        def read(text):
            (tmp_path / "signals.py").write_text(HEAD + text)
            runner = stack.enter_context(closing(SignalRunner(3)))
            return runner, {entry.name: entry for entry in runner.read(tmp_path / "signals.py", "signals.py")}

        yield read


def first_values(runner, entries):
    """Returns each signal's value at a level of 1, or its fault."""
    signals = [entry.signal for entry in entries.values() if entry.signal]
    results = zip(signals, runner.values(HISTORIES, signals, True), strict=True)
    found = {signal.name: result if isinstance(result, str) else result[0] for signal, result in results}
    return {name: entry.fault or found[name] for name, entry in entries.items()}


def children(tmp_path):
    return list(map(int, (tmp_path / "signals.py.pids").read_text().split()))


def test_one_child_does_all_of_the_work_and_ends_when_it_is_closed(read, tmp_path):
    runner, entries = read(between_good_ones(mapped("raises", "1 / 0")))
    for _ in range(2):
        found = first_values(runner, entries)
        assert found.pop("raises").startswith("raises ZeroDivisionError")
        assert found == {"first": 1, "second": 2, "last": 3}
    runner.close()
    (child,) = children(tmp_path)
    assert child != os.getpid()
    assert has_ended(child)


@pytest.mark.parametrize("accident", ACCIDENTS)
@pytest.mark.parametrize("write", [formula, mapped])
def test_an_accident_in_building_or_computing_fails_one_signal_and_costs_one_child(read, tmp_path, write, accident):
    runner, entries = read(between_good_ones(write("bad", accident)))
    for _ in range(2):
        found = first_values(runner, entries)
        assert found.pop("bad").startswith(ACCIDENTS[accident])
        assert found == {"first": 1, "second": 2, "last": 3}
    assert len(children(tmp_path)) == 2


@pytest.mark.parametrize("accident", ACCIDENTS)
def test_an_accident_in_a_helpers_import_fails_the_file(read, tmp_path, accident):
    (tmp_path / "helper.py").write_text(f"import ctypes, os\n{accident}")
    with pytest.raises(UserError, match=f"^signals.py {ACCIDENTS[accident]}"):
        read(formula("good", "level") + "import helper")
    assert list(map(has_ended, children(tmp_path))) == [True]


def test_an_endless_loop_of_signals_fails_the_file(read):
    with pytest.raises(UserError, match=r"^signals\.py was stopped at the time limit"):
        read("while True:\n    signal(lookback=0)(lambda: level)\n    time.sleep(0.001)")


def test_an_accident_in_the_test_for_looking_ahead_is_noticed(read):
    found = first_values(*read(between_good_ones(mapped("bad", "os._exit(4) if 1 < len(x) < 40 else x"))))
    assert found["bad"].startswith("exited with code 4")


def test_a_slow_formula_of_pure_polars_is_found_among_those_computed_with_it(read):
    slow = "level.repeat_by(300_000).list.eval(pl.element().cumulative_eval(pl.element().median())).list.last()"
    found = first_values(*read(between_good_ones(formula("bad", slow))))
    assert found.pop("bad").startswith("was stopped at the time limit")
    assert found == {"first": 1, "second": 2, "last": 3}


def test_a_new_child_has_what_the_file_sets_up(read, tmp_path):
    (tmp_path / "library").mkdir()
    (tmp_path / "library/far.py").write_text("factor = 1\ndef scaled(x):\n    return factor * x")
    text = f"sys.path.append({str(tmp_path / 'library')!r})\nimport far\nfar.factor = 7\n"
    text += mapped("bad", "os._exit(0)") + formula("good", "level.map_batches(far.scaled, pl.Float64)")
    assert first_values(*read(text))["good"] == 7
    assert "far" not in sys.modules


def test_a_file_that_cannot_run_a_second_time_fails_the_signals_that_are_left(read, tmp_path):
    runner, entries = read(mapped("bad", "os._exit(0)") + formula("good", "level"))
    (tmp_path / "signals.py").write_text("1 / 0")
    assert "run again in a new process, which failed: signals.py, line 1" in first_values(runner, entries)["good"]


def test_a_child_that_is_killed_while_idle_fails_no_signal(read, tmp_path):
    runner, entries = read(formula("good", "level"))
    os.kill(child := children(tmp_path)[0], 9)
    os.waitpid(child, 0)
    assert first_values(runner, entries) == {"good": 1}


@pytest.mark.parametrize(
    "start",
    [
        "other = subprocess.Popen(['sleep', '3600'], close_fds=False)",
        "(other := multiprocessing.get_context('fork').Process(target=time.sleep, args=[3600])).start()",
    ],
)
def test_a_process_that_the_file_starts_neither_hides_an_exit_nor_stays(read, tmp_path, start):
    with pytest.raises(UserError, match="exited with code 0"):
        read(f"{start}\nprint(other.pid, file=open(__file__ + '.pids', 'a'), flush=True)\nos._exit(0)")
    wait_for(lambda: all(map(has_ended, children(tmp_path))))


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux lets a process volunteer.")
def test_the_child_is_the_first_to_be_killed_for_lack_of_memory(read, tmp_path):
    read("")
    assert Path(f"/proc/{children(tmp_path)[0]}/oom_score_adj").read_text() == "1000\n"


def test_a_copy_for_dask_needs_no_file_and_leaves_no_child(read, tmp_path):
    runner, entries = read(mapped("pid", "0 * x + os.getpid()"))
    (tmp_path / "signals.py").unlink()
    pid = int(first_values(pickle.loads(pickle.dumps(runner)), entries)["pid"])
    assert pid not in children(tmp_path)
    assert has_ended(pid)


def test_a_module_from_another_folder_is_read_anew_and_changes_the_digests_of_its_callers(read, tmp_path, monkeypatch):
    (library := tmp_path / "library").mkdir()
    (library / "far_tools.py").write_text("import far_factor\ndef scaled(x):\n    return far_factor.get() * x\n")
    monkeypatch.syspath_prepend(library)
    text = (
        "import far_tools\n" + formula("a", "level.map_batches(far_tools.scaled, pl.Float64)") + formula("b", "level")
    )
    digests = []
    for factor in (2, 2, 3):
        # A cached function can be pickled only by its name.
        (library / "far_factor.py").write_text(f"import functools\n@functools.cache\ndef get():\n    return {factor}")
        runner, entries = read(text)
        assert first_values(runner, entries)["a"] == factor
        digests.append((entries["a"].digest, entries["b"].digest))
    assert digests[0] == digests[1]
    assert (digests[2][0] != digests[0][0], digests[2][1]) == (True, digests[0][1])
