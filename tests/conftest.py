import gc
import os
import tempfile
from pathlib import Path

import pytest
import small
from fake_yahoo import no_network
from homes import Home, copy_of

from flows.demo import write_demo
from flows.prefect_server import start_server
from flows.prefect_setup import configure_prefect

# Before anything imports Prefect: the tests use one server of their own, never the developer's.
# Workers and subprocesses inherit its address, which saves each from starting another.
if "EIGENMART_TEST_SERVER" not in os.environ:
    for name in list(os.environ):
        if name.startswith(("PREFECT_", "EIGENMART_HOME", "EIGENMART_NOTIFY", "EIGENMART_MIRROR")):
            del os.environ[name]
    _prefect_folder = tempfile.TemporaryDirectory(prefix="eigenmart-tests-", ignore_cleanup_errors=True)
    os.environ["EIGENMART_TEST_SERVER"] = _prefect_folder.name
    # No test reads the server's logs or its event feed, and storing them takes much of its time.
    os.environ["PREFECT_LOGGING_TO_API_ENABLED"] = "false"
    os.environ["PREFECT_SERVER_SERVICES_EVENT_PERSISTER_ENABLED"] = "false"
    configure_prefect(Path(_prefect_folder.name))
    start_server()


def pytest_collection_finish():
    gc.freeze()  # or every collection would search all that the tests have imported


@pytest.fixture(autouse=True)
def _offline():
    with no_network():
        yield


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
def demo_home(tmp_path_factory):
    """The demo, built once. Tests only read it."""
    built = Home(tmp_path_factory.mktemp("demo"))
    write_demo(built.path)
    built.run()
    return built


@pytest.fixture(scope="session")
def _three_nights(tmp_path_factory):
    built = small.prepare(Home(tmp_path_factory.mktemp("small")))
    for night in small.NIGHTS:
        built.run(night)
    return built


@pytest.fixture
def built(_three_nights, tmp_path):
    """A home of the test's own, with runs 1 to 3 published and more prices waiting."""
    return copy_of(_three_nights, tmp_path / "built")
