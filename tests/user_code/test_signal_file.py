import io
import sys

import polars as pl
import pytest

from eigenmart.errors import UserError
from eigenmart.user_code.signal_file import read_signals, unseal

HEAD = "import polars as pl\nfrom eigenmart import signal\nlevel = pl.col('level')\n"


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "signals.py").write_text(HEAD + text, encoding=encoding)
    return {entry.name: entry for entry in read_signals(tmp_path / "signals.py", "signals.py", {}, announce=str)}


def test_only_a_change_of_formula_changes_the_digest(tmp_path):
    text = "@signal(lookback=5)\ndef a():\n    return level.shift(5)\n"
    digest = read(tmp_path, text)["a"].digest
    reworded = read(
        tmp_path,
        'lag = level.shift(5)\r\n@signal(lookback=5)\r\ndef a():\r\n    "Né."\r\n    return lag',
        "utf-8-sig",
    )["a"]
    assert (reworded.digest, reworded.description, reworded.place) == (digest, "Né.", "signals.py, line 5")
    for old, new in (("shift(5)", "shift(4)"), ("=5)", "=5, rank=True)"), ("=5)", "=5, neutral='size')")):
        assert read(tmp_path, text.replace(old, new))["a"].digest != digest


def test_a_loop_makes_a_signal_for_each_of_its_values(tmp_path):
    entries = read(
        tmp_path,
        "for n in (1, 2):\n    @signal(lookback=n, name=f'lag_{n}')\n    def _():\n        return level.shift(n)\n",
    )
    found = pl.DataFrame({"level": [1, 2, 3]}).select(
        **{name: unseal(own.signal).expression for name, own in entries.items()}
    )
    assert found.row(-1, named=True) == {"lag_1": 2, "lag_2": 1}


def test_a_module_beside_the_file_is_read_anew_and_its_code_travels(tmp_path):
    text = "import mine\n@signal(lookback=0)\ndef a():\n    return level.map_batches(mine.scaled, pl.Float64)\n"
    for factor in (2, 3):
        (tmp_path / "mine.py").write_text(f"def scaled(values):\n    return {factor} * values\n")
        sent = io.BytesIO(read(tmp_path, text)["a"].signal.formula)
        assert "mine" not in sys.modules
        assert pl.DataFrame({"level": [1.0]}).select(pl.Expr.deserialize(sent)).item() == factor


def test_the_order_of_a_set_does_not_change_the_digest(tmp_path):
    def digest(members):
        text = f"@signal(lookback=0)\ndef a():\n    return level * pl.col('symbol').is_in({members})\n"
        return read(tmp_path, text)["a"].digest

    assert digest("['A', 'B', 'C']") == digest("['C', 'A', 'B']") == digest("{'B', 'C', 'A'}")
    others = {digest(members) for members in ("['A', 'B', 'C']", "['A', 'B']", "set()", "pl.Series(['D']).implode()")}
    assert len(others - {None}) == 4


@pytest.mark.parametrize(
    ("body", "calls_python"),
    [
        ("level.log()", False),
        ("np.log(level)", True),
        ("level.map_batches(np.log, pl.Float64)", True),
        ("level.rolling_map(max, 2)", True),
        ("pl.fold(0, lambda a, b: a + b, [level])", True),
    ],
)
def test_a_python_function_in_a_formula_is_noticed(tmp_path, body, calls_python):
    entry = read(tmp_path, f"import numpy as np\n@signal(lookback=1)\ndef a():\n    return {body}\n")["a"]
    assert (entry.fault, entry.signal.calls_python) == (None, calls_python)


@pytest.mark.parametrize(
    ("decorator", "body", "line", "fault"),
    [
        ("@signal", "level", 4, "needs a lookback"),
        ("@signal(lookback=-1)", "level", 4, "needs a lookback"),
        ("@signal(lookback=2.5)", "level", 4, "needs a lookback"),
        ("@signal(lookback=1)", "level.rolling_men(3)", 6, "raises AttributeError"),
        ("@signal(lookback=1)", "__import__('sys').exit(3)", 6, "raises SystemExit: 3"),
        ("@signal(lookback=1)", "None", 4, "must return a polars expression, and not NoneType"),
        ("@signal(lookback=1)", "pl.all()", 4, "must name each column"),
        ("@signal(lookback=1)", "level.rank().over('date')", 4, "Use rank=True"),
        ("@signal(lookback=1, neutral='country')", "level", 4, "cannot be neutral to country"),
    ],
)
def test_a_mistake_fails_its_signal_alone(tmp_path, decorator, body, line, fault):
    entries = read(
        tmp_path, f"{decorator}\ndef bad():\n    return {body}\n@signal(lookback=0)\ndef good():\n    return level"
    )
    assert (entries["bad"].place, entries["bad"].signal, entries["good"].fault) == (
        f"signals.py, line {line}",
        None,
        None,
    )
    assert fault in entries["bad"].fault


def test_two_signals_of_one_name_are_both_left_out(tmp_path):
    assert (
        "is the name of 2 signals" in read(tmp_path, "@signal(lookback=0)\ndef a():\n    return level\n" * 2)["a"].fault
    )


@pytest.mark.parametrize(
    ("text", "error"), [("def (", "SyntaxError"), ("import nowhere", "ModuleNotFoundError"), ("exit(3)", "SystemExit")]
)
def test_a_file_that_does_not_run_names_its_line(tmp_path, text, error):
    with pytest.raises(UserError, match=f"signals.py, line 4: {error}"):
        read(tmp_path, text)
