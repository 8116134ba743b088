"""Readers see the file that is there now, and need nowhere to write."""

import os
import shutil
import subprocess
import sys

import duckdb
import pytest
from toy_warehouse import names, readings, toy_fixture  # noqa: F401

import eigenmart
from eigenmart.cli.query import print_query

VALUE = "select value from readings"
# Python finds no usable temporary folder if no file may hold a byte. Unlike permissions, this also binds root.
WITHOUT_WRITING = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)); "
WITHOUT_TEMPORARY_FOLDER = "import tempfile; tempfile.tempdir = '/dev/null/absent'; "
COMMAND = "from eigenmart.cli.commands import main; main()"


def start_afresh(toy):
    shutil.rmtree(toy.path / "releases")
    (toy.path / "warehouse.duckdb").unlink()
    toy.run_id = 0


def users_own(toy):
    return duckdb.connect(toy.path / "warehouse.duckdb", read_only=True)


def test_after_a_fresh_start_new_handles_show_the_new_warehouse_and_old_ones_the_old(toy, capsys):
    toy.publish(readings=readings([1]), names=names("A"))
    with eigenmart.open(toy.path) as old, users_own(toy) as theirs:
        start_afresh(toy)
        toy.publish(readings=readings([2]), names=names("A"))
        with eigenmart.open(toy.path) as new:
            assert (old.sql(VALUE).item(), theirs.sql(VALUE).fetchall(), new.sql(VALUE).item()) == (1, [(1,)], 2)
        print_query(toy.path, VALUE, "csv")
        assert capsys.readouterr().out.split() == ["value", "2.0"]
        # The run that drops release 1 reads it first, and would set the deleted one's namesake aside.
        toy.publish().publish()
        assert not list(toy.path.glob("releases/altered-*"))


def test_a_restored_backup_is_read_though_a_release_of_its_number_is_open(toy, tmp_path):
    backup = shutil.copytree(toy.publish(readings=readings([1])).path, tmp_path / "backup", symlinks=True)
    start_afresh(toy)
    with eigenmart.open(toy.publish(readings=readings([2])).path) as old:
        shutil.rmtree(toy.path)
        shutil.copytree(backup, toy.path, symlinks=True)
        with eigenmart.open(toy.path) as restored, users_own(toy) as theirs:
            assert (old.sql(VALUE).item(), restored.sql(VALUE).item(), theirs.sql(VALUE).fetchall()) == (2, 1, [(1,)])


def run_python(program, home, *arguments):
    environment = os.environ | {"EIGENMART_HOME": str(home.path)}
    return subprocess.run([sys.executable, "-c", program, *arguments], env=environment, capture_output=True, text=True)


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [["sql", "from coherence"], ["diff", "1", "1"], ["risk"], ["status"]], ids=str)
def test_a_command_reads_where_nothing_can_be_written(demo_home, arguments):
    done = run_python(WITHOUT_WRITING + COMMAND, demo_home, *arguments)
    assert (done.stderr, bool(done.stdout)) == ("", True)


@pytest.mark.slow
def test_python_reads_where_nothing_can_be_written(demo_home):
    program = "import eigenmart; print(len(eigenmart.open().training_set('demo')) > 0)"
    done = run_python(WITHOUT_WRITING + program, demo_home)
    assert done.stdout == "True\n", done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("command", ["export", "report", "check"])
def test_a_command_that_writes_needs_no_temporary_folder(built, tmp_path, command):
    arguments = [command, tmp_path / "out"] if command == "export" else [command]
    done = run_python(WITHOUT_TEMPORARY_FOLDER + COMMAND, built, *arguments)
    assert done.returncode == 0, done.stderr
    assert not list(built.path.glob(".eigenmart-*"))
