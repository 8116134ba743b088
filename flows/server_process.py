"""The process of Prefect's server. It listens on loopback, and ends when its parent does, even by kill -9."""

import os
import re
import signal
import socket
import sys
import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from eigenmart.flows.prefect_setup import quick_imports

if TYPE_CHECKING:
    from fastapi import FastAPI
    from starlette.types import ASGIApp, Receive, Scope, Send

_STOP_SECONDS = 10
# Any port, for those who reach the UI through an SSH tunnel.
_LOOPBACK = re.compile(rb"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")


def serve(descriptor: int, is_full: bool) -> None:
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    with quick_imports():
        import uvicorn
        from prefect.server.api.server import create_app

        app = create_app(ephemeral=not is_full)
    if not is_full:
        _delete_old_runs_at_start(app)
    config = uvicorn.Config(_without_foreign_pages(app), log_level="error", timeout_graceful_shutdown=1)
    uvicorn.Server(config).run([socket.socket(fileno=descriptor)])


def _without_foreign_pages(app: "ASGIApp") -> "ASGIApp":
    """A web page can call loopback: with its own Origin, or with its own Host once its name resolves here."""
    from starlette.responses import PlainTextResponse
    from starlette.websockets import WebSocketClose

    async def guarded(scope: "Scope", receive: "Receive", send: "Send") -> None:
        headers = dict(scope.get("headers", ()))
        host = headers.get(b"host", b"")
        is_own = _LOOPBACK.fullmatch(host) and headers.get(b"origin") in (None, b"http://" + host)
        if is_own or scope["type"] == "lifespan":
            await app(scope, receive, send)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            await PlainTextResponse("Only this machine's own pages may call Prefect.", 403)(scope, receive, send)

    return guarded


def _delete_old_runs_at_start(app: "FastAPI") -> None:
    """Prefect has a service for that, which only a full server starts."""
    from prefect.server.database import provide_database_interface
    from prefect.server.services.db_vacuum import vacuum_old_flow_runs

    own_lifespan = app.router.lifespan_context

    @asynccontextmanager
    async def lifespan(app: "FastAPI") -> AsyncIterator[None]:
        async with own_lifespan(app):
            await vacuum_old_flow_runs(db=provide_database_interface())
            yield

    app.router.lifespan_context = lifespan


def _stop_with_parent() -> None:
    sys.stdin.read()
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_STOP_SECONDS)
    os._exit(1)


if __name__ == "__main__":
    serve(int(sys.argv[1]), is_full=sys.argv[2] == "full")
