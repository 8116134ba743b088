"""A dropped release's file is written over for the next draft, but never under anyone who still has it."""

import os
import subprocess
import sys

import numpy as np
import pytest
from homes import Home
from toy_warehouse import readings, toy_fixture  # noqa: F401

from eigenmart.warehouse import reuse
from eigenmart.warehouse.prune import prune

pytestmark = pytest.mark.slow
NEW = np.random.default_rng(0).bytes(3 * 2**18 + 5)


@pytest.fixture
def kept(tmp_path, monkeypatch):
    monkeypatch.setattr(reuse, "_BYTES_READ", 2**19)
    (tmp_path / "7").mkdir()
    (tmp_path / "7/file").write_bytes(NEW)
    (file := tmp_path / reuse.REUSABLE).write_bytes(b"old")
    if not reuse._is_unshared(file):
        pytest.skip("this file system does not tell who has a file open")
    return file


def copy(kept):
    reuse.copy_release(kept.with_name("7") / "file", target := kept.with_name("copy"))
    assert target.read_bytes() == NEW
    assert not kept.exists()
    return target


@pytest.mark.parametrize("old", [b"", NEW[:300_000], NEW + b"more" * 2**18, NEW[:-1] + b"?", NEW[::-1]], ids=len)
def test_whatever_the_old_file_holds_it_becomes_a_true_copy(kept, old):
    kept.write_bytes(old)
    kept.chmod(kept.stat().st_mode & 0o444)
    inode = kept.stat().st_ino
    found = copy(kept).stat()
    assert (found.st_ino, found.st_mode & 0o200) == (inode, 0o200)


def test_a_reader_keeps_what_it_has_open(kept):
    with kept.open("rb") as reader:
        copy(kept)
        assert reader.read() == b"old"


@pytest.mark.parametrize("is_symbolic", [False, True])
def test_a_linked_backup_is_not_written_to(kept, is_symbolic):
    backup = kept.rename(kept.with_name("backup"))
    kept.symlink_to(backup) if is_symbolic else kept.hardlink_to(backup)
    copy(kept)
    assert backup.read_bytes() == b"old"


def test_a_stricter_umask_is_not_undone(kept):
    kept.chmod(0o444)
    before = os.umask(0o077)
    try:
        assert copy(kept).stat().st_mode & 0o777 == 0o600
    finally:
        os.umask(before)


def test_a_client_reads_its_release_while_five_more_are_published(toy):
    toy.publish(readings=readings([1]))
    script = (
        "import duckdb, sys; file = duckdb.connect(sys.argv[1], read_only=True); print(flush=True); sys.stdin.read();"
        "print(file.sql('select value from readings').fetchall())"
    )
    command = [sys.executable, "-c", script, toy.path / "warehouse.duckdb"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as client:
        client.stdout.readline()
        for value in range(2, 7):
            toy.publish(readings=readings([value]))
        assert client.communicate()[0] == "[(1.0,)]\n"
    assert [Home(toy.path).sql(f"select value from readings_at({run})").item() for run in (1, 4, 6)] == [1, 4, 6]


@pytest.mark.usefixtures("kept")
def test_a_prune_leaves_no_old_file(toy):
    for value in (1, 2, 3):
        toy.publish(readings=readings([value]))
    assert (toy.path / "releases" / reuse.REUSABLE).exists()
    prune(toy.path, 1, [])
    assert not (toy.path / "releases" / reuse.REUSABLE).exists()
