"""The systemd unit and the cron line, as docs/operations.md gives them."""

import os
import re
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
from homes import copy_of
from postgres import require
from webhook import webhook_fixture  # noqa: F401

pytestmark = pytest.mark.slow

PAGE = (Path(__file__).parents[2] / "docs/operations.md").read_text(encoding="utf-8")


def recipe(kind):
    return re.search(rf"```{kind}\n(.*?)```", PAGE, re.DOTALL)[1]


@pytest.fixture
def account(tmp_path):
    """A user's home folder, with Eigenmart installed."""
    (tmp_path / ".local/bin").mkdir(parents=True)
    (tmp_path / ".local/bin/eigenmart").symlink_to(Path(sys.executable).with_name("eigenmart"))
    return tmp_path


def test_systemd_takes_the_unit(account):
    unit = account / "eigenmart.service"
    unit.write_text(recipe("ini").replace("/home/markets", str(account)))
    analyze = require(shutil.which("systemd-analyze"), "systemd")
    done = subprocess.run([analyze, "verify", unit], capture_output=True, text=True)
    assert done.returncode == 0
    assert unit.name not in done.stderr
    assert "Wants=network-online.target" in unit.read_text()
    # systemd skips a line that starts with `export`.
    assert all(re.fullmatch(r"[A-Z_]+='[^']*'", line) for line in recipe("dotenv").splitlines())


def test_the_cron_line_runs_at_nine_in_new_york_with_the_secrets(account, built, webhook):
    home = copy_of(built, account / "eigenmart")
    (home.path / "prices.csv").unlink()
    (account / "eigenmart.env").write_text(re.sub(r"(?<=NOTIFY_URLS=').*(?=')", webhook.url, recipe("dotenv")))
    *times, command = recipe("cron").split(maxsplit=5)
    assert times == ["0", "*", "*", "*", "*"]
    assert not re.search(r"(?<!\\)%", command)  # cron would end the command there
    clock = account / "date"
    for hour, titles in ((21, []), (1, []), (2, ["Eigenmart: run 4 failed"])):
        moment = int(datetime(2027, 1, 5, hour, tzinfo=UTC).timestamp())
        clock.write_text(f'#!/bin/sh\nexec {shutil.which("date")} -d @{moment} "$@"\n')
        clock.chmod(0o755)
        environment = {"HOME": str(account), "PATH": f"{account}{os.pathsep}/usr/bin:/bin"}
        subprocess.run(["/bin/sh", "-c", command.replace("\\%", "%")], env=environment, cwd=account)
        assert webhook.titles == titles
    assert "prices.csv does not exist" in (account / "eigenmart.log").read_text()
