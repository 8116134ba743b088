"""Runs the user's Python file of signals, and checks what it declares."""

import inspect
import re
import runpy
import traceback
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from eigenmart.errors import UserError
from eigenmart.readers.helper_modules import importing_from
from eigenmart.signals.columns import LABEL_COLUMNS, STYLES
from eigenmart.signals.definitions import Declaration, Signal, collecting
from eigenmart.signals.digests import calls_python, formula_digest
from eigenmart.signals.honesty import MAX_LOOKBACK

MAX_SIGNALS = 1000
_NEUTRAL = {"sector": "sector", "sectors": "sector", "style": "styles", "styles": "styles"} | {s: s for s in STYLES}
_ACROSS_SYMBOLS = re.compile(r'\.over\((?:partition_by: )?\[col\("date"\)(?:\.dt\.date\(\)|\.\w*cast\(\w+\))?\]')


@dataclass(frozen=True)
class Entry:
    """One signal of the file, or why it cannot be used."""

    name: str
    place: str  # the file and the line
    description: str | None
    signal: Signal | None = None
    digest: str | None = None  # of its formula
    calls_python: bool = False
    fault: str | None = None


def read_signals(path: Path, shown: str) -> list[Entry]:
    """In the file's order. `shown` is how messages name it."""
    if not path.is_file():
        raise UserError(f"There is no file {path}. Correct `signals` in the settings.")
    with collecting() as declarations, importing_from(path.parent) as helpers:
        try:
            runpy.run_path(str(path))
        except (Exception, SystemExit) as failure:
            line = failure.lineno if isinstance(failure, SyntaxError) and failure.filename == str(path) else None
            line = line or _last_line(failure, path)
            raise UserError(f"{shown}{f', line {line}' if line else ''}: {describe(failure)}") from None
    if len(declarations) > MAX_SIGNALS:
        raise UserError(f"{shown} has {len(declarations):,} signals, which is over the limit of {MAX_SIGNALS:,}.")
    counts = Counter(str(own.name) for own in declarations)
    entries = (_entry(own, path, shown, counts[str(own.name)], helpers) for own in declarations)
    return list({entry.name: entry for entry in entries}.values())


def describe(failure: BaseException) -> str:
    """Without the query plan that polars adds."""
    text = failure.msg if isinstance(failure, SyntaxError) else str(failure)
    return ": ".join([type(failure).__name__, *text.strip().splitlines()[:1]]).rstrip(".")


def _last_line(failure: BaseException, path: Path) -> int | None:
    lines = [frame.lineno for frame in traceback.extract_tb(failure.__traceback__) if frame.filename == str(path)]
    return lines[-1] if lines else None


def _entry(declared: Declaration, path: Path, shown: str, n_namesakes: int, helpers: dict[str, bytes]) -> Entry:
    name = str(declared.name)
    code = getattr(inspect.unwrap(declared.function), "__code__", None)
    result = declared.result
    file = shown if not code or code.co_filename == str(path) else Path(code.co_filename).name
    place = f"{file}, line {code.co_firstlineno}" if code else file
    description = " ".join((declared.function.__doc__ or "").strip().split("\n\n")[0].split()) or None
    if isinstance(result, Exception):
        line = _last_line(result, path)
        return Entry(name, f"{shown}, line {line}" if line else place, description, fault=f"raises {describe(result)}")
    try:
        if n_namesakes > 1:
            raise UserError(f"is the name of {n_namesakes} signals. Rename them, or give each a name= in a loop")
        signal = _checked(declared)
        digest = formula_digest(signal, helpers)
    except UserError as fault:
        return Entry(name, place, description, fault=str(fault))
    except Exception as failure:  # a function in it that cannot be pickled
        return Entry(name, place, description, fault=f"cannot be sent to the workers: {describe(failure)}")
    return Entry(name, place, description, signal, digest, calls_python(signal))


def _checked(declared: Declaration) -> Signal:
    name, expression, lookback, neutral = str(declared.name), declared.result, declared.lookback, declared.neutral
    kinds = list(map(str, neutral)) if isinstance(neutral, list | tuple | set) else [str(neutral)] * bool(neutral)
    if not name.isidentifier() or name in LABEL_COLUMNS:
        raise UserError(f"needs a name of letters, digits and underscores, and none of {', '.join(LABEL_COLUMNS)}")
    if not hasattr(lookback, "__index__") or not 0 <= lookback.__index__() <= MAX_LOOKBACK:
        raise UserError(f"needs a lookback from 0 to {MAX_LOOKBACK}, the days before today that it reads: lookback=21")
    if not isinstance(expression, pl.Expr):
        raise UserError(f"must return a polars expression, and not {type(expression).__name__}")
    if expression.meta.has_multiple_outputs():
        raise UserError('must name each column that it reads, as in pl.col("level")')
    if _ACROSS_SYMBOLS.search(str(expression)):
        raise UserError('sees one symbol at a time, so over("date") compares nothing. Use rank=True or neutral=')
    if not isinstance(declared.rank, bool):
        raise UserError(f"needs True or False for rank, and not {declared.rank!r}")
    if unknown := [kind for kind in kinds if kind not in _NEUTRAL]:
        raise UserError(f"cannot be neutral to {unknown[0]}. Choose from sector, styles, {', '.join(STYLES)}")
    return Signal(name, expression, lookback.__index__(), declared.rank, tuple(sorted({_NEUTRAL[k] for k in kinds})))
