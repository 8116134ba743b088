"""Builds home folders, runs the real flow in them, and reads what it published."""

import os
import shutil
import subprocess
import sys
import time
from datetime import date
from pathlib import Path
from unittest.mock import patch

import polars as pl
from filelock import FileLock
from polars.testing import assert_frame_equal

from eigenmart.errors import PartialRunError
from eigenmart.warehouse import catalog, drafts, journal, recovery, schema
from eigenmart.warehouse.releases import open_release


class Home:
    def __init__(self, path):
        self.path = path
        path.mkdir(parents=True, exist_ok=True)

    def write(self, name, content):
        """Write text, or a polars frame as Parquet or CSV."""
        file = self.path / name
        if isinstance(content, str):
            file.write_text(content, encoding="utf-8")
        elif file.suffix == ".parquet":
            content.write_parquet(file)
        else:
            content.write_csv(file)
        return self

    def settings(self, text):
        """Without the report, unless the text has that section."""
        return self.write("eigenmart.toml", text if "[report]" in text else f"{text}\n[report]\nenabled = false\n")

    def run(self, as_of=None, **options):
        return self.night(as_of, **options).run_id

    def night(self, as_of=None, **options):
        """The run's entry in the journal, also if it was partial."""
        from eigenmart.flows.nightly import nightly

        try:
            with patch.object(drafts, "copy_base", _base_or_empty_warehouse):
                return nightly(self.path, date.fromisoformat(as_of) if isinstance(as_of, str) else as_of, **options)
        except PartialRunError:
            return journal.read(self.path, journal.run_ids(self.path)[-1])

    def command(self, *arguments, **environment):
        """Run `eigenmart` in a process of its own."""
        return subprocess.run(self.argv(*arguments), env=os.environ | environment, capture_output=True, text=True)

    def argv(self, *arguments):
        return [Path(sys.executable).with_name("eigenmart"), *map(str, arguments), "--home", self.path]

    def sql(self, query, *parameters):
        with open_release(self.path) as connection:
            return connection.sql(query, params=parameters).pl()

    def tables(self, run=None):
        """Every versioned table in key order: as it is now, or as `run` left it."""
        suffix = f"_at({run})" if run else ""
        with open_release(self.path) as connection:
            return {
                name: connection.sql(f"select * from {name}{suffix}").pl().sort(table.key)
                for name, table in catalog.tables().items()
            }


def empty_warehouse():
    """A file with the schema and no rows. Only read it."""

    def build(home):
        (home.path / "releases").mkdir(exist_ok=True)
        with patch.object(drafts, "copy_base", recovery.copy_base), drafts.open_draft(home.path, 0) as draft:
            schema.install(draft.connection)
            draft.publish()

    return built_once("empty", build).path / "warehouse.duckdb"


def _base_or_empty_warehouse(home, copy):
    """Spares a first build the second that the schema takes. Those run as a command start from nothing."""
    base = recovery.copy_base(home, copy)
    if not base.folder:
        shutil.copyfile(empty_warehouse(), copy)
    return base


def assert_same_tables(left, right, tolerance=1e-7):
    """Compare two results of `Home.tables`."""
    assert left.keys() == right.keys()
    for name in left:
        if left[name].schema == right[name].schema and left[name].equals(right[name]):
            continue  # a much quicker test, which most tables pass
        try:
            assert_frame_equal(left[name], right[name], rel_tol=tolerance, abs_tol=tolerance)
        except AssertionError as error:
            raise AssertionError(f"{name} differs: {error}") from None


def random_walks(symbols, n_days, *, seed=0, start=date(2020, 1, 1), correlation=0.3):
    """Long-form weekday bars of symbols that share one factor."""
    import numpy as np

    random = np.random.default_rng(seed)
    days = np.busday_offset(np.datetime64(start), np.arange(n_days), roll="forward")
    common = random.normal(size=(n_days, 1)) * correlation**0.5
    returns = 0.015 * (common + random.normal(size=(n_days, len(symbols))) * (1 - correlation) ** 0.5)
    closes = 50 * np.cumprod(1 + returns, axis=0)
    return pl.DataFrame(
        {
            "symbol": np.repeat(symbols, n_days),
            "date": np.tile(days, len(symbols)),
            "close": closes.T.ravel(),
            "volume": 1000.0,
        }
    )


def copy_of(home, path):
    shutil.copytree(home.path, path, symlinks=True, dirs_exist_ok=True)
    return Home(path)


def built_once(name, build):
    """A home that all of the test processes share, and that the first to ask for it builds."""
    home = Home(Path(os.environ["EIGENMART_TEST_SERVER"], name).resolve())
    with FileLock(f"{home.path}.lock"):
        if not (done := home.path.with_suffix(".done")).exists():
            build(home)
            done.touch()
    return home


def wait_for(condition, seconds=180):
    """The first true result of `condition`. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result
