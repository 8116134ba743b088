"""What a Prefect server that is not Eigenmart's own has stored after nights that name a book's positions and money."""

import base64
import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest
from homes import random_walks, wait_for
from webhook import webhook_fixture  # noqa: F401

from eigenmart.flows.prefect_setup import NO_USAGE_REPORTING
from eigenmart.warehouse import journal

pytestmark = pytest.mark.slow

# Digits are matched with their separators or in full, so that no id or time can match by chance.
SECRETS = re.compile(r"QZX|hushfund|7,654,321|7654321\.|1,234,567")
BARS = random_walks([f"QZX{letter}" for letter in "ABCDE"], 300)
POSITIONS = "symbol,value\nQZXA,6419754\nQZXB,1234567\n"
SETTINGS = """
[universes.u]
prices = "prices.csv"
holdings.hushfund = { file = "fund.csv", nav = 7654321, limits.position = 0.5 }
"""
TALKATIVE = {
    "PREFECT_LOGGING_LEVEL": "DEBUG",
    "PREFECT_LOGGING_LOG_PRINTS": "true",
    "PREFECT_RESULTS_PERSIST_BY_DEFAULT": "true",
}
SERVE = """
import os, pathlib, sys
from eigenmart.flows.prefect_server import require_server, start_server
from eigenmart.flows.prefect_setup import configure_prefect

configure_prefect()
start_server(pathlib.Path(sys.argv[1]))
require_server()
print(os.environ["PREFECT_API_URL"], os.environ["PREFECT_API_AUTH_STRING"], flush=True)
sys.stdin.read()
"""
WORK_POOL = """
import asyncio, sys
from prefect import get_client
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.types.entrypoint import EntrypointType
from prefect.workers.process import ProcessWorker
from eigenmart.flows.nightly import nightly

with get_client(sync_client=True) as client:
    template = ProcessWorker.get_default_base_job_template()
    client.create_work_pool(WorkPoolCreate(name="markets", type="process", base_job_template=template))
    deployment = nightly.to_deployment(
        "night", work_pool_name="markets", parameters={"home": sys.argv[1]}, entrypoint_type=EntrypointType.MODULE_PATH
    )
    client.create_flow_run_from_deployment(deployment.apply())
asyncio.run(ProcessWorker("markets").start(run_once=True))
"""
# The download of the held QZXB fails at first, and is retried.
WITH_YAHOO = """
from datetime import UTC, datetime
from fake_yahoo import Listing, fake_yahoo
from homes import random_walks
from eigenmart.cli.commands import main

with fake_yahoo() as yahoo:
    yahoo.now = datetime(2020, 3, 1, tzinfo=UTC)
    for (symbol,), bars in random_walks(["QZXA", "QZXC"], 40).group_by("symbol"):
        yahoo.listings[symbol] = Listing(dict(bars.select("date", "close").rows()))
    yahoo.recorded["QZXB"] = (500, "QZXB is down")
    main()
"""


@contextmanager
def foreign_server(folder):
    """Yields a client's variables. Once the block has ended, the server has stored all that it was sent."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    command, pipe = [sys.executable, "-c", SERVE, folder], subprocess.PIPE
    with subprocess.Popen(
        command, env=environment | {"PREFECT_API_URL": ""}, stdin=pipe, stdout=pipe, text=True
    ) as server:
        url, secret = server.stdout.readline().split()
        login = {"PREFECT_API_URL": url, "PREFECT_API_AUTH_STRING": secret, "PREFECT_HOME": str(folder / "client")}
        yield login | TALKATIVE | NO_USAGE_REPORTING | {"PREFECT_LOGGING_TO_API_ENABLED": "true"}


def stored(folder):
    """Returns the text of each of the server's tables, and of the results that the client has stored."""
    with closing(sqlite3.connect(folder / ".prefect/prefect.db")) as database:
        names = [name for (name,) in database.execute("select name from sqlite_master where type = 'table'")]
        tables = {name: str(database.execute(f'select * from "{name}"').fetchall()) for name in names}
    results = [base64.b64decode(file.read_bytes()) for file in folder.glob("client/storage/*")]
    return tables | {"results": str(results)}


