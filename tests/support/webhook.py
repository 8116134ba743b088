"""A real HTTP server on loopback that takes notifications."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

SECRET = "s3cret-token"


class Inbox(list):
    """The messages that it has accepted."""

    def __init__(self):
        super().__init__()
        self.url, self.refusals = "", {}  # by path: how many more requests fail

    @property
    def titles(self):
        return [message["title"] for message in self]


@pytest.fixture(name="webhook")
def webhook_fixture(monkeypatch):
    inbox = Inbox()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message, path = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.path[1:]
            inbox.refusals[path] = inbox.refusals.get(path, 0) - 1
            is_taken = path in (SECRET, "flaky") and inbox.refusals[path] < 0
            inbox.extend([message | {"path": path}] * is_taken)
            self.send_response(200 if is_taken else 500)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        inbox.url = f"json://127.0.0.1:{server.server_port}/{SECRET}"
        monkeypatch.setenv("EIGENMART_NOTIFY_URLS", inbox.url)
        yield inbox
        server.shutdown()
