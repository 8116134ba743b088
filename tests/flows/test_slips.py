"""Thirty-six nights with a slip before each: every published run still reads as it did, or the cure is named."""

import errno
import os
import random
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager, nullcontext
from datetime import date
from pathlib import Path
from unittest.mock import patch

import duckdb
import polars as pl
import pytest
from homes import Home, assert_same_tables, random_walks
from systems import WITHOUT_PRIVILEGES, tmpfs
from typer.testing import CliRunner

import eigenmart
from eigenmart.cli.commands import app
from eigenmart.cli.status import read_status
from eigenmart.errors import UserError
from eigenmart.warehouse import catalog, journal
from eigenmart.warehouse.releases import open_release, release_folders

pytestmark = pytest.mark.slow

N_NIGHTS = 36
SYMBOLS = list("ABCDEFGH")
BARS = random_walks(SYMBOLS, 130).with_columns(pl.col("close").round(4)).drop("volume")
DAYS = BARS["date"].unique().sort().to_list()[-1 - N_NIGHTS :]
SETTINGS = f"""
    [universes.u]
    prices = "prices.csv"
    members = "members.csv"
    holdings."{"年金基金口座" * 5}".file = "book.csv"
"""
BOOK = "as of,symbol,weight\n2020-03-02,A,0.6\n2020-03-02,C,0.4\n"
MEMBERS = "symbol,start,end\n" + "".join(f"{symbol},2020-01-01,\n" for symbol in SYMBOLS)
SEEDS = os.environ.get("EIGENMART_SLIP_SEEDS", "1").split()


def deliver_files(home, day):
    text = BARS.filter(pl.col("date") <= day).write_csv(float_precision=4)
    return home.write("prices.csv", text).write("members.csv", MEMBERS).write("book.csv", BOOK).settings(SETTINGS)


def edit(name, change):
    return lambda home: home.write(name, change((home.path / name).read_text()))


def newest(name, content=None):
    def slip(home):
        file = release_folders(home.path)[-1] / name
        file.unlink()
        if content is not None:
            file.write_bytes(content)

    return slip


def last_entry(home):
    return home.path / f"releases/journal/{journal.run_ids(home.path)[-1]}.json"


def unpack_backup(home):
    subprocess.run(["tar", "-xf", home.path.with_name("backup.tar"), "-C", home.path, "releases", "warehouse.duckdb"])


def bare_prune(home):
    assert "Nothing was pruned" in CliRunner().invoke(app, ["prune", "--home", str(home.path)]).output


def write_as_a_client(statement):
    def slip(home):
        (file := (home.path / "warehouse.duckdb").resolve()).chmod(0o600)
        with duckdb.connect(file) as client:
            client.execute(statement)
        assert "has changed since it was published" in read_status(home.path, DAYS[0])[0]

    return slip


def signal_that(runs):
    def slip(home):
        home.write("signals.py", f"import os, eigenmart\n@eigenmart.signal(lookback=0)\ndef unruly():\n    {runs}\n")
        home.settings(f'{SETTINGS}signals = "signals.py"\nsignal_time_limit = 5\n')

    return slip


def killed_prune(home):
    """Drops the second-oldest run, and is killed once the link shows the result."""
    runs = home.sql("select run_id from runs where is_kept order by 1")["run_id"].to_list()
    script = (
        "import os, pathlib, sys; from eigenmart.warehouse import drafts, prune;"
        "drafts.clean_up = lambda *_: os.kill(os.getpid(), 9);"
        f"prune.prune(pathlib.Path(sys.argv[1]), {len(runs) - 2}, [{runs[0]}])"
    )
    assert subprocess.run([sys.executable, "-c", script, home.path]).returncode == -9


def export_to_a_url(home):
    ended = subprocess.run(home.argv("export", "s3://fund/out"), cwd=home.path, capture_output=True, text=True)
    assert (ended.returncode, "takes no URL" in ended.stderr, list(home.path.glob("s3*"))) == (1, True, [])


def attach_the_spare(home):
    with open_release(home.path) as connection:
        connection.execute(f"attach '{release_folders(home.path)[0] / 'warehouse.duckdb'}' as other (read_only)")
        with pytest.raises(duckdb.Error, match="another database"):
            connection.sql("from other.main.coherence_at(1)").fetchall()


