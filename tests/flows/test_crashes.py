"""Whatever ends a run, the last release stays whole and the next run makes up for it."""

import os
import random
import shutil
import subprocess
import sys
import time
from datetime import date

import pytest
from homes import Home, assert_same_tables, copy_of, wait_for
from small import LAST_DAY, NIGHTS, corrected, prepare
from systems import tmpfs

from eigenmart.cli.status import read_status
from eigenmart.errors import UserError

pytestmark = pytest.mark.slow

N_KILLS = int(os.environ.get("EIGENMART_KILLS", "2"))
BARS = corrected("B", date(2020, 6, 1), 1.02)  # so that the night retires rows as well as adding them


def start_run_4(home):
    process = subprocess.Popen(home.argv("run"), stdout=subprocess.DEVNULL)
    wait_for((home.path / "releases/draft").exists)
    return process


@pytest.fixture(scope="module")
def undisturbed(_three_nights, tmp_path_factory):
    """The tables before and after the night, and how long it takes."""
    home = prepare(copy_of(_three_nights, tmp_path_factory.mktemp("undisturbed")), BARS)
    before, process, started = home.tables(), start_run_4(home), time.monotonic()
    wait_for(lambda: '"completed"' in (home.path / "releases/journal/4.json").read_text())
    seconds = time.monotonic() - started
    assert process.wait() == 0
    return before, home.tables(), seconds


@pytest.mark.parametrize("number", range(N_KILLS))
def test_kill_9_at_a_random_moment(built, undisturbed, number):
    before, after, seconds = undisturbed
    process = start_run_4(prepare(built, BARS))
    time.sleep(seconds * (number + random.Random(number).random()) / N_KILLS)
    process.kill()
    process.wait()

    has_published, is_linked = (
        (built.path / "releases/4").exists(),
        built.sql("select max(run_id) = 4 from runs").item(),
    )
    assert_same_tables(built.tables(), after if is_linked else before)
    assert has_published or "FAILED.\n  The run was killed." in read_status(built.path, LAST_DAY)[0]
    built.run()
    assert_same_tables(built.tables(), after)
    assert built.sql("select status <> 'failed', is_kept from runs where run_id = 4").row(0) == (has_published,) * 2


@pytest.fixture
def small_disk(tmp_path):
    with tmpfs(tmp_path / "disk") as is_mounted:
        if not is_mounted:
            pytest.skip("needs the right to mount a tmpfs")
        yield tmp_path / "disk"


def test_a_full_disk(built, undisturbed, small_disk):
    before, after, _ = undisturbed
    # So many new rows that the file has to grow.
    home = prepare(copy_of(built, small_disk / "home"), BARS, f"[features]\nwindows = {list(range(2, 100))}")
    size, filler = (home.path / "warehouse.duckdb").stat().st_size, small_disk / "filler"
    # No room for the journal, for the copy, and for the night's writes.
    for room in (0, size // 2, size + 300_000):
        filler.unlink(missing_ok=True)
        filler.write_bytes(bytes(shutil.disk_usage(small_disk).free - room))
        with pytest.raises(UserError, match="The disk is full"):
            home.run()
        assert_same_tables(home.tables(), before)
        assert "FAILED" in read_status(home.path, LAST_DAY)[0].splitlines()[0]
    # With this much room, the first to fail is Prefect's server, which a command starts in the home folder.
    filler.unlink()
    filler.write_bytes(bytes(shutil.disk_usage(small_disk).free - 100_000))
    ended = home.command("run", PREFECT_API_URL="")
    assert (ended.returncode, ended.stderr.splitlines()[-1].startswith("Error: The disk is full")) == (1, True)
    filler.unlink()
    prepare(home, BARS).run()
    assert_same_tables(home.tables(), after)


def kill_a_writing_client(home, statements):
    (home.path / "warehouse.duckdb").chmod(0o644)
    code = "import duckdb, os, sys; held = duckdb.connect(sys.argv[1]).execute(sys.argv[2]); os.kill(os.getpid(), 9)"
    assert subprocess.run([sys.executable, "-c", code, home.path / "warehouse.duckdb", statements]).returncode == -9


@pytest.mark.parametrize("ending", ["", "; checkpoint"])
def test_a_client_killed_while_writing_does_not_stop_the_next_night(built, undisturbed, ending, capsys):
    second_night = built.tables(2)
    kill_a_writing_client(built, f"delete from history.features; create table mine as select 1{ending}")
    prepare(built, BARS).run()
    assert_same_tables(built.tables(), undisturbed[1])
    assert_same_tables(built.tables(2), second_night)
    if ending:
        [aside] = (built.path / "releases").glob("altered-3-*")
        assert f"set aside in {aside}" in capsys.readouterr().out
        assert Home(aside).sql("from mine").item() == 1
        assert built.sql("select status, is_kept from runs where run_id = 3").row(0) == ("completed", False)


def test_no_run_builds_on_altered_releases_only(built):
    for release in (built.path / "releases").glob("*/warehouse.duckdb"):
        release.chmod(0o644)
        release.write_bytes(release.read_bytes()[:20_000])
    with pytest.raises(UserError, match="no sound release is left"):
        built.run()


def test_a_lost_or_replaced_link_loses_no_release(built):
    link = built.path / "warehouse.duckdb"
    content = link.read_bytes()
    link.unlink()
    link.write_bytes(content)  # as a copy that follows links leaves it
    with pytest.raises(UserError, match="should be a link"):
        built.run()
    link.unlink()
    built.run()
    assert built.sql("select max(date) from prices_at(1)").item() == NIGHTS[0]


def test_a_run_that_the_system_kills_is_reported_with_its_universe_and_step(built):
    script = """
import os, pathlib, sys
from eigenmart.flows.nightly import nightly
from eigenmart.tasks import coherence
coherence.basket_readings = lambda *_: os.kill(os.getpid(), 9)
nightly(pathlib.Path(sys.argv[1]))
"""
    assert subprocess.run([sys.executable, "-c", script, built.path]).returncode == -9
    message = "The run was killed. It had reached the step coherence of u."
    assert message in read_status(built.path, LAST_DAY)[0]
    built.run(NIGHTS[-1])
    assert built.sql("select error from runs where run_id = 4").item() == message
