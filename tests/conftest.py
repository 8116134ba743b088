import os
import tempfile
from pathlib import Path

import pytest
from homes import Home

from flows.demo import write_demo
from flows.prefect_setup import configure_prefect

# Before anything imports Prefect: the tests use one embedded server of their own, never the developer's.
_prefect_folder = tempfile.TemporaryDirectory(prefix="eigenmart-tests-", ignore_cleanup_errors=True)
for name in [name for name in os.environ if name.startswith(("PREFECT_", "EIGENMART_HOME"))]:
    del os.environ[name]
configure_prefect(Path(_prefect_folder.name))


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("EIGENMART_REAL_DATA")
    if not folder:
        pytest.skip("EIGENMART_REAL_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")


@pytest.fixture(scope="session")
def prefect_api_url():
    """The server that flows in this process use. Subprocesses report to it, to save starting their own."""
    from prefect import get_client

    return str(get_client(sync_client=True).api_url).rstrip("/")


@pytest.fixture(scope="session")
def demo_home(tmp_path_factory):
    """The demo, built once. Tests only read it."""
    built = Home(tmp_path_factory.mktemp("demo"))
    write_demo(built.path)
    built.run()
    return built
