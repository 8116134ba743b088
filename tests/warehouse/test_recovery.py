"""No slip in the home folder makes a run delete history."""

import errno
import os
import shutil
from pathlib import Path
from unittest.mock import patch

import duckdb
import pytest
from homes import Home
from toy_warehouse import Toy, readings, toy_fixture  # noqa: F401

from eigenmart.errors import UserError
from eigenmart.warehouse import old_releases
from eigenmart.warehouse.prune import prune
from eigenmart.warehouse.recovery import has_been_written_to
from eigenmart.warehouse.releases import release_folders

pytestmark = pytest.mark.slow


@pytest.fixture
def toy3(toy):
    for value in (1, 2, 3):
        toy.publish(readings=readings([value]))
    return toy


def shown(toy):
    """The value that each kept run shows, which is the run's number."""
    home = Home(toy.path)
    runs = home.sql("select run_id from runs where is_kept order by 1")["run_id"]
    return [home.sql(f"select value from readings_at({run})").item() for run in runs]


def names(toy):
    return [folder.name for folder in release_folders(toy.path)]


def cut(file):
    file.chmod(0o644)
    file.write_bytes(file.read_bytes()[:20_000])


def flip_a_block(file):
    content = bytearray(file.read_bytes())
    content[20_000::100_000] = bytes(len(content[20_000::100_000]) * [7])
    file.chmod(0o644)
    file.write_bytes(content)


@pytest.mark.parametrize("has_checksum", [True, False])
@pytest.mark.parametrize("slip", [lambda file: file.unlink(), cut, flip_a_block])
def test_the_spare_is_built_on_when_the_newest_database_is_lost(toy3, slip, has_checksum):
    slip(toy3.path / "releases/3/warehouse.duckdb")
    if not has_checksum:
        (toy3.path / "releases/3/checksum").unlink()
    assert shown(toy3.publish(readings=readings([4]))) == [1, 2, 4]
    assert names(toy3) == ["2", "4"]
    assert len(list(toy3.path.glob("releases/altered-3-*"))) == 1


@pytest.mark.parametrize("content", [None, b"", b"\0" * 32])
def test_a_release_without_its_checksum_is_used_if_it_reads_in_full(toy3, content):
    checksum = toy3.path / "releases/3/checksum"
    checksum.unlink() if content is None else checksum.write_bytes(content)
    assert shown(toy3.publish(readings=readings([4]))) == [1, 2, 3, 4]
    assert names(toy3) == ["3", "4"]


def test_an_older_backup_unpacked_over_the_home_deletes_nothing_newer(toy3, tmp_path):
    backup = shutil.make_archive(tmp_path / "backup", "tar", toy3.path)
    toy3.publish(readings=readings([4])).publish(readings=readings([5]))
    shutil.unpack_archive(backup, toy3.path, filter="tar")
    with pytest.raises(UserError, match="not the newest release"):
        prune(toy3.path, 1, [])
    assert shown(toy3.publish(readings=readings([6]))) == [1, 2, 3, 4, 5, 6]
    assert names(toy3) == ["5", "6"]
    assert not list(toy3.path.glob("releases/altered-*"))


def test_a_release_with_runs_that_no_newer_one_shows_is_set_aside(toy3, tmp_path):
    backup = shutil.copytree(toy3.path / "releases/2", tmp_path / "backup")
    prune(toy3.path, 1, [])
    assert names(toy3) == ["3.1", "3.2"]
    backup.rename(toy3.path / "releases/2")
    other = Toy(tmp_path / "other", toy3.sql_folder).publish(readings=readings([9]))
    (other.path / "releases/1").rename(toy3.path / "releases/1")
    assert shown(toy3.publish(readings=readings([4]))) == [3, 4]
    aside = sorted(toy3.path.glob("releases/altered-*"))
    assert [Home(folder).sql("select value from readings").item() for folder in aside] == [9, 2]


@pytest.mark.parametrize("lost", ["releases/*/warehouse.duckdb", "releases/[0-9]*"])
def test_with_no_sound_release_nothing_is_built_until_the_user_starts_afresh(toy3, lost):
    for path in list(toy3.path.glob(lost)):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    with pytest.raises(UserError, match=r"no sound release is left.*Restore that folder"):
        toy3.publish()
    shutil.rmtree(toy3.path / "releases")
    (toy3.path / "warehouse.duckdb").unlink()
    assert shown(toy3.publish(readings=readings([5]))) == [5]


def test_a_first_release_that_is_damaged_is_built_again(toy):
    cut(toy.publish(readings=readings([1])).path / "releases/1/warehouse.duckdb")
    assert shown(toy.publish(readings=readings([2]))) == [2]


def write_as_a_client(toy, statements):
    (file := (toy.path / "warehouse.duckdb").resolve()).chmod(0o644)
    assert not has_been_written_to(file.parent)
    with duckdb.connect(file) as client:
        client.execute(statements)
    assert has_been_written_to(file.parent)


@pytest.mark.parametrize("is_pruned", [False, True])
def test_a_client_that_leaves_every_published_row_costs_no_run(toy3, is_pruned):
    if is_pruned:
        prune(toy3.path, 2, [])
    write_as_a_client(
        toy3, "create schema dbt; create table dbt.mine as select 7; drop view totals; create type t as int"
    )
    assert shown(toy3.publish(readings=readings([4]))) == [1, 2, 3, 4][is_pruned:]
    assert Home(toy3.path).sql("select total from totals").item() == 4
    assert Home(toy3.path).sql("from duckdb_schemas() where schema_name = 'dbt'").is_empty()
    toy3.publish(readings=readings([5]))
    [aside] = toy3.path.glob("releases/altered-3*")
    assert Home(aside).sql("from dbt.mine").item() == 7


@pytest.mark.parametrize(
    "statement",
    [
        "update history.readings set value = 9 where added_run = 1",
        "update history.readings set retired_run = 3 where added_run = 1",
        "update history.readings set retired_run = null",
        "insert into history.readings from history.readings",
        "delete from runs where run_id = 1",
        "alter table history.readings rename value to other",
        "drop table history.names",
    ],
)
def test_a_release_whose_rows_a_client_has_changed_is_not_built_on(toy3, statement):
    write_as_a_client(toy3, statement)
    assert shown(toy3.publish(readings=readings([4]))) == [1, 2, 4]


@pytest.mark.parametrize("next_step", ["prune", "night"])
def test_a_prune_that_is_killed_after_switching_the_link_still_gives_the_space_back(toy3, next_step):
    with patch.object(old_releases, "release_folders", side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
        prune(toy3.path, 1, [])
    assert names(toy3) == ["2", "3", "3.1"]
    prune(toy3.path, 1, []) if next_step == "prune" else toy3.publish(readings=readings([4]))
    left = {path.name for path in (toy3.path / "releases").iterdir()} - {"lock"}
    assert left == ({"3.2", "3.3"} if next_step == "prune" else {"3.1", "4"})


def test_a_reader_keeps_its_release_while_five_more_are_published(toy3):
    with (toy3.path / "warehouse.duckdb").open("rb") as held:
        before = held.read()
        for value in range(4, 9):
            toy3.publish(readings=readings([value]))
        assert os.pread(held.fileno(), len(before) + 1, 0) == before


def test_a_release_that_cannot_be_linked_to_is_not_published(toy3):
    with patch.object(Path, "replace", side_effect=OSError(errno.EBUSY, "busy")), pytest.raises(OSError, match="busy"):
        toy3.publish(readings=readings([4]))
    assert (names(toy3), shown(toy3)) == (["2", "3"], [1, 2, 3])
