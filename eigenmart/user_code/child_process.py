"""Calls functions in a child process, and says why when the child gives no answer.

The standard library's pools will not do. They cannot stop a call, and a Dask worker is not allowed to start one.
"""

import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import TypeVar

from eigenmart.errors import UserError

Result = TypeVar("Result")

# The guard's input ends when this process does, even by kill -9. It then kills its process group, which holds the child
# and whatever the child has started. A thread in the child could not do that while the user's code holds the GIL.
_GUARD = ("/bin/sh", "-c", "read line; kill -s KILL 0")
# The run holds BLAS to one thread, and another number of threads would round differently.
_ONE_BLAS_THREAD = {"OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
_SECONDS_TO_START, _SECONDS_TO_EXIT = 60, 1


class ChildLostError(Exception):
    """The child died or was stopped. `cause` continues a sentence about the code that was running."""

    def __init__(self, cause: str, subject: str | None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.subject = subject  # what the child last announced during the call


class ChildProcess:
    """A new interpreter, which inherits neither the writer's lock nor any other open file but the output."""

    def __init__(self, time_limit: float) -> None:
        self._time_limit, self._stopping = time_limit, threading.Lock()
        self._socket, other_end = socket.socketpair()
        self._answers = self._socket.makefile("rb")
        with other_end, ExitStack() as stack:
            self._guard = stack.enter_context(subprocess.Popen(_GUARD, stdin=subprocess.PIPE, process_group=0))
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", "eigenmart.user_code.child_main", str(other_end.fileno())],
                env=os.environ | _ONE_BLAS_THREAD,
                stdin=subprocess.DEVNULL,
                pass_fds=[other_end.fileno()],
                process_group=self._guard.pid,
            )
            stack.pop_all()
        self._socket.sendall(pickle.dumps(sys.path))

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def call(self, function: Callable[..., Result], *arguments: object) -> Result:
        """Returns the function's result or raises its `UserError`. Only one thread may call at a time.

        The function is also given `announce`, with which it names what it turns to next. The time limit starts once the
        child has loaded the call, and again with each announcement.
        """
        subject: str | None = None
        try:
            self._socket.settimeout(max(self._time_limit, _SECONDS_TO_START))
            self._socket.sendall(pickle.dumps(partial(function, *arguments), pickle.HIGHEST_PROTOCOL))
            while (message := pickle.load(self._answers))[0] == "announcement":
                subject = message[1]
                self._socket.settimeout(self._time_limit)
        except (OSError, EOFError, pickle.UnpicklingError) as failure:
            self.stop()
            raise ChildLostError(self._cause(failure), subject) from None
        if message[0] == "refusal":
            self.stop()  # Code that ran only halfway leaves the child unfit for other calls.
            raise UserError(message[1])
        result: Result = message[1]
        return result

    def stop(self) -> None:
        """Ends the child and all that it has started. A call that another thread is waiting for fails at once."""
        with self._stopping, self._guard:
            try:
                # An idle child now exits by itself, and so flushes the files that the user's code has left open.
                with suppress(OSError, subprocess.TimeoutExpired):
                    self._socket.shutdown(socket.SHUT_RDWR)
                    self._process.wait(_SECONDS_TO_EXIT)
            finally:
                if self._guard.returncode is None:  # Until it is waited for, no other group can have its number.
                    with suppress(OSError):
                        os.killpg(self._guard.pid, signal.SIGKILL)
                self._process.kill()
                self._process.wait()
                self._socket.close()

    def _cause(self, failure: Exception) -> str:
        code = self._process.returncode
        if isinstance(failure, TimeoutError):
            return (
                f"was stopped at the time limit of {self._time_limit:g} s. "
                "Mend what hangs, or raise `signal_time_limit` in the settings"
            )
        if code >= 0:
            return f"exited with code {code}. Remove the call that ends the process, such as os._exit"
        if code == -signal.SIGKILL:
            return "was killed by SIGKILL, most likely for lack of memory. Make it use less, or give the run more"
        name = next((known.name for known in signal.Signals if known == -code), f"signal {-code}")
        return f"was killed by {name}. Look for a library that crashes, or that asks for more memory than there is"
