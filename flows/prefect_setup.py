"""Prefect's defaults for Eigenmart. It reads them on import, so this comes first."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# This holds the address of the server that Eigenmart has started. The schedule's runs inherit it.
OWN_SERVER_VARIABLE = "EIGENMART_OWN_PREFECT_URL"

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


def configure_prefect() -> None:
    """Set each default that the environment does not set itself."""
    for name, value in (NO_USAGE_REPORTING | QUIET).items():
        os.environ.setdefault(name, value)


def has_api_url() -> bool:
    """In the environment, a .env file, prefect.toml or the active profile. An empty variable overrides the others."""
    if "PREFECT_API_URL" in os.environ:
        return bool(os.environ["PREFECT_API_URL"])
    # Asking Prefect takes a second, which our server can spend on its own start.
    profiles = Path(os.environ.get("PREFECT_HOME") or "~/.prefect", "profiles.toml")
    files = (Path(".env"), Path("prefect.toml"), Path("pyproject.toml"), profiles.expanduser())
    is_hinted = any(name.upper() in ("PREFECT_API_URL", "PREFECT_PROFILES_PATH") for name in os.environ)
    if not is_hinted and not any(map(os.path.exists, files)):
        return False
    from prefect.settings.models.api import APISettings

    return bool(APISettings().url)


def reload_settings() -> None:
    """Prefect reads the environment once, when this module of its own is first imported."""
    if context := sys.modules.get("prefect.context"):
        context.refresh_global_settings_context()


@contextmanager
def quick_imports() -> Iterator[None]:
    """Importing Prefect makes a great many objects that live for good. Searching them for garbage is wasted time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
