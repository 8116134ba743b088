"""Thirty nights with a slip before each: every published run still reads as it did, or the cure is named."""

import os
import random
import re
import shutil
import subprocess
from datetime import date

import polars as pl
import pytest
from homes import assert_same_tables, random_walks
from typer.testing import CliRunner

from eigenmart.cli.commands import app
from eigenmart.cli.status import read_status
from eigenmart.errors import UserError
from eigenmart.warehouse import catalog, journal
from eigenmart.warehouse.releases import open_release, release_folders

pytestmark = pytest.mark.slow

SYMBOLS = list("ABCDEFGH")
BARS = random_walks(SYMBOLS, 130).with_columns(pl.col("close").round(4)).drop("volume")
DAYS = BARS["date"].unique().sort().to_list()[-31:]
SETTINGS = '[universes.u]\nprices = "prices.csv"\nmembers = "members.csv"\n'
MEMBERS = "symbol,start,end\n" + "".join(f"{symbol},2020-01-01,\n" for symbol in SYMBOLS)
SEEDS = os.environ.get("EIGENMART_SLIP_SEEDS", "1").split()


def deliver_files(home, day):
    text = BARS.filter(pl.col("date") <= day).write_csv(float_precision=4)
    return home.write("prices.csv", text).write("members.csv", MEMBERS).settings(SETTINGS)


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
}
# These destroy the only file that holds the newest run. All earlier ones must survive it.
DESTRUCTIVE = ("newest database deleted", "newest database emptied", "newest release deleted")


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


@pytest.mark.parametrize("seed", SEEDS)
def test_thirty_nights_of_slips(home, tmp_path, capsys, seed):
    deliver_files(home, DAYS[0]).run()
    home.run()
    subprocess.run(["tar", "-cf", tmp_path / "backup.tar", "-C", home.path, "releases", "warehouse.duckdb"], check=True)
    home.run()
    first_run, published, chance = home.tables(1), digests(home), random.Random(seed)
    names = [*SLIPS, *chance.choices(list(SLIPS), k=30 - len(SLIPS))]
    chance.shuffle(names)
    for day, name in zip(DAYS[1:], names, strict=True):
        slip, outcome, words = SLIPS[name]
        slip(deliver_files(home, day))
        read_status(home.path, day)  # which must not raise, whatever state the home is in
        capsys.readouterr()
        try:
            status, said = home.night().status, capsys.readouterr().out
        except UserError as refusal:
            status, said = "failed", str(refusal)
        assert (status, bool(re.search(words, said))) == (outcome, True), (name, said)
        assert read_status(home.path, day)[1] == (outcome == "completed"), name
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
    undisturbed = deliver_files(type(home)(tmp_path / "undisturbed"), DAYS[-1])
    undisturbed.run()
    assert_same_tables(home.tables(), undisturbed.tables())
