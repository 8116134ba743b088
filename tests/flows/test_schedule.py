"""The real `eigenmart schedule`, with the Prefect server that it starts itself."""

import itertools
import os
import re
import signal
import socket
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from homes import wait_for
from prefect import get_client
from prefect.states import Scheduled
from small import LAST_DAY, prepare

from eigenmart.errors import UserError
from eigenmart.flows import schedule
from eigenmart.flows.nightly import nightly
from eigenmart.settings.operations import ScheduleSettings

pytestmark = pytest.mark.slow


def test_the_schedule_fires_publishes_and_stops_cleanly(built):
    prepare(built, more='[schedule]\ncron = "* * * * *"\ntimezone = "Asia/Tokyo"\nport = 0')
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    environment["PREFECT_RUNNER_POLL_FREQUENCY"] = "1"
    with subprocess.Popen(built.argv("schedule"), env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            greeting = "".join(itertools.takewhile(lambda line: "Ctrl-C" not in line, process.stdout))
            assert re.search(r"Next run: \w+ [\d-]+ [\d:]+ Asia/Tokyo", greeting)
            ui = re.search(r"UI: (http://127\.0\.0\.1:\d+)", greeting)[1]
            assert "<html" in httpx.get(ui, follow_redirects=True).text
            login = tuple((built.path / ".prefect/secret").read_text().strip().split(":"))
            assert f"Its password is in {built.path}/.prefect/secret" in greeting
            assert httpx.post(f"{ui}/api/deployments/filter").status_code == 401

            def fired():
                wanted = {"flow_runs": {"state": {"type": {"any_": ["COMPLETED"]}}}}
                runs = httpx.post(f"{ui}/api/flow_runs/filter", json=wanted, auth=login, timeout=60).json()
                time.sleep(0.5)
                return [run for run in runs if run["auto_scheduled"]]

            wait_for(fired, seconds=300)
            summaries = httpx.post(f"{ui}/api/artifacts/filter", auth=login, timeout=60).json()
            assert f"data through {LAST_DAY}" in summaries[0]["data"]
        finally:
            process.send_signal(signal.SIGTERM)
        assert "The schedule is stopped." in process.stdout.read()
    assert process.returncode == 0
    assert built.sql("select max(date) from features").item() == LAST_DAY
    with pytest.raises(httpx.ConnectError):
        httpx.get(ui)


def test_after_downtime_one_run_catches_up(built, monkeypatch):
    async def stop_at_once(runner):
        pass

    monkeypatch.setattr(schedule.Runner, "start", stop_at_once)
    settings, now = ScheduleSettings(cron="0 0 1 1 *", name="downtime"), datetime.now(UTC)
    assert not schedule.is_behind(built.path, settings.cron, now)
    assert schedule.is_behind(built.path, settings.cron, now + timedelta(days=366))

    (built.path / "warehouse.duckdb").unlink()
    schedule.serve(built.path, settings)
    with get_client(sync_client=True) as client:
        deployment = client.read_deployment_by_name(f"{nightly.name}/downtime")
        for days in (1, 2, 3):
            client.create_flow_run_from_deployment(deployment.id, state=Scheduled(scheduled_time=now - timedelta(days)))
        schedule.serve(built.path, settings)
        due = client.get_scheduled_flow_runs_for_deployments([deployment.id], datetime.now(UTC))
    assert len(due) == 1
    with pytest.raises(UserError, match=r"its own schedule\.name"):
        schedule.serve(built.path / "other", settings)


def test_a_scheduled_run_ends_when_the_schedule_is_killed():
    script = """
import multiprocessing, os, time
from eigenmart.flows.prefect_server import end_with_schedule

def run():
    end_with_schedule()
    os.kill(os.getppid(), 9)
    time.sleep(30)
    print("left behind", flush=True)

multiprocessing.get_context("fork").Process(target=run).start()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (-signal.SIGKILL, "")


def test_a_port_in_use_is_a_clear_error(built):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        prepare(built, more=f"[schedule]\nport = {taken.getsockname()[1]}")
        done = built.command("schedule", PREFECT_API_URL="")
    assert done.returncode == 1
    assert "Change schedule.port" in done.stderr
