"""Computes and tests signals on one batch of symbols. Only the child process may call this."""

from collections.abc import Sequence

from eigenmart.numerics.arrays import Floats
from eigenmart.signals.definitions import SealedSignal
from eigenmart.signals.evaluation import Histories, values_or_failures
from eigenmart.signals.honesty import find_fault
from eigenmart.user_code.signal_file import Announce, describe, unseal


def signal_values(
    histories: Histories, signals: Sequence[SealedSignal], are_whole: bool, announce: Announce
) -> list[Floats | str]:
    """Returns each signal's value on each row, or else its fault."""
    values: dict[str, Floats | BaseException] = {}
    # Pure polars is computed side by side. Python would gain nothing by that, and is far more likely to hang.
    if len(together := [sealed for sealed in signals if not sealed.calls_python]) > 1:
        found = values_or_failures(histories, list(map(unseal, together)))
        values = {sealed.name: own for sealed, own in zip(together, found, strict=True)}
    results: list[Floats | str] = []
    for sealed in signals:
        announce(sealed.name)
        try:
            signal = unseal(sealed)
            own = values[sealed.name] if sealed.name in values else histories.values([signal])[0]
            if isinstance(own, BaseException):
                raise own
            results.append(find_fault(signal, histories, own, are_whole) or own)
        except BaseException as failure:
            results.append(f"raises {describe(failure)}")
    return results
