import gc
import os
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
import small
from homes import Home, built_once, copy_of, empty_warehouse

from eigenmart.cli.demo import write_demo
from eigenmart.flows.prefect_server import start_server
from eigenmart.flows.prefect_setup import configure_prefect

# Before anything imports Prefect: the tests use one server of their own, never the developer's.
# Workers and subprocesses inherit its address, which saves each from starting another.
if "EIGENMART_TEST_SERVER" not in os.environ:
    for name in list(os.environ):
        if name.startswith(("PREFECT_", "EIGENMART_HOME", "EIGENMART_NOTIFY", "EIGENMART_MIRROR")):
            del os.environ[name]
    _prefect_folder = tempfile.TemporaryDirectory(prefix="eigenmart-tests-", ignore_cleanup_errors=True)
    os.environ["EIGENMART_TEST_SERVER"] = _prefect_folder.name
    # Storing logs, events and task runs takes most of the server's time. The test of those starts its own.
    os.environ["PREFECT_LOGGING_TO_API_ENABLED"] = "false"
    for service in ("EVENT_PERSISTER", "TASK_RUN_RECORDER", "TRIGGERS"):
        os.environ[f"PREFECT_SERVER_SERVICES_{service}_ENABLED"] = "false"
    os.environ["PREFECT_API_URL"] = ""
    configure_prefect()
    start_server(Path(_prefect_folder.name))

# Those with the longest files come first.
LONG_FOLDERS = ["flows", "report", "ingest", "tasks", "warehouse", "cli", "api", "sql"]


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for item in items:
        if {"real_data", "open_report", "postgres"} & set(item.fixturenames):
            item.add_marker("slow")
    # The longest files start first, so that short ones fill the end.
    items.sort(key=lambda item: (item.path.name != "test_real_markets.py", _rank(item.path.parent.name)))


def _rank(folder):
    return LONG_FOLDERS.index(folder) if folder in LONG_FOLDERS else len(LONG_FOLDERS)


def pytest_collection_finish():
    gc.freeze()  # or every collection would search all that the tests have imported


@pytest.fixture(scope="session", autouse=True)
def _empty_warehouse():
    empty_warehouse()  # before any test has patched what builds it


@pytest.fixture(autouse=True)
def _offline():
    from fake_yahoo import no_network  # this imports Prefect

    with no_network():
        yield


@pytest.fixture(autouse=True)
def retry_waits(monkeypatch):
    """The seconds that Prefect would have waited before each retry."""
    waits = []
    monkeypatch.setattr("prefect.task_engine.time", SimpleNamespace(sleep=lambda seconds: waits.append(round(seconds))))
    return waits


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
def demo_home():
    """The demo. Tests only read it."""

    def build(home):
        write_demo(home.path)
        home.run()

    return built_once("demo", build)


@pytest.fixture(scope="session")
def _three_nights():
    def build(home):
        for night in small.NIGHTS:
            small.prepare(home).run(night)

    return built_once("small", build)


@pytest.fixture
def built(_three_nights, tmp_path):
    """A home of the test's own, with runs 1 to 3 published and more prices waiting."""
    return copy_of(_three_nights, tmp_path / "built")
