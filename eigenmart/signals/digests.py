"""A digest of a signal's formula, which tells a night what to compute again."""

import hashlib
import re
from collections.abc import Iterator, Mapping

import polars as pl

from eigenmart.signals.definitions import Signal

# The header of a pickle, which is how polars serialises a Python function. It may write \xcc before each high byte.
_PICKLE = re.compile(rb"\x80[\x04\x05]\xcc?\x95")


def formula_digest(signal: Signal, helpers: Mapping[str, bytes]) -> str:
    """`helpers` has the source of each module that a pickle would only name, and whose code the formula thus lacks."""
    formula = signal.expression.meta.serialize()
    for members in _member_lists(signal.expression):
        formula = formula.replace(members.meta.serialize(), pl.select(members.list.sort()).write_json().encode())
    if _PICKLE.search(formula) and any(name.encode() in formula for name in helpers):
        formula += repr(sorted(helpers.items())).encode()
    return hashlib.sha256(formula + repr((signal.is_ranked, signal.neutral)).encode()).hexdigest()[:16]


def calls_python(signal: Signal) -> bool:
    """Returns whether it has a Python function, whose results can change while its digest does not."""
    return bool(_PICKLE.search(signal.expression.meta.serialize()))


def _member_lists(expression: pl.Expr) -> Iterator[pl.Expr]:
    """Yields the lists that `is_in` is given. A set comes out in another order in each process."""
    waiting = [expression] if ".is_in(" in str(expression) else []
    while waiting:
        part = waiting.pop()
        inputs = part.meta.pop()
        waiting += inputs
        if len(inputs) == 2 and _is_list(inputs[0]) and str(part).startswith(f"{inputs[1]}.is_in("):
            yield inputs[0]


def _is_list(expression: pl.Expr) -> bool:
    return expression.meta.is_literal() and pl.select(expression).dtypes[0] == pl.List
