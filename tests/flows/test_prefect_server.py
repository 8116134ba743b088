"""Who may use the server that a run starts, which server that is, and what happens when it refuses."""

import os
import signal
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import httpx
import pytest
from homes import wait_for
from small import LAST_DAY, NIGHTS
from webhook import webhook_fixture  # noqa: F401
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from eigenmart.cli.status import read_status
from eigenmart.warehouse import journal

API, SECRET = os.environ["PREFECT_API_URL"], os.environ["PREFECT_API_AUTH_STRING"]


def without_prefect(**more):
    return {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")} | more


@pytest.mark.parametrize(
    ("login", "headers", "status"),
    [
        (SECRET, {}, 200),
        (SECRET, {"Origin": API.removesuffix("/api")}, 200),
        (SECRET, {"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        (None, {}, 401),
        ("eigenmart:guess", {}, 401),
        (SECRET, {"Origin": "https://example.com"}, 403),
        (SECRET, {"Origin": "http://localhost:3000"}, 403),
        (SECRET, {"Origin": "null"}, 403),
        (SECRET, {"Host": "localhost.example.com"}, 403),
    ],
    ids=map(str, range(9)),
)
def test_only_the_owner_is_served(login, headers, status):
    auth = tuple(login.split(":")) if login else None
    assert httpx.post(f"{API}/flow_runs/count", auth=auth, headers=headers, timeout=180).status_code == status


def test_a_web_page_cannot_open_a_socket_and_only_the_owner_reads_the_secret():
    with pytest.raises(InvalidStatus, match="403"):
        connect(f"{API.replace('http', 'ws')}/events/out", origin="https://example.com", subprotocols=["prefect"])
    folder = os.environ["PREFECT_HOME"]
    assert [stat.S_IMODE(os.stat(path).st_mode) for path in (folder, f"{folder}/secret")] == [0o700, 0o600]  # noqa: PTH116


@pytest.mark.slow
def test_a_refused_login_reaches_status_runs_and_the_notification(built, webhook):
    done = built.command("run", PREFECT_API_AUTH_STRING="wrong:one")
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert "refused the login (HTTP 401)" in done.stderr
    text, is_well = read_status(built.path, NIGHTS[-1])
    assert ("HTTP 401" in text, is_well) == (True, False)
    for _ in range(2):  # as a service manager would
        assert "HTTP 401" in built.command("schedule", PREFECT_API_AUTH_STRING="wrong:one").stderr
    assert webhook.titles == ["Eigenmart: run 4 failed", "Eigenmart: run 5 failed"]
    built.run(NIGHTS[-1])
    assert built.sql("select list(run_id order by 1) from runs where error like '%401%'").item().to_list() == [4, 5]


@pytest.mark.slow
def test_the_users_own_prefect_database_is_left_alone_and_old_runs_are_deleted(built, tmp_path):
    theirs = tmp_path / "theirs"
    theirs.mkdir()
    (built.path / ".env").write_text(f"PREFECT_API_DATABASE_CONNECTION_URL=sqlite+aiosqlite:///{theirs}/dotenv.db\n")
    url = f"sqlite+aiosqlite:///{theirs}/variable.db"
    environment = without_prefect(PREFECT_HOME=str(theirs), PREFECT_SERVER_DATABASE_CONNECTION_URL=url)
    subprocess.run(built.argv("run"), cwd=built.path, env=environment, check=True)
    assert not list(theirs.glob("*.db"))
    with closing(sqlite3.connect(built.path / ".prefect/prefect.db", isolation_level=None)) as prefect:
        [(old,)] = prefect.execute("update flow_run set end_time = datetime('now', '-31 days') returning id")
        rows = "select (select count(*) from task_run where flow_run_id = ?1), count(*) from log where flow_run_id = ?1"
        assert min(prefect.execute(rows, [old]).fetchone()) > 0
        subprocess.run(built.argv("run"), cwd=built.path, env=environment, check=True)
        assert prefect.execute(rows, [old]).fetchone() == (0, 0)
        assert prefect.execute("select count(*) from flow_run").fetchone() == (1,)


@pytest.mark.slow
def test_the_server_in_the_active_profile_is_used(built, tmp_path):
    (tmp_path / ".prefect").mkdir()
    profile = f'active = "desk"\n[profiles.desk]\nPREFECT_API_URL = "{API}"\nPREFECT_API_AUTH_STRING = "{SECRET}"\n'
    (tmp_path / ".prefect/profiles.toml").write_text(profile)
    subprocess.run(built.argv("run"), env=without_prefect(HOME=str(tmp_path)), check=True)
    assert not (built.path / ".prefect").exists()
    assert built.sql("select max(date) from features").item() == LAST_DAY


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["start", "query"])
def test_sigterm_is_a_failed_run_with_no_traceback(built, webhook, moment):
    script = """
import sys
from eigenmart.cli.commands import main
from eigenmart.flows import universe_night

def endless(store, name):
    print("querying", flush=True)
    while True:
        store.connection.sql("select max(hash(range)) from range(1000000000)").fetchall()

universe_night.require_sound = endless
main()
"""
    command = built.argv("run") if moment == "start" else [sys.executable, "-c", script, *built.argv("run")[1:]]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        wait_for(lambda: journal.read(built.path, 4) if moment == "start" else process.stdout.readline())
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.3)
        process.send_signal(signal.SIGTERM)
        try:
            assert "Traceback" not in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode != 0
    assert "FAILED.\n  The run was stopped." in read_status(built.path, NIGHTS[-1])[0]
    assert webhook.titles == ["Eigenmart: run 4 failed"]
