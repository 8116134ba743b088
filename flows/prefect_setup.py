"""Prefect's defaults for Eigenmart. It reads them on import, so this comes first."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

NO_USAGE_REPORTING = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
}

# A run prints its own progress and summary. Prefect's log still reaches its server.
QUIET = {
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_SERVER_LOGGING_LEVEL": "CRITICAL",
}


def configure_prefect(home: Path) -> None:
    """Set each default that the environment does not set itself."""
    defaults = NO_USAGE_REPORTING | QUIET
    if not os.environ.get("PREFECT_API_URL"):
        # The embedded server gets a database of its own, so that it never migrates the user's.
        defaults["PREFECT_HOME"] = str(home / ".prefect")
    for name, value in defaults.items():
        os.environ.setdefault(name, value)


@contextmanager
def quick_imports() -> Iterator[None]:
    """Importing Prefect makes a great many objects that live for good. Searching them for garbage is wasted time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