# A slip that is a context manager lasts through the night.
@contextmanager
def private_book(home):
    (home.path / "book.csv").chmod(0o600)
    yield
    assert not any(file.stat().st_mode & 0o077 for file in home.path.glob("releases/[0-9j]*/*"))
    (home.path / "book.csv").chmod(0o644)


@contextmanager
def reader_of_the_spare(home):
    with (release_folders(home.path)[0] / "warehouse.duckdb").open("rb") as held:
        before = held.read()
        yield
        home.run()
        assert os.pread(held.fileno(), len(before) + 1, 0) == before


@contextmanager
def undeletable_spare(home):
    """The night runs in a process that must obey permissions, as a service account must after a run by root."""
    (locked := release_folders(home.path)[0] / "locked/more").mkdir(parents=True)
    locked.parent.chmod(0o555)
    home.write("eigenmart.toml", SETTINGS)

    def night():
        ended = subprocess.run([*WITHOUT_PRIVILEGES, *home.argv("run")], capture_output=True, text=True)
        print(ended.stdout)
        assert (ended.returncode, "The report is" in ended.stdout) == (3, True), ended
        return journal.read(home.path, journal.run_ids(home.path)[-1])

    with patch.object(home, "night", night):
        yield
    [left] = home.path.glob("releases/discarded-*/locked")
    left.chmod(0o755)


def no_symbolic_links(_):
    return patch.object(Path, "symlink_to", side_effect=OSError(errno.EPERM, os.strerror(errno.EPERM)))


@contextmanager
def full_disk(home):
    (filler := home.path / "filler").write_bytes(bytes(shutil.disk_usage(home.path).free))
    yield
    assert "FAILED" in read_status(home.path, DAYS[0])[0].splitlines()[0]
    filler.unlink()


