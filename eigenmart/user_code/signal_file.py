"""Runs the user's Python file of signals, and checks what it declares. Only the child process may call this."""

import inspect
import io
import re
import runpy
import traceback
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from eigenmart.errors import UserError
from eigenmart.signals.columns import LABEL_COLUMNS, STYLES
from eigenmart.signals.definitions import Declaration, SealedSignal, Signal, collecting
from eigenmart.signals.digests import calls_python, formula_digest
from eigenmart.signals.honesty import MAX_LOOKBACK
from eigenmart.user_code.helper_modules import importing_from

# It is told the name of the signal whose code runs next, or None for code that belongs to no single signal.
Announce = Callable[[str | None], None]

MAX_SIGNALS = 1000
_NEUTRAL = {"sector": "sector", "sectors": "sector", "style": "styles", "styles": "styles"} | {s: s for s in STYLES}
_ACROSS_SYMBOLS = re.compile(r'\.over\((?:partition_by: )?\[col\("date"\)(?:\.dt\.date\(\)|\.\w*cast\(\w+\))?\]')
_expressions: dict[bytes, pl.Expr] = {}


@dataclass(frozen=True)
class Entry:
    """One signal of the file, or why it cannot be used."""

    name: str
    place: str  # the file and the line
    description: str | None
    signal: SealedSignal | None = None
    digest: str | None = None  # of its formula
    fault: str | None = None


def read_signals(path: Path, shown: str, lost: Mapping[str, str], announce: Announce) -> list[Entry]:
    """Returns the signals in the file's order. `shown` is how messages name the file.

    `lost` has the fault of each signal that cost an earlier reading its process. Those are not built again.
    """
    built: list[tuple[Declaration, object]] = []

    def build(declared: Declaration) -> None:
        """Calls the function at once, while a loop's variables still have their values."""
        result: object = None
        # Each announcement restarts the clock, so an endless loop of signals must run out of them.
        if str(declared.name) not in lost and len(built) < MAX_SIGNALS:
            announce(str(declared.name))
            try:
                result = declared.function()
            except BaseException as failure:
                result = failure
            announce(None)
        built.append((declared, result))

    with collecting(build), importing_from(path.parent) as helpers:
        try:
            runpy.run_path(str(path))
        except BaseException as failure:
            line = failure.lineno if isinstance(failure, SyntaxError) and failure.filename == str(path) else None
            line = line or _last_line(failure, path)
            raise UserError(f"{shown}{f', line {line}' if line else ''}: {describe(failure)}") from None
    if len(built) > MAX_SIGNALS:
        raise UserError(f"{shown} has {len(built):,} signals, which is over the limit of {MAX_SIGNALS:,}.")
    faults = dict(lost)
    for name, n_namesakes in Counter(str(declared.name) for declared, _ in built).items():
        if n_namesakes > 1:
            faults[name] = f"is the name of {n_namesakes} signals. Rename them, or give each a name= in a loop"
    entries = {}
    for declared, result in built:
        announce(name := str(declared.name))  # Pickling a function can run the user's code too.
        entries[name] = _entry(declared, result, path, shown, faults.get(name), helpers)
    return list(entries.values())


def unseal(sealed: SealedSignal) -> Signal:
    """Takes the very expression that the file built, if this process has run the file."""
    if sealed.formula not in _expressions:
        _expressions[sealed.formula] = pl.Expr.deserialize(io.BytesIO(sealed.formula))
    return Signal(sealed.name, _expressions[sealed.formula], sealed.lookback, sealed.is_ranked, sealed.neutral)


def seal(signal: Signal) -> SealedSignal:
    """Returns the signal in the form that may leave this process."""
    formula = signal.expression.meta.serialize()
    _expressions[formula] = signal.expression
    return SealedSignal(
        signal.name, formula, calls_python(signal), signal.columns, signal.lookback, signal.is_ranked, signal.neutral
    )


def describe(failure: BaseException) -> str:
    """Without the query plan that polars adds."""
    text = failure.msg if isinstance(failure, SyntaxError) else str(failure).partition("This error occurred in")[0]
    return ": ".join([type(failure).__name__, *text.strip().splitlines()[:1]]).rstrip(".")


def _last_line(failure: BaseException, path: Path) -> int | None:
    lines = [frame.lineno for frame in traceback.extract_tb(failure.__traceback__) if frame.filename == str(path)]
    return lines[-1] if lines else None


def _entry(
    declared: Declaration, result: object, path: Path, shown: str, fault: str | None, helpers: dict[str, bytes]
) -> Entry:
    name = str(declared.name)
    code = getattr(inspect.unwrap(declared.function), "__code__", None)
    file = shown if not code or code.co_filename == str(path) else Path(code.co_filename).name
    place = f"{file}, line {code.co_firstlineno}" if code else file
    description = " ".join((declared.function.__doc__ or "").strip().split("\n\n")[0].split()) or None
    if isinstance(result, BaseException):
        line = _last_line(result, path)
        return Entry(name, f"{shown}, line {line}" if line else place, description, fault=f"raises {describe(result)}")
    if fault:
        return Entry(name, place, description, fault=fault)
    try:
        signal = _checked(declared, result)
        digest = formula_digest(signal, helpers)
    except UserError as refusal:
        return Entry(name, place, description, fault=str(refusal))
    except Exception as failure:  # a function in it that cannot be pickled
        return Entry(name, place, description, fault=f"cannot be sent to the workers: {describe(failure)}")
    return Entry(name, place, description, seal(signal), digest)


def _checked(declared: Declaration, expression: object) -> Signal:
    name, lookback, neutral = str(declared.name), declared.lookback, declared.neutral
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
