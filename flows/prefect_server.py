"""Starts Prefect's own server in a child process, unless the user has one, and keeps its secret.

Prefect would start that server only once it is first called. Started here, it boots while the flow is imported.
"""

import atexit
import multiprocessing
import os
import secrets
import socket
import subprocess
import sys
import threading
from pathlib import Path

from eigenmart.errors import UserError
from eigenmart.flows.prefect_setup import OWN_SERVER_VARIABLE, has_api_url, reload_settings
from eigenmart.settings.home import private_folder

KEPT_DAYS = 30


def start_server(home: Path, port: int = 0, *, is_full: bool = False) -> Path | None:
    """Returns the file with its password, or None if Prefect's settings name a server already.

    Only a full one has the scheduler and the UI.
    """
    if has_api_url():
        return None
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise UserError(
            f"Prefect's server cannot have port {port}: {os.strerror(error.errno or 0)}. "
            "Change schedule.port, or set PREFECT_API_URL to a server that is running."
        ) from None
    folder = private_folder(home, ".prefect")
    secret = _keep_secret(folder / "secret")
    os.environ["PREFECT_API_URL"] = f"http://127.0.0.1:{listener.getsockname()[1]}/api"
    os.environ[OWN_SERVER_VARIABLE] = os.environ["PREFECT_API_URL"]
    os.environ["PREFECT_API_AUTH_STRING"] = secret
    os.environ.setdefault("PREFECT_HOME", str(folder))
    for name in ("NO_PROXY", "no_proxy"):
        os.environ[name] = ",".join(filter(None, (os.environ.get("no_proxy", os.environ.get(name)), "127.0.0.1")))
    command = [sys.executable, "-P", "-m", "eigenmart.flows.server_process", str(listener.fileno())]
    with listener, (folder / "server.log").open("a") as log:
        # Calls wait in the socket's queue until the server is ready. In a session of its own, it outlives a Ctrl-C
        # for long enough to record how the run ended.
        server = subprocess.Popen(
            [*command, "full" if is_full else "ephemeral"],
            env=_server_environment(folder, secret, is_full),
            cwd=folder,  # where Prefect finds no .env or prefect.toml of the user's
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
    reload_settings()
    return folder / "secret"


def _keep_secret(file: Path) -> str:
    """Whoever has it can run code as this user. It lasts, so that the browser stays logged in."""
    file.touch(mode=0o600)
    file.chmod(0o600)
    stored = file.read_bytes().decode("ascii", "ignore").strip()
    secret = os.environ.get("PREFECT_SERVER_API_AUTH_STRING") or stored or f"eigenmart:{secrets.token_urlsafe(32)}"
    if secret != stored:
        file.write_text(f"{secret}\n")
    return secret


def _server_environment(folder: Path, secret: str, is_full: bool) -> dict[str, str]:
    defaults = {
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(folder / "ui"),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_SERVER_UI_ENABLED": str(is_full),
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": str(is_full),
        "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",
        "PREFECT_SERVER_SERVICES_DB_VACUUM_RETENTION_PERIOD": str(KEPT_DAYS * 86_400),
    }
    # With the user's home, profile or database URL, it would migrate the database of the user's own server.
    foreign = ("PREFECT_PROFILE", "PREFECT_API_DATABASE_", "PREFECT_SERVER_DATABASE_", "PREFECT_SERVER_DOCKET_")
    inherited = {name: value for name, value in os.environ.items() if not name.upper().startswith(foreign)}
    return defaults | inherited | {"PREFECT_HOME": str(folder), "PREFECT_SERVER_API_AUTH_STRING": secret}


def _end_with_server(server: subprocess.Popen[bytes], log: str) -> None:
    """Exit if the server dies, so that a service manager starts both again. Without it the schedule runs nothing."""
    server.wait()
    if server.stdin and not server.stdin.closed:
        from eigenmart.tasks.notify import Message, send

        error = f"Prefect's server has ended, so the schedule is stopped. Read {log}"
        print(f"Error: {error}", file=sys.stderr, flush=True)
        try:
            send(Message("Eigenmart: the schedule has stopped", error))
        finally:
            os._exit(1)


def require_server() -> None:
    """Wait until the server answers."""
    from prefect import get_client

    with get_client(sync_client=True, httpx_settings={"timeout": 180}) as client:
        if error := client.api_healthcheck():
            raise UserError(
                f"Prefect's server at {client.api_url.host} does not answer ({type(error).__name__}). "
                "If PREFECT_API_URL is set in the environment, a .env file or Prefect's profile, check it: "
                "a server's ends in /api. If not, read server.log in this account's .prefect folder in the home."
            )


def end_with_schedule() -> None:
    """End a scheduled run if the schedule is killed. It would otherwise hold the lock and wait for a dead server."""
    if parent := multiprocessing.parent_process():

        def watch() -> None:
            parent.join()
            os._exit(1)

        threading.Thread(target=watch, daemon=True).start()
