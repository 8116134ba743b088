"""Prefect's own server, on loopback, in a child process that ends when its parent does, even by kill -9.

Prefect would start that server only once it is first called. Started here, it boots while the flow is imported.
"""

import atexit
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

from flows.prefect_setup import quick_imports
from warehouse.errors import UserError

_STOP_SECONDS = 10


def start_server(port: int = 0, *, is_full: bool = False) -> None:
    """Unless PREFECT_API_URL names a server already. Only a full one has the scheduler and the UI."""
    if os.environ.get("PREFECT_API_URL"):
        return
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise UserError(
            f"Prefect's server cannot have port {port}: {os.strerror(error.errno or 0)}. "
            "Change schedule.port, or set PREFECT_API_URL to a server that is running."
        ) from None
    origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
    os.environ["PREFECT_API_URL"] = f"{origin}/api"
    for name in ("NO_PROXY", "no_proxy"):
        os.environ[name] = ",".join(filter(None, (os.environ.get("no_proxy", os.environ.get(name)), "127.0.0.1")))
    folder = Path(os.environ["PREFECT_HOME"])
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    defaults = {
        # Prefect's default would let any page in the user's browser call the API.
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": f"{origin},{origin.replace('127.0.0.1', 'localhost')}",
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(folder / "ui"),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_SERVER_UI_ENABLED": str(is_full),
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": str(is_full),
    }
    with listener, (folder / "server.log").open("a") as log:
        # Calls wait in the socket's queue until the server is ready. In a session of its own, it outlives a Ctrl-C
        # for long enough to record how the run ended.
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(listener.fileno()), "full" if is_full else "ephemeral"],
            env=defaults | dict(os.environ),
            pass_fds=[listener.fileno()],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    # Prefect sends its last events and logs at exit, and handlers that are registered first run last.
    atexit.register(server.communicate)
    if is_full:
        threading.Thread(target=_end_with_server, args=(server, log.name), daemon=True).start()


def _end_with_server(server: subprocess.Popen[bytes], log: str) -> None:
    """Without its server a schedule runs nothing. If it ends too, a service manager can start both again."""
    server.wait()
    if server.stdin and not server.stdin.closed:
        print(f"Error: Prefect's server has ended, so the schedule is stopped. Read {log}", file=sys.stderr, flush=True)
        os._exit(1)


def require_server() -> None:
    """Wait until the server answers."""
    from prefect import get_client

    with get_client(sync_client=True, httpx_settings={"timeout": 180}) as client:
        if error := client.api_healthcheck():
            raise UserError(
                f"Prefect's server at {client.api_url.host} does not answer ({type(error).__name__}). "
                "If you set PREFECT_API_URL, check it: a server's ends in /api. "
                "If not, read .prefect/server.log in the home folder."
            )


def end_with_schedule() -> None:
    """In a run that `schedule` started. Left behind by kill -9, it would hold the lock and wait for a dead server."""
    if parent := multiprocessing.parent_process():

        def watch() -> None:
            parent.join()
            os._exit(1)

        threading.Thread(target=watch, daemon=True).start()


def _serve(descriptor: int, is_full: bool) -> None:
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    with quick_imports():
        import uvicorn
        from prefect.server.api.server import create_app

        app = create_app(ephemeral=not is_full)
    config = uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=1)
    uvicorn.Server(config).run([socket.socket(fileno=descriptor)])


def _stop_with_parent() -> None:
    sys.stdin.read()
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_STOP_SECONDS)
    os._exit(1)


if __name__ == "__main__":
    _serve(int(sys.argv[1]), is_full=sys.argv[2] == "full")
