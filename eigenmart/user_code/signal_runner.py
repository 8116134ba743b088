"""Reads and computes a universe's signals in one child process, and tells which signal is at fault if it is lost."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from eigenmart.errors import UserError
from eigenmart.numerics.arrays import Floats
from eigenmart.signals.definitions import SealedSignal
from eigenmart.signals.evaluation import Histories
from eigenmart.user_code.child_process import ChildLostError, ChildProcess
from eigenmart.user_code.signal_batch import signal_values
from eigenmart.user_code.signal_file import MAX_SIGNALS, Entry, read_signals


class Lost(str):
    """The fault of a signal that has cost a child process, and so is not tried again tonight."""


class SignalRunner:
    """Starts a child when it first needs one, and another only after that one is lost. Threads take turns at it."""

    def __init__(self, time_limit: float, lost: dict[str, Lost] | None = None, is_copy: bool = False) -> None:
        self.lost = lost or {}
        self._time_limit, self._is_copy = time_limit, is_copy
        self._file: tuple[Path, str] | None = None
        self._child: ChildProcess | None = None
        self._turn, self._starting, self._is_closed = threading.Lock(), threading.Lock(), False

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy goes to a Dask worker with each batch. It has no file, and its child ends with the batch."""
        return SignalRunner, (self._time_limit, dict(self.lost), True)

    def read(self, path: Path, shown: str) -> list[Entry]:
        """Returns the signals in the file's order, or raises `UserError` if the file does not run to its end."""
        if not path.is_file():
            raise UserError(f"There is no file {path}. Correct `signals` in the settings.")
        self._file = path, shown
        while True:
            try:
                faults = {name: str(fault) for name, fault in self.lost.items()}
                return self._new_child().call(read_signals, path, shown, faults)
            except ChildLostError as loss:
                if loss.subject is None or loss.subject in self.lost or len(self.lost) >= MAX_SIGNALS:
                    raise UserError(f"{shown} {loss.cause}.") from None
                self.lost[loss.subject] = Lost(loss.cause)

    def values(self, histories: Histories, signals: Sequence[SealedSignal], are_whole: bool) -> list[Floats | str]:
        """Returns each signal's value on each row, or else its fault."""
        with self._turn:
            try:
                found = self._values(histories, signals, are_whole)
                return [self.lost.get(signal.name) or found[signal.name] for signal in signals]
            finally:
                if self._is_copy:
                    self.close()

    def close(self) -> None:
        """Stops the child, also while another thread waits for it."""
        with self._starting:
            self._is_closed = True
            if self._child:
                self._child.stop()

    def _values(
        self, histories: Histories, signals: Sequence[SealedSignal], are_whole: bool
    ) -> dict[str, Floats | str]:
        while left := [signal for signal in signals if signal.name not in self.lost]:
            try:
                results = self._ready_child().call(signal_values, histories, left, are_whole)
                return {signal.name: result for signal, result in zip(left, results, strict=True)}
            except UserError as error:
                fault = Lost(f"needs the file to run again in a new process, which failed: {str(error).rstrip('.')}")
                self.lost |= {signal.name: fault for signal in left}
            except ChildLostError as loss:
                if loss.subject is None and len(left) > 1:
                    # They were computed side by side, so only trying each alone shows which is at fault.
                    alone = (self._values(histories, [signal], are_whole) for signal in left)
                    return {name: result for found in alone for name, result in found.items()}
                self.lost[loss.subject or left[0].name] = Lost(loss.cause)
        return {}

    def _ready_child(self) -> ChildProcess:
        if self._child and self._child.is_alive:
            return self._child
        if not self._file:
            return self._new_child()
        # The signals may depend on what the file sets up, such as `sys.path` or the state of a module.
        self.read(*self._file)
        assert self._child
        return self._child

    def _new_child(self) -> ChildProcess:
        with self._starting:
            if self._is_closed:
                raise RuntimeError("The signals' process is not started again, because the run has ended.")
            if self._child:
                self._child.stop()
            self._child = ChildProcess(self._time_limit)
            return self._child