def leaks(tables):
    return {name: found[0] for name, text in tables.items() if (found := SECRETS.search(text))}


@pytest.fixture
def fund(home):
    return home.write("prices.csv", BARS).write("fund.csv", POSITIONS).settings(SETTINGS)


def test_a_foreign_server_learns_only_how_each_run_ended(fund, tmp_path, webhook):
    with foreign_server(tmp_path) as login:
        completed = fund.command("run", **login)
        partial = fund.write("fund.csv", POSITIONS + "QZXC,QZXlots\n").command("run", **login)
        failed = fund.write("prices.csv", "symbol,date,close\nQZXA,QZXday,1\n").command("run", **login)
    assert [done.returncode for done in (completed, partial, failed)] == [0, 3, 1]
    tables = stored(tmp_path)
    assert leaks(tables) == {}
    for outcome in ("Run 1 completed.", "Run 2 was PARTIAL.", "Run 3 FAILED."):
        assert f"{outcome} Read more with `eigenmart status --home {fund.path}`" in tables["artifact"]
    assert "Run 2 was PARTIAL." in tables["flow_run_state"]
    assert "prefect.task-run.Failed" in tables["events"]
    assert ("ingest u" in tables["task_run"], "Run 3 FAILED." in tables["log"]) == (True, True)

    assert "7,654,321" in completed.stdout
    for run_id, text in ((2, partial.stdout), (3, failed.stderr)):
        [message] = [message["message"] for message in webhook if f"run {run_id}" in message["title"]]
        assert all("QZX" in each for each in (text, message, journal.read(fund.path, run_id).error))
        assert "send_details" not in text + message


def test_the_setting_sends_the_details(fund, tmp_path):
    fund.settings(f"{SETTINGS}[prefect]\nsend_details = true")
    with foreign_server(tmp_path) as login:
        fund.command("run", **login)
        fund.write("prices.csv", "symbol,date,close\nQZXA,QZXday,1\n").command("run", **login)
    assert {"artifact", "log", "flow_run_state", "task_run_state", "events", "results"} <= set(leaks(stored(tmp_path)))


def test_downloads_are_retried_and_do_not_name_the_held_symbols(fund, tmp_path):
    fund.settings(SETTINGS.replace('"prices.csv"', '"yahoo"\nsymbols = ["QZXA", "QZXC"]\nyahoo.backoff_seconds = 0'))
    with foreign_server(tmp_path) as login:
        environment = os.environ | login | {"PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-c", WITH_YAHOO, *fund.argv("run")[1:]]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
    tables = stored(tmp_path)
    assert "'download'" in tables["task_run"], done.stderr
    assert ("prefect.task-run.Retrying" in tables["events"], leaks(tables)) == (True, {})


def test_a_scheduled_run_with_a_mistake_in_the_settings_prints_it_and_sends_none_of_it(fund, tmp_path):
    fund.settings(f'{SETTINGS}[schedule]\ncron = "0 0 1 1 *"')
    with (
        foreign_server(tmp_path) as login,
        (tmp_path / "output").open("w") as output,
        subprocess.Popen(fund.argv("schedule"), env=os.environ | login, stdout=output, stderr=output) as schedule,
    ):
        try:
            wait_for(lambda: "Next run" in (tmp_path / "output").read_text())
            fund.settings(SETTINGS.replace("nav = 7654321", 'nav = "7,654,321"'))
            wait_for(lambda: "Run 1 FAILED." in stored(tmp_path)["artifact"])
        finally:
            schedule.terminate()
    assert re.search("The run FAILED.*7,654,321", (tmp_path / "output").read_text())
    assert leaks(stored(tmp_path)) == {}


def test_a_work_pool_prints_the_summary_and_sends_none_of_it(fund, tmp_path):
    with foreign_server(tmp_path) as login:
        command = [sys.executable, "-c", WORK_POOL, fund.path]
        done = subprocess.run(command, env=os.environ | login, capture_output=True, text=True, timeout=300)
    assert "7,654,321" in done.stdout, done.stderr
    tables = stored(tmp_path)
    assert ("Run 1 completed." in tables["artifact"], leaks(tables)) == (True, {})
