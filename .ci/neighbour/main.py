"""A Prefect project with its own flows/ and tasks.py, which runs Eigenmart's flow inside one of its own."""

import sys
from importlib.metadata import files
from pathlib import Path

from eigenmart.flows.prefect_server import require_server, start_server
from eigenmart.flows.prefect_setup import configure_prefect

installed = {file.parts[0] for file in files("eigenmart") if not file.parts[0].endswith(("..", ".dist-info"))}
assert installed == {"eigenmart"}, installed

home = Path(sys.argv[1]).resolve()
configure_prefect()
start_server(home)
require_server()

from flows.morning import morning  # noqa: E402

assert morning(home) == 2
