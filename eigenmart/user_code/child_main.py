"""The program of the child process. It answers the calls that come through its socket, until that is closed."""

import os
import pickle
import socket
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

from eigenmart.errors import UserError


def serve(descriptor: int) -> None:
    # When memory runs out, Linux then kills this process before any other. macOS has no such file.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    parent = socket.socket(fileno=descriptor)
    # The parent learns of this process's death when the socket closes, so no process of the user's may keep it open.
    parent.set_inheritable(False)
    os.register_at_fork(after_in_child=partial(_let_go, parent))
    announce = partial(_send, parent, "announcement")
    with parent.makefile("rb") as calls, suppress(EOFError, ConnectionError):
        sys.path[:] = pickle.load(calls)
        while True:
            call = pickle.load(calls)
            announce(None)
            try:
                _send(parent, "result", call(announce=announce))
            except UserError as refusal:
                _send(parent, "refusal", str(refusal))


def _let_go(parent: socket.socket) -> None:
    with suppress(OSError):  # In the fork of a fork, it is closed already.
        os.close(parent.detach())


def _send(parent: socket.socket, kind: str, content: object) -> None:
    parent.sendall(pickle.dumps((kind, content), pickle.HIGHEST_PROTOCOL))


if __name__ == "__main__":
    serve(int(sys.argv[1]))