# What happens, how the run must end, and what it must say.
SLIPS = {
    "newest database deleted": (newest("warehouse.duckdb"), "partial", "has no database file"),
    "newest database emptied": (newest("warehouse.duckdb", b""), "partial", "is damaged"),
    "newest release deleted": (lambda home: shutil.rmtree(release_folders(home.path)[-1]), "partial", "is gone"),
    "spare deleted": (lambda home: shutil.rmtree(release_folders(home.path)[0]), "completed", ""),
    "checksum deleted": (newest("checksum"), "completed", "lost its checksum"),
    "checksum emptied": (newest("checksum", b""), "completed", "lost its checksum"),
    "link deleted": (lambda home: (home.path / "warehouse.duckdb").unlink(), "completed", "was missing"),
    "journal entry emptied": (lambda home: last_entry(home).write_text(""), "completed", "The journal's file"),
    "journal deleted": (lambda home: shutil.rmtree(home.path / "releases/journal"), "completed", "The journal's file"),
    "older backup unpacked": (unpack_backup, "completed", "pointed to release 2"),
    "bare prune": (bare_prune, "completed", ""),
    "bar of 2132": (edit("prices.csv", lambda text: f"{text}A,2132-01-05,50.0\n"), "partial", "in the future"),
    "bar of 1970": (edit("prices.csv", lambda text: f"{text}A,1970-01-01,50.0\n"), "partial", "far from all other"),
    "prices cut at 60%": (edit("prices.csv", lambda text: text[: len(text) * 6 // 10]), "failed", "Restore|Fetch it"),
    "last price cut": (edit("prices.csv", lambda text: text[:-7]), "failed", "Fetch it again"),
    "one bar deleted": (edit("prices.csv", lambda text: re.sub("B,2020-03-02.*\n", "", text)), "partial", "GONE"),
    "members cut": (edit("members.csv", lambda text: "".join(text.splitlines(True)[:5])), "failed", "restore it"),
    "renamed with a typo": (
        edit("eigenmart.toml", lambda text: text.replace("universes.u", "universes.v").replace("prices.csv", "p.csv")),
        "failed",
        "Check the path",
    ),
    "nested settings": (edit("eigenmart.toml", lambda text: f"x = {'[' * 5000}\n"), "failed", "Check the brackets"),
    "opened for writing": (write_as_a_client("create view mine as select 1"), "completed", "still there"),
    "rows deleted by a client": (write_as_a_client("delete from history.prices"), "partial", "changed its rows"),
    "signal hangs": (signal_that("while True: pass"), "partial", "unruly.*time limit"),
    "signal exits": (signal_that("os._exit(0)"), "partial", "unruly.*exited with code 0"),
    "signal killed for memory": (signal_that("os.kill(os.getpid(), 9)"), "partial", "unruly.*lack of memory"),
    "killed prune": (killed_prune, "completed", ""),
    "export to a URL": (export_to_a_url, "completed", ""),
    "spare attached": (attach_the_spare, "completed", ""),
    "private book": (private_book, "completed", ""),
    "reader of the spare": (reader_of_the_spare, "completed", ""),
    "undeletable spare": (undeletable_spare, "partial", "cannot delete .*releases/discarded-.* as root"),
    "no symbolic links": (no_symbolic_links, "failed", "does not allow symbolic links"),
    "full disk": (full_disk, "failed", "The disk is full"),
}
# These destroy the only file that holds the newest run. All earlier ones must survive it.
DESTRUCTIVE = (
    "newest database deleted",
    "newest database emptied",
    "newest release deleted",
    "rows deleted by a client",
)


def digests(home):
    """For each run that can be shown, a digest of each table."""
    with open_release(home.path) as connection:
        runs = [run for (run,) in connection.sql("select run_id from runs where is_kept").fetchall()]
        found = {run: {} for run in runs}
        for name, table in catalog.tables().items():
            for run, *digest in connection.sql(
                f"select run_id, count(*), bit_xor(hash({table.column_list})) from history.{name} "
                "join (select run_id from runs where is_kept) on added_run <= run_id "
                "and coalesce(run_id < retired_run, true) group by run_id"
            ).fetchall():
                found[run][name] = digest
    return found


@pytest.fixture
def home_and_slips(tmp_path):
    """The home lies on a small disk of its own, if this account may mount one. Only then can the disk be filled."""
    with tmpfs(tmp_path / "home", "400m") as is_mounted:
        yield Home(tmp_path / "home"), [name for name in SLIPS if is_mounted or name != "full disk"]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_slip_before_every_night(home_and_slips, tmp_path, capsys, seed):
    home, slips = home_and_slips
    deliver_files(home, DAYS[0]).run()
    home.run()
    subprocess.run(["tar", "-cf", tmp_path / "backup.tar", "-C", home.path, "releases", "warehouse.duckdb"], check=True)
    home.run()
    first_run, published, chance = home.tables(1), digests(home), random.Random(seed)
    names = [*slips, *chance.choices(slips, k=N_NIGHTS - len(slips))]
    chance.shuffle(names)
    for day, name in zip(DAYS[1:], names, strict=True):
        slip, outcome, words = SLIPS[name]
        lasting = slip(deliver_files(home, day))
        with lasting if hasattr(lasting, "__enter__") else nullcontext():
            read_status(home.path, day)  # which must not raise, whatever state the home is in
            capsys.readouterr()
            try:
                status, said = home.night().status, capsys.readouterr().out
            except UserError as refusal:
                status, said = "failed", str(refusal)
            assert (status, bool(re.search(words, said))) == (outcome, True), (name, said)
            assert read_status(home.path, day)[1] == (outcome == "completed"), name
        if name == "killed prune":
            del published[sorted(published)[1]]
            assert ("set aside" in said, len(release_folders(home.path))) == (False, 2)
        if name in DESTRUCTIVE:
            assert f" {max(published)} can no longer be shown" in said
            del published[max(published)]
        if outcome == "failed" or name == "one bar deleted":  # the cure is to put the file back
            assert deliver_files(home, day).night().status == "completed"
        now = digests(home)
        assert {run: now.get(run) for run in published} == published, name
        assert home.sql("select min(date), max(date) from trading_days").row(0) == (date(2020, 1, 1), day)
        published = now

    assert_same_tables(home.tables(1), first_run, tolerance=0)
    with eigenmart.open(home.path) as old:
        after_slips = home.tables()
        shutil.rmtree(home.path / "releases")
        (home.path / "warehouse.duckdb").unlink()
        deliver_files(home, DAYS[-1]).run()
        assert (old.run, eigenmart.open(home.path).run) == (max(published), 1)
    assert_same_tables(after_slips, home.tables())
